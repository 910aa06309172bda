#pragma once

#include "base/fallback_log.hpp"
#include "os/fd.hpp"

#include <liburing.h>

#include <deque>
#include <memory>

namespace penstock {

// One positioned read or write.
struct IoRequest {
    enum class Operation { read, write };
    // A pending request is executed with pread or pwrite when it is waited for.
    enum class State { pending, in_flight, complete };

    Operation operation = Operation::read;
    int fd = -1;
    uint64_t offset = 0;
    std::span<std::byte> buffer{};
    // A short transfer is continued until it reaches this size, the end of the file or an error.
    size_t min_size = 0;
    // Keeps `buffer` alive.
    std::shared_ptr<const void> owner{};

    State state = State::pending;
    size_t transferred = 0;
    int error = 0;
};

// Keeps requests in flight through io_uring, and yields them in the order in which they were pushed.
class IoQueue {
  public:
    explicit IoQueue(FallbackLog& log) : log_(log) {}
    IoQueue(const IoQueue&) = delete;
    IoQueue& operator=(const IoQueue&) = delete;
    ~IoQueue();

    // Until this has succeeded, all requests are synchronous. `depth` is the most that the queue will hold.
    // Only the first call does anything.
    void enable_ring(unsigned depth, bool kernel_polls = false);
    bool has_ring() const { return ring_.has_value(); }

    bool empty() const { return requests_.empty(); }
    size_t size() const { return requests_.size(); }
    const IoRequest& front() const { return requests_.front(); }

    void push(IoRequest request);
    // Submits what was pushed and collects what has completed, without waiting.
    void submit();
    const IoRequest& wait_for_front();
    // Waits for the first request if it is in flight, because the kernel uses its buffer until then.
    void pop();

  private:
    void enqueue(IoRequest& request);
    void enter_ring(unsigned wait_count);
    static void complete(IoRequest& request, IoResult result);

    FallbackLog& log_;
    std::deque<IoRequest> requests_;
    std::optional<io_uring> ring_;
    bool has_tried_ring_ = false;
};

} // namespace penstock
