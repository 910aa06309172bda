#pragma once

// Colour codes are the terminal's SGR sequences: ESC, "[", numbers, "m". No other control sequence is ever passed on.
#include <optional>
#include <string>
#include <string_view>

namespace penstock {

constexpr std::string_view colour_reset = "\x1b[0m";

// As printable(), but colour codes are kept or dropped instead of being spelled out.
std::string printable_with_colours(std::string_view text, bool keeps_colours);
// The code for a list such as "green,bold" or "bg-blue,4". Nothing if a word of it is unknown.
std::optional<std::string> colour_code_named(std::string_view names);

} // namespace penstock
