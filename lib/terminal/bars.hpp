#pragma once

#include <cstdint>
#include <string>

namespace penstock {

enum class BarStyle { plain, block, granular, shaded };

// A bar of `cells` columns, of which `share` is filled. Any style is plain unless the locale is UTF-8.
std::string filled_bar(size_t cells, double share, BarStyle style);
// A bar for a stream of unknown size, with a mark that moves to and fro from frame to frame.
std::string moving_bar(size_t cells, uint64_t frame, BarStyle style);

} // namespace penstock
