#include "os/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace penstock {
namespace {

OwnedFd create_local_socket(const std::string& name, int (*attach)(int, const sockaddr*, socklen_t)) {
    sockaddr_un address{AF_UNIX, {}};
    const size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    OwnedFd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (socket && attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), size) == 0) return socket;
    return {};
}

} // namespace

OwnedFd listen_locally(const std::string& name) {
    OwnedFd socket = create_local_socket(name, ::bind);
    if (socket && ::listen(socket.get(), SOMAXCONN) == 0) return socket;
    return {};
}

OwnedFd connect_locally(const std::string& name) { return create_local_socket(name, ::connect); }

std::optional<Peer> get_peer(int socket) {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return std::nullopt;
    return Peer{credentials.pid, credentials.uid};
}

bool send_message(int socket, std::string_view message) {
    return ::send(socket, message.data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL) == std::ssize(message);
}

std::optional<std::string> receive_message(int socket, size_t max_length) {
    std::string message(max_length, '\0');
    const size_t size =
        to_io_result(::recv(socket, message.data(), message.size(), MSG_DONTWAIT | MSG_TRUNC)).value_or(0);
    if (size == 0 || size > max_length) return std::nullopt;
    message.resize(size);
    return message;
}

} // namespace penstock
