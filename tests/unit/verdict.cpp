#include "offread/sweep.hpp"
#include "sandbox.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

using namespace penstock;
using namespace penstock::offread;

namespace {

// Measures `cost` in shuffled rounds on a machine that slows by `drift` over the sweep.
SweepSamples synthetic(const std::function<double(uint64_t)>& cost, double noise, double drift, unsigned seed,
                       const char* span = "") {
    constexpr size_t rounds = 31;
    std::mt19937 random(seed);
    std::normal_distribution<double> jitter(0, noise);
    SweepSamples samples{sweep_offsets(span), {}};
    const size_t count = samples.offsets.size();
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (double step = 0; samples.rounds.size() < rounds;) {
        std::vector<double>& times = samples.rounds.emplace_back(count);
        std::shuffle(order.begin(), order.end(), random);
        for (const size_t index : order)
            times[index] = cost(samples.offsets[index]) * std::exp(jitter(random)) *
                           (1 + drift * ++step / static_cast<double>(rounds * count));
    }
    return samples;
}

double flat(uint64_t /*offset*/) { return 10; }
double stepped(uint64_t offset) {
    if (offset >= 1 && offset <= 15) return 24;
    return offset >= 16 && offset <= 31 ? 14 : 10;
}

} // namespace

TEST_CASE("flat samples are not affected, even if the machine drifts") {
    for (unsigned seed = 0; seed < 10; ++seed)
        for (const double drift : {0.0, 3.0})
            CHECK(analyze_samples(synthetic(flat, 0.05, drift, seed)).name() == "not affected");
}

TEST_CASE("a step is found where it is, even if the machine drifts") {
    for (unsigned seed = 0; seed < 10; ++seed) {
        const offread::Diagnosis verdict = analyze_samples(synthetic(stepped, 0.05, seed % 2 == 0 ? 0 : 3, seed));
        CHECK(verdict.name() == "affected");
        CHECK(verdict.slow_offsets == Report::Intervals{{1, 31}});
        CHECK(verdict.slowdown == doctest::Approx(2.4).epsilon(0.06));
    }
}

TEST_CASE("the ordinary cost of an unaligned copy is not the effect") {
    const auto unaligned = [](uint64_t offset) { return offset % 64 == 0 ? 10 : 12.5; };
    for (unsigned seed = 0; seed < 10; ++seed)
        CHECK(analyze_samples(synthetic(unaligned, 0.05, 0, seed)).name() == "not affected");
}

TEST_CASE("a sweep of nothing but slow offsets still finds them") {
    CHECK(analyze_samples(synthetic(stepped, 0.02, 0, 1, "1:15")).slow_offsets == Report::Intervals{{1, 15}});
}

TEST_CASE("noise as large as the effect is inconclusive") {
    for (unsigned seed = 0; seed < 10; ++seed) {
        CHECK(analyze_samples(synthetic(flat, 0.5, 0, seed)).name() == "inconclusive");
        CHECK(analyze_samples(synthetic([](uint64_t offset) { return offset == 16 ? 13 : 10; }, 0.5, 0, seed)).name() ==
              "inconclusive");
    }
}

TEST_CASE("the conclusion names the offsets, malloc and the remedy") {
    const SweepSamples samples = synthetic(stepped, 0.005, 0, 1);
    const offread::Diagnosis verdict = analyze_samples(samples);
    const std::string text = chart(samples, verdict, GiB) + conclusion(samples, verdict, {"Example", true});
    for (const char* part : {"1-15 ", "16-31 ", "x slow", "Example, which reports FSRM", "Slow offsets: 1-31",
                             "0x10, is among", "page boundary"})
        CHECK_MESSAGE(contains(text, part), text);
}
