#include "tcp.hpp"

#include "cli/options.hpp"

#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <array>
#include <memory>
#include <thread>

namespace penstock::pipe_buffer {
namespace {

using AddressList = std::shared_ptr<addrinfo>;

// An empty `host` stands for all interfaces.
AddressList resolve_address(const TcpAddress& address, const std::string& host, int family) {
    addrinfo hints{};
    hints.ai_flags = AI_PASSIVE;
    hints.ai_family = family;
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* list = nullptr;
    const int error = ::getaddrinfo(host.empty() ? nullptr : host.c_str(), address.port.c_str(), &hints, &list);
    if (error != 0)
        throw Error(address.name, fmt::format("cannot resolve it: {}",
                                              error == EAI_SYSTEM ? std::strerror(errno) : ::gai_strerror(error)));
    return {list, ::freeaddrinfo};
}

std::string format_host(const sockaddr* address, socklen_t size) {
    std::array<char, NI_MAXHOST> host{};
    ::getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
    return host.data();
}

template <typename T> void set_socket_option(int socket, int level, int name, T value) {
    ::setsockopt(socket, level, name, &value, sizeof value);
}

void set_reset_on_close(int socket, bool resets) {
    set_socket_option(socket, SOL_SOCKET, SO_LINGER, linger{resets ? 1 : 0, 0});
}

int take_socket_error(int socket) {
    int error = 0;
    socklen_t size = sizeof error;
    return ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

// Returns 0 or an errno.
int connect_socket(int socket, const addrinfo& target, std::optional<Duration> timeout) {
    if (::connect(socket, target.ai_addr, target.ai_addrlen) == 0) return 0;
    if (errno != EINPROGRESS) return errno;
    const int timeout_ms = timeout ? static_cast<int>(std::min<int64_t>(*timeout / 1ms, INT32_MAX)) : -1;
    return is_ready(socket, POLLOUT, timeout_ms) ? take_socket_error(socket) : ETIMEDOUT;
}

// The queue's size counts a FIN as one byte.
void wait_for_send_queue(const File& socket, int max_size) {
    for (Duration delay = 20us;; delay = std::min<Duration>(delay * 5 / 4, 10ms)) {
        int size = 0;
        if (::ioctl(socket.fd(), SIOCOUTQ, &size) != 0) throw write_error(socket.name(), errno);
        if (const int error = take_socket_error(socket.fd())) throw write_error(socket.name(), error);
        if (size <= max_size) return;
        std::this_thread::sleep_for(delay);
    }
}

} // namespace

TcpAddress parse_tcp_address(std::string_view text, int family) {
    text = trimmed(text);
    const size_t colon = text.rfind(':');
    std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
    const std::string_view port = text.substr(colon + 1);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    // getaddrinfo would take a larger number modulo 65536.
    if (port.find_first_not_of("+-0123456789") == std::string_view::npos)
        with_context("the port", [&] { return Bounds{1, UINT16_MAX}.check(parse_integer(port)); });
    return {host.empty() ? fmt::format("port {}", port) : std::string(text), std::string(host), std::string(port),
            family};
}

File connect_to(const TcpAddress& address, int buffer_size, std::optional<Duration> timeout) {
    const AddressList list = resolve_address(address, address.host, address.family);
    int error = 0;
    for (const addrinfo* target = list.get(); target != nullptr; target = target->ai_next) {
        OwnedFd socket(::socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        if (!socket) {
            if (error == 0) error = errno;
            continue;
        }
        if (buffer_size > 0) set_socket_option(socket.get(), SOL_SOCKET, SO_SNDBUF, buffer_size);
        set_reset_on_close(socket.get(), true);
        error = connect_socket(socket.get(), *target, timeout);
        if (error == 0) return {address.name, std::move(socket)};
    }
    throw Error(address.name, format_errno("cannot connect", error), error);
}

void wait_for_acknowledgement(const File& socket) { wait_for_send_queue(socket, 0); }

void finish_connection(const File& socket) {
    // Sent first, since it prompts the peer to acknowledge at once.
    if (::shutdown(socket.fd(), SHUT_WR) != 0) throw write_error(socket.name(), errno == ENOTCONN ? ECONNRESET : errno);
    wait_for_send_queue(socket, 1);
    set_reset_on_close(socket.fd(), false);
}

TcpListener::TcpListener(const TcpAddress& address, int buffer_size) : name_(address.name) {
    // mbuffer listens for IPv4 unless told otherwise. A host that has only IPv6 addresses tells us so.
    bool has_ipv4 = address.host.empty() && address.family != AF_INET6;
    const AddressList peers = address.host.empty() ? nullptr : resolve_address(address, address.host, address.family);
    for (const addrinfo* peer = peers.get(); peer != nullptr; peer = peer->ai_next) {
        allowed_hosts_.push_back(format_host(peer->ai_addr, peer->ai_addrlen));
        has_ipv4 |= peer->ai_family == AF_INET;
    }
    const AddressList local = resolve_address(address, "", has_ipv4 ? AF_INET : AF_INET6);
    socket_ = OwnedFd(::socket(local->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!socket_) throw Error(name_, format_errno("cannot listen", errno), errno);
    set_socket_option(socket_.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (!has_ipv4) set_socket_option(socket_.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
    if (buffer_size > 0) set_socket_option(socket_.get(), SOL_SOCKET, SO_RCVBUF, buffer_size);
    if (::bind(socket_.get(), local->ai_addr, local->ai_addrlen) != 0 || ::listen(socket_.get(), 1) != 0)
        throw Error(name_, format_errno("cannot listen", errno), errno);
}

File TcpListener::accept_peer(const std::function<void(const std::string&)>& on_rejected) {
    while (true) {
        sockaddr_storage storage{};
        auto* peer = reinterpret_cast<sockaddr*>(&storage);
        socklen_t size = sizeof storage;
        OwnedFd connection(::accept4(socket_.get(), peer, &size, SOCK_CLOEXEC));
        if (!connection && errno != EINTR && errno != ECONNABORTED) throw Error(name_, errno);
        if (!connection) continue;
        const std::string host = format_host(peer, size);
        if (allowed_hosts_.empty() || std::ranges::contains(allowed_hosts_, host)) {
            socket_ = {};
            return {name_, std::move(connection)};
        }
        set_reset_on_close(connection.get(), true);
        on_rejected(host);
    }
}

} // namespace penstock::pipe_buffer
