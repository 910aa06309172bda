#include "stream/poller.hpp"

#include "base/error.hpp"
#include "os/pipe.hpp"

#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <array>

namespace penstock {
namespace {

// To measure these again, run the benchmark's rows on meter between pipes.
constexpr Duration rate_window = 1ms;
// This bounds how long a byte can be held back.
constexpr Duration max_batching_delay = 1ms;
// A sleeper in a virtual machine wakes about this late.
constexpr Duration min_sleep = 25us;
// About what a sleep and a wake-up cost together.
constexpr Duration max_spin = 50us;
// A slower peer causes few wake-ups. It may also be slow because of our delays: it waits for answers, or its packets
// fill the pipe's slots long before its bytes. Either way, batching is suspended.
constexpr double min_batching_rate = 16 * MiB;
constexpr Duration suspension_time = 16ms;
// A yield that takes this long gave a whole time slice to another process; a sleeper would have been woken sooner.
constexpr Duration min_time_slice = 1ms;
constexpr size_t max_small_pipe_size = 64 * KiB;
// Either end may resize a pipe at any time.
constexpr unsigned waits_between_size_checks = 32;
// How often to check for what no descriptor reports.
constexpr Duration check_interval = 50ms;

} // namespace

void BatchingRule::record_transfer(size_t bytes, Time now) {
    bytes_since_wait_ += bytes;
    window_bytes_ += bytes;
    if (now - window_start_ < rate_window) return;
    bytes_per_second_ = per_second(window_bytes_, now - window_start_);
    window_start_ = now;
    window_bytes_ = 0;
    if (was_delayed_ && bytes_per_second_ < min_batching_rate) suspend(now);
}

void BatchingRule::suspend(Time now) { suspended_until_ = now + suspension_time; }

BatchingRule::Plan BatchingRule::plan_wait(size_t capacity, Time now) {
    const uint64_t yielded_size = std::exchange(bytes_since_wait_, 0);
    if (!was_delayed_ && yielded_size > 0) peer_step_size_ = yielded_size;
    was_delayed_ = false;
    if (capacity == 0 || bytes_per_second_ < min_batching_rate || now < suspended_until_) return {};
    const size_t batch_size = capacity / 4;
    Duration delay = from_seconds(static_cast<double>(batch_size) / bytes_per_second_);
    // A quarter of a small pipe is not worth a wake-up, so that one is left to fill to half.
    if (capacity <= max_small_pipe_size) delay = std::max(delay, 2 * delay - min_sleep);
    was_delayed_ = peer_step_size_ < batch_size;
    return {was_delayed_ ? std::min(delay, max_batching_delay) : 0s, delay < min_sleep};
}

unsigned Poller::get_splice_flags() const { return is_blocking() ? 0 : SPLICE_F_NONBLOCK; }

Duration Poller::get_external_timeout() const {
    return std::min<Duration>(timeout_.value_or(1h), watched_pipe_ >= 0 ? check_interval : 1h);
}

bool Poller::wait(int fd, short events) {
    if (policy_ == WaitPolicy::spin) return is_ready(fd, events);
    if (policy_ != WaitPolicy::adaptive) return poll(fd, events, timeout_);
    if (wait_count_++ % waits_between_size_checks == 0) pipe_size_ = get_pipe_size(fd);
    const auto [delay, spins] = batching_.plan_wait(pipe_size_, now());
    if (spins && spin(fd, events, delay)) return true;
    if (!spins && delay > 0s) sleep(delay);
    return poll(fd, events, timeout_);
}

void Poller::sleep(Duration duration) { poll(-1, 0, std::min(duration, timeout_.value_or(duration))); }

void Poller::sleep_for_batch(size_t capacity) {
    const auto [delay, spins] = batching_.plan_wait(capacity, now());
    if (!spins && delay > 0s) sleep(delay);
}

// Yielding lets a peer run that is waiting for this very CPU, and poll takes no lock that the peer needs.
bool Poller::spin(int fd, short events, Duration delay) {
    const Time start = now();
    bool has_event = false;
    Duration elapsed{};
    while (!has_event && elapsed < max_spin) {
        ::sched_yield();
        elapsed = now() - start;
        has_event = elapsed >= delay && is_ready(fd, events);
    }
    if (elapsed >= min_time_slice) batching_.suspend(start + elapsed);
    return has_event;
}

bool Poller::poll(int fd, short events, std::optional<Duration> timeout) {
    const bool needs_stop_event = timeout.value_or(1h) > max_batching_delay && stop_token_.stop_possible();
    if (needs_stop_event && !stop_event_) {
        stop_event_.emplace();
        stop_callback_.emplace(stop_token_, [this] { stop_event_->notify(); });
    }
    const int stop_fd = needs_stop_event ? stop_event_->get() : -1;
    if (needs_stop_event && stop_fd < 0) timeout = std::min(timeout.value_or(check_interval), check_interval);

    std::array<pollfd, 3> entries{{{fd, events, 0}, {watched_pipe_, 0, 0}, {stop_fd, POLLIN, 0}}};
    const timespec limit = to_timespec(timeout.value_or(0s));
    ::ppoll(entries.data(), entries.size(), timeout ? &limit : nullptr, nullptr);
    if (entries[0].revents != 0) return true;
    if ((entries[1].revents & POLLERR) != 0) throw BrokenPipe{};
    return false;
}

} // namespace penstock
