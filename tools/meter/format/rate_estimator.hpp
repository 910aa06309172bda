#pragma once

#include "stream/progress.hpp"

#include <deque>

namespace penstock {

// The side that took at least half of the time between two moments: "input", "output", "limit" or "none".
std::string_view find_bottleneck(const Progress& before, const Progress& after);

// Everything that one update of the display can show. Amounts and rates are in the transfer's units.
struct Reading {
    Progress progress;
    // 0 if unknown.
    uint64_t size = 0;
    double rate = 0;
    double average_rate = 0;
    double highest_rate = 0;
    std::optional<Duration> time_left{};
    std::string_view bottleneck = "none";
    // How many readings came before.
    uint64_t frame = 0;
    bool final = false;
};

struct RateStatistics {
    double min = 0;
    double mean = 0;
    double max = 0;
    double deviation = 0;
};

// Turns a transfer's counters into rates and estimates.
class RateEstimator {
  public:
    // For a transfer that was under way before the estimator was.
    void begin_at(const Progress& progress);
    // With an `average_window`, the average and the estimates cover only that long.
    Reading read(const Progress& progress, uint64_t size, std::optional<Duration> average_window = {});
    // Rates and the bottleneck are those of the whole run.
    Reading read_final(const Progress& progress, uint64_t size);
    // Over the intervals so far, each weighted by its length.
    RateStatistics statistics() const;

  private:
    void record_interval(const Progress& progress);
    Progress update_history(const Progress& progress, Duration window);

    Progress last_;
    std::deque<Progress> history_{Progress{}};
    uint64_t frames_ = 0;
    std::optional<double> min_rate_;
    double max_rate_ = 0;
    double weighted_squares_ = 0;
};

} // namespace penstock
