#pragma once

// What can be learned about the files of a selection without reading them. An operand is a path, or "-" for standard
// input.
#include "os/file.hpp"
#include "source/selection.hpp"

#include <functional>

namespace penstock {

File open_operand(const std::string& path);
std::optional<struct stat> stat_operand(const std::string& path);
bool names_stored_file(const std::string& path);
// Whether one of the operands is this file.
bool is_among(const struct stat& file, const std::vector<std::string>& operands);
// The same. This and get_reported_sizes() inspect many paths only once, and on several threads.
bool is_among(const struct stat& file, const Selection& selection);

// Opens each stored file of the selection. Others are passed over without being opened.
void for_each_stored_file(const Selection& selection, const std::function<void(const File&)>& visit);

// The sizes that the entries of a selection report.
struct ReportedSizes {
    uint64_t total = 0;
    uint64_t largest = 0;
    // A stream has no size, and counts as 0.
    bool has_streams = false;
};
ReportedSizes get_reported_sizes(const Selection& selection);

} // namespace penstock
