#pragma once

#include "os/fd.hpp"

#include <poll.h>

#include <functional>
#include <optional>
#include <stop_token>

namespace penstock {

// The fixed rule for waiting on a pipe that is empty, or full. It makes no system call and reads no clock.
//
// Waiting for readiness wakes us for every small write of the peer, and costs the peer a wake-up each time. So we first
// sleep for as long as the peer takes for a quarter of the pipe, and then transfer the batch at once. Where that is
// shorter than a sleep, we spin.
class BatchingRule {
  public:
    struct Plan {
        Duration delay{};
        bool spins = false;
    };

    void record_transfer(size_t bytes, Time now);
    Plan plan_wait(size_t capacity, Time now);
    // Plans plain waits for a while.
    void suspend(Time now);

  private:
    double bytes_per_second_ = 0;
    Time window_start_;
    uint64_t window_bytes_ = 0;
    Time suspended_until_;
    // What a wait without a delay last yielded: about one write or read of the peer.
    uint64_t peer_step_size_ = 0;
    uint64_t bytes_since_wait_ = 0;
    bool was_delayed_ = false;
};

enum class WaitPolicy { adaptive, block, poll, spin };

// How one end of a transfer waits for its descriptor. A wait ends early when a stop is requested.
class Poller {
  public:
    explicit Poller(WaitPolicy policy = WaitPolicy::adaptive) : policy_(policy) {}

    void set_stop_token(std::stop_token token) { stop_token_ = std::move(token); }
    const std::stop_token& get_stop_token() const { return stop_token_; }
    // Whether the end should sleep inside its read or write instead of waiting here.
    bool is_blocking() const { return policy_ == WaitPolicy::block; }
    // For splice, vmsplice and tee on a shared pipe.
    unsigned get_splice_flags() const;
    // Makes a wait throw BrokenPipe if this output pipe loses its reader meanwhile.
    void watch_reader(int pipe) { watched_pipe_ = pipe; }
    void set_timeout(std::optional<Duration> timeout) { timeout_ = timeout; }
    // For a wait elsewhere, which cannot include the watched pipe: how long it may last before sleep(0s) is due.
    Duration get_external_timeout() const;

    // For a descriptor that was just found empty, or full. Returns false if it may still be so.
    bool wait(int fd, short events);
    // The same before a call that cannot block, which is itself the cheapest way to find out.
    bool wait_to_retry(int fd, short events) { return policy_ == WaitPolicy::spin || wait(fd, events); }
    void sleep(Duration duration);
    // Only the batching delay, as for a pipe of this capacity.
    void sleep_for_batch(size_t capacity);
    void record_transfer(size_t bytes) { batching_.record_transfer(bytes, now()); }

  private:
    bool spin(int fd, short events, Duration delay);
    bool poll(int fd, short events, std::optional<Duration> timeout);

    WaitPolicy policy_;
    int watched_pipe_ = -1;
    std::optional<Duration> timeout_;
    BatchingRule batching_;
    size_t pipe_size_ = 0;
    unsigned wait_count_ = 0;

    std::stop_token stop_token_;
    // Created for the first long wait, so that an end that never waits takes no descriptor.
    std::optional<EventFd> stop_event_;
    std::optional<std::stop_callback<std::function<void()>>> stop_callback_;
};

} // namespace penstock
