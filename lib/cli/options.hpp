#pragma once

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace penstock {

// One row of a program's option table. It gives both the parsing and the line in --help.
struct Option {
    std::string_view name;
    // 0 if it has no short form.
    char letter;
    // What --help calls the value: empty if it takes none, in brackets if it may be left out.
    std::string value;
    // An option without help is left out of --help.
    const char* help;
    // Throws a UsageError with the cause.
    std::function<void(std::string_view value)> apply;
};

using Options = std::vector<Option>;

void append(Options& options, Options more);

struct ParsedArguments {
    // Each as "--name" or "--name=value".
    std::vector<std::string> options;
    std::vector<std::string> operands;
};

// Applies the options in order.
ParsedArguments parse_options(const Options& options, std::span<char*> arguments, bool stops_at_operand = false);
// The same for options that were parsed elsewhere.
void apply_options(const Options& options, const std::vector<std::string>& parsed);
pid_t parse_pid(std::string_view text);
std::string describe_options(const Options& options);

// Rows that store their value in `set`, a variable or an optional one.
inline Option flag(std::string_view name, char letter, const char* help, bool& set) {
    return {name, letter, "", help, [&set](std::string_view) { set = true; }};
}

template <typename T>
Option text_option(std::string_view name, char letter, std::string value, const char* help, T& set) {
    return {name, letter, std::move(value), help, [&set](std::string_view text) { set = std::string(text); }};
}

struct Bounds {
    uint64_t min = 0, max = unlimited;

    uint64_t check(uint64_t value) const {
        if (value < min) throw UsageError(fmt::format("must be at least {}", min));
        if (value > max) throw UsageError(fmt::format("must be at most {}", max));
        return value;
    }
};

template <typename T>
Option size_option(std::string_view name, char letter, const char* help, T& set, Bounds bounds = {}) {
    return {name, letter, "SIZE", help,
            [&set, bounds](std::string_view text) { set = bounds.check(parse_size(text)); }};
}

template <typename T>
Option number_option(std::string_view name, char letter, const char* help, T& set, Bounds bounds = {}) {
    return {name, letter, "N", help,
            [&set, bounds](std::string_view text) { set = bounds.check(parse_integer(text)); }};
}

template <typename T>
Option duration_option(std::string_view name, char letter, const char* help, T& set, Duration min = 1ms) {
    return {name, letter, "SECONDS", help, [&set, min](std::string_view text) {
                const Duration duration = parse_duration(text);
                if (duration < min) throw UsageError("must be at least " + format_duration(min));
                set = duration;
            }};
}

// The spellings of an enumeration, for its option and for the report.
template <typename T> struct Choices : std::vector<std::pair<std::string_view, T>> {
    using std::vector<std::pair<std::string_view, T>>::vector;

    std::string get_name(T expected) const {
        for (const auto& [name, value] : *this)
            if (value == expected) return std::string(name);
        return {};
    }
};

// `choices` must outlive the option.
template <typename T, typename Set>
Option choice_option(std::string_view name, const char* help, const Choices<T>& choices, Set& set) {
    std::vector<std::string> names;
    for (const auto& choice : choices) names.emplace_back(choice.first);
    return {name, 0, joined(names, "|"), help, [&set, &choices, names](std::string_view text) {
                const auto choice = std::ranges::find(names, lower_case(trimmed(text)));
                if (choice == names.end()) throw UsageError("expected one of " + joined(names, ", "));
                set = choices[choice - names.begin()].second;
            }};
}

} // namespace penstock
