#pragma once

#include "os/file.hpp"

#include <sys/socket.h>

#include <functional>

namespace penstock::pipe_buffer {

struct TcpAddress {
    // As the user wrote it, for messages.
    std::string name;
    std::string host;
    std::string port;
    int family = AF_UNSPEC;
};

// "[HOST:]PORT". An IPv6 address may be in brackets.
TcpAddress parse_tcp_address(std::string_view text, int family);

// A `buffer_size` of 0 leaves the size to the kernel. The connection is reset when it is closed, however the process
// ends, unless finish_connection() has been called.
File connect_to(const TcpAddress& address, int buffer_size, std::optional<Duration> timeout);
// Returns once the peer has acknowledged all that was sent, and throws if it resets the connection first.
void wait_for_acknowledgement(const File& socket);
// Tells the peer that the stream is complete.
void finish_connection(const File& socket);

// Listens on all interfaces. As in mbuffer, the address's host is the only peer that may connect.
class TcpListener {
  public:
    TcpListener(const TcpAddress& address, int buffer_size);

    // Waits for one connection, and then stops listening. `on_rejected` gets the address of each other peer.
    File accept_peer(const std::function<void(const std::string&)>& on_rejected);

  private:
    std::string name_;
    // In numeric form; empty if any peer may connect.
    std::vector<std::string> allowed_hosts_;
    OwnedFd socket_;
};

} // namespace penstock::pipe_buffer
