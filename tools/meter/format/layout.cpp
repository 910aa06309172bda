#include "layout.hpp"

#include "colours.hpp"
#include "format_string.hpp"

#include <algorithm>

namespace penstock {
namespace {

// The selected ones, with spaces between them.
std::vector<Segment> spaced(const std::vector<std::pair<bool, Segment>>& candidates) {
    std::vector<Segment> segments;
    for (const auto& [expected, segment] : candidates) {
        if (!expected) continue;
        if (!segments.empty()) segments.push_back({Field::literal, 0, " "});
        segments.push_back(segment);
    }
    return segments;
}

std::vector<Segment> numeric_segments(const DisplaySettings& settings, bool size_known) {
    const FieldChoice& asked = settings.fields;
    const bool counts = asked.amount || (settings.lines && !size_known && !asked.rate);
    return spaced({
        {asked.timer, {Field::timer}},
        {counts, {Field::amount}},
        {asked.rate, {Field::rate}},
        {!counts && !asked.rate, {Field::percentage}},
    });
}

std::vector<Segment> chosen_segments(const DisplaySettings& settings, bool size_known) {
    const FieldChoice& asked = settings.fields;
    return spaced({
        {!settings.name.empty(), {Field::name}},
        {asked.amount, {Field::amount}},
        {asked.buffer_use, {Field::buffer_use}},
        {asked.timer, {Field::timer}},
        {asked.rate, {Field::rate}},
        {asked.average_rate, {Field::average_rate}},
        {asked.progress, {Field::progress}},
        {asked.eta && size_known, {Field::eta}},
        {asked.finish_time && size_known, {Field::finish_time}},
        {asked.last_written != 0, {Field::last_written, asked.last_written}},
        {settings.shows_ratio, {Field::ratio}},
    });
}

std::string format_segment(const Segment& segment, size_t free_columns, const Frame& frame) {
    const std::string text = format_field(segment, free_columns, frame);
    const bool pads = segment.field != Field::name && segment.field != Field::last_written;
    return std::string(pads ? segment.width - std::min(segment.width, count_columns(text)) : 0, ' ') + text;
}

size_t get_min_columns(std::span<const Segment> segments, const Frame& frame) {
    size_t columns = 0;
    for (const Segment& segment : segments) columns += count_columns(format_segment(segment, 0, frame));
    return columns;
}

// On a narrow terminal the bar shrinks first, to the percentage or to nothing. Then the fields that say least go.
std::vector<Segment> usual_segments(const Frame& frame, size_t columns) {
    const bool size_known = frame.reading.size != 0;
    std::vector<std::pair<bool, Segment>> candidates{
        {!frame.settings.name.empty(), {Field::name}},
        {true, {Field::amount}},
        {true, {Field::timer}},
        {true, {Field::rate}},
        {true, {Field::progress}},
        {size_known, {Field::eta}},
        {true, {Field::bottleneck}},
        {frame.settings.shows_ratio, {Field::ratio}},
    };
    const std::vector<Field> first_to_go = size_known
                                               ? std::vector{Field::timer, Field::amount, Field::eta, Field::rate}
                                               : std::vector{Field::progress, Field::timer, Field::rate};
    for (const Field field : first_to_go) {
        if (get_min_columns(spaced(candidates), frame) <= columns) break;
        for (auto& [expected, segment] : candidates)
            if (segment.field == field) expected = false;
    }
    return spaced(candidates);
}

// What stretches shares what the other fields leave. The line ends before the first field that does not fit.
std::string fit(std::span<const Segment> segments, const Frame& frame, LineWidth width) {
    size_t spare = width.columns;
    for (const Segment& segment : segments)
        if (!is_flexible(segment)) spare -= std::min(spare, count_columns(format_segment(segment, 0, frame)));
    const size_t share = spare / std::max<size_t>(std::ranges::count_if(segments, is_flexible), 1);

    std::string line;
    size_t used = 0;
    for (const Segment& segment : segments) {
        const std::string text = format_segment(segment, share, frame);
        used += count_columns(text);
        if (used > width.columns && width.is_limit) break;
        line += text;
    }
    if (line.find('\x1b') != std::string::npos) line += colour_reset;
    return line;
}

} // namespace

std::string render_line(const Frame& frame, LineWidth width) {
    const DisplaySettings& settings = frame.settings;
    const bool size_known = frame.reading.size != 0;
    std::vector<Segment> segments;
    if (settings.fields.format) segments = parse_format(*settings.fields.format, settings.colours && !settings.numeric);
    else if (settings.numeric) segments = numeric_segments(settings, size_known);
    else if (settings.fields == FieldChoice{}) segments = usual_segments(frame, width.columns);
    else segments = chosen_segments(settings, size_known);

    std::string text;
    if (settings.numeric) {
        for (const Segment& segment : segments) text += format_field_number(segment, frame);
        return text;
    }
    for (auto start = segments.begin();;) {
        const auto end = std::ranges::find(start, segments.end(), std::string_view("\n"), &Segment::literal);
        text += fit({start, end}, frame, width);
        if (end == segments.end()) return text;
        text += '\n';
        start = end + 1;
    }
}

bool shows_content(const DisplaySettings& settings) {
    if (!settings.fields.format) return settings.fields.last_written != 0;
    return std::ranges::any_of(parse_format(*settings.fields.format, false), [](const Segment& segment) {
        return segment.field == Field::last_written || segment.field == Field::previous_line;
    });
}

} // namespace penstock
