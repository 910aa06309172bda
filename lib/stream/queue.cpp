#include "stream/queue.hpp"

#include "base/error.hpp"
#include "stream/buffer_pool.hpp"

#include <algorithm>

namespace penstock {
namespace {

// Memory returns in steps no larger than this while the queue drains.
constexpr uint64_t max_pop_size = 1 * MiB;
constexpr uint64_t max_batching_capacity = 4 * MiB;
// Padding beyond this counts against the capacity, so that the memory in use stays close to it.
constexpr uint64_t max_uncounted_padding = 8 * MiB;

} // namespace

Queue::Queue(QueueSettings settings, size_t consumer_count)
    : settings_(settings), consumers_(consumer_count), active_consumer_count_(consumer_count) {}

Queue::Levels Queue::get_levels() const {
    const std::lock_guard lock(mutex_);
    return {std::min(end_ - start_, settings_.capacity), highest_fill_, settings_.capacity};
}

void Queue::set_capacity(uint64_t capacity) {
    const std::lock_guard lock(mutex_);
    settings_.capacity = capacity;
    writable_.notify_one();
}

uint64_t Queue::get_free_bytes() const {
    const uint64_t fill = end_ - start_;
    if (is_full_ && fill > settings_.low_watermark) return 0;
    const uint64_t used = fill + (fill > 0 ? padding_ - std::min(padding_, max_uncounted_padding) : 0);
    return settings_.capacity - std::min(settings_.capacity, used);
}

uint64_t Queue::push(const Chunk& chunk, Poller& poller) {
    std::unique_lock lock(mutex_);
    // A hole takes no memory, so one that is larger than the queue goes in whole once that is empty.
    const bool is_oversized_hole = chunk.kind == Chunk::Kind::hole && chunk.size > settings_.capacity;
    const auto get_accepted_size = [&] {
        if (is_oversized_hole) return start_ == end_ ? chunk.size : 0;
        return std::min(chunk.size, get_free_bytes());
    };
    if (get_accepted_size() == 0) {
        is_full_ = true;
        readable_.notify_all();
        writable_.wait_for(lock, poller.get_stop_token(), poller.get_external_timeout(),
                           [&] { return get_accepted_size() > 0; });
    }
    if (active_consumer_count_ == 0) throw BrokenPipe{};
    const uint64_t size = get_accepted_size();
    if (size == 0) return 0;
    append(chunk.get_prefix(size));
    is_full_ = false;
    is_full_ = get_free_bytes() == 0;
    const bool has_reader = is_full_ || end_ - start_ >= settings_.high_watermark;
    lock.unlock();
    if (has_reader) readable_.notify_all();
    return size;
}

bool Queue::wait_for_release(Poller& poller) {
    std::unique_lock lock(mutex_);
    if (start_ == end_) return false;
    is_full_ = true;
    readable_.notify_all();
    writable_.wait(lock, poller.get_stop_token(), [&, old_start = start_] { return start_ != old_start; });
    return true;
}

void Queue::append(Chunk chunk) {
    const uint64_t start = end_;
    end_ += chunk.size;
    highest_fill_ = std::max(highest_fill_, std::min(end_ - start_, settings_.capacity));
    if (!entries_.empty() && entries_.back().chunk.extend(chunk)) return;
    padding_ += chunk.padding;
    entries_.push_back({start, std::move(chunk)});
}

void Queue::close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    readable_.notify_all();
}

bool Queue::is_readable(const Consumer& consumer) const {
    if (is_closed_) return true;
    if (consumer.next == end_) return false;
    return !consumer.awaits_high_watermark || is_full_ || end_ - consumer.next >= settings_.high_watermark;
}

ReadResult Queue::pop(size_t consumer_index, Poller& poller) {
    std::unique_lock lock(mutex_);
    Consumer& consumer = consumers_[consumer_index];
    consumer.released = consumer.next;
    release_entries(lock);
    if (consumer.next == end_) consumer.awaits_high_watermark = true;
    if (!is_readable(consumer)) {
        const uint64_t batching_capacity = std::min(settings_.capacity, max_batching_capacity);
        lock.unlock();
        poller.sleep_for_batch(batching_capacity);
        lock.lock();
    }
    const auto has_data = [&] { return is_readable(consumer); };
    if (!has_data() && !readable_.wait_for(lock, poller.get_stop_token(), poller.get_external_timeout(), has_data)) {
        lock.unlock();
        poller.sleep(0s);
        return {};
    }
    if (consumer.next == end_) return ReadResult::end();

    consumer.awaits_high_watermark = false;
    const Entry& entry = *std::ranges::upper_bound(entries_, consumer.next, {}, &Entry::end);
    Chunk chunk = entry.chunk;
    chunk.remove_prefix(consumer.next - entry.start);
    // Popping at most a quarter lets the input go on while this chunk is written.
    if (chunk.kind == Chunk::Kind::memory)
        chunk.size = std::min({chunk.size, max_pop_size, std::max<uint64_t>(settings_.capacity / 4, 1)});
    if (chunk.size < min_vmsplice_size) chunk.is_immutable = false;
    consumer.next += chunk.size;
    poller.record_transfer(chunk.size);
    return {std::move(chunk)};
}

bool Queue::remove_consumer(size_t consumer_index) {
    std::unique_lock lock(mutex_);
    consumers_[consumer_index].is_removed = true;
    const bool was_last = --active_consumer_count_ == 0;
    release_entries(lock);
    return was_last;
}

void Queue::release_entries(std::unique_lock<std::mutex>& lock) {
    uint64_t new_start = end_;
    for (const Consumer& consumer : consumers_)
        if (!consumer.is_removed) new_start = std::min(new_start, consumer.released);
    if (new_start == start_) return;
    while (!entries_.empty() && entries_.front().end() <= new_start) {
        Chunk released = std::move(entries_.front().chunk);
        padding_ -= released.padding;
        entries_.pop_front();
        // Its pool may discard or unmap a block now, and the other threads need not wait for that.
        lock.unlock();
        released = {};
        lock.lock();
    }
    start_ = std::max(start_, new_start);
    writable_.notify_one();
}

} // namespace penstock
