#include "rate_estimator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace penstock {
namespace {

constexpr Duration default_estimate_window = 30s;
constexpr int samples_per_window = 64;
constexpr Duration max_estimate = std::chrono::days(9999);

double compute_rate(const Progress& before, const Progress& after) {
    return per_second(after.units - std::min(after.units, before.units), after.elapsed - before.elapsed);
}

} // namespace

std::string_view find_bottleneck(const Progress& before, const Progress& after) {
    const std::array<std::pair<Duration, std::string_view>, 3> waits{
        {{after.input_wait - before.input_wait, "input"},
         {after.output_wait - before.output_wait, "output"},
         {after.limit_wait - before.limit_wait, "limit"}}};
    const auto& [longest, side] = *std::ranges::max_element(waits);
    const Duration elapsed = after.elapsed - before.elapsed;
    return elapsed > 0s && 2 * longest >= elapsed ? side : "none";
}

void RateEstimator::begin_at(const Progress& progress) {
    last_ = progress;
    history_ = {progress};
}

Reading RateEstimator::read(const Progress& progress, uint64_t size, std::optional<Duration> average_window) {
    const Progress window_start = update_history(progress, average_window.value_or(default_estimate_window));
    Reading reading{progress, size, compute_rate(last_, progress),
                    compute_rate(average_window ? window_start : Progress(), progress)};
    const uint64_t position = progress.get_position();
    const double recent =
        per_second(position - std::min(position, window_start.get_position()), progress.elapsed - window_start.elapsed);
    reading.bottleneck = find_bottleneck(last_, progress);
    if (size != 0 && recent > 0) {
        const double left = static_cast<double>(size - std::min(size, position)) / recent;
        reading.time_left = from_seconds(std::min(left, seconds(max_estimate)));
    }
    record_interval(progress);
    reading.highest_rate = max_rate_;
    reading.frame = frames_++;
    return reading;
}

Reading RateEstimator::read_final(const Progress& progress, uint64_t size) {
    // The sliver after the last update would give a wild rate; it counts only if it is a fair part of the run.
    if (10 * (progress.elapsed - last_.elapsed) >= progress.elapsed) record_interval(progress);
    const double rate = compute_rate({}, progress);
    return {progress, size, rate, rate, std::max(max_rate_, rate), 0s, find_bottleneck({}, progress), frames_, true};
}

void RateEstimator::record_interval(const Progress& progress) {
    const double rate = compute_rate(last_, progress);
    min_rate_ = std::min(min_rate_.value_or(rate), rate);
    max_rate_ = std::max(max_rate_, rate);
    weighted_squares_ += rate * rate * seconds(progress.elapsed - last_.elapsed);
    last_ = progress;
}

RateStatistics RateEstimator::statistics() const {
    if (last_.elapsed <= 0s) return {};
    const double mean = compute_rate({}, last_);
    const double variance = weighted_squares_ / seconds(last_.elapsed) - mean * mean;
    return {min_rate_.value_or(0), mean, max_rate_, std::sqrt(std::max(variance, 0.0))};
}

// Returns the snapshot at the start of the window.
Progress RateEstimator::update_history(const Progress& progress, Duration window) {
    while (history_.size() > 1 && progress.elapsed - history_[1].elapsed >= window) history_.pop_front();
    if (progress.elapsed - history_.back().elapsed >= window / samples_per_window) history_.push_back(progress);
    return history_.front();
}

} // namespace penstock
