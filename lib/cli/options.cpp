#include "cli/options.hpp"

#include <getopt.h>

#include <algorithm>
#include <utility>

namespace penstock {
namespace {

// getopt_long returns this plus an option's row, unless the option has a letter.
constexpr int first_row_code = 256;

int argument_kind(const Option& row) {
    if (row.value.empty()) return no_argument;
    return row.value.starts_with('[') && row.value.ends_with(']') ? optional_argument : required_argument;
}

// getopt_long does not say whether a long option was unknown or ambiguous.
std::string unknown_long_option(const Options& options, std::string_view word) {
    word = word.substr(0, word.find('='));
    std::vector<std::string> candidates;
    for (const Option& row : options)
        if (row.name.starts_with(word.substr(2))) candidates.push_back(fmt::format("--{}", row.name));
    if (candidates.size() < 2) return fmt::format("{}: unknown option", word);
    return fmt::format("{}: ambiguous; it could be {}", word, joined(candidates, ", "));
}

} // namespace

void append(Options& options, Options more) { std::ranges::move(more, std::back_inserter(options)); }

ParsedArguments parse_options(const Options& options, std::span<char*> arguments, bool stops_at_operand) {
    std::string letters = stops_at_operand ? "+:" : ":";
    std::vector<option> table;
    table.reserve(options.size() + 1);
    for (const Option& row : options) {
        const int code = row.letter != 0 ? row.letter : first_row_code + static_cast<int>(table.size());
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): every name is a string literal.
        table.push_back({row.name.data(), argument_kind(row), nullptr, code});
        if (row.letter != 0) letters.append(1, row.letter).append(static_cast<size_t>(argument_kind(row)), ':');
    }
    table.emplace_back();

    ParsedArguments parsed;
    optind = 0;
    int code = 0;
    while ((code = ::getopt_long(static_cast<int>(arguments.size()), arguments.data(), letters.c_str(), table.data(),
                                 nullptr)) != -1) {
        const bool failed = code == '?' || code == ':';
        if (failed && optopt == 0)
            throw UsageError(unknown_long_option(options, arguments[static_cast<size_t>(optind) - 1]));
        const auto found = std::ranges::find(table, failed ? optopt : code, &option::val);
        if (found == table.end()) throw UsageError(fmt::format("-{}: unknown option", static_cast<char>(optopt)));
        const Option& row = options[static_cast<size_t>(found - table.begin())];
        const std::string called =
            row.letter != 0 ? fmt::format("-{}/--{}", row.letter, row.name) : fmt::format("--{}", row.name);
        if (failed) throw UsageError(called + (code == ':' ? ": needs a value" : ": takes no value"));
        const std::string_view value = optarg != nullptr ? optarg : "";
        with_context(optarg != nullptr ? fmt::format("{} '{}'", called, value) : called, [&] { row.apply(value); });
        parsed.options.push_back(optarg != nullptr ? fmt::format("--{}={}", row.name, value)
                                                   : fmt::format("--{}", row.name));
    }
    parsed.operands.assign(arguments.begin() + optind, arguments.end());
    return parsed;
}

void apply_options(const Options& options, const std::vector<std::string>& parsed) {
    for (const std::string_view word : parsed) {
        const std::string_view name = word.substr(0, word.find('='));
        const auto row =
            std::ranges::find_if(options, [&](const Option& one) { return fmt::format("--{}", one.name) == name; });
        if (row == options.end()) throw UsageError(fmt::format("{}: cannot be changed while it runs", name));
        with_context(name, [&] { row->apply(word.substr(std::min(name.size() + 1, word.size()))); });
    }
}

pid_t parse_pid(std::string_view text) { return static_cast<pid_t>(Bounds{1, INT32_MAX}.check(parse_integer(text))); }

std::string describe_options(const Options& options) {
    constexpr size_t help_column = 28;
    std::string lines;
    for (const Option& row : options) {
        if (*row.help == '\0') continue;
        std::string line =
            (row.letter != 0 ? fmt::format("  -{}, --", row.letter) : "      --") + std::string(row.name);
        if (argument_kind(row) == optional_argument) line += "[=" + row.value.substr(1);
        if (argument_kind(row) == required_argument) line += '=' + row.value;
        if (line.size() + 2 > help_column) lines += std::exchange(line, {}) + '\n';
        lines += fmt::format("{:{}}{}\n", line, help_column, row.help);
    }
    return lines;
}

} // namespace penstock
