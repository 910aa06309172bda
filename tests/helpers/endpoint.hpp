#pragma once

#include "os/fd.hpp"
#include "sandbox.hpp"

#include <array>
#include <future>

enum class Kind { file, appended_file, pipe, fifo, unix_socket, tcp_socket, terminal, message_socket };
// Those that carry a stream of bytes.
inline constexpr std::array kinds{Kind::file,        Kind::appended_file, Kind::pipe,    Kind::fifo,
                                  Kind::unix_socket, Kind::tcp_socket,    Kind::terminal};
std::string format_kind(Kind kind, bool nonblocking);
// The end to read from, then the end to write to. Only a FIFO needs a `path`.
std::array<int, 2> create_connected_pair(const std::string& path, Kind kind, bool is_input);

// A program's standard input or output, with a thread that feeds or drains the other end.
class Endpoint {
  public:
    // For a terminal, `content` must be short lines of text.
    static Endpoint input(const Sandbox& box, Kind kind, bool nonblocking, const std::string& content);
    static Endpoint output(const Sandbox& box, Kind kind, bool nonblocking);

    int fd() const { return near_.get(); }
    // Checks that the descriptor's flags are as they were, closes it and returns what an output received.
    std::string finish();

  private:
    Endpoint(const std::string& path, Kind kind, bool nonblocking, bool is_input);

    std::string path_;
    penstock::OwnedFd near_, far_;
    int flags_;
    std::future<std::string> other_end_;
};
