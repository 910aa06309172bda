#pragma once

#include "cli/report.hpp"
#include "source/input.hpp"
#include "stream/buffer_pool.hpp"

#include <mutex>

namespace penstock::meter {

// What -E does after a read has failed. It goes sector by sector through the bad range, and past the page cache, which
// fails a whole page or more for one bad sector. What cannot be read becomes zeros, and gets a message.
class RescueReader final : public FileReader {
  public:
    // After a bad sector it also skips the rest of the aligned block of `skip_size`.
    RescueReader(uint64_t skip_size, bool warns_once_per_file)
        : skip_size_(skip_size), warns_once_per_file_(warns_once_per_file) {}

    ReadResult read_chunk(const std::deque<OpenRange>& ranges, uint64_t max_bytes) override;
    // Reports the bad range that the reader is in, if any: the stream may end within one. Any thread may call these.
    void close_bad_range();
    uint64_t get_bad_bytes() const;
    // At their offsets in the output.
    Report::Intervals get_bad_ranges() const;

  private:
    struct BadRange {
        std::string input_name;
        uint64_t offset;
        uint64_t size;
        uint64_t stream_offset;
        int error;
    };

    void begin_range(const OpenRange& range);
    ReadResult skip_bad_range(const OpenRange& range, uint64_t max_bytes, int error);

    uint64_t skip_size_;
    bool warns_once_per_file_;
    FallbackLog unused_log_;
    BufferPool buffers_{{}, unused_log_};

    std::optional<size_t> range_index_;
    OwnedFd direct_fd_;
    size_t sector_size_ = 0;
    // It doubles with each read that succeeds.
    size_t read_size_ = 0;
    uint64_t skip_end_ = 0;

    mutable std::mutex mutex_;
    std::optional<BadRange> bad_range_;
    std::string last_warned_input_;
    uint64_t bad_bytes_ = 0;
    Report::Intervals bad_ranges_;
};

} // namespace penstock::meter
