#pragma once

#include "os/process.hpp"

namespace penstock::top {

// A pipe between stages, and a descriptor through which it can be inspected.
struct Link {
    pid_t holder = 0;
    Descriptor descriptor{};
};

struct Stage {
    // The first is the stage's own process, and the others are children that work for it.
    std::vector<pid_t> pids;
    // Not printable yet.
    std::string command{};
    // Indexes of the pipeline's links.
    std::vector<size_t> inputs{};
    std::vector<size_t> outputs{};
    // Of the process that `command` describes.
    std::vector<std::string> arguments{};
    Duration start_uptime{};
    unsigned allowed_cpu_count = 1;
};

struct Pipeline {
    // Upstream first.
    std::vector<Stage> stages;
    std::vector<Link> links;
};

} // namespace penstock::top
