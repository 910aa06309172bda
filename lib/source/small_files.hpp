#pragma once

#include "os/thread.hpp"
#include "source/selection.hpp"
#include "stream/buffer_pool.hpp"

#include <sys/stat.h>

#include <condition_variable>
#include <deque>
#include <mutex>

namespace penstock {

enum class SmallFiles {
    one_by_one,
    in_batches,
    // The same, and where the kernel can do that, files that were not cached do not stay so.
    in_uncached_batches,
};

// Reads the small regular files among many operands ahead, in ordered batches on several threads. A file's cost is its
// system calls if it is cached and the disk's latency if not, and threads help with both.
//
// Whatever is no small file on a local file system, or fails in any way, is left for the caller to open in its turn.
class SmallFileBatches {
  public:
    static constexpr size_t batch_file_count = 32;

    struct Run {
        Chunk chunk{};
        size_t file_count = 0;
    };

    // `selection` must outlive it. `is_output` is called on any thread.
    SmallFileBatches(const Selection& selection, size_t first_index, SmallFiles mode,
                     std::function<bool(const struct stat&)> is_output);
    ~SmallFileBatches();

    void configure(const SinkCapabilities& sink);
    // The contents of the consecutive files from `index` on, of which there may be none. `index` never decreases.
    Run get_run(size_t index);
    // Whether the operand for which get_run() has just returned nothing is a stream. Its producer may change the
    // files after it, so what has been read of those must be dropped.
    bool is_stream(size_t index);

  private:
    enum class Kind : uint8_t { read, not_read, stream };
    struct Entry {
        Kind kind = Kind::not_read;
        size_t offset = 0;
        size_t size = 0;
    };
    struct Batch {
        bool is_complete = false;
        WritableBuffer buffer{};
        std::array<Entry, batch_file_count> entries{};
    };

    void run_worker();
    bool can_claim_batch() const;
    void read_next_batch(std::unique_lock<std::mutex>& lock);
    Entry inspect_file(size_t index) const;
    bool read_file(const std::string& path, std::span<std::byte> bytes);

    const std::vector<std::string>& paths_;
    std::span<const std::optional<struct stat>> known_stats_;
    std::function<bool(const struct stat&)> is_output_;
    std::atomic<bool> avoids_cache_;

    std::mutex mutex_;
    std::condition_variable batch_complete_, window_open_;
    FallbackLog unreported_log_;
    BufferPool buffers_{{}, unreported_log_};
    // Those that have been claimed. The first begins with the operand at `window_start_`.
    std::deque<Batch> window_;
    size_t window_start_;
    bool is_stopping_ = false;
    std::deque<Thread> workers_;
};

} // namespace penstock
