#pragma once

#include "stream/interfaces.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

namespace penstock {

struct QueueSettings {
    uint64_t capacity = 0;
    // Once it has run empty, nothing is popped until it holds this much, or the input has ended.
    uint64_t high_watermark = 0;
    // Once it has run full, nothing is pushed until it holds no more than this.
    uint64_t low_watermark = unlimited;
};

// Holds chunks between one producer and several consumers, which each pop all of them at their own pace.
// It has no memory of its own: a chunk's memory returns to its pool when the slowest consumer has finished with it.
class Queue {
  public:
    struct Levels {
        uint64_t fill = 0;
        uint64_t highest_fill = 0;
        uint64_t capacity = 0;
    };

    Queue(QueueSettings settings, size_t consumer_count);

    Levels get_levels() const;
    void set_capacity(uint64_t capacity);

    // Takes as much of the chunk as fits. If nothing does, it waits for free space. Throws BrokenPipe once all
    // consumers are removed.
    uint64_t push(const Chunk& chunk, Poller& poller);
    // For a producer that is out of memory: counts as full until a consumer has advanced. Returns false if it is empty.
    bool wait_for_release(Poller& poller);
    // Nothing more will be pushed.
    void close();

    // Releases the consumer's last chunk, and returns its next. If there is none, it waits a while for one.
    ReadResult pop(size_t consumer_index, Poller& poller);
    // Returns whether it was the last.
    bool remove_consumer(size_t consumer_index);

  private:
    struct Entry {
        uint64_t end() const { return start + chunk.size; }

        uint64_t start;
        Chunk chunk;
    };

    struct Consumer {
        // Offsets in the stream: the chunk that it holds lies from `released` up to `next`.
        uint64_t released = 0;
        uint64_t next = 0;
        bool awaits_high_watermark = true;
        bool is_removed = false;
    };

    uint64_t get_free_bytes() const;
    void append(Chunk chunk);
    void release_entries(std::unique_lock<std::mutex>& lock);
    bool is_readable(const Consumer& consumer) const;

    QueueSettings settings_;
    mutable std::mutex mutex_;
    std::condition_variable_any readable_;
    std::condition_variable_any writable_;
    std::deque<Entry> entries_;
    // The offsets between which bytes are held.
    uint64_t start_ = 0;
    uint64_t end_ = 0;
    uint64_t padding_ = 0;
    uint64_t highest_fill_ = 0;
    bool is_full_ = false;
    bool is_closed_ = false;
    std::vector<Consumer> consumers_;
    size_t active_consumer_count_;
};

} // namespace penstock
