#pragma once

#include "base/fallback_log.hpp"
#include "os/file.hpp"
#include "stream/interfaces.hpp"

#include <memory>

namespace penstock {

struct PipeSettings {
    // Pass SPLICE_F_GIFT to vmsplice.
    bool gifts = false;
    // By default a fast stream grows the pipe, unless its reader has chosen a size.
    std::optional<size_t> size{};
    // Closing a pipe cannot fail, so by default that is left to the exit, after the last line of the display.
    bool closes = false;
};

struct DiskSettings {
    // Leave holes for blocks of zeros.
    bool sparse = false;
    // Write past the page cache. A block device gets this unless only write(2) is to be used.
    bool direct = false;
    // Flush each write.
    bool syncs = false;
    // Bound the backlog, count only what the device has taken, and flush at the end. A block device always gets this.
    bool durable = false;
};

// Each setting applies to the kind of output that can use it.
struct SinkSettings {
    // Use nothing but write(2).
    bool only_writes = false;
    PipeSettings pipe{};
    // On loopback a pipe's single pages cost a socket at least as much as a copy does, so it splices only if asked.
    bool splices_to_socket = false;
    DiskSettings disk{};
};

// The sink for this kind of file. Closing the sink closes the file.
std::unique_ptr<Sink> create_sink(File& file, const SinkSettings& settings, FallbackLog& log);
// Opening a FIFO waits for a reader, so that is left to Sink::open(), where the wait is supervised.
std::unique_ptr<Sink> create_fifo_sink(std::string path, const SinkSettings& settings, FallbackLog& log);
// Drops the stream inside this process.
std::unique_ptr<Sink> create_discard_sink(FallbackLog& log);

// Throws if `file` is a block device with less than `size` left after its offset.
void require_space(const File& file, uint64_t size);

} // namespace penstock
