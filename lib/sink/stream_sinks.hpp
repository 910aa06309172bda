#pragma once

// The sinks that can take the slots of a private pipe.
#include "sink/descriptor_writer.hpp"
#include "sink/sinks.hpp"

#include <mutex>

namespace penstock {

// A pipe, which gets references to pages where that is safe.
class PipeSink final : public Sink {
  public:
    PipeSink(File& file, const SinkSettings& settings, FallbackLog& log);
    PipeSink(std::string fifo_path, const SinkSettings& settings, FallbackLog& log);

    void open() override;
    SinkCapabilities get_capabilities() const override { return capabilities_; }
    uint64_t write_chunk(const Chunk& chunk, Poller& poller) override;
    void enable_large_buffers() override;
    void close() override;
    SinkStatus get_status() const override;

  private:
    void attach(File& file);
    uint64_t pass_references(const Chunk& chunk, Poller& poller);
    uint64_t copy_bytes(Bytes bytes, Poller& poller);
    size_t query_free_bytes() const;

    PipeSettings settings_;
    FallbackLog& log_;
    std::string fifo_path_;
    std::optional<File> fifo_;
    // Keeps the descriptor from being opened or closed while another thread asks about it.
    mutable std::mutex mutex_;
    std::optional<DescriptorWriter> writer_;
    SinkCapabilities capabilities_;
    // At least this much can be written without blocking, unless another writer has taken it.
    size_t free_bytes_ = 0;
};

class SocketSink final : public Sink {
  public:
    SocketSink(File& file, const SinkSettings& settings, FallbackLog& log);

    SinkCapabilities get_capabilities() const override;
    uint64_t write_chunk(const Chunk& chunk, Poller& poller) override;
    void close() override;
    SinkStatus get_status() const override;

  private:
    uint64_t splice_slots(const Chunk& chunk, Poller& poller);

    DescriptorWriter writer_;
    mutable std::mutex mutex_;
    bool splices_;
    size_t max_message_size_ = max_size;
    bool was_last_splice_short_ = false;
};

// Drops the stream: by writing it to the null device if one is given, and otherwise inside this process.
class DiscardSink final : public Sink {
  public:
    DiscardSink(File* null_device, FallbackLog& log);

    SinkCapabilities get_capabilities() const override;
    uint64_t write_chunk(const Chunk& chunk, Poller& poller) override;

  private:
    FallbackLog& log_;
    std::optional<DescriptorWriter> writer_;
    bool splices_ = true;
};

} // namespace penstock
