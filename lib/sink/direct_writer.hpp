#pragma once

#include "os/file.hpp"
#include "os/io_queue.hpp"
#include "stream/buffer_pool.hpp"

namespace penstock {

// Writes to a file or block device past the page cache. It merges small chunks into large, aligned writes.
//
// A block device gets several writes in flight. A regular file gets one at a time, because writes that extend a file
// complete in any order, and a failure in between would leave zeros in it.
class DirectWriter {
  public:
    DirectWriter(const File& file, FallbackLog& log);

    // False if the file refuses O_DIRECT, at first or later. What was taken before that is still written.
    bool is_supported() const { return is_supported_; }
    // What offsets, sizes and addresses must be multiples of. It is whole pages, so that no page is written both ways.
    size_t get_alignment() const { return alignment_; }
    // What it has taken, and the device has not.
    uint64_t get_backlog() const { return staged_size_ + queued_size_; }
    size_t get_staged_size() const { return staged_size_; }

    // Takes a prefix of the chunk for the descriptor's offset, which must be aligned, and returns its size.
    uint64_t write(const Chunk& chunk);
    // Writes the whole pages among the staged bytes, and returns the rest for the caller to write.
    Chunk flush_staged();
    // Waits for the oldest write in flight, and throws if it failed. Returns false if there is none.
    bool wait_for_oldest();

  private:
    void submit(const Chunk& chunk);

    const File& file_;
    FallbackLog& log_;
    OwnedFd direct_fd_;
    size_t alignment_ = 1;
    bool is_supported_ = false;
    BufferPool buffers_;
    WritableBuffer staging_buffer_;
    size_t staged_size_ = 0;
    IoQueue queue_;
    uint64_t queued_size_ = 0;
};

// Moves the descriptor's offset on, and returns the new one.
uint64_t advance_offset(const File& file, uint64_t distance);

} // namespace penstock
