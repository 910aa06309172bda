#include "verdict.hpp"

#include <algorithm>
#include <cmath>

namespace penstock::offread {
namespace {

constexpr uint64_t aliasing_period = 4096;
// For normal noise: the standard deviation per median absolute deviation, and the standard error of a median per
// that of a mean.
constexpr double deviation_per_mad = 1.4826, median_error_factor = 1.2533;
// With a hundred offsets, fewer standard errors than this would turn up by chance.
constexpr double significant_errors = 4;

// The median over the page: each offset stands for the range up to the next, so that the densely sampled start
// cannot outvote the rest.
double usual_time(const std::vector<uint64_t>& offsets, const std::vector<double>& times) {
    std::vector<std::pair<double, uint64_t>> weighted;
    uint64_t total = 0;
    for (size_t index = 0; index < offsets.size(); ++index) {
        const uint64_t next =
            index + 1 < offsets.size() ? offsets[index + 1] : std::max(aliasing_period, offsets[index] + 1);
        total += weighted.emplace_back(times[index], next - offsets[index]).second;
    }
    std::ranges::sort(weighted);
    uint64_t below = 0;
    return std::ranges::find_if(weighted, [&](const auto& entry) { return 2 * (below += entry.second) >= total; })
        ->first;
}

} // namespace

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

std::vector<double> SweepSamples::times_at(size_t offset_index) const {
    std::vector<double> times;
    times.reserve(rounds.size());
    for (const std::vector<double>& round : rounds) times.push_back(round[offset_index]);
    return times;
}

std::string Diagnosis::name() const {
    if (kind == Kind::affected) return "affected";
    return kind == Kind::not_affected ? "not affected" : "inconclusive";
}

bool Diagnosis::is_slow(uint64_t offset) const {
    return std::ranges::any_of(slow_offsets,
                               [&](const auto& run) { return run.first <= offset && offset <= run.second; });
}

Diagnosis analyze_samples(const SweepSamples& samples) {
    const auto& [offsets, rounds] = samples;
    // Comparing within a round cancels drift.
    std::vector<std::vector<double>> ratios(offsets.size());
    for (const std::vector<double>& round : rounds) {
        const double usual = usual_time(offsets, round);
        for (size_t index = 0; index < offsets.size(); ++index) ratios[index].push_back(round[index] / usual);
    }
    Diagnosis verdict;
    std::vector<double> deviations;
    for (const std::vector<double>& own : ratios) {
        const double typical = verdict.relative_times.emplace_back(median(own));
        for (const double ratio : own) deviations.push_back(std::abs(ratio / typical - 1));
    }
    verdict.noise = deviation_per_mad * median(deviations);
    verdict.slowdown = std::ranges::max(verdict.relative_times);
    const double error =
        significant_errors * median_error_factor * verdict.noise / std::sqrt(static_cast<double>(rounds.size()));
    const double doubt = std::max(verdict.noise, error);
    if (rounds.size() < fewest_rounds || doubt >= std::max(verdict.slowdown, slow_ratio) - 1) return verdict;
    if (verdict.slowdown < smallest_effect) {
        verdict.kind = Diagnosis::Kind::not_affected;
        return verdict;
    }

    bool in_run = false;
    for (size_t index = 0; index < offsets.size(); ++index) {
        // Slow in nearly every round, not merely in the median one: a burst of noise cannot manage that.
        const auto slow_rounds =
            static_cast<size_t>(std::ranges::count_if(ratios[index], [](double ratio) { return ratio > 1.1; }));
        const bool slow =
            verdict.relative_times[index] >= std::max(slow_ratio, 1 + doubt) && 5 * slow_rounds >= 4 * rounds.size();
        if (slow && !in_run) verdict.slow_offsets.emplace_back(offsets[index], 0);
        if (slow) verdict.slow_offsets.back().second = offsets[index];
        in_run = slow;
    }
    if (!verdict.slow_offsets.empty()) verdict.kind = Diagnosis::Kind::affected;
    return verdict;
}

} // namespace penstock::offread
