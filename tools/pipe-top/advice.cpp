#include "advice.hpp"

#include "base/format.hpp"
#include "parallel_form.hpp"
#include "text.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace penstock::top {
namespace {

// Less would be lost in the noise.
constexpr double min_speedup = 1.2;
// What the benchmark's rows on advice reach of the ideal, and what pipe-parallel and pipe-buffer pass per CPU second.
constexpr double cpu_efficiency = 0.93;
constexpr double relayed_bytes_per_cpu_second = 1.5e9;
constexpr double min_idle_cpus = 0.3;

// The share of the other stage's life that falls within this one's.
double get_overlap(const StageProfile& stage, const StageProfile& other) {
    const double shared =
        std::min(stage.last_seconds, other.last_seconds) - std::max(stage.first_seconds, other.first_seconds);
    return other.get_lifetime() > 0 ? std::max(shared, 0.0) / other.get_lifetime() : 0;
}

double sum_cpu_seconds(const Profile& profile, const StageProfile& stage) {
    double total = 0;
    for (const StageProfile& other : profile.get_stages()) total += get_overlap(stage, other) * other.get_cpu_seconds();
    return total;
}

// Those that the pipeline uses, and those that are idle and that this stage may use.
double count_available_cpus(const Profile& profile, const StageProfile& stage) {
    return std::min<double>(sum_cpu_seconds(profile, stage) / stage.get_lifetime() + profile.get_idle_cpus(),
                            stage.stage.allowed_cpu_count);
}

// How long the pipeline's work during the stage's life would take on those, with one more relay in it.
double get_min_cpu_bound_seconds(const Profile& profile, const StageProfile& stage, uint64_t relayed_size) {
    const double work =
        sum_cpu_seconds(profile, stage) + static_cast<double>(relayed_size) / relayed_bytes_per_cpu_second;
    return work / count_available_cpus(profile, stage) / cpu_efficiency;
}

double predict_speedup(const Profile& profile, const StageProfile& stage, double new_lifetime) {
    const double elapsed = std::max(profile.get_elapsed_seconds(), stage.get_lifetime());
    return elapsed / (elapsed - stage.get_lifetime() + new_lifetime);
}

bool keeps_one_cpu_busy(const StageProfile& stage) {
    const double cpus = stage.get_cpu_seconds() / stage.get_lifetime();
    return cpus >= 0.7 && cpus <= 1.25;
}

void advise_parallelizing(const Profile& profile, const StageProfile& stage, Assessment& assessment) {
    const std::optional<ParallelForm> form = find_parallel_form(stage.stage, stage.file);
    const std::string name = format_stage_name(stage.stage);
    if (!form) {
        assessment.limit = fmt::format("No parallel form of {} is known to give the same result.", name);
        return;
    }
    const uint64_t input_size = stage.get_in_bytes().value_or(0);
    double new_lifetime = get_min_cpu_bound_seconds(profile, stage, input_size + stage.get_out_bytes().value_or(0));
    std::string cap = "the idle CPUs";
    for (const StageProfile& other : profile.get_stages()) {
        // The time in which it needed neither of its pipes.
        const double busy_share =
            std::min(other.get_cpu_seconds() / other.get_lifetime(), other.get_share(State::running) + 0.1) +
            other.get_share(State::other_wait);
        const double busy_seconds = get_overlap(stage, other) * other.get_lifetime() * std::min(busy_share, 1.0);
        if (&other == &stage || !(busy_seconds > new_lifetime)) continue;
        new_lifetime = busy_seconds;
        cap = format_stage_name(other.stage);
    }
    if (profile.is_whole_run() && input_size > 0) {
        // The first block must arrive before anything runs, and the last runs alone.
        const double block_seconds =
            stage.get_cpu_seconds() *
            std::min(static_cast<double>(form->block_size) / static_cast<double>(input_size), 1.0);
        if (block_seconds > new_lifetime) cap = "the small input";
        new_lifetime = std::max(new_lifetime + block_seconds / 3, block_seconds);
    }
    const double speedup = predict_speedup(profile, stage, new_lifetime);
    if (speedup < min_speedup) {
        assessment.limit = fmt::format("Running {} in parallel would gain little, because of {}.", name,
                                       cap == "the idle CPUs" ? "too few idle CPUs" : cap);
        return;
    }
    const std::string condition = form->condition.empty() ? "" : fmt::format(", if {}", form->condition);
    assessment.advice.emplace_back(
        "parallelize", stage.pid,
        fmt::format("Up to {:.1f}x as fast, limited by {}{}. In place of {}, run", speedup, cap, condition, name),
        form->command, speedup);
}

// With a buffer the two sides overlap, except for the shorter side's part of one burst.
std::optional<Advice> advise_buffering(const Profile& profile, const StageProfile& producer,
                                       const StageProfile& consumer, const LinkProfile& link) {
    if (link.burst_count < 2) return std::nullopt;
    const double seconds_per_sample = profile.get_sampled_seconds() / static_cast<double>(profile.get_sample_count());
    const double lifetime = consumer.get_lifetime();
    const double upstream =
        std::max(lifetime - static_cast<double>(link.producer_wait_count) * seconds_per_sample, 0.0);
    const double downstream =
        std::max(lifetime - static_cast<double>(link.consumer_wait_count) * seconds_per_sample, 0.0);
    const uint64_t size = std::max(producer.get_out_bytes().value_or(0), consumer.get_in_bytes().value_or(0));
    const double overlapped =
        std::max(upstream, downstream) + std::min(upstream, downstream) / static_cast<double>(link.burst_count);
    const double speedup =
        predict_speedup(profile, consumer, std::max(overlapped, get_min_cpu_bound_seconds(profile, consumer, size)));
    if (speedup < min_speedup) return std::nullopt;

    const uint64_t burst_size = size / link.producer_wait_count * link.max_burst_length;
    const uint64_t buffer_mib = std::bit_ceil(std::max<uint64_t>(burst_size * 3 / 2 / MiB + 1, size > 0 ? 4 : 256));
    const std::string bursts = size > 0 ? fmt::format(", for bursts of up to {}", format_size(burst_size)) : "";
    return Advice{"buffer", producer.pid,
                  fmt::format("Up to {:.1f}x as fast with a buffer{}. After {}, insert", speedup, bursts,
                              format_stage_name(producer.stage)),
                  fmt::format("pipe-buffer -q -m {}M", buffer_mib), speedup};
}

std::optional<std::string> describe_outer_limit(Reason reason) {
    if (reason == Reason::disk) return "The disk sets the speed, so no change to the pipeline would help.";
    if (reason == Reason::socket) return "A socket sets the speed, so no change to the pipeline would help.";
    if (reason == Reason::asleep) return "A rate limit, a timer or something outside the pipeline sets the speed.";
    return std::nullopt;
}

bool are_all_cpus_busy(const Profile& profile, const StageProfile& stage) {
    return count_available_cpus(profile, stage) - sum_cpu_seconds(profile, stage) / stage.get_lifetime() <
           min_idle_cpus;
}

} // namespace

Assessment assess_profile(const Profile& profile) {
    Assessment assessment;
    const std::vector<StageProfile>& stages = profile.get_stages();
    const auto busiest = std::ranges::max_element(stages, {}, &StageProfile::get_cpu_seconds);
    if (!profile.has_enough_samples() || busiest == stages.end() || busiest->get_lifetime() <= 0) return assessment;
    // The pipes on both sides of a relay show the same bursts, so there is one buffer at most.
    for (const StageProfile& producer : stages) {
        for (const auto& [pid, link] : producer.links) {
            const StageProfile& consumer = *profile.find_stage(pid);
            const std::optional<Advice> advice =
                consumer.get_lifetime() > 0 ? advise_buffering(profile, producer, consumer, link) : std::nullopt;
            if (!advice ||
                (!assessment.advice.empty() && advice->predicted_speedup <= assessment.advice[0].predicted_speedup))
                continue;
            assessment.advice = {*advice};
            assessment.turns_verdict =
                fmt::format("{} and {} take turns: each waits while the other works.",
                            format_stage_name(producer.stage), format_stage_name(consumer.stage));
        }
    }
    const StageProfile* bottleneck = profile.find_bottleneck();
    if (bottleneck != nullptr) assessment.limit = describe_outer_limit(bottleneck->get_main_reason());
    if (!assessment.limit && busiest->get_cpu_seconds() > 0.2 * busiest->get_lifetime() &&
        are_all_cpus_busy(profile, *busiest))
        assessment.limit = "All CPUs are busy, so only less work or more CPUs would help.";
    if (!assessment.limit && keeps_one_cpu_busy(*busiest)) advise_parallelizing(profile, *busiest, assessment);
    if (!assessment.advice.empty()) assessment.limit.reset();
    std::ranges::sort(assessment.advice, std::greater(), &Advice::predicted_speedup);
    return assessment;
}

} // namespace penstock::top
