#include "text.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/columns.hpp"

#include <cmath>

namespace penstock::top {

const char* get_reason_name(Reason reason) {
    constexpr std::array names{"cpu",    "waiting for cpu", "disk", "socket", "stopped",
                               "asleep", "none stands out", "stuck"};
    return names.at(static_cast<size_t>(reason));
}

std::string shorten_command(std::string_view command, size_t columns) {
    const size_t slash = command.substr(0, command.find(' ')).rfind('/');
    std::string text = printable(command.substr(slash + 1, 4 * KiB));
    if (count_columns(text) <= columns) return text;
    return locale_is_utf8() ? truncate_to_columns(text, columns - 1) + "…"
                            : truncate_to_columns(text, columns - 3) + "...";
}

std::string format_stage_name(const Stage& stage) { return shorten_command(stage.command, 32); }

std::string format_percent(std::optional<double> share) { return share ? fmt::format("{:.0f}%", 100 * *share) : "?"; }

std::string format_rate(std::optional<double> rate) { return rate ? format_size(std::round(*rate)) + "/s" : "?"; }

void append_wrapped(std::vector<std::string>& lines, std::string_view text, size_t columns) {
    lines.emplace_back();
    for (const std::string_view word : split(text, ' ')) {
        if (!lines.back().empty() && count_columns(lines.back()) + 1 + count_columns(word) > columns)
            lines.emplace_back();
        lines.back().append(lines.back().empty() ? "" : " ").append(word);
    }
}

void append_advice(std::vector<std::string>& lines, const Assessment& assessment, size_t columns) {
    if (assessment.limit) append_wrapped(lines, *assessment.limit, columns);
    for (const Advice& advice : assessment.advice) {
        append_wrapped(lines, advice.text + ':', columns);
        lines.push_back("    " + advice.command);
    }
}

void add_advice_fields(Json& object, const Assessment& assessment) {
    if (assessment.turns_verdict)
        object.update({{"bottleneck_pid", nullptr},
                       {"reason", get_reason_name(Reason::unclear)},
                       {"verdict", *assessment.turns_verdict}});
    object["advice"] = Json::array();
    for (const Advice& advice : assessment.advice)
        object["advice"].push_back({{"kind", advice.kind},
                                    {"pid", advice.pid},
                                    {"text", fmt::format("{}: {}", advice.text, advice.command)},
                                    {"predicted_speedup", advice.predicted_speedup},
                                    {"command", advice.command}});
    object["limit"] = json_or_null(assessment.limit);
}

Json describe_totals(const StageProfile& stage) {
    return {{"cpu_seconds", stage.latest.cpu_time ? Json(stage.get_cpu_seconds()) : Json()},
            {"max_rss_bytes", json_or_null(stage.latest.peak_memory)},
            {"in_bytes", json_or_null(stage.get_in_bytes())},
            {"out_bytes", json_or_null(stage.get_out_bytes())}};
}

} // namespace penstock::top
