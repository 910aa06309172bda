#include "verdict.hpp"

#include <algorithm>
#include <set>

namespace penstock::top {
namespace {

// Writes that straddle pages can fill all of a pipe's slots with half its capacity in bytes.
constexpr double backed_up_fill = 0.45;
constexpr double min_share = 0.5;
constexpr double min_lead = 1.5;
constexpr double busy_cpus = 0.5;

bool has_link(const std::vector<size_t>& links, size_t link) { return std::ranges::find(links, link) != links.end(); }

// Which pipes keep their writer waiting.
std::vector<bool> find_backed_up_links(const Pipeline& pipeline, const Sample& sample) {
    std::vector<bool> backed_up;
    backed_up.reserve(sample.fills.size());
    for (const std::optional<double>& fill : sample.fills) backed_up.push_back(fill.value_or(0) >= backed_up_fill);
    for (size_t index = 0; index < pipeline.stages.size(); ++index) {
        const std::vector<size_t>& outputs = pipeline.stages[index].outputs;
        const bool is_known = std::ranges::any_of(outputs, [&](size_t link) { return backed_up[link]; });
        if (sample.activities[index] != Activity::writing_pipe || is_known) continue;
        for (const size_t link : outputs) backed_up[link] = sample.fills[link].value_or(1) > 0;
    }
    return backed_up;
}

// A stage holds the pipeline back if bytes wait in front of it and none behind it. A source has nothing in front of it,
// and holds the pipeline back if nothing waits anywhere on the way from it.
std::vector<size_t> find_blocking_stages(const Pipeline& pipeline, const Sample& sample) {
    const std::vector<bool> backed_up = find_backed_up_links(pipeline, sample);
    const auto is_backed_up = [&](size_t link) { return backed_up[link]; };
    std::vector<size_t> holding;
    // The links downstream of which a pipe is backed up.
    std::set<size_t> congested;
    for (size_t index = pipeline.stages.size(); index-- > 0;) {
        const Stage& stage = pipeline.stages[index];
        const Activity activity = sample.activities[index];
        const bool is_blocked = std::ranges::any_of(stage.outputs, is_backed_up);
        const bool feeds_congestion =
            is_blocked || std::ranges::any_of(stage.outputs, [&](size_t link) { return congested.contains(link); });
        if (feeds_congestion) congested.insert(stage.inputs.begin(), stage.inputs.end());
        const bool awaits_another_input =
            activity == Activity::reading_pipe && !std::ranges::all_of(stage.inputs, is_backed_up);
        const bool has_work = stage.inputs.empty()
                                  ? !feeds_congestion
                                  : std::ranges::any_of(stage.inputs, is_backed_up) && !awaits_another_input;
        if (has_work && !is_blocked && activity != Activity::ended) holding.push_back(index);
    }
    return holding;
}

Reason find_reason(const Window& window, size_t stage) {
    const Usage& usage = window.usage[stage];
    const auto share_of = [&](Activity activity) {
        const auto matches = [&](const Sample& sample) { return sample.activities[stage] == activity; };
        return static_cast<double>(std::ranges::count_if(window.samples, matches)) /
               static_cast<double>(window.samples.size());
    };
    const double cpu = usage.cpu.value_or(share_of(Activity::running));
    // Threads that outnumber the CPUs wait for each other, which is still being busy.
    const bool is_crowded_out = cpu < 0.75 && usage.waiting_for_cpu >= 0.75 * cpu;
    if (cpu + usage.waiting_for_cpu >= busy_cpus) return is_crowded_out ? Reason::waiting_for_cpu : Reason::cpu;
    const double polling = share_of(Activity::polling);
    const std::vector<std::pair<double, Reason>> sleeps{
        {share_of(Activity::disk), Reason::disk},
        {share_of(Activity::socket) + (usage.has_socket ? polling : 0), Reason::socket},
        {share_of(Activity::stopped), Reason::stopped},
        {share_of(Activity::timer) + share_of(Activity::other) + (usage.has_socket ? 0 : polling), Reason::asleep},
    };
    const auto [share, reason] = *std::ranges::max_element(sleeps);
    return share > 0 ? reason : Reason::cpu;
}

bool stands_still(const Window& window) {
    const auto is_still = [](const Usage& usage) {
        return usage.cpu.value_or(0) == 0 && usage.read.value_or(0) == 0 && usage.written.value_or(0) == 0;
    };
    const auto is_as_first = [&](const Sample& sample) { return sample.fills == window.samples[0].fills; };
    return std::ranges::all_of(window.usage, is_still) && std::ranges::all_of(window.samples, is_as_first);
}

// The kernel does not count spliced bytes, so a count that is nothing or next to it is check_plausibility only if the
// stage hardly ran and its neighbours counted as little.
std::optional<double> check_plausibility(std::optional<double> counted, const Usage& usage, double neighbours,
                                         bool pipe_moved) {
    constexpr double trickle = 4 * KiB;
    constexpr double buffered = 128 * KiB;
    if (!counted) return std::nullopt;
    const bool ran = usage.cpu.value_or(0) > 0.02;
    const bool is_contradicted = neighbours > 16 * *counted + (*counted == 0 ? 0 : buffered);
    if (is_contradicted || (*counted < trickle && ran) || (*counted == 0 && pipe_moved)) return std::nullopt;
    return counted;
}

} // namespace

Diagnosis analyze_samples(const Window& window) {
    Diagnosis verdict{std::vector<double>(window.pipeline.stages.size())};
    if (window.samples.empty()) return verdict;
    for (const Sample& sample : window.samples) {
        const std::vector<size_t> holding = find_blocking_stages(window.pipeline, sample);
        for (const size_t stage : holding)
            verdict.shares[stage] += 1.0 / static_cast<double>(holding.size() * window.samples.size());
    }
    verdict.stands_still = stands_still(window);

    std::vector<double> ranked = verdict.shares;
    std::ranges::sort(ranked, std::greater());
    if (ranked[0] < min_share || ranked[0] < min_lead * ranked.at(1)) {
        verdict.reason = verdict.stands_still ? Reason::stuck : Reason::unclear;
        return verdict;
    }
    verdict.slow_stage = static_cast<size_t>(std::ranges::max_element(verdict.shares) - verdict.shares.begin());
    verdict.reason = find_reason(window, *verdict.slow_stage);
    return verdict;
}

std::vector<std::optional<State>> classify_stages(const Pipeline& pipeline, const Sample& sample) {
    const std::vector<bool> backed_up = find_backed_up_links(pipeline, sample);
    const auto classify = [&](const Stage& stage, Activity activity) -> std::optional<State> {
        if (activity == Activity::ended) return std::nullopt;
        if (activity == Activity::running) return State::running;
        if (activity == Activity::reading_pipe) return State::waiting_for_input;
        if (activity == Activity::writing_pipe) return State::waiting_for_output;
        if (activity != Activity::polling && activity != Activity::other) return State::other_wait;
        // A poll, or a wait for a child or a thread, does not say what it is for; the pipes do.
        if (std::ranges::any_of(stage.outputs, [&](size_t link) { return backed_up[link]; }))
            return State::waiting_for_output;
        const bool has_no_input = !stage.inputs.empty() && std::ranges::all_of(stage.inputs, [&](size_t link) {
            return sample.fills[link] == 0.0;
        });
        return has_no_input ? State::waiting_for_input : State::other_wait;
    };
    std::vector<std::optional<State>> states(pipeline.stages.size());
    std::ranges::transform(pipeline.stages, sample.activities, states.begin(), classify);
    return states;
}

Rates get_rates(const Window& window, size_t stage) {
    const std::vector<Stage>& stages = window.pipeline.stages;
    const Stage& own = stages[stage];
    double written_to_it = 0;
    double read_from_it = 0;
    for (size_t other = 0; other < stages.size(); ++other) {
        const auto is_fed_by_other = [&](size_t link) { return has_link(stages[other].outputs, link); };
        const auto feeds_other = [&](size_t link) { return has_link(stages[other].inputs, link); };
        if (std::ranges::any_of(own.inputs, is_fed_by_other)) written_to_it += window.usage[other].written.value_or(0);
        if (std::ranges::any_of(own.outputs, feeds_other)) read_from_it += window.usage[other].read.value_or(0);
    }
    const auto moved = [&](size_t link) {
        const auto differs = [&](const Sample& sample) { return sample.fills[link] != window.samples[0].fills[link]; };
        return std::ranges::any_of(window.samples, differs);
    };
    const Usage& usage = window.usage[stage];
    Rates rates{check_plausibility(usage.read, usage, written_to_it, std::ranges::any_of(own.inputs, moved)),
                check_plausibility(usage.written, usage, read_from_it, std::ranges::any_of(own.outputs, moved))};
    // A stage that only computes, as sort does, has a count that stands still and is right.
    rates.is_in_spliced =
        usage.read && !rates.in && (written_to_it > 16 * *usage.read || std::ranges::any_of(own.inputs, moved));
    rates.is_out_spliced =
        usage.written && !rates.out && (read_from_it > 16 * *usage.written || std::ranges::any_of(own.outputs, moved));
    if (usage.file && usage.file->bytes_per_second > rates.in.value_or(0)) rates.in = usage.file->bytes_per_second;
    return rates;
}

std::optional<double> get_output_fill(const Window& window, size_t stage) {
    std::optional<double> fullest;
    for (const size_t link : window.pipeline.stages[stage].outputs) {
        double sum = 0;
        double count = 0;
        for (const Sample& sample : window.samples) {
            sum += sample.fills[link].value_or(0);
            count += sample.fills[link] ? 1 : 0;
        }
        if (count > 0) fullest = std::max(fullest.value_or(0), sum / count);
    }
    return fullest;
}

} // namespace penstock::top
