#pragma once

#include "stream/interfaces.hpp"

#include <string>
#include <vector>

namespace penstock::pipe_buffer {

// Passes only whole records on to a sink, and at the end what is left.
class RecordSink final : public Sink {
  public:
    // On a tape each write makes one record. A pipe can take many at once.
    RecordSink(Sink& sink, std::string name, size_t record_size, bool is_pipe)
        : sink_(sink), name_(std::move(name)), record_size_(record_size), is_pipe_(is_pipe) {}

    void open() override { sink_.open(); }
    SinkCapabilities get_capabilities() const override;
    uint64_t write_chunk(const Chunk& chunk, Poller& poller) override;
    void enable_large_buffers() override { sink_.enable_large_buffers(); }
    void close() override;
    SinkStatus get_status() const override { return sink_.get_status(); }

  private:
    uint64_t write_records(Chunk records, Poller& poller);
    void write_partial_record(Poller& poller);

    Sink& sink_;
    std::string name_;
    size_t record_size_;
    bool is_pipe_;
    std::vector<std::byte> partial_record_;
};

} // namespace penstock::pipe_buffer
