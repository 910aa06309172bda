#pragma once

#include "pipeline.hpp"
#include "process_table.hpp"

namespace penstock::top {

// Finds the pipelines to show, anew each time it is asked.
class Finder {
  public:
    // Those of these processes and their descendants; with none, all that belong to this user. If `is_parent`, the
    // target has inherited our standard error, and a pipe there carries messages whatever else it is used for.
    Finder(std::vector<pid_t> targets, bool is_parent);

    std::vector<Pipeline> find();
    const ProcessTable& table() const { return table_; }

  private:
    std::vector<pid_t> list_seeds() const;

    std::vector<pid_t> targets_;
    ProcessTable table_;
    // The stages found last time. They are followed after the target has ended.
    std::set<pid_t> members_;
    std::set<FileIdentity> pipes_in_use_;
};

} // namespace penstock::top
