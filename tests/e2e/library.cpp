// penstock.hpp, as another program uses it.
#include "endpoint.hpp"
#include "penstock.hpp"

#include <fcntl.h>

#include <csignal>
#include <random>
#include <thread>

using penstock::OwnedFd;
using namespace std::chrono_literals;

namespace {

void write_in_random_pieces(penstock::Writer& out, std::string_view content) {
    std::mt19937 random(1);
    while (!content.empty()) {
        const size_t size = std::min<size_t>(content.size(), random() % (size_t{1} << random() % 23));
        if (random() % 2 == 0) {
            out.write(content.substr(0, size));
        } else {
            const std::span<std::byte> buffer = out.reserve(size + 9);
            REQUIRE(buffer.size() >= size + 9);
            std::fill_n(buffer.begin(), size + 9, std::byte{'?'});
            content.copy(reinterpret_cast<char*>(buffer.data()), size);
            out.commit(size);
        }
        if (random() % 9 == 0) out.flush();
        content.remove_prefix(size);
    }
}

template <typename Work> int get_error_code(Work work) {
    try {
        work();
    } catch (const std::system_error& error) {
        return error.code().value();
    }
    return 0;
}

std::string read_all(penstock::Reader reader) {
    std::string content;
    for (auto bytes = reader.next(); !bytes.empty(); bytes = reader.next())
        content.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return content;
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, "a Writer and copy are right on every kind of descriptor") {
    const std::string content = random_bytes(12'000'000);
    for (const Kind kind :
         {Kind::file, Kind::appended_file, Kind::pipe, Kind::fifo, Kind::unix_socket, Kind::tcp_socket}) {
        for (const bool nonblocking : {false, true}) {
            INFO(format_kind(kind, nonblocking));
            Endpoint output = Endpoint::output(*this, kind, nonblocking);
            penstock::Writer writer(dup(output.fd()));
            write_in_random_pieces(writer, content);
            writer.close();
            Endpoint input = Endpoint::input(*this, kind, nonblocking, content);
            CHECK(penstock::copy(input.fd(), output.fd()).bytes == content.size());
            input.finish();
            CHECK((output.finish() == content + content));
        }
    }
}

TEST_CASE_FIXTURE(Sandbox, "several Writers at once keep their bytes behind readers that hold the pages") {
    const std::string content = random_bytes(60'000'000);
    write_file("f", content);
    run_and_capture("mkfifo 0 1 2");
    std::vector<std::jthread> writers;
    for (const char* name : {"0", "1", "2"}) {
        writers.emplace_back([&, name] {
            penstock::Writer writer(open(get_path(name).c_str(), O_WRONLY));
            write_in_random_pieces(writer, content);
            writer.close();
        });
    }
    CHECK(run_and_capture("for name in 0 1 2; do ./pipe_peer hold <$name | cmp - f && echo same & done; wait") ==
          "same\nsame\nsame\n");
}

TEST_CASE("what is lost is reported, and no SIGPIPE gets through") {
    const auto previous = std::signal(SIGPIPE, SIG_DFL);
    const std::array<int, 2> ends = create_connected_pair("", Kind::pipe, false);
    close(ends[0]);
    const OwnedFd zeros(open("/dev/zero", O_RDONLY));
    CHECK(get_error_code([&] { penstock::copy(zeros.get(), ends[1]); }) == EPIPE);
    penstock::Writer broken(ends[1]);
    broken.write("text");
    CHECK(get_error_code([&] { broken.flush(); }) == EPIPE);
    CHECK(get_error_code([&] { broken.close(); }) == EPIPE);
    CHECK(fcntl(ends[1], F_GETFD) == -1);
    static_cast<void>(std::signal(SIGPIPE, previous));

    penstock::Writer full(open("/dev/full", O_WRONLY));
    CHECK(get_error_code([&] { full.commit(1); }) == EINVAL);
    full.write("text");
    CHECK(get_error_code([&] { full.close(); }) == ENOSPC);
    CHECK(get_error_code([&] { full.write("more"); }) == EBADF);
    CHECK(get_error_code([] { penstock::Writer{-1}; }) == EBADF);
}

TEST_CASE_FIXTURE(Sandbox, "a Reader gives a file's ranges in order") {
    const std::string content = random_bytes(20'000'001);
    write_file("f", content);
    CHECK((read_all(penstock::Reader(get_path("f"))) == content));
    CHECK((read_all(penstock::Reader(get_path("f"), {{19'999'000}, {7, 3'000'000}, {5, 0}, {0, 1}})) ==
           content.substr(19'999'000) + content.substr(7, 3'000'000) + content[0]));
    CHECK(get_error_code([&] { penstock::Reader{get_path("missing")}; }) == ENOENT);
    CHECK_THROWS_WITH(read_all(penstock::Reader(get_path("f"), {{0, 1}, {20'000'000, 2}})),
                      doctest::Contains("past the end"));
}

TEST_CASE_FIXTURE(Sandbox, "copy keeps to its limits, reports progress, and can be cancelled while it waits") {
    const OwnedFd zeros(open("/dev/zero", O_RDONLY));
    const OwnedFd null_device(open("/dev/null", O_WRONLY));
    std::vector<uint64_t> seen;
    const auto record_progress = [&](const penstock::CopyProgress& progress) { seen.push_back(progress.bytes); };
    const auto result =
        penstock::copy(zeros.get(), null_device.get(),
                       {.limit = 3000, .bytes_per_second = 10'000, .progress = record_progress, .interval = 10ms});
    CHECK(result.elapsed >= 290ms);
    CHECK(!result.cancelled);
    CHECK(seen.size() > 2);
    CHECK(seen.back() == 3000);

    for (const Kind kind : {Kind::pipe, Kind::unix_socket}) {
        const std::array<int, 2> ends = create_connected_pair("", kind, true);
        const OwnedFd idle(ends[0]);
        const OwnedFd silent(ends[1]);
        const std::stop_source stop;
        const std::jthread canceller([this, stop = stop]() mutable {
            run_and_capture("wait_until 'has_state " + std::to_string(getpid()) + " S'");
            stop.request_stop();
        });
        CHECK(penstock::copy(idle.get(), null_device.get(), {.cancel = stop.get_token()}).cancelled);
    }
}
