#pragma once

#include "sink/descriptor_writer.hpp"
#include "sink/direct_writer.hpp"
#include "sink/sinks.hpp"
#include "sink/writeback.hpp"

#include <atomic>

namespace penstock {

// A regular file or block device that gets more than plain writes: holes, O_DIRECT or flushes.
class DiskSink final : public Sink {
  public:
    DiskSink(File& file, const SinkSettings& settings, FallbackLog& log);

    void open() override { offset_ = file_.offset(); }
    SinkCapabilities get_capabilities() const override;
    uint64_t write_chunk(const Chunk& chunk, Poller& poller) override;
    bool flush(Poller& poller) override;
    void close() override;
    SinkStatus get_status() const override { return {.delivered = delivered_size_}; }
    // In place of a write: leaves the next `size` bytes of the file as they are. Returns `size`.
    uint64_t keep_content(uint64_t size, Poller& poller);

  private:
    uint64_t write_prefix(const Chunk& chunk, Poller& poller);
    uint64_t skip_hole(uint64_t size, Poller& poller);
    uint64_t write_data(const Chunk& chunk, Poller& poller);
    uint64_t write_buffered(Bytes bytes, Poller& poller);
    void flush_staged(Poller& poller);
    void wait_for_direct_writes();
    void sync_data();
    uint64_t get_offset() const;
    void update_delivered_size();

    File& file_;
    DescriptorWriter writer_;
    DiskSettings settings_;
    std::optional<DirectWriter> direct_;
    std::optional<Writeback> writeback_;
    // Where the next byte goes. Only a descriptor of our own stays where we left it.
    bool owns_offset_;
    uint64_t offset_;
    // Where the last hole ends: seeking alone does not make a file longer.
    uint64_t hole_end_ = 0;
    Time staging_start_;
    uint64_t unwritten_tail_size_ = 0;
    // After a failed write it is not known which bytes arrived.
    bool has_failed_ = false;
    uint64_t accepted_size_ = 0;
    std::atomic<uint64_t> delivered_size_ = 0;
};

} // namespace penstock
