#include "profile.hpp"

#include <algorithm>
#include <numeric>

namespace penstock::top {
namespace {

constexpr size_t max_bucket_count = 512;
constexpr size_t max_stage_count = 32;
constexpr double min_stage_seconds = 0.05;
// About a quarter of a second.
constexpr uint64_t min_sample_count = 7;

void record_waits(LinkProfile& link, State producer, State consumer) {
    if (consumer == State::waiting_for_input && producer != State::waiting_for_output) {
        ++link.consumer_wait_count;
        link.burst_length = 0;
    } else if (producer == State::waiting_for_output && consumer != State::waiting_for_input) {
        ++link.producer_wait_count;
        if (link.burst_length++ == 0) ++link.burst_count;
        link.max_burst_length = std::max(link.max_burst_length, link.burst_length);
    }
}

} // namespace

Reason StageProfile::get_main_reason() const {
    return std::ranges::max_element(reasons, {}, [](const auto& entry) { return entry.second; })->first;
}

std::optional<uint64_t> StageProfile::get_in_bytes() const {
    if (!latest.io || 2 * unknown_in_seconds > sampled_seconds) return std::nullopt;
    return latest.io->read - baseline.io.value_or(IoCounts{}).read;
}

std::optional<uint64_t> StageProfile::get_out_bytes() const {
    if (!latest.io || 2 * unknown_out_seconds > sampled_seconds) return std::nullopt;
    return latest.io->written - baseline.io.value_or(IoCounts{}).written;
}

double StageProfile::get_share(State state) const {
    const uint64_t total = std::reduce(states.begin(), states.end());
    return total > 0 ? static_cast<double>(states[std::to_underlying(state)]) / static_cast<double>(total) : 0;
}

void Profile::add(const Window& window) {
    const double length = seconds(window.length);
    // Pipelines that run side by side share their windows' time.
    if (std::exchange(last_window_start_, window.start) != window.start) {
        sampled_seconds_ += length;
        idle_cpu_seconds_ += window.idle_cpus * length;
        sample_count_ += window.samples.size();
    }
    const std::vector<Stage>& stages = window.pipeline.stages;
    // From the last stage to the first, so that one that starts late is still listed above those that it feeds.
    auto downstream = stages_.end();
    for (size_t index = stages.size(); index-- > 0;) {
        auto entry = std::ranges::find(stages_, stages[index].pids[0], &StageProfile::pid);
        if (entry == stages_.end()) entry = stages_.insert(downstream, {stages[index].pids[0]});
        downstream = entry;
    }

    const Diagnosis diagnosis = analyze_samples(window);
    std::vector<StageProfile*> entries;
    for (size_t index = 0; index < stages.size(); ++index) {
        StageProfile& entry = *std::ranges::find(stages_, stages[index].pids[0], &StageProfile::pid);
        entries.push_back(&entry);
        add_stage(entry, window, index);
        entry.bottleneck_seconds += diagnosis.shares[index] * length;
        if (diagnosis.slow_stage == index) entry.reasons[diagnosis.reason] += length;
    }
    for (const Sample& sample : window.samples) add_sample(window, sample, entries);
    drop_negligible_stages(window.pipeline);
}

void Profile::add_stage(StageProfile& entry, const Window& window, size_t index) const {
    const Usage& usage = window.usage[index];
    entry.stage = window.pipeline.stages[index];
    if (entry.sampled_seconds == 0) {
        // A process's start is known to a clock tick.
        const bool is_new = entry.stage.start_uptime >= start_uptime_ - 10ms;
        entry.first_seconds = std::max(seconds(is_new ? entry.stage.start_uptime - start_uptime_ : window.start), 0.0);
        if (!is_new) entry.baseline = entry.latest = usage.first;
    }
    entry.last_seconds = seconds(window.start + usage.last.time);
    entry.sampled_seconds += seconds(window.length);
    if (usage.file) entry.file = usage.file;
    const Rates rates = get_rates(window, index);
    if (rates.is_in_spliced) entry.unknown_in_seconds += seconds(window.length);
    if (rates.is_out_spliced) entry.unknown_out_seconds += seconds(window.length);
    entry.latest.raise_to(usage.last);
}

void Profile::add_sample(const Window& window, const Sample& sample, const std::vector<StageProfile*>& entries) {
    const double time = seconds(window.start + sample.time);
    while (time >= bucket_seconds_ * max_bucket_count) merge_buckets();
    const auto bucket = static_cast<size_t>(time / bucket_seconds_);
    const std::vector<Stage>& stages = window.pipeline.stages;
    const std::vector<std::optional<State>> states = classify_stages(window.pipeline, sample);
    for (size_t index = 0; index < stages.size(); ++index) {
        if (!states[index]) continue;
        StageProfile& entry = *entries[index];
        entry.timeline.resize(std::max(entry.timeline.size(), bucket + 1));
        ++entry.timeline[bucket][std::to_underlying(*states[index])];
        ++entry.states[std::to_underlying(*states[index])];
        for (size_t consumer = index + 1; consumer < stages.size(); ++consumer)
            if (stages[index].outputs.size() == 1 && stages[consumer].inputs == stages[index].outputs &&
                states[consumer])
                record_waits(entry.links[entries[consumer]->pid], *states[index], *states[consumer]);
    }
}

void Profile::merge_buckets() {
    bucket_seconds_ *= 2;
    for (StageProfile& entry : stages_) {
        std::vector<StateCounts> merged((entry.timeline.size() + 1) / 2);
        for (size_t bucket = 0; bucket < entry.timeline.size(); ++bucket)
            std::ranges::transform(merged[bucket / 2], entry.timeline[bucket], merged[bucket / 2].begin(), std::plus());
        entry.timeline = std::move(merged);
    }
}

// A shell that was about to start its stages is not one of them. And a long script starts stages without number.
void Profile::drop_negligible_stages(const Pipeline& current) {
    const bool has_too_many = stages_.size() > max_stage_count;
    std::erase_if(stages_, [&](const StageProfile& entry) {
        if (std::ranges::any_of(current.stages, [&](const Stage& stage) { return stage.pids[0] == entry.pid; }))
            return false;
        return entry.sampled_seconds < min_stage_seconds ||
               (has_too_many && entry.bottleneck_seconds < sampled_seconds_ / 100);
    });
    for (StageProfile& entry : stages_)
        std::erase_if(entry.links, [this](const auto& link) { return find_stage(link.first) == nullptr; });
}

void Profile::mark_whole_run(Duration elapsed) {
    is_whole_run_ = true;
    elapsed_seconds_ = seconds(elapsed);
}

const StageProfile* Profile::find_stage(pid_t pid) const {
    const auto entry = std::ranges::find(stages_, pid, &StageProfile::pid);
    return entry != stages_.end() ? &*entry : nullptr;
}

bool Profile::has_enough_samples() const { return sample_count_ >= min_sample_count; }

const StageProfile* Profile::find_bottleneck() const {
    const auto slowest = std::ranges::max_element(stages_, {}, &StageProfile::bottleneck_seconds);
    if (slowest == stages_.end() || !has_enough_samples()) return nullptr;
    return 2 * slowest->bottleneck_seconds > sampled_seconds_ && !slowest->reasons.empty() ? &*slowest : nullptr;
}

} // namespace penstock::top
