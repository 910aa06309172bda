#include "pipe_graph.hpp"

#include "activity.hpp"

#include <algorithm>

namespace penstock::top {

PipeGraph::PipeGraph(const ProcessTable& table, const std::set<pid_t>& ancestor_pids, std::set<FileIdentity>& in_use)
    : table_(table) {
    for (const auto& [pid, process] : table.processes()) {
        for (const PipeEnd& end : process.ends) {
            Holders& holders = holders_[end.descriptor.identity];
            (end.side == PipeEnd::Side::reading ? holders.readers : holders.writers).push_back(pid);
        }
    }
    const auto are_ancestors = [&](const std::vector<pid_t>& pids) {
        return std::ranges::all_of(pids, [&](pid_t pid) { return ancestor_pids.contains(pid); });
    };
    for (const auto& [pipe, holders] : holders_) {
        if (holders.readers.empty() || holders.writers.empty()) continue;
        const bool ancestor_reads = are_ancestors(holders.readers);
        if ((ancestor_reads || are_ancestors(holders.writers)) && !in_use.contains(pipe)) {
            if (!is_in_use(pipe, holders, ancestor_reads)) continue;
            in_use.insert(pipe);
        }
        joining_.insert(pipe);
    }
    std::erase_if(in_use, [this](FileIdentity pipe) { return !holders_.contains(pipe); });
}

// Bytes are waiting in it, or a process is waiting for an ancestor's bytes and has no other pipe to wait for.
bool PipeGraph::is_in_use(FileIdentity pipe, const Holders& holders, bool ancestor_reads) const {
    for (const pid_t reader : holders.readers) {
        const std::vector<PipeEnd>& ends = table_.find(reader)->ends;
        const auto is_input = [](const PipeEnd& end) { return end.side == PipeEnd::Side::reading; };
        const auto end = std::ranges::find(ends, pipe, [](const PipeEnd& one) { return one.descriptor.identity; });
        if (reader == holders.readers[0] && get_pipe_level(reader, end->descriptor).value_or(PipeLevel{}).unread > 0)
            return true;
        const bool is_only_input = std::ranges::count_if(ends, is_input) == 1;
        if (!ancestor_reads && is_only_input && get_thread_activity(reader, reader) == Activity::reading_pipe)
            return true;
    }
    return false;
}

std::set<pid_t> PipeGraph::find_connected(pid_t start) const {
    std::set<pid_t> reached;
    std::set<FileIdentity> followed;
    for (std::vector<pid_t> waiting{start}; !waiting.empty();) {
        const pid_t pid = waiting.back();
        waiting.pop_back();
        if (table_.find(pid) == nullptr || !reached.insert(pid).second) continue;
        for (const auto& [pipe, side] : get_ends(pid)) {
            if (!followed.insert(pipe).second) continue;
            const Holders& holders = holders_.at(pipe);
            waiting.insert(waiting.end(), holders.readers.begin(), holders.readers.end());
            waiting.insert(waiting.end(), holders.writers.begin(), holders.writers.end());
        }
    }
    return reached;
}

PipeGraph::Ends PipeGraph::get_ends(pid_t pid) const {
    Ends ends;
    for (const PipeEnd& end : table_.find(pid)->ends)
        if (joins(end.descriptor.identity)) ends.emplace(end.descriptor.identity, end.side);
    return ends;
}

} // namespace penstock::top
