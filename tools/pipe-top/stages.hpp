#pragma once

#include "pipe_graph.hpp"
#include "pipeline.hpp"

namespace penstock::top {

// Sorts processes that are joined by pipes into stages. It has no stages if they are no pipeline.
Pipeline make_pipeline(const std::set<pid_t>& pids, const PipeGraph& graph, const ProcessTable& table);

} // namespace penstock::top
