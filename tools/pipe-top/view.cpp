#include "view.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/bars.hpp"
#include "terminal/columns.hpp"
#include "text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace penstock::top {
namespace {

constexpr size_t bar_cells = 8;

std::string format_bar(double share) { return filled_bar(bar_cells, share, BarStyle::granular); }

double get_share_read(const FileProgress& file) {
    return std::min(static_cast<double>(file.offset) / static_cast<double>(file.size), 1.0);
}

std::optional<double> get_seconds_left(const FileProgress& file) {
    if (file.bytes_per_second == 0) return std::nullopt;
    const double years_10 = seconds(std::chrono::years(10));
    return std::min(static_cast<double>(file.size - std::min(file.size, file.offset)) / file.bytes_per_second,
                    years_10);
}

std::string format_file_line(const FileProgress& file) {
    const std::optional<double> left = get_seconds_left(file);
    return fmt::format("{:9}{:.0f}% of {}, ETA {}: {}", "", std::floor(100 * get_share_read(file)),
                       format_size(file.size), left ? format_clock(from_seconds(*left)) : "?:??:??",
                       printable(file.path));
}

std::string format_cause(Reason reason, const Usage& usage, double idle_cpus) {
    if (reason == Reason::waiting_for_cpu) return "it is waiting for a CPU, which other work has taken";
    if (reason == Reason::disk) return "it is waiting for the disk";
    if (reason == Reason::socket) return "it is waiting for a socket";
    if (reason == Reason::stopped) return "it has been stopped";
    if (reason == Reason::asleep) return "it is asleep, on a timer or for something outside the pipeline";
    const long busy = std::max(std::lround(usage.cpu.value_or(1)), 1L);
    const long idle = std::lround(idle_cpus);
    std::string others = idle == 1 ? "1 other is" : fmt::format("{} others are", idle);
    if (idle == 0) others = "no other is";
    return fmt::format("it keeps {} busy, and {} idle", busy == 1 ? "one CPU" : fmt::format("{} CPUs", busy), others);
}

std::string format_verdict(const Window& window, const Diagnosis& verdict) {
    const char* opening = verdict.stands_still ? "All stages are stuck: nothing has moved. " : "";
    if (!verdict.slow_stage) return fmt::format("{}No stage stands out as the slow one.", opening);
    const size_t slow = *verdict.slow_stage;
    return fmt::format("{}{} is the slow stage: {}.", opening, format_stage_name(window.pipeline.stages[slow]),
                       format_cause(verdict.reason, window.usage[slow], window.idle_cpus));
}

Profile create_profile(const Window& window) {
    Profile profile;
    profile.add(window);
    return profile;
}

Json describe_stage(const Window& window, const Diagnosis& verdict, size_t index) {
    const Stage& stage = window.pipeline.stages[index];
    const Usage& usage = window.usage[index];
    const Rates rates = get_rates(window, index);
    Json file;
    if (usage.file)
        file = {{"path", usage.file->path},
                {"offset", usage.file->offset},
                {"size", usage.file->size},
                {"percent", 100 * get_share_read(*usage.file)},
                {"eta_seconds", json_or_null(get_seconds_left(*usage.file))}};
    return {{"pid", stage.pids[0]},
            {"command", stage.command},
            {"pids", stage.pids},
            {"cpus", json_or_null(usage.cpu)},
            {"in_bytes_per_second", json_or_null(rates.in)},
            {"out_bytes_per_second", json_or_null(rates.out)},
            {"pipe_fill", json_or_null(get_output_fill(window, index))},
            {"file", file},
            {"slow_share", verdict.shares[index]}};
}

} // namespace

std::vector<std::string> format_table(const Window& window, size_t columns) {
    const std::vector<Stage>& stages = window.pipeline.stages;
    // On a narrow terminal the bar and the rate in are left out.
    const bool is_wide = columns >= 72;
    const size_t fixed_columns = is_wide ? 55 : 33;
    size_t name_columns = 8;
    for (const Stage& stage : stages)
        name_columns = std::max(name_columns, count_columns(shorten_command(stage.command, 60)));
    name_columns = std::min(name_columns, std::max(columns, fixed_columns + 6) - fixed_columns);

    std::vector<std::string> lines;
    const auto add_row = [&](const std::array<std::string, 6>& cells) {
        const std::string in = is_wide ? fmt::format(" {:>11}", cells[3]) : "";
        const std::string row = fmt::format("{:>7}  {} {:>5}{} {:>11}  {}", cells[0],
                                            fit_to_columns(cells[1], name_columns), cells[2], in, cells[4], cells[5]);
        lines.push_back(row.substr(0, row.find_last_not_of(' ') + 1));
    };
    add_row({"PID", "STAGE", "CPU", "IN", "OUT", "PIPE"});
    for (size_t index = 0; index < stages.size(); ++index) {
        const Usage& usage = window.usage[index];
        const Rates rates = get_rates(window, index);
        const std::optional<double> fill = get_output_fill(window, index);
        const std::string pipe =
            fmt::format("{}{:>4}", fill && is_wide ? format_bar(*fill) + ' ' : "", format_percent(fill));
        add_row({std::to_string(stages[index].pids[0]), shorten_command(stages[index].command, name_columns),
                 format_percent(usage.cpu), format_rate(rates.in), format_rate(rates.out),
                 stages[index].outputs.empty() ? "" : pipe});
        if (usage.file) lines.push_back(truncate_to_columns(format_file_line(*usage.file), columns));
    }
    const Assessment assessment = assess_profile(create_profile(window));
    append_wrapped(lines, assessment.turns_verdict.value_or(format_verdict(window, analyze_samples(window))), columns);
    append_advice(lines, assessment, columns);
    return lines;
}

std::string format_json_line(const Window& window, const std::optional<std::string>& label) {
    const Diagnosis verdict = analyze_samples(window);
    const Profile profile = create_profile(window);
    Json stages = Json::array();
    for (size_t index = 0; index < window.pipeline.stages.size(); ++index) {
        stages.push_back(describe_stage(window, verdict, index));
        stages.back().update(describe_totals(*profile.find_stage(window.pipeline.stages[index].pids[0])));
    }
    Json object{{"seconds", seconds(window.length)},
                {"stages", stages},
                {"bottleneck_pid", verdict.slow_stage ? stages[*verdict.slow_stage]["pid"] : Json()},
                {"reason", get_reason_name(verdict.reason)},
                {"stuck", verdict.stands_still},
                {"verdict", format_verdict(window, verdict)},
                {"label", json_or_null(label)},
                {"date", format_date(std::time(nullptr))}};
    add_advice_fields(object, assess_profile(profile));
    return dumped(object);
}

} // namespace penstock::top
