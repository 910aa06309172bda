#pragma once

// What meter and pipe-buffer share.
#include "cli/output_files.hpp"
#include "cli/report.hpp"

namespace penstock {

// The job that copies `source` to `sinks`. With a queue capacity of 0 and only one sink there is no queue, and one
// transfer has the writing settings with the limit and the observers of the reading ones.
std::unique_ptr<Job> create_relay(Source& source, const std::vector<NamedSink>& sinks, FanOutSettings settings);
// A size, or a percentage of this machine's memory.
uint64_t parse_memory_size(std::string_view text, unsigned kilo = 1024);
// Adds the fields on the queue and the slowest output.
void describe_queue(Report& report, const Progress& progress);

} // namespace penstock
