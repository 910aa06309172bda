#include "format_string.hpp"

#include "colours.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace penstock {
namespace {

struct Spelling {
    std::string_view letter;
    std::string_view name;
    Field field;
    std::optional<BarStyle> bar_style{};
};

constexpr std::array<Spelling, 20> spellings{{
    {"N", "{name}", Field::name},
    {"b", "{bytes}", Field::amount},
    {"", "{transferred}", Field::amount},
    {"T", "{buffer-percent}", Field::buffer_use},
    {"t", "{timer}", Field::timer},
    {"r", "{rate}", Field::rate},
    {"a", "{average-rate}", Field::average_rate},
    {"p", "{progress}", Field::progress},
    {"", "{progress-bar-only}", Field::bar},
    {"", "{bar-plain}", Field::bar, BarStyle::plain},
    {"", "{bar-block}", Field::bar, BarStyle::block},
    {"", "{bar-granular}", Field::bar, BarStyle::granular},
    {"", "{bar-shaded}", Field::bar, BarStyle::shaded},
    {"", "{progress-amount-only}", Field::percentage},
    {"e", "{eta}", Field::eta},
    {"I", "{fineta}", Field::finish_time},
    {"A", "{last-written}", Field::last_written},
    {"L", "{previous-line}", Field::previous_line},
    {"", "{bottleneck}", Field::bottleneck},
    {"", "{ratio}", Field::ratio},
}};

// Each of these removes a sequence from the start of `text`, if there is one.
std::optional<Segment> take_field(std::string_view& text) {
    size_t width = 0;
    const std::string_view rest(std::from_chars(text.begin(), text.end(), width).ptr, text.end());
    for (const Spelling& spelling : spellings) {
        for (const std::string_view word : {spelling.letter, spelling.name}) {
            if (word.empty() || !rest.starts_with(word)) continue;
            text = rest.substr(word.size());
            return Segment{spelling.field, std::min(width, max_width), "", spelling.bar_style};
        }
    }
    return std::nullopt;
}

std::optional<std::string> take_colour(std::string_view& text) {
    constexpr std::string_view opening = "{sgr:";
    const size_t end = text.find('}');
    if (!text.starts_with(opening) || end == std::string_view::npos) return std::nullopt;
    std::optional<std::string> code = colour_code_named(text.substr(opening.size(), end - opening.size()));
    if (code) text.remove_prefix(end + 1);
    return code;
}

} // namespace

std::vector<Segment> parse_format(std::string_view text, bool keeps_colours) {
    std::vector<Segment> segments;
    const auto add_literal = [&](std::string literal) { segments.push_back({Field::literal, 0, std::move(literal)}); };
    while (!text.empty()) {
        const size_t special = text.find_first_of("%\n\t");
        if (special != 0) add_literal(printable_with_colours(text.substr(0, special), keeps_colours));
        if (special == std::string_view::npos) break;
        const char letter = text[special];
        text.remove_prefix(special + 1);
        if (letter != '%') {
            add_literal(std::string(1, letter));
        } else if (const std::optional<Segment> field = take_field(text)) {
            segments.push_back(*field);
        } else if (const std::optional<std::string> code = take_colour(text)) {
            if (keeps_colours) add_literal(*code);
        } else {
            add_literal("%");
            if (text.starts_with('%')) text.remove_prefix(1);
        }
    }
    return segments;
}

} // namespace penstock
