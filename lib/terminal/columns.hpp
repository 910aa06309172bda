#pragma once

#include <string>
#include <string_view>

namespace penstock {

// The length of the colour code (an SGR sequence: ESC, "[", numbers, "m") that starts `text`, or 0.
size_t colour_code_length(std::string_view text);

// The columns that printable text takes on a terminal. A colour code takes none, and a tab counts as the most it can.
size_t count_columns(std::string_view text);
// The longest start of printable text that fits.
std::string truncate_to_columns(std::string_view text, size_t columns);
// Cut, or filled with spaces, to exactly this width.
std::string fit_to_columns(std::string_view text, size_t columns);
// Whether the user's locale can show more than ASCII.
bool locale_is_utf8();

} // namespace penstock
