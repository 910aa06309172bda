#pragma once

#include "os/process.hpp"

#include <map>
#include <set>

namespace penstock::top {

// One end of a pipe, as one process holds it.
struct PipeEnd {
    enum class Side { reading, writing };

    Side side;
    Descriptor descriptor;
};

struct Process {
    ProcessStatus status;
    // False for another user's process, whose descriptors are not known.
    bool is_visible = false;
    std::vector<Descriptor> descriptors{};
    // Only those that a stream may go through.
    std::vector<PipeEnd> ends{};
};

// All the processes of the machine but this one. Inspecting thousands takes long, so most are remembered from the last
// time, and all are inspected again only as often as costs half a percent of a CPU.
class ProcessTable {
  public:
    // Inspects new and young processes, and at those that are `of_interest`.
    void refresh(const std::set<pid_t>& of_interest);

    // It then joins no processes.
    void ignore_pipe(ino_t inode) { ignored_pipe_ = inode; }

    const std::map<pid_t, Process>& processes() const { return processes_; }
    const Process* find(pid_t pid) const;
    // From the parent upwards.
    std::vector<pid_t> list_ancestors(pid_t pid) const;
    std::vector<pid_t> list_descendants(pid_t pid) const;

  private:
    std::map<pid_t, Process> processes_;
    std::multimap<pid_t, pid_t> children_;
    std::optional<ino_t> ignored_pipe_;
    Duration last_refresh_{};
    Duration next_full_refresh_{};
};

} // namespace penstock::top
