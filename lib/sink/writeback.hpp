#pragma once

#include "os/file.hpp"

#include <deque>

namespace penstock {

// Sends what was written through the page cache on to the device, a little at a time, so that the amount that the
// device has yet to take stays small and known.
class Writeback {
  public:
    explicit Writeback(const File& file) : file_(file), supports_ranges_(!file.is_on_filesystem(FileSystem::overlay)) {}

    // `size` bytes have been written, up to the offset `end`.
    void record_write(uint64_t size, uint64_t end);
    uint64_t get_backlog() const { return backlog_; }
    bool is_full() const;
    // Waits until the device has taken the oldest part of the backlog. Throws if it failed to.
    void wait_for_oldest();

  private:
    struct Segment {
        uint64_t start;
        uint64_t end;
        uint64_t size;
    };

    void sync(const Segment& segment, unsigned flags) const;

    const File& file_;
    // overlayfs accepts sync_file_range and does nothing.
    bool supports_ranges_;
    // All but the last are on their way.
    std::deque<Segment> segments_;
    uint64_t backlog_ = 0;
};

} // namespace penstock
