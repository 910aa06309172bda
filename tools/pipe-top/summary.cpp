#include "summary.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/machine.hpp"
#include "text.hpp"

#include <sys/utsname.h>

namespace penstock::top {
namespace {

std::string get_host_name() {
    utsname names{};
    ::uname(&names);
    return names.nodename;
}

std::optional<double> get_mean_rate(const StageProfile& stage, std::optional<uint64_t> size) {
    return size && stage.get_lifetime() > 0 ? std::optional(static_cast<double>(*size) / stage.get_lifetime())
                                            : std::nullopt;
}

std::string format_amount(std::optional<uint64_t> size) { return size ? format_size(*size) : "?"; }

} // namespace

std::string Summary::format_verdict() const {
    if (profile_.get_stages().empty()) return "No pipeline ran for long enough to be sampled, so no stage is named.";
    if (!profile_.has_enough_samples())
        return fmt::format("No stage is named: the pipeline ended after too few samples ({}).",
                           profile_.get_sample_count());
    if (assessment_.turns_verdict) return *assessment_.turns_verdict;
    const StageProfile* slow = profile_.find_bottleneck();
    if (slow == nullptr) return "No stage was the slow one for most of the time.";
    return fmt::format("{} was the slow stage for most of the time ({}).", format_stage_name(slow->stage),
                       get_reason_name(slow->get_main_reason()));
}

std::string Summary::format_conditions() const {
    const unsigned cpu_count = count_allowed_cpus();
    return fmt::format("{} on {}, {} CPU{}, {:.2f}s elapsed{}", format_date(run_.start_time),
                       printable(get_host_name()), cpu_count, cpu_count == 1 ? "" : "s", seconds(run_.elapsed),
                       run_.status ? fmt::format(", status {}", *run_.status) : "");
}

std::vector<std::string> Summary::format_lines(size_t columns) const {
    std::vector<std::string> lines{"$ " + printable(run_.command), format_conditions()};
    const auto add_row = [&](const std::array<std::string, 8>& cells) {
        lines.push_back(fmt::format("{:>7} {:>7} {:>8} {:>8} {:>8} {:>10} {:>4}  {}", cells[0], cells[1], cells[2],
                                    cells[3], cells[4], cells[5], cells[6], cells[7]));
    };
    if (!profile_.get_stages().empty()) add_row({"PID", "CPU", "MEMORY", "IN", "OUT", "RATE", "SLOW", "STAGE"});
    for (const StageProfile& stage : profile_.get_stages()) {
        const std::optional<double> share =
            profile_.has_enough_samples() ? std::optional(stage.bottleneck_seconds / profile_.get_sampled_seconds())
                                          : std::nullopt;
        add_row({std::to_string(stage.pid),
                 stage.latest.cpu_time ? fmt::format("{:.2f}s", stage.get_cpu_seconds()) : "?",
                 format_amount(stage.latest.peak_memory), format_amount(stage.get_in_bytes()),
                 format_amount(stage.get_out_bytes()),
                 format_rate(get_mean_rate(stage, std::max(stage.get_in_bytes(), stage.get_out_bytes()))),
                 format_percent(share), shorten_command(stage.stage.command, std::max<size_t>(columns, 76) - 61)});
    }
    append_wrapped(lines, format_verdict(), columns);
    append_advice(lines, assessment_, columns);
    return lines;
}

std::string Summary::format_json() const {
    Json stages = Json::array();
    for (const StageProfile& stage : profile_.get_stages()) {
        stages.push_back({{"pid", stage.pid},
                          {"command", stage.stage.command},
                          {"slow_share", stage.bottleneck_seconds / profile_.get_sampled_seconds()},
                          {"in_bytes_per_second", json_or_null(get_mean_rate(stage, stage.get_in_bytes()))},
                          {"out_bytes_per_second", json_or_null(get_mean_rate(stage, stage.get_out_bytes()))}});
        stages.back().update(describe_totals(stage));
    }
    const StageProfile* slow = profile_.find_bottleneck();
    Json object{{"seconds", profile_.get_sampled_seconds()},
                {"stages", stages},
                {"bottleneck_pid", slow != nullptr ? Json(slow->pid) : Json()},
                {"reason", get_reason_name(slow != nullptr ? slow->get_main_reason() : Reason::unclear)},
                {"status", json_or_null(run_.status)},
                {"label", json_or_null(run_.label)},
                {"summary", true},
                {"command", run_.command},
                {"date", format_date(run_.start_time)},
                {"host", get_host_name()},
                {"cpu_count", count_allowed_cpus()},
                {"elapsed_seconds", seconds(run_.elapsed)},
                {"verdict", format_verdict()}};
    add_advice_fields(object, assessment_);
    return dumped(object);
}

} // namespace penstock::top
