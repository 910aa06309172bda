#pragma once

#include "fields.hpp"

#include <vector>

namespace penstock {

// The parts of a format such as "%b %20p". A newline is always a literal of its own. As in pv, an unknown sequence
// stands for itself.
std::vector<Segment> parse_format(std::string_view text, bool keeps_colours);

} // namespace penstock
