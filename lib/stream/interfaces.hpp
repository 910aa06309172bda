#pragma once

// The contract between a transfer and the source and sink at its two ends. Each makes one attempt per call, which may
// block, and throws if it fails.
#include "stream/chunk.hpp"
#include "stream/poller.hpp"

namespace penstock {

// What a sink can take beside memory, and what is fastest for it.
struct SinkCapabilities {
    bool operator==(const SinkCapabilities&) const = default;

    bool pipe_slots = false;
    bool file_ranges = false;
    bool holes = false;
    // Immutable memory goes out without a copy.
    bool vmsplice = false;
    // The chunk size for a fast stream, if that is larger than usual.
    size_t large_chunk_size = 0;
    // Its reader cannot tell where one chunk ended and the next began.
    bool ignores_boundaries = false;
    // Nobody will inspect the bytes, so it does no harm if their producer changes them.
    bool is_discarded = false;
    // The bytes do not leave this process, so an error that comes later can still invalidate them.
    bool stays_in_process = false;
    // It holds bytes back until flush().
    bool buffers_writes = false;
    // Set by the transfer: the stream has passed the threshold for large pipes and huge pages.
    bool large_buffers = false;
};

// With an empty chunk and no end, the read is to be repeated.
struct ReadResult {
    static ReadResult end() { return {.is_end = true}; }

    Chunk chunk{};
    // The size of the buffer that the chunk was read into, for the report; 0 if that does not apply.
    size_t buffer_size = 0;
    bool is_end = false;
};

class Source {
  public:
    Source() = default;
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    virtual ~Source() = default;

    // Called whenever the capabilities change. Until then the source yields memory.
    virtual void configure(const SinkCapabilities& /*capabilities*/) {}
    // Consumes at most `max_bytes`, which is never 0.
    virtual ReadResult read_chunk(uint64_t max_bytes, Poller& poller) = 0;
};

struct SinkStatus {
    // How many bytes the device has taken, if that can be fewer than were written.
    std::optional<uint64_t> delivered{};
    // The output's descriptor if it is a pipe, and what is still in it.
    int pipe = -1;
    uint64_t unread = 0;
    uint64_t socket_backlog = 0;
};

class Sink {
  public:
    Sink() = default;
    Sink(const Sink&) = delete;
    Sink& operator=(const Sink&) = delete;
    virtual ~Sink() = default;

    // Before the first write, on the transfer's thread.
    virtual void open() {}
    // The answer may change with any write.
    virtual SinkCapabilities get_capabilities() const = 0;
    // Takes a prefix of the chunk, perhaps an empty one, and returns its size. Throws BrokenPipe on EPIPE.
    virtual uint64_t write_chunk(const Chunk& chunk, Poller& poller) = 0;
    // Passes on chunks that it has taken and still holds. Returns false if it held none.
    virtual bool flush(Poller& /*poller*/) { return false; }
    virtual void enable_large_buffers() {}
    // After the last write, however the stream ended. When it returns, the bytes are delivered.
    virtual void close() {}
    // Any thread may call this.
    virtual SinkStatus get_status() const { return {}; }
};

} // namespace penstock
