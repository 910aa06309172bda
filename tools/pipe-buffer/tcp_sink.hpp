#pragma once

#include "cli/signals.hpp"
#include "sink/stream_sinks.hpp"
#include "tcp.hpp"

#include <atomic>

namespace penstock::pipe_buffer {

// A source that records how it ended, for sinks on other threads.
class TrackedSource final : public Source {
  public:
    explicit TrackedSource(Source& source) : source_(source) {}

    void configure(const SinkCapabilities& capabilities) override { source_.configure(capabilities); }
    ReadResult read_chunk(uint64_t max_bytes, Poller& poller) override {
        ReadResult read = source_.read_chunk(max_bytes, poller);
        size_ += read.chunk.size;
        has_ended_ = read.is_end;
        return read;
    }
    bool has_ended_at(uint64_t size) const { return has_ended_ && size_ == size; }

  private:
    Source& source_;
    std::atomic<uint64_t> size_ = 0;
    std::atomic<bool> has_ended_ = false;
};

// A connection that ends in good order only after the whole of a complete input. Otherwise it is reset, so that the
// receiver cannot take a short stream for a whole one.
class TcpSink final : public Sink {
  public:
    TcpSink(File socket, const TrackedSource& source, const std::atomic<bool>& has_input_failed, FallbackLog& log)
        : socket_(std::move(socket)), sink_(socket_, {}, log), source_(source), has_input_failed_(has_input_failed) {}

    SinkCapabilities get_capabilities() const override { return sink_.get_capabilities(); }
    uint64_t write_chunk(const Chunk& chunk, Poller& poller) override {
        const uint64_t size = sink_.write_chunk(chunk, poller);
        sent_size_ += size;
        return size;
    }
    void close() override {
        if (source_.has_ended_at(sent_size_) && !is_stop_signal_pending())
            (has_input_failed_ ? wait_for_acknowledgement : finish_connection)(socket_);
        sink_.close();
    }
    SinkStatus get_status() const override { return sink_.get_status(); }

  private:
    File socket_;
    SocketSink sink_;
    const TrackedSource& source_;
    const std::atomic<bool>& has_input_failed_;
    uint64_t sent_size_ = 0;
};

} // namespace penstock::pipe_buffer
