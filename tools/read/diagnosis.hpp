#pragma once

#include "cli/report.hpp"
#include "stream_checker.hpp"

namespace penstock {

// The start and length of each bad range, with neighbours merged. Where bytes were dropped, the length is 0.
Report::Intervals bad_ranges(const std::vector<Finding>& findings);
// The real size of a drive that stores each write at its offset modulo that size, if that is what the findings show.
std::optional<uint64_t> wrap_size(const std::vector<Finding>& findings);
// How much a device really stores, if the findings up to the stream offset `end` show that it is only its first part.
std::optional<uint64_t> find_real_capacity(const std::vector<Finding>& findings, uint64_t end);

// A line for each of the first findings, and one on their likely cause if it is known.
std::vector<std::string> diagnosis(const std::vector<Finding>& findings);

} // namespace penstock
