#include "finder.hpp"

#include "base/format.hpp"
#include "stages.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace penstock::top {
namespace {

bool is_ours(pid_t pid) {
    struct stat status{};
    return ::stat(fmt::format("/proc/{}", pid).c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

} // namespace

Finder::Finder(std::vector<pid_t> targets, bool is_parent) : targets_(std::move(targets)) {
    struct stat status{};
    if (is_parent && ::fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode))
        table_.ignore_pipe(status.st_ino);
}

std::vector<pid_t> Finder::list_seeds() const {
    std::vector<pid_t> seeds;
    for (const auto& [pid, process] : table_.processes())
        if (targets_.empty() && !process.ends.empty() && is_ours(pid)) seeds.push_back(pid);
    for (const pid_t pid : targets_) {
        const std::vector<pid_t> descendants = table_.list_descendants(pid);
        seeds.push_back(pid);
        seeds.append_range(descendants);
        // A child that holds no pipe of its own may still work for a stage.
        if (const Process* target = table_.find(pid); target != nullptr && target->ends.empty() && descendants.empty())
            seeds.push_back(target->status.parent);
    }
    if (!targets_.empty()) seeds.append_range(members_);
    return seeds;
}

std::vector<Pipeline> Finder::find() {
    std::set<pid_t> of_interest = members_;
    of_interest.insert_range(targets_);
    table_.refresh(of_interest);

    std::set<pid_t> ancestor_pids{::getppid()};
    ancestor_pids.insert_range(table_.list_ancestors(::getppid()));
    for (const pid_t target : targets_) ancestor_pids.insert_range(table_.list_ancestors(target));
    const PipeGraph graph(table_, ancestor_pids, pipes_in_use_);

    std::vector<Pipeline> pipelines;
    std::set<pid_t> visited;
    // A script that reads no pipe, and runs a pipeline that does not use its output, only prints messages there.
    for (const pid_t target : targets_) {
        if (table_.find(target) == nullptr ||
            std::ranges::contains(graph.get_ends(target), PipeEnd::Side::reading, &PipeGraph::Ends::value_type::second))
            continue;
        std::set<pid_t> connected = graph.find_connected(target);
        const auto is_in_own_pipeline = [&](pid_t pid) {
            return !connected.contains(pid) && !make_pipeline(graph.find_connected(pid), graph, table_).stages.empty();
        };
        if (std::ranges::any_of(table_.list_descendants(target), is_in_own_pipeline)) visited.merge(connected);
    }
    for (const pid_t seed : list_seeds()) {
        if (visited.contains(seed)) continue;
        std::set<pid_t> connected = graph.find_connected(seed);
        Pipeline pipeline = make_pipeline(connected, graph, table_);
        visited.merge(connected);
        if (pipeline.stages.empty()) continue;
        // A pipeline below a stage is part of that stage, unless all were asked for: the stage may be a terminal
        // server that only inherited a pipe.
        for (const Stage& stage : pipeline.stages)
            if (!targets_.empty()) visited.insert_range(stage.pids);
        pipelines.push_back(std::move(pipeline));
    }
    members_.clear();
    for (const Pipeline& pipeline : pipelines)
        for (const Stage& stage : pipeline.stages) members_.insert(stage.pids.begin(), stage.pids.end());
    return pipelines;
}

} // namespace penstock::top
