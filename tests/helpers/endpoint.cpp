#include "endpoint.hpp"

#include "os/file.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pty.h>
#include <sys/socket.h>

using penstock::OwnedFd;

namespace {

std::array<int, 2> create_tcp_pair() {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const OwnedFd listener(socket(AF_INET, SOCK_STREAM, 0));
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE((listener.get() >= 0 && client >= 0 && bind(listener.get(), generic, size) == 0 &&
             listen(listener.get(), 1) == 0 && getsockname(listener.get(), generic, &size) == 0 &&
             connect(client, generic, size) == 0));
    return {client, accept(listener.get(), nullptr, nullptr)};
}

std::string drain(int fd) {
    std::string received;
    std::string block(1'000'000, '\0');
    while (const size_t count = penstock::to_io_result(read(fd, block.data(), block.size())).value_or(0))
        received.append(block, 0, count);
    return received;
}

} // namespace

std::array<int, 2> create_connected_pair(const std::string& path, Kind kind, bool is_input) {
    std::array<int, 2> ends{-1, -1};
    if (kind == Kind::pipe) REQUIRE(pipe(ends.data()) == 0);
    if (kind == Kind::unix_socket) REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    if (kind == Kind::message_socket) REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0);
    if (kind == Kind::tcp_socket) ends = create_tcp_pair();
    if (kind == Kind::fifo) {
        REQUIRE(mkfifo(path.c_str(), 0600) == 0);
        ends = {open(path.c_str(), O_RDONLY | O_NONBLOCK), open(path.c_str(), O_WRONLY)};
        fcntl(ends[0], F_SETFL, 0);
    }
    if (kind == Kind::terminal) {
        termios modes{};
        modes.c_cflag = CS8 | CREAD;
        modes.c_lflag = ICANON;
        modes.c_cc[VEOF] = '\4';
        REQUIRE(openpty(&ends.at(is_input ? 1 : 0), &ends.at(is_input ? 0 : 1), nullptr, &modes, nullptr) == 0);
    }
    return ends;
}

std::string format_kind(Kind kind, bool nonblocking) {
    constexpr std::array names{"file", "O_APPEND file", "pipe", "FIFO", "Unix socket", "TCP socket", "terminal"};
    return std::string(nonblocking ? "non-blocking " : "") + names.at(static_cast<size_t>(kind));
}

Endpoint::Endpoint(const std::string& path, Kind kind, bool nonblocking, bool is_input) : path_(path) {
    if (kind == Kind::file || kind == Kind::appended_file) {
        near_ = OwnedFd(
            open(path.c_str(), (is_input ? O_RDONLY : O_WRONLY | O_CREAT) | (kind == Kind::file ? 0 : O_APPEND), 0600));
    } else {
        unlink(path.c_str());
        const auto [read_end, write_end] = create_connected_pair(path, kind, is_input);
        near_ = OwnedFd(is_input ? read_end : write_end);
        far_ = OwnedFd(is_input ? write_end : read_end);
    }
    REQUIRE(near_.get() >= 0);
    if (nonblocking) fcntl(fd(), F_SETFL, fcntl(fd(), F_GETFL) | O_NONBLOCK);
    flags_ = fcntl(fd(), F_GETFL);
}

Endpoint Endpoint::input(const Sandbox& box, Kind kind, bool nonblocking, const std::string& content) {
    if (kind == Kind::file || kind == Kind::appended_file) box.write_file("input", content);
    Endpoint end(box.get_path("input"), kind, nonblocking, true);
    if (kind == Kind::terminal) {
        // The terminal stays open, so only the one Ctrl-D can end the input.
        end.other_end_ = std::async(std::launch::async, [fd = end.far_.get(), &content] {
            penstock::write_text(fd, content + '\4');
            return std::string();
        });
    } else if (end.far_) {
        end.other_end_ = std::async(std::launch::async, [far = std::move(end.far_), &content]() mutable {
            penstock::write_text(far.get(), content);
            far = {};
            return std::string();
        });
    }
    return end;
}

Endpoint Endpoint::output(const Sandbox& box, Kind kind, bool nonblocking) {
    Endpoint end(box.get_path("output"), kind, nonblocking, false);
    if (end.far_) end.other_end_ = std::async(std::launch::async, drain, end.far_.get());
    return end;
}

std::string Endpoint::finish() {
    CHECK(fcntl(fd(), F_GETFL) == flags_);
    near_ = {};
    std::string received = other_end_.valid() ? other_end_.get() : penstock::read_small_file(path_);
    unlink(path_.c_str());
    return received;
}
