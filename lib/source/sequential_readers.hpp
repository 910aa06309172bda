#pragma once

// The two ways to read any descriptor from its offset.
#include "os/pipe.hpp"
#include "source/input.hpp"
#include "stream/buffer_pool.hpp"

namespace penstock {

// Copies bytes in with read(2). It never cuts a packet or a message short.
class PlainReader {
  public:
    PlainReader(BufferSettings buffers, FallbackLog& log) : log_(log), buffers_(buffers, log) {}

    void configure(const SinkCapabilities& capabilities);
    // Call it before the first read of another input.
    void reset();
    ReadResult read_chunk(Input& input, uint64_t max_bytes, Poller& poller);

  private:
    enum class State { unread, may_hold_more, drained };

    bool wait_until_readable(const Input& input, Poller& poller) const;
    ReadResult read_buffer(Input& input, const WritableBuffer& buffer, Poller& poller);
    IoResult read_once(const Input& input, std::span<std::byte> bytes, Poller& poller);
    size_t append_packets(const Input& input, std::span<std::byte> bytes, Poller& poller);
    ReadResult read_pipe(Input& input, uint64_t max_bytes, Poller& poller);
    ReadResult read_pipe_prefix(Input& input, size_t size, Poller& poller);
    ReadResult read_message(Input& input, uint64_t max_bytes, Poller& poller);

    FallbackLog& log_;
    BufferPool buffers_;
    SinkCapabilities sink_;
    State state_ = State::unread;
    // The end or the error that a further read met, for the next call: the bytes before it go first.
    std::optional<IoResult> deferred_result_;
    std::optional<Pipe> tee_pipe_;
};

// Takes references to an input's pages, into a private pipe. Whoever owns those pages can still change them.
class SpliceReader {
  public:
    // `is_unstaged` splices a pipe straight to /dev/null, as the pipes article does. It is only for discarding.
    SpliceReader(bool is_unstaged, FallbackLog& log) : is_unstaged_(is_unstaged), log_(log) {}

    void configure(const SinkCapabilities& capabilities) { sink_ = capabilities; }
    // Ends where it can do no more, which need not be where the input ends.
    ReadResult read_chunk(Input& input, uint64_t max_bytes, Poller& poller);

  private:
    ReadResult fall_back(const Input& input, std::string_view cause);

    bool is_unstaged_;
    FallbackLog& log_;
    SinkCapabilities sink_;
    std::optional<Pipe> stage_;
    bool is_drained_ = false;
};

} // namespace penstock
