#pragma once

#include "display_settings.hpp"
#include "rate_estimator.hpp"

namespace penstock {

enum class Field {
    literal,
    name,
    amount,
    buffer_use,
    timer,
    rate,
    average_rate,
    progress,
    bar,
    percentage,
    eta,
    finish_time,
    last_written,
    previous_line,
    bottleneck,
    ratio,
};

// One part of a line.
struct Segment {
    Field field;
    // The number in a sequence such as %16A, or 0.
    size_t width = 0;
    // Printable already.
    std::string literal{};
    std::optional<BarStyle> bar_style{};
};

// What the fields of one update are drawn from.
struct Frame {
    const DisplaySettings& settings;
    const Reading& reading;
    std::string_view last_written{};
    std::string_view previous_line{};
    std::optional<double> ratio{};
};

// Whether the segment takes whatever columns the others leave.
bool is_flexible(const Segment& segment);
// `free_columns` is what it may take if it does.
std::string format_field(const Segment& segment, size_t free_columns, const Frame& frame);
// The same as a bare number.
std::string format_field_number(const Segment& segment, const Frame& frame);

} // namespace penstock
