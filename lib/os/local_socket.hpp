#pragma once

// Unix sockets that keep message boundaries, under abstract names, which leave nothing on disk. None of the calls
// block.
#include "os/fd.hpp"

#include <optional>
#include <string>

namespace penstock {

// Both give an empty descriptor, with errno set, if they fail.
OwnedFd listen_locally(const std::string& name);
OwnedFd connect_locally(const std::string& name);

struct Peer {
    pid_t pid;
    uid_t user;
};
std::optional<Peer> get_peer(int socket);

bool send_message(int socket, std::string_view message);
// Nothing if the peer has disconnected, or sent nothing, or sent more than `max_length`.
std::optional<std::string> receive_message(int socket, size_t max_length);

} // namespace penstock
