#pragma once

#include "stream/interfaces.hpp"
#include "stream/progress.hpp"
#include "stream/rate_limiter.hpp"

#include <vector>

namespace penstock {

// Sees every byte that the sink has taken. With one of these, all chunks are memory.
using Observer = std::function<void(Bytes)>;

struct TransferSettings {
    bool needs_bytes() const { return !observers.empty() || unit.line_end || has_optional_observer(); }
    bool has_optional_observer() const { return is_observer_enabled != nullptr && *is_observer_enabled; }
    uint64_t get_rate() const { return rate != nullptr ? rate->load() : 0; }

    WaitPolicy wait = WaitPolicy::adaptive;
    // Use large buffers from the first chunk on.
    bool assumes_fast = false;
    bool starts_at_first_byte = false;
    // At the end, wait while the reader drains the output pipe.
    bool awaits_reader = false;
    // If set, EPIPE is a write error of the output with this name.
    std::optional<std::string> required_output{};

    // `limit` and `rate` count these.
    Unit unit{};
    uint64_t limit = unlimited;
    const RateLimit* rate = nullptr;
    std::vector<Observer> observers{};
    // One that can be switched on during the transfer, and then sees the chunks that are read afterwards.
    Observer optional_observer{};
    const std::atomic<bool>* is_observer_enabled = nullptr;
    // Called on the transfer's thread after each read or write, and several times a second while it polls.
    std::function<void()> on_step{};
};

// Large pipes come out of a budget that all of a user's processes share, and huge pages take time to set up, so only a
// long, fast stream gets them. It is measured over a number of writes because the first few, however large, only fill
// the pipes in front of a slow reader.
class LargeBufferThreshold {
  public:
    bool is_reached() const { return is_reached_; }
    void record_write(uint64_t bytes, Time now);

  private:
    Time window_start_;
    unsigned write_count_ = 0;
    uint64_t window_bytes_ = 0;
    uint64_t total_bytes_ = 0;
    bool is_reached_ = false;
};

// The only loop that writes to a sink. It applies the rate limit, counts, and shows the bytes to the observers.
class WriteLoop {
  public:
    // `settings` and `counters` must outlive it.
    WriteLoop(Sink& sink, const TransferSettings& settings, Counters& counters)
        : sink_(sink), settings_(settings), counters_(counters), poller_(settings.wait), limiter_(settings.unit) {}

    Poller& get_poller() { return poller_; }
    // The sink's, as far as the settings leave them usable.
    SinkCapabilities get_capabilities() const;
    uint64_t get_unit_count() const { return unit_count_; }
    // Removes what it has written from `chunk`. That is all of it, unless it throws, a stop is requested, or a file
    // range can no longer be used.
    void write(Chunk& chunk);

  private:
    void write_prefix(Chunk& chunk);
    void record_write(const Chunk& written);

    Sink& sink_;
    const TransferSettings& settings_;
    Counters& counters_;
    Poller poller_;
    RateLimiter limiter_;
    LargeBufferThreshold threshold_;
    uint64_t unit_count_ = 0;
};

} // namespace penstock
