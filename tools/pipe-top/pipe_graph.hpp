#pragma once

#include "process_table.hpp"

namespace penstock::top {

// Which processes are joined by which pipes.
class PipeGraph {
  public:
    using Ends = std::set<std::pair<FileIdentity, PipeEnd::Side>>;

    // Programs inherit pipes that they never use, from a test runner, an editor or a CI job above them. So a pipe
    // whose far end only such `ancestor_pids` hold counts only once it has been seen in use; `in_use` remembers that.
    PipeGraph(const ProcessTable& table, const std::set<pid_t>& ancestor_pids, std::set<FileIdentity>& in_use);

    // Everything that can be reached from this process through pipes, in either direction.
    std::set<pid_t> find_connected(pid_t start) const;
    // The ends that a process holds of pipes that count.
    Ends get_ends(pid_t pid) const;
    // Whether both of its ends are held by processes that we can see.
    bool joins(FileIdentity pipe) const { return joining_.contains(pipe); }

  private:
    struct Holders {
        std::vector<pid_t> readers;
        std::vector<pid_t> writers;
    };

    bool is_in_use(FileIdentity pipe, const Holders& holders, bool ancestor_reads) const;

    const ProcessTable& table_;
    std::map<FileIdentity, Holders> holders_;
    std::set<FileIdentity> joining_;
};

} // namespace penstock::top
