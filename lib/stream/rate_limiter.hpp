#pragma once

#include "stream/chunk.hpp"

#include <atomic>

namespace penstock {

// Units per second, or 0 for no limit. Another thread may change it at any time.
using RateLimit = std::atomic<uint64_t>;

// Spaces out a stream in portions, so that it averages a rate. It reads no clock.
class RateLimiter {
  public:
    struct Allowance {
        // How much of the chunk may go out, once `delay` has passed.
        uint64_t bytes;
        Duration delay;
    };

    explicit RateLimiter(Unit unit) : unit_(unit) {}

    Allowance get_allowance(uint64_t rate, const Chunk& chunk, Time now) {
        if (rate != rate_) {
            rate_ = rate;
            release_time_ = now;
            portion_size_ = 0;
        }
        if (rate == 0) return {chunk.size, 0s};
        if (portion_size_ == 0) {
            portion_size_ = unit_.get_prefix_size(std::max<uint64_t>(rate / portions_per_second, 1), chunk);
            const auto units = static_cast<double>(unit_.count(chunk.get_prefix(portion_size_)));
            release_time_ = std::max(release_time_, now - max_burst) + from_seconds(units / static_cast<double>(rate));
        }
        return {std::min(portion_size_, chunk.size), std::max<Duration>(release_time_ - now, 0s)};
    }

    void record_write(uint64_t bytes) { portion_size_ -= std::min(portion_size_, bytes); }

  private:
    // Twenty wake-ups a second look smooth and cost next to nothing.
    static constexpr uint64_t portions_per_second = 20;
    // Time lost to a slow peer is made up for, but never by a burst of more than this.
    static constexpr Duration max_burst = 250ms;

    Unit unit_;
    uint64_t rate_ = 0;
    // When the current portion may go out, and what is left of it.
    Time release_time_;
    uint64_t portion_size_ = 0;
};

} // namespace penstock
