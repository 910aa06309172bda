#pragma once

#include "cli/report.hpp"

namespace penstock::offread {

// The flaw makes a copy take over twice as long; merely being unaligned costs up to a quarter. The line lies well
// between the two, so that neither kind of machine wavers from run to run.
constexpr double smallest_effect = 1.5;
// On an affected machine, the offsets worth avoiding.
constexpr double slow_ratio = 1.25;
constexpr size_t fewest_rounds = 3;

double median(std::vector<double> values);

// Times of the same copy at ascending offsets in a page, one row per round.
struct SweepSamples {
    std::vector<double> times_at(size_t offset_index) const;

    std::vector<uint64_t> offsets;
    std::vector<std::vector<double>> rounds;
};

struct Diagnosis {
    enum class Kind { affected, not_affected, inconclusive };

    std::string name() const;
    bool is_slow(uint64_t offset) const;

    Kind kind = Kind::inconclusive;
    // Each offset's median time, as a multiple of the time for most of the page.
    std::vector<double> relative_times;
    Report::Intervals slow_offsets;
    // The largest of those multiples.
    double slowdown = 1;
    // The standard deviation of one sample, on the same scale.
    double noise = 0;
};

// From the samples alone.
Diagnosis analyze_samples(const SweepSamples& samples);

} // namespace penstock::offread
