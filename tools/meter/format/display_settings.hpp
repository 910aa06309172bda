#pragma once

#include "base/units.hpp"
#include "terminal/bars.hpp"
#include "terminal/screen.hpp"

#include <optional>
#include <string>

namespace penstock {

constexpr size_t max_text_length = 4 * KiB;
constexpr size_t max_last_written = 256;

// Which fields a line has. With none of these it has the usual ones, as far as they fit.
struct FieldChoice {
    bool operator==(const FieldChoice&) const = default;

    bool progress = false;
    bool timer = false;
    bool eta = false;
    bool finish_time = false;
    bool rate = false;
    bool average_rate = false;
    bool amount = false;
    bool buffer_use = false;
    size_t last_written = 0;
    std::optional<std::string> format{};
};

struct DisplaySettings {
    FieldChoice fields{};
    std::string name{};
    bool numeric = false;
    bool bits = false;
    bool powers_of_1000 = false;
    bool lines = false;
    BarStyle bar_style = BarStyle::plain;
    // With no known size, the bar shows the rate against the highest so far.
    bool gauges_rate = false;
    // The usual line ends with the ratio of another stream to this one.
    bool shows_ratio = false;
    // Whether colour codes are passed on or dropped.
    bool colours = false;
};

} // namespace penstock
