#include "stages.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

namespace penstock::top {
namespace {

using Ends = PipeGraph::Ends;
using Side = PipeEnd::Side;
using EndsByProcess = std::map<pid_t, Ends>;

// A script's children of this age count as the script, since most are gone before they could be sampled.
constexpr Duration short_lived = 300ms;

bool is_subset(const Ends& part, const Ends& whole) { return std::ranges::includes(whole, part); }

// A shell that only runs a pipeline holds the same pipes as the stages at its two ends, but is no stage.
void remove_shells(EndsByProcess& processes, const ProcessTable& table) {
    const EndsByProcess all = processes;
    const Duration time = get_uptime();
    for (const auto& [pid, own] : all) {
        const bool is_young = time - table.find(pid)->status.start_time < short_lived;
        Ends below;
        for (const pid_t descendant : table.list_descendants(pid)) {
            const bool counts = is_young || time - table.find(descendant)->status.start_time >= short_lived;
            if (counts && all.contains(descendant)) below.insert(all.at(descendant).begin(), all.at(descendant).end());
        }
        const auto is_inner = [&](const Ends::value_type& end) {
            return below.contains({end.first, Side::reading}) && below.contains({end.first, Side::writing});
        };
        if (std::ranges::none_of(below, is_inner)) continue;
        Ends& ends = processes.at(pid);
        std::erase_if(ends, is_inner);
        if (is_subset(ends, below)) processes.erase(pid);
    }
}

// The process whose stage this one belongs to: itself, unless it works with an ancestor's pipes or has none.
pid_t find_owner(pid_t pid, const EndsByProcess& processes, const ProcessTable& table) {
    const std::vector<pid_t> ancestors = table.list_ancestors(pid);
    const auto nearest = std::ranges::find_if(ancestors, [&](pid_t one) { return processes.contains(one); });
    if (nearest == ancestors.end() || !processes.contains(pid))
        return nearest == ancestors.end() ? pid : find_owner(*nearest, processes, table);
    const Duration start = table.find(pid)->status.start_time;
    const bool is_passing =
        get_uptime() - start < short_lived && start - table.find(*nearest)->status.start_time >= short_lived;
    return is_passing || is_subset(processes.at(pid), processes.at(*nearest)) ? find_owner(*nearest, processes, table)
                                                                              : pid;
}

// Another user's process hides its pipes. If exactly one stands beside the stages, the loose ends must be its own.
void add_hidden_stage(EndsByProcess& stages, const std::set<pid_t>& pids, const PipeGraph& graph,
                      const ProcessTable& table) {
    std::set<pid_t> hidden;
    EndsByProcess loose;
    for (const pid_t pid : pids) {
        const Process& process = *table.find(pid);
        const Process* parent = table.find(process.status.parent);
        for (const PipeEnd& end : process.ends) {
            const FileIdentity pipe = end.descriptor.identity;
            const auto is_same = [&](const PipeEnd& other) { return other.descriptor.identity == pipe; };
            const bool is_inherited = parent != nullptr && std::ranges::any_of(parent->ends, is_same);
            if (end.descriptor.number > STDOUT_FILENO || graph.joins(pipe) || is_inherited) continue;
            loose[pid].emplace(pipe, end.side);
            for (const pid_t sibling : table.list_descendants(process.status.parent)) {
                const Process& other = *table.find(sibling);
                const bool is_beside =
                    other.status.parent == process.status.parent && other.status.group == process.status.group;
                if (is_beside && !other.is_visible) hidden.insert(sibling);
            }
        }
    }
    if (hidden.size() != 1) return;
    for (const auto& [pid, ends] : loose) {
        stages[pid].insert(ends.begin(), ends.end());
        for (const auto& [pipe, side] : ends)
            stages[*hidden.begin()].emplace(pipe, side == Side::reading ? Side::writing : Side::reading);
    }
}

// A subshell has the command line of the whole script, and what it runs says more.
void describe_process(Stage& stage, const ProcessTable& table) {
    static const unsigned own_cpu_count = count_allowed_cpus();
    // Our own quota applies to it only if we share a control group, of which the same mask is the best sign.
    const unsigned cpu_count = count_usable_cpus(stage.pids[0]);
    stage.allowed_cpu_count = cpu_count == count_usable_cpus() || cpu_count == CPU_SETSIZE ? own_cpu_count : cpu_count;
    const ProcessStatus& status = table.find(stage.pids[0])->status;
    stage.start_uptime = status.start_time;
    stage.command = status.name;
    const std::vector<std::string> parent_arguments = get_arguments(status.parent);
    for (const pid_t pid : stage.pids) {
        std::vector<std::string> arguments = get_arguments(pid);
        if (arguments.empty() || arguments == parent_arguments) continue;
        stage.command = trimmed(joined(arguments, " "));
        // A loop's child is only its current step.
        if (table.find(pid)->status.start_time > status.start_time + short_lived)
            stage.command = fmt::format("{} ({})", status.name, stage.command);
        stage.arguments = std::move(arguments);
        return;
    }
}

// Through the first reader, which outlives its children; a FIFO is never inspected through a writer.
Link create_link(FileIdentity pipe, const EndsByProcess& stages, const ProcessTable& table) {
    Link link;
    for (const auto& [pid, ends] : stages)
        for (const PipeEnd& end : table.find(pid)->ends)
            if (end.descriptor.identity == pipe &&
                (link.holder == 0 || (end.descriptor.reads && !link.descriptor.reads)))
                link = {pid, end.descriptor};
    return link;
}

void sort_upstream_first(Pipeline& pipeline) {
    std::vector<Stage> waiting = std::move(pipeline.stages);
    pipeline.stages.clear();
    while (!waiting.empty()) {
        std::set<size_t> still_fed;
        for (const Stage& stage : waiting) still_fed.insert(stage.outputs.begin(), stage.outputs.end());
        auto next = std::ranges::find_if(waiting, [&](const Stage& stage) {
            return std::ranges::none_of(stage.inputs, [&](size_t link) { return still_fed.contains(link); });
        });
        // They form a circle.
        if (next == waiting.end()) next = waiting.begin();
        pipeline.stages.push_back(std::move(*next));
        waiting.erase(next);
    }
}

} // namespace

Pipeline make_pipeline(const std::set<pid_t>& pids, const PipeGraph& graph, const ProcessTable& table) {
    EndsByProcess processes;
    for (const pid_t pid : pids)
        if (Ends ends = graph.get_ends(pid); !ends.empty()) processes.emplace(pid, std::move(ends));
    remove_shells(processes, table);
    add_hidden_stage(processes, pids, graph, table);

    Pipeline pipeline;
    std::map<FileIdentity, size_t> link_numbers;
    for (const auto& [pid, ends] : processes) {
        if (find_owner(pid, processes, table) != pid) continue;
        Stage stage{{pid}};
        for (const pid_t descendant : table.list_descendants(pid))
            if (find_owner(descendant, processes, table) == pid) stage.pids.push_back(descendant);
        describe_process(stage, table);
        for (const auto& [pipe, side] : ends) {
            const auto [entry, is_new] = link_numbers.try_emplace(pipe, pipeline.links.size());
            if (is_new) pipeline.links.push_back(create_link(pipe, processes, table));
            (side == Side::reading ? stage.inputs : stage.outputs).push_back(entry->second);
        }
        pipeline.stages.push_back(std::move(stage));
    }
    if (pipeline.stages.size() < 2) return {};
    sort_upstream_first(pipeline);
    return pipeline;
}

} // namespace penstock::top
