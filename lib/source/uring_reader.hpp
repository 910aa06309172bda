#pragma once

#include "os/io_queue.hpp"
#include "source/input.hpp"
#include "stream/buffer_pool.hpp"

namespace penstock {

constexpr unsigned max_depth = 4096;

struct UringSettings {
    // The files that it reads. Others are left to plain reads.
    enum class Scope { all_files, uncached_files, large_uncached_files };

    // The window is bounded both in reads and in bytes: it holds a few large reads, or many small ones.
    // Measured with uringcat on a cold file, at various depths and block sizes; more was no faster.
    unsigned depth = 128;
    uint64_t window_size = 8 * MiB;
    uint64_t block_size = 512 * KiB;
    Pages pages = Pages::huge;
    bool buffered = false;
    bool kernel_polls = false;
    Scope scope = Scope::all_files;
    // These two are slower on purpose: a mapping for each read, and a copy of each read into another.
    bool maps_each_read = false;
    bool copies_each_read = false;
};

// Keeps a window of reads in flight across ranges and files, and yields them in order.
class UringReader final : public FileReader {
  public:
    UringReader(UringSettings settings, FallbackLog& log);

    void configure(const SinkCapabilities& capabilities) override;
    bool accepts_range(const OpenRange& range) const override;
    // Only if the user insists: io_uring may retry for ever a read that a FUSE server fails with EAGAIN.
    bool may_read_fuse() const override { return settings_.buffered && settings_.depth == 1 && log_.strict(); }
    size_t get_readahead_count() const override;
    ReadResult read_chunk(const std::deque<OpenRange>& ranges, uint64_t max_bytes) override;

  private:
    // What the queue's request at the same index is for.
    struct PlannedRead {
        std::shared_ptr<Input> input;
        size_t range_index;
        uint64_t end;
        // Its distance in the stream from the first read that was planned.
        uint64_t stream_offset;
        bool is_immutable;
    };

    void release_reads_before(const OpenRange& range);
    void fill_window(const std::deque<OpenRange>& ranges, bool is_short_job);
    bool is_window_full() const;
    void plan_range(size_t index);
    bool plan_read(const OpenRange& range, uint64_t data_end, bool is_short_job);
    int get_descriptor(Input& input);
    ReadResult yield_front(const OpenRange& range, uint64_t max_bytes);

    UringSettings settings_;
    FallbackLog& log_;
    BufferPool buffers_;
    bool sink_skips_holes_ = false;
    // Before the queue, so that the files stay open until their reads have completed.
    std::deque<PlannedRead> planned_reads_;
    IoQueue queue_;
    // Where the next read begins.
    size_t planned_range_index_ = 0;
    uint64_t planned_position_ = 0;
    uint64_t planned_stream_offset_ = 0;
    std::optional<ExtentFinder> planned_extents_;
};

} // namespace penstock
