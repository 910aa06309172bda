#pragma once

#include "base/fallback_log.hpp"
#include "os/fd.hpp"

#include <string_view>

namespace penstock {

// The most that fs.pipe-max-size allows by default.
constexpr size_t large_pipe_size = 1 * MiB;

// The two ends of a new pipe. Throws if it cannot be created.
struct PipeEnds {
    PipeEnds();

    OwnedFd reading;
    OwnedFd writing;
};

// A private pipe. Slots staged in one are filled, copied or released without holding a shared pipe's lock, so both
// ends of the shared pipe run at once; and an error on the way in cannot be mistaken for one on the way out.
class Pipe {
  public:
    // It starts at half the default size, so that many slow pipelines do not use up the user's pipe memory.
    Pipe();

    // Only the first call does anything. Returns whether this was it.
    bool grow();
    int read_end() const { return ends_.reading.get(); }
    int write_end() const { return ends_.writing.get(); }

  private:
    PipeEnds ends_;
    bool has_grown_ = false;
};

size_t get_default_pipe_size();
// 0 if `fd` is no pipe.
size_t get_pipe_size(int fd);
// What has been written to a pipe and not yet read.
size_t get_unread_bytes(int fd);
// For a size that the user asked for; a refusal is a fallback.
void set_pipe_size(int fd, std::string_view name, size_t size, FallbackLog& log);
// Grows a pipe to `large_pipe_size`, unless that would leave the user short of pipe memory.
void grow_pipe(int fd);
// The same, but only if nobody has chosen a size for it.
void grow_default_pipe(int fd);
// Drops up to `size` bytes without copying them, by splicing them to /dev/null.
IoResult discard_from_pipe(int fd, size_t size, unsigned splice_flags);

} // namespace penstock
