#include "sweep.hpp"

#include "cli/console.hpp"
#include "cli/options.hpp"
#include "os/machine.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace penstock::offread {
namespace {

// A sample shorter than this would mostly time the clock and the system call.
constexpr size_t smallest_sample = 4 * MiB;
constexpr size_t most_passes = 1000;

std::string offsets_text(uint64_t first, uint64_t last) {
    return first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
}

} // namespace

std::vector<uint64_t> sweep_offsets(std::string_view text) {
    std::vector<uint64_t> offsets;
    const auto add = [&](uint64_t from, uint64_t to, uint64_t step) {
        for (; from <= to; from += step) offsets.push_back(from);
    };
    if (text.empty()) {
        add(0, 64, 1);
        add(72, 128, 8);
        add(192, 512, 64);
        add(768, 3840, 256);
        add(4032, 4080, 16);
        add(4095, 4095, 1);
    } else {
        const std::vector<std::string_view> parts = split(text, ':');
        if (parts.size() != 2 && parts.size() != 3) throw UsageError("expected FROM:TO or FROM:TO:STEP");
        const uint64_t from = Bounds{0, max_sweep_offset}.check(parse_size(parts[0]));
        // A sweep "to 4096" means the whole page.
        const uint64_t to = Bounds{0, max_sweep_offset + 1}.check(parse_size(parts[1]));
        if (to < from) throw UsageError("TO is below FROM");
        add(from, std::min(to, max_sweep_offset), parts.size() == 3 ? Bounds{1}.check(parse_size(parts[2])) : 1);
        add(0, 3584, 512);
    }
    std::ranges::sort(offsets);
    offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
    return offsets;
}

SweepSamples sweep(Trial& trial, size_t size, std::vector<uint64_t> offsets, size_t rounds) {
    SweepSamples samples{std::move(offsets), {}};
    std::vector<size_t> order(samples.offsets.size());
    std::iota(order.begin(), order.end(), 0);
    std::mt19937 shuffler(static_cast<unsigned>(::getpid()));
    const size_t passes = std::clamp<size_t>(smallest_sample / size, 1, most_passes);
    trial.run(0);
    while (samples.rounds.size() < rounds) {
        show_status(fmt::format("round {} of {}", samples.rounds.size() + 1, rounds));
        std::vector<double>& times = samples.rounds.emplace_back(order.size());
        std::shuffle(order.begin(), order.end(), shuffler);
        for (const size_t index : order)
            times[index] = seconds(trial.run(samples.offsets[index], passes).elapsed) / static_cast<double>(passes);
    }
    clear_status();
    return samples;
}

Processor this_processor() {
    const std::string name = read_proc_field("/proc/cpuinfo", "model name");
    return {name.empty() ? "unknown" : name, (read_proc_field("/proc/cpuinfo", "flags") + ' ').contains(" fsrm ")};
}

// One bar for each run of offsets that took about the same time.
std::string chart(const SweepSamples& samples, const Diagnosis& verdict, size_t size) {
    constexpr double longest_bar = 44;
    constexpr double alike = 0.08;
    const std::vector<double>& relative = verdict.relative_times;
    std::string text =
        fmt::format("{:>9} {:>11}  time for {} (longer is slower)\n", "offset", "rate", format_size(size));
    for (size_t first = 0, end = 0; first < relative.size(); first = end) {
        const bool slow = verdict.is_slow(samples.offsets[first]);
        std::vector<double> times;
        std::vector<double> ratios;
        for (; end < relative.size() && std::abs(relative[end] / relative[first] - 1) < alike &&
               verdict.is_slow(samples.offsets[end]) == slow;
             ++end) {
            times.push_back(median(samples.times_at(end)));
            ratios.push_back(relative[end]);
        }
        const std::string bar(static_cast<size_t>(std::ceil(longest_bar * median(ratios) / verdict.slowdown)), '#');
        text += fmt::format(
            "{:>9} {:>9}/s  {} {:.2f}x{}\n", offsets_text(samples.offsets[first], samples.offsets[end - 1]),
            format_size(static_cast<double>(size) / median(times)), bar, median(ratios), slow ? " slow" : "");
    }
    return text;
}

std::string conclusion(const SweepSamples& samples, const Diagnosis& verdict, const Processor& processor) {
    std::string text = fmt::format("CPU: {}, which {} FSRM\nVerdict: {}\n", printable(processor.name),
                                   processor.reports_fsrm ? "reports" : "does not report", verdict.name());
    if (verdict.kind == Diagnosis::Kind::inconclusive)
        return text + fmt::format("Samples vary by {:.0f}%, too much to judge a slowest offset of {:.2f}x.\n"
                                  "Try again on an idle machine, under taskset, or with a larger --repeat.\n",
                                  100 * verdict.noise, verdict.slowdown);
    if (verdict.kind == Diagnosis::Kind::not_affected)
        return text + fmt::format("The slowest offset measured takes {:.2f}x the usual time; {:.2f}x would count.\n"
                                  "There is nothing to do.\n",
                                  verdict.slowdown, smallest_effect);
    std::vector<std::string> runs;
    for (const auto& [first, last] : verdict.slow_offsets) runs.push_back(offsets_text(first, last));
    const char* at_malloc = "was not measured";
    if (std::ranges::binary_search(samples.offsets, malloc_offset))
        at_malloc = verdict.is_slow(malloc_offset) ? "is among them" : "is not among them";
    text += fmt::format("Slow offsets: {}, up to {:.2f}x the usual time.\nmalloc's usual offset, 0x10, {}.\n",
                        joined(runs, ", "), verdict.slowdown, at_malloc);
    const auto fastest =
        static_cast<size_t>(std::ranges::min_element(verdict.relative_times) - verdict.relative_times.begin());
    return text + (verdict.is_slow(0)
                       ? fmt::format("Start large buffers {} bytes into a page.\n", samples.offsets[fastest])
                       : "Start large buffers on a page boundary, with aligned_alloc(4096, ...) or mmap.\n");
}

} // namespace penstock::offread
