#pragma once

#include "base/fallback_log.hpp"
#include "os/mapping.hpp"
#include "stream/interfaces.hpp"

#include <atomic>

namespace penstock {

// Fits the second-level cache beside its source. To measure again, vary the buffer size of pipe-read.
constexpr size_t default_chunk_size = 256 * KiB;
// A vmspliced chunk takes a whole slot of a pipe, where copied ones share slots.
constexpr size_t min_vmsplice_size = 4 * KiB;

// Memory for a source to fill.
struct WritableBuffer {
    // A mapping of its own. It is unmapped, never reused, so it is immutable once filled.
    static WritableBuffer map(size_t size, Pages pages);
    Chunk to_chunk(size_t size) const { return Chunk::in_memory(bytes.first(size), is_immutable, owner); }

    std::span<std::byte> bytes;
    bool is_immutable = false;
    std::shared_ptr<const void> owner;
};

struct BufferSettings {
    std::optional<size_t> size{};
    std::optional<Pages> pages{};
    bool locked = false;
    // Replaces `size` while it is not 0. Another thread may change it.
    const std::atomic<size_t>* size_override = nullptr;
};

// Allocates consecutive buffers from blocks of memory. A block returns when its last chunk is released, on any thread.
//
// Its pages are then reused as they are, unless a fast stream goes to vmsplice. Nothing reports when a pipe, or whoever
// splices from it, releases a page, so there each block gets fresh pages before it is filled again.
class BufferPool {
  public:
    BufferPool(BufferSettings settings, FallbackLog& log) : settings_(settings), log_(log) {}

    // Takes effect with the next allocation.
    void configure(const SinkCapabilities& sink);
    size_t get_chunk_size() const;

    // At most `max_bytes` and the chunk size; at least `min_bytes` if those allow it.
    WritableBuffer allocate_chunk(uint64_t max_bytes, size_t min_bytes = min_vmsplice_size);
    // `max_bytes`, or what the current block has left if that is at least `min_bytes`.
    // Throws an Error with the code ENOMEM if there is no memory.
    WritableBuffer allocate(size_t min_bytes, size_t max_bytes, size_t alignment = 1);
    // Makes a chunk of the first `size` bytes of the last buffer, and frees the rest.
    ReadResult commit(const WritableBuffer& buffer, size_t size);

  private:
    class FreeList;

    void start_block(size_t min_bytes);
    Mapping map_block(size_t min_bytes);
    Pages get_pages() const { return settings_.pages.value_or(is_large_ ? Pages::huge : Pages::small); }
    void set_mode(bool is_large, bool uses_fresh_pages);

    BufferSettings settings_;
    FallbackLog& log_;
    bool is_large_ = false;
    bool uses_fresh_pages_ = false;
    size_t large_chunk_size_ = 0;
    std::shared_ptr<FreeList> free_list_;
    std::shared_ptr<Mapping> block_;
    size_t used_size_ = 0;
    size_t padding_ = 0;
};

} // namespace penstock
