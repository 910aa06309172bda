#include "terminal/bars.hpp"

#include "terminal/columns.hpp"

#include <algorithm>
#include <vector>

namespace penstock {
namespace {

constexpr size_t mark_cells = 3;

// From an empty cell to a full one.
std::vector<std::string_view> cell_steps(BarStyle style) {
    if (style == BarStyle::granular) return {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    if (style == BarStyle::shaded) return {"░", "▒", "▓", "█"};
    return {" ", "█"};
}

bool is_plain(BarStyle style) { return style == BarStyle::plain || !locale_is_utf8(); }

std::string repeated(std::string_view cell, size_t count) {
    std::string text;
    for (size_t done = 0; done < count; ++done) text += cell;
    return text;
}

} // namespace

std::string filled_bar(size_t cells, double share, BarStyle style) {
    if (cells == 0) return {};
    const double filled = std::clamp(share, 0.0, 1.0) * static_cast<double>(cells);
    const auto whole = static_cast<size_t>(filled);
    if (is_plain(style)) {
        const size_t tip = std::max<size_t>(whole, 1);
        return std::string(tip - 1, '=') + '>' + std::string(cells - tip, ' ');
    }
    const std::vector<std::string_view> steps = cell_steps(style);
    if (whole == cells) return repeated(steps.back(), cells);
    const auto step =
        static_cast<size_t>((filled - static_cast<double>(whole)) * static_cast<double>(steps.size() - 1));
    return repeated(steps.back(), whole).append(steps[step]) + repeated(steps.front(), cells - whole - 1);
}

std::string moving_bar(size_t cells, uint64_t frame, BarStyle style) {
    if (cells <= mark_cells) return repeated(" ", cells);
    const size_t travel = cells - mark_cells;
    const size_t step = frame % (2 * travel);
    const size_t before = std::min(step, 2 * travel - step);
    const std::string_view empty = is_plain(style) ? " " : cell_steps(style).front();
    return repeated(empty, before) + (is_plain(style) ? "<=>" : "███") + repeated(empty, travel - before);
}

} // namespace penstock
