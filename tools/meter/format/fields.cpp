#include "fields.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "colours.hpp"
#include "terminal/bars.hpp"
#include "terminal/columns.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

namespace penstock {
namespace {

constexpr size_t min_bar_cells = 4;

double in_shown_units(double amount, const DisplaySettings& settings) {
    return settings.bits && !settings.lines ? 8 * amount : amount;
}

// Of the same width whatever the amount, as in "1.17MiB", " 600KiB" and "3.00  B"; or "52.6k" for lines.
std::string format_amount(double amount, const DisplaySettings& settings) {
    const bool decimal = settings.lines || settings.powers_of_1000;
    const auto [value, prefix] = scale_amount(in_shown_units(amount, settings), decimal ? 1000 : 1024);
    std::string text = value >= 99.95 ? fmt::format("{:4.0f}", std::max(std::floor(value), 100.0))
                                      : fmt::format("{:.{}f}", value, value >= 9.995 ? 1 : 2);
    text += fmt::format("{:{}}", prefix, decimal ? 1 : 2);
    if (!settings.lines) text += settings.bits ? 'b' : 'B';
    return text;
}

uint64_t percent_done(const Reading& reading) {
    if (reading.size == 0) return 0;
    constexpr uint64_t max_percent = 99'999;
    const __uint128_t percent = __uint128_t{reading.progress.get_position()} * 100 / reading.size;
    return static_cast<uint64_t>(std::min<__uint128_t>(percent, max_percent));
}

double buffer_percent(const Progress& progress) {
    if (progress.buffer_size == 0) return 0;
    return std::min(100 * static_cast<double>(progress.buffered) / static_cast<double>(progress.buffer_size), 100.0);
}

std::string format_buffer(const Progress& progress) {
    return progress.buffer_size != 0 ? fmt::format("{{{:3.0f}%}}", buffer_percent(progress)) : "{----}";
}

// What follows the bar: the percentage, or the rate that a full gauge stands for.
std::string format_scale(const Frame& frame) {
    if (frame.reading.size != 0) return fmt::format("{:3}%", percent_done(frame.reading));
    return frame.settings.gauges_rate ? format_amount(frame.reading.highest_rate, frame.settings) + "/s" : "";
}

std::string format_bar(size_t cells, BarStyle style, const Frame& frame) {
    const Reading& reading = frame.reading;
    if (reading.size != 0)
        return filled_bar(
            cells, static_cast<double>(reading.progress.get_position()) / static_cast<double>(reading.size), style);
    if (!frame.settings.gauges_rate) return moving_bar(cells, reading.frame, style);
    return filled_bar(cells, reading.highest_rate > 0 ? reading.rate / reading.highest_rate : 0, style);
}

std::string format_progress(size_t width, const Frame& frame) {
    const std::string scale = format_scale(frame);
    const std::string closing = frame.reading.size != 0 ? "] " + scale : ']' + scale;
    if (width < 1 + min_bar_cells + closing.size()) return fmt::format("{:>{}}", scale, std::max(width, scale.size()));
    return '[' + format_bar(width - 1 - closing.size(), frame.settings.bar_style, frame) + closing;
}

std::string format_eta(const Reading& reading) {
    if (reading.size == 0) return {};
    const std::string text = "ETA " + (reading.time_left ? format_clock(*reading.time_left) : "?:??:??");
    return reading.final ? std::string(text.size(), ' ') : text;
}

std::string format_finish_time(const Reading& reading) {
    if (reading.size == 0) return {};
    if (!reading.time_left) return "FIN ??:??:??";
    const std::string date = format_date(std::time(nullptr) + *reading.time_left / 1s);
    return "FIN " + (*reading.time_left > 6h ? date : date.substr(date.find(' ') + 1));
}

std::string format_last_written(size_t count, std::string_view bytes) {
    std::string text(bytes.substr(bytes.size() - std::min(count, bytes.size())));
    for (char& byte : text)
        if (byte < ' ' || byte > '~') byte = '.';
    return std::string(count - text.size(), '.') + text;
}

// Always the same width, so that a bar beside it keeps still.
std::string format_bottleneck(const Reading& reading) {
    const std::string_view side = reading.bottleneck;
    const std::string& output = reading.progress.slowest_output;
    // A job that is over in a moment was not held up by anything.
    const bool silent = side == "none" || (reading.final && reading.progress.elapsed < 100ms);
    std::string name = side == "input" ? "in" : "lim";
    if (side == "output") name = output.empty() ? "out" : printable(output.substr(output.rfind('/') + 1));
    return fit_to_columns(silent ? "" : "wait " + name, output.empty() ? 8 : 20);
}

std::string format_name(size_t width, const DisplaySettings& settings) {
    if (settings.name.empty()) return {};
    const std::string name = printable_with_colours(settings.name, settings.colours);
    return std::string(width - std::min(width, count_columns(name)), ' ') + name + ':';
}

std::string format_ratio(std::optional<double> ratio) {
    if (!ratio) return "    ?:1";
    const int whole_digits = *ratio < 10 ? 1 : static_cast<int>(std::log10(*ratio)) + 1;
    return fmt::format("{:5.{}f}:1", *ratio, std::max(4 - whole_digits, 0));
}

} // namespace

bool is_flexible(const Segment& segment) {
    const Field field = segment.field;
    return segment.width == 0 && (field == Field::progress || field == Field::bar || field == Field::previous_line);
}

std::string format_field(const Segment& segment, size_t free_columns, const Frame& frame) {
    const DisplaySettings& settings = frame.settings;
    const Reading& reading = frame.reading;
    const size_t width = is_flexible(segment) ? free_columns : segment.width;
    switch (segment.field) {
    case Field::literal: return segment.literal;
    case Field::name: return format_name(width != 0 ? width : 9, settings);
    case Field::amount: return format_amount(static_cast<double>(reading.progress.units), settings);
    case Field::buffer_use: return format_buffer(reading.progress);
    case Field::timer: return format_clock(reading.progress.elapsed);
    case Field::rate: return fmt::format("[{}/s]", format_amount(reading.rate, settings));
    case Field::average_rate: return fmt::format("({}/s)", format_amount(reading.average_rate, settings));
    case Field::progress: return format_progress(width, frame);
    case Field::bar: return format_bar(width, segment.bar_style.value_or(settings.bar_style), frame);
    case Field::percentage: return format_scale(frame);
    case Field::eta: return format_eta(reading);
    case Field::finish_time: return format_finish_time(reading);
    case Field::last_written:
        return format_last_written(std::clamp<size_t>(width, 1, max_last_written), frame.last_written);
    case Field::previous_line: return fit_to_columns(printable(frame.previous_line), width);
    case Field::bottleneck: return format_bottleneck(reading);
    case Field::ratio: return format_ratio(frame.ratio);
    }
    return {};
}

std::string format_field_number(const Segment& segment, const Frame& frame) {
    const DisplaySettings& settings = frame.settings;
    const Reading& reading = frame.reading;
    switch (segment.field) {
    case Field::name: return printable_with_colours(settings.name, false);
    case Field::amount:
        return fmt::format("{}", __uint128_t{reading.progress.units} * (settings.bits && !settings.lines ? 8 : 1));
    case Field::buffer_use: return fmt::format("{:.0f}", buffer_percent(reading.progress));
    case Field::timer: return fmt::format("{:.4f}", seconds(reading.progress.elapsed));
    case Field::rate: return fmt::format("{:.4f}", in_shown_units(reading.rate, settings));
    case Field::average_rate: return fmt::format("{:.4f}", in_shown_units(reading.average_rate, settings));
    case Field::progress:
    case Field::bar:
    case Field::percentage: return std::to_string(std::min<uint64_t>(percent_done(reading), 100));
    case Field::eta: return std::to_string(reading.time_left.value_or(0s) / 1s);
    case Field::bottleneck: return std::string(reading.bottleneck);
    case Field::ratio: return fmt::format("{:.4f}", frame.ratio.value_or(0));
    default: return format_field(segment, count_columns(printable(frame.previous_line)), frame);
    }
}

} // namespace penstock
