#pragma once

#include "verdict.hpp"

namespace penstock::top {

// The table, the verdict and the advice: printable and, but for a command to paste, at most `columns` wide.
std::vector<std::string> format_table(const Window& window, size_t columns);
// One line.
std::string format_json_line(const Window& window, const std::optional<std::string>& label = {});

} // namespace penstock::top
