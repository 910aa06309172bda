#include "stream/buffer_pool.hpp"

#include "base/error.hpp"
#include "os/machine.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace penstock {

// The blocks that are not in use. Those that are in use share it, because they may outlive the pool.
class BufferPool::FreeList {
  public:
    FreeList(bool discards_pages, bool is_locked) : discards_pages_(discards_pages), is_locked_(is_locked) {
        // A block returns in a destructor, where nothing may be allocated.
        blocks_.reserve(max_block_count);
    }

    // The latest block, which is the likeliest to be in the cache, or an empty mapping.
    Mapping pop() {
        const std::lock_guard lock(mutex_);
        if (blocks_.empty()) return {};
        Mapping block = std::move(blocks_.back());
        blocks_.pop_back();
        return block;
    }

    // A block's pages are discarded when the next block returns: by then the reader has usually finished, and the
    // kernel allocates the same pages again, still in the cache. Clearing them is a third of a relay's work, so it is
    // done here, on the writing thread if there are two.
    void push(Mapping block) {
        std::unique_lock lock(mutex_);
        if (discards_pages_) {
            std::swap(block, last_block_);
            if (!block || blocks_.size() == max_block_count) return;
            lock.unlock();
            // The kernel does not discard locked pages.
            if (is_locked_) block.unlock();
            if (!block.discard_pages()) return;
            touch(block.bytes().first(1));
            lock.lock();
        }
        if (blocks_.size() < max_block_count) blocks_.push_back(std::move(block));
    }

  private:
    // Enough for all that the default queue holds to return at once.
    static constexpr size_t max_block_count = 4;

    bool discards_pages_;
    bool is_locked_;
    std::mutex mutex_;
    std::vector<Mapping> blocks_;
    Mapping last_block_;
};

WritableBuffer WritableBuffer::map(size_t size, Pages pages) {
    const auto memory = std::make_shared<Mapping>(size, pages);
    return {memory->bytes(), true, memory};
}

void BufferPool::configure(const SinkCapabilities& sink) {
    // A reader that keeps up is woken once for each chunk, so a chunk is all that a large pipe can take.
    large_chunk_size_ = sink.vmsplice ? max_undelivered_size : sink.large_chunk_size;
    set_mode(sink.large_buffers, sink.large_buffers && sink.vmsplice);
}

void BufferPool::set_mode(bool is_large, bool uses_fresh_pages) {
    if (is_large == is_large_ && uses_fresh_pages == uses_fresh_pages_) return;
    is_large_ = is_large;
    uses_fresh_pages_ = uses_fresh_pages;
    block_.reset();
    free_list_.reset();
}

size_t BufferPool::get_chunk_size() const {
    if (const size_t size = settings_.size_override != nullptr ? settings_.size_override->load() : 0) return size;
    return settings_.size.value_or(std::max(is_large_ ? large_chunk_size_ : 0, default_chunk_size));
}

WritableBuffer BufferPool::allocate_chunk(uint64_t max_bytes, size_t min_bytes) {
    const size_t size = std::min<uint64_t>(max_bytes, get_chunk_size());
    return allocate(std::min(min_bytes, size), size);
}

WritableBuffer BufferPool::allocate(size_t min_bytes, size_t max_bytes, size_t alignment) {
    // Restarting a block that no chunk refers to keeps the working set in the cache.
    if (!uses_fresh_pages_ && block_.use_count() == 1) block_.reset();
    used_size_ = round_up(used_size_, alignment);
    if (!block_ || used_size_ + min_bytes > block_->size()) start_block(min_bytes);
    const std::span<std::byte> free_bytes = block_->bytes().subspan(used_size_);
    const std::span<std::byte> bytes = free_bytes.first(std::min(max_bytes, free_bytes.size()));
    used_size_ += bytes.size();
    return {bytes, uses_fresh_pages_, block_};
}

ReadResult BufferPool::commit(const WritableBuffer& buffer, size_t size) {
    used_size_ -= buffer.bytes.size() - size;
    Chunk chunk = buffer.to_chunk(size);
    if (size > 0) chunk.padding = std::exchange(padding_, 0);
    if (size < std::min(min_vmsplice_size, get_chunk_size())) chunk.is_immutable = false;
    return {std::move(chunk), get_chunk_size()};
}

void BufferPool::start_block(size_t min_bytes) {
    padding_ = block_ ? block_->size() - std::min(block_->size(), used_size_) : 0;
    block_.reset();
    Mapping memory = free_list_ ? free_list_->pop() : Mapping();
    const bool is_new = memory.size() < std::max(min_bytes, get_chunk_size());
    if (is_new) memory = map_block(min_bytes);
    const bool needs_lock = settings_.locked && (is_new || uses_fresh_pages_);
    if (const int error = needs_lock ? memory.lock() : 0) log_.fall_back("buffers", format_errno("mlock", error));

    if (!free_list_) free_list_ = std::make_shared<FreeList>(uses_fresh_pages_, settings_.locked);
    const auto release_block = [free_list = std::weak_ptr(free_list_)](Mapping* block) {
        const std::unique_ptr<Mapping> owned(block);
        if (const std::shared_ptr<FreeList> list = free_list.lock()) list->push(std::move(*owned));
    };
    block_ = std::shared_ptr<Mapping>(new Mapping(std::move(memory)), release_block);
    used_size_ = 0;
}

Mapping BufferPool::map_block(size_t min_bytes) {
    const size_t size = std::max(min_bytes, get_chunk_size());
    require_memory("buffers", size);
    try {
        return {round_up(size, huge_page_size), get_pages()};
    } catch (const Error& error) {
        log_.fall_back("large buffers", std::strerror(error.code()));
    }
    set_mode(false, false);
    return {size, Pages::small};
}

} // namespace penstock
