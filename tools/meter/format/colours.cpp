#include "colours.hpp"

#include "base/text.hpp"
#include "terminal/columns.hpp"

#include <algorithm>
#include <array>

namespace penstock {
namespace {

constexpr std::array<std::string_view, 10> colours{"black",   "red",  "green", "yellow", "blue",
                                                   "magenta", "cyan", "white", "",       "default"};

struct Attribute {
    std::string_view name;
    int on;
    int off;
};

constexpr std::array<Attribute, 9> attributes{{
    {"reset", 0, 0},
    {"none", 0, 0},
    {"bold", 1, 22},
    {"dim", 2, 22},
    {"italic", 3, 23},
    {"underscore", 4, 24},
    {"underline", 4, 24},
    {"blink", 5, 25},
    {"reverse", 7, 27},
}};

bool take_prefix(std::string_view& word, std::string_view prefix) {
    if (!word.starts_with(prefix)) return false;
    word.remove_prefix(prefix.size());
    return true;
}

std::optional<std::string> number_for(std::string_view word) {
    if (word.empty()) return std::nullopt;
    if (word.size() <= 3 && word.find_first_not_of("0123456789") == std::string_view::npos) return std::string(word);
    const bool turns_off = take_prefix(word, "no-");
    const auto* attribute = std::ranges::find(attributes, word, &Attribute::name);
    if (attribute != attributes.end()) return std::to_string(turns_off ? attribute->off : attribute->on);

    const bool is_background = take_prefix(word, "bg-");
    if (!is_background) take_prefix(word, "fg-");
    const auto* colour = std::ranges::find(colours, word == "brown" ? "yellow" : word);
    if (turns_off || word.empty() || colour == colours.end()) return std::nullopt;
    return std::to_string((is_background ? 40 : 30) + (colour - colours.begin()));
}

} // namespace

std::string printable_with_colours(std::string_view text, bool keeps_colours) {
    std::string safe;
    while (!text.empty()) {
        const size_t code = colour_code_length(text);
        const std::string_view part = text.substr(0, code > 0 ? code : text.find('\x1b', 1));
        if (code == 0) safe += printable(part);
        else if (keeps_colours) safe += part;
        text.remove_prefix(part.size());
    }
    return safe;
}

std::optional<std::string> colour_code_named(std::string_view names) {
    std::string list = lower_case(names);
    std::ranges::replace(list, ';', ',');
    std::vector<std::string> numbers;
    for (const std::string_view word : split(list, ',')) {
        const std::optional<std::string> number = number_for(trimmed(word));
        if (!number) return std::nullopt;
        numbers.push_back(*number);
    }
    return "\x1b[" + joined(numbers, ";") + 'm';
}

} // namespace penstock
