#include "process_table.hpp"

#include <unistd.h>

#include <algorithm>

namespace penstock::top {
namespace {

// A process that had only just started may not have set up its descriptors yet.
constexpr Duration startup_time = 200ms;
constexpr int pause_per_full_refresh = 200;

bool carries_a_stream(const Descriptor& one, const std::vector<Descriptor>& all) {
    if (one.kind != Descriptor::Kind::pipe || one.number == STDERR_FILENO) return false;
    if (one.number <= STDOUT_FILENO) return true;
    // A pipe to itself is for waking up or for a job server, and a copy of standard error is for messages.
    return std::ranges::none_of(all, [&](const Descriptor& other) {
        if (other.kind != Descriptor::Kind::pipe || other.identity != one.identity) return false;
        return other.number == STDERR_FILENO || (other.reads && one.writes) || (other.writes && one.reads);
    });
}

std::optional<Process> inspect_process(pid_t pid, std::optional<ino_t> ignored_pipe) {
    const std::optional<ProcessStatus> status = get_process_status(pid);
    if (!status) return std::nullopt;
    std::optional<std::vector<Descriptor>> descriptors = list_descriptors(pid);
    if (!descriptors) return Process{*status};
    Process process{*status, true, std::move(*descriptors)};
    std::erase_if(process.descriptors, [](const Descriptor& one) { return one.kind == Descriptor::Kind::other; });
    std::vector<Descriptor> pipes = process.descriptors;
    std::erase_if(pipes, [](const Descriptor& one) { return one.kind != Descriptor::Kind::pipe; });
    for (const Descriptor& pipe : pipes) {
        if (!carries_a_stream(pipe, pipes) || pipe.identity.inode == ignored_pipe) continue;
        // A FIFO may be open both ways.
        const bool reads = pipe.reads && (!pipe.writes || pipe.number == STDIN_FILENO);
        process.ends.push_back({reads ? PipeEnd::Side::reading : PipeEnd::Side::writing, pipe});
    }
    return process;
}

} // namespace

void ProcessTable::refresh(const std::set<pid_t>& of_interest) {
    const Duration start = get_uptime();
    const bool is_full = start >= next_full_refresh_;
    std::map<pid_t, Process> current;
    for (const pid_t pid : list_processes()) {
        if (pid == ::getpid()) continue;
        auto known = processes_.extract(pid);
        const bool is_settled = known && known.mapped().status.start_time + startup_time < last_refresh_;
        if (is_settled && !is_full && !of_interest.contains(pid)) current.insert(std::move(known));
        else if (std::optional<Process> process = inspect_process(pid, ignored_pipe_))
            current.emplace(pid, std::move(*process));
    }
    processes_ = std::move(current);
    children_.clear();
    for (const auto& [pid, process] : processes_) children_.emplace(process.status.parent, pid);
    last_refresh_ = start;
    if (is_full) next_full_refresh_ = start + pause_per_full_refresh * (get_uptime() - start);
}

const Process* ProcessTable::find(pid_t pid) const {
    const auto found = processes_.find(pid);
    return found != processes_.end() ? &found->second : nullptr;
}

// The table is not read at one instant, so with process IDs reused it could hold a circle.
std::vector<pid_t> ProcessTable::list_ancestors(pid_t pid) const {
    std::vector<pid_t> ancestors;
    for (const Process* process = find(pid); process != nullptr && ancestors.size() < processes_.size();) {
        pid = process->status.parent;
        process = find(pid);
        if (process != nullptr) ancestors.push_back(pid);
    }
    return ancestors;
}

std::vector<pid_t> ProcessTable::list_descendants(pid_t pid) const {
    std::vector<pid_t> family{pid};
    for (size_t next = 0; next < family.size() && family.size() <= processes_.size(); ++next) {
        const auto [first, end] = children_.equal_range(family[next]);
        for (auto child = first; child != end; ++child) family.push_back(child->second);
    }
    return {family.begin() + 1, family.end()};
}

} // namespace penstock::top
