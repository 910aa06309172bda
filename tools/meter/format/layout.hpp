#pragma once

#include "fields.hpp"
#include "terminal/columns.hpp"

#include <vector>

namespace penstock {

// The width of a line.
struct LineWidth {
    size_t columns;
    // If false, only what stretches is held to that width.
    bool is_limit = true;
};

// The line, or lines, of one update, without a final line end. Its fields are those of the format, or of the chosen
// switches, or else the usual ones.
std::string render_line(const Frame& frame, LineWidth width);
// Whether the settings require the stream's bytes.
bool shows_content(const DisplaySettings& settings);

} // namespace penstock
