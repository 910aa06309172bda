#include "cli/invocation.hpp"

#include "os/machine.hpp"
#include "os/process.hpp"

#include <malloc.h>
#include <sys/resource.h>

namespace penstock {
namespace {

void print_report_text(std::string_view text) {
    if (program.report_fd == STDOUT_FILENO) {
        print(text);
        return;
    }
    const int error = print_message(text);
    if (error == EPIPE) terminate_with_broken_pipe("standard error");
    if (error != 0) throw write_error("standard error", error);
}

double to_seconds(timeval time) { return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec) / 1e6; }

} // namespace

const Choices<Pages> page_choices{{"small", Pages::small}, {"huge", Pages::huge}};

std::vector<std::string> Invocation::parse(Options options) {
    const auto style = [this](Style chosen) {
        return [this, chosen](std::string_view) {
            if (style_ != Style::brief && style_ != chosen) throw UsageError("choose one of --stats, --json and --csv");
            style_ = chosen;
        };
    };
    bool strict = false;
    bool checksum = false;
    std::optional<std::string> checksum_path;
    options.insert(options.end(),
                   {
                       flag("checksum", 0, "compute the hash of the stream", checksum),
                       choice_option("hash", "the algorithm (default xxh128); implies --checksum", hash_choices,
                                     chosen_algorithm_),
                       text_option("checksum-file", 0, "FILE",
                                   "write the hash to FILE, as sha256sum does; implies --checksum", checksum_path),
                       flag("strict", 0, "fail instead of falling back to a slower method", strict),
                       flag("no-exclusive", 0, "write to a block device even if it is in use", shares_devices_),
                       text_option("label", 0, "TEXT", "put TEXT in the report, to tell runs apart", label_),
                       {"stats", 0, "", "print the full report as text", style(Style::text)},
                       {"json", 0, "", "print the report as one line of JSON", style(Style::json)},
                       {"csv", 0, "", "print the report as one row of CSV", style(Style::csv)},
                       flag("csv-header", 0, "print the CSV header; without --csv, only that", csv_header_),
                   });
    std::vector<std::string> operands = parse_without_report(std::move(options));
    if (csv_header_ && has_report() && style_ != Style::csv) throw UsageError("--csv-header: goes only with --csv");
    if (strict) log_.forbid_fallbacks("no fallback under --strict");
    if (checksum_path) checksum_file_.emplace(*checksum_path);
    if (checksum_path && !chosen_algorithm_) chosen_algorithm_ = infer_hash_algorithm(*checksum_path);
    if (checksum || checksum_path || chosen_algorithm_)
        enable_checksum(chosen_algorithm_.value_or(HashAlgorithm::xxh128));
    return operands;
}

std::vector<std::string> Invocation::parse_without_report(Options options) {
    const auto help = [&options](std::string_view) {
        print(fmt::format("Usage: {} {}\n{}\n\n{}", get_program_name(), program.synopsis, program.summary,
                          describe_options(options)));
        throw EarlyExit{};
    };
    const auto version = [](std::string_view) {
        print(fmt::format("{} (Penstock) {}\n", get_program_name(), PENSTOCK_VERSION));
        throw EarlyExit{};
    };
    options.push_back({"help", 'h', "", "print this help", help});
    options.push_back({"version", 'V', "", "print the version", version});
    ParsedArguments parsed = parse_options(options, arguments_, program.runs_command);
    options_given_ = std::move(parsed.options);
    return parsed.operands;
}

void Invocation::set_report(std::function<Report()> describe) {
    describe_ = std::move(describe);
    if (!csv_header_ || style_ == Style::csv) return;
    print_report_text(with_closing_fields(describe_()).csv_header());
    throw EarlyExit{};
}

void Invocation::observe(TransferSettings& copy) {
    if (checksum_) copy.observers.emplace_back([this](Bytes bytes) { checksum_->add(bytes); });
}

void Invocation::add_to_checksum(Bytes bytes) {
    if (checksum_) checksum_->add(bytes);
}

void Invocation::record(const TransferResult& result, bool complete) {
    result_ = result;
    complete_ = complete;
}

std::optional<std::string> Invocation::checksum() const {
    return checksum_ && complete_ ? std::optional(checksum_->format_digest()) : std::nullopt;
}

void Invocation::write_checksum_file(const std::vector<std::string>& names) const {
    if (checksum_file_ && complete_) checksum_file_->write(checksum_->format_digest(), names);
}

Report Invocation::begin_report(const std::string& method) const {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    Report report;
    report.add("tool", std::string(program.tool));
    report.add("method", method);
    report.add("fallback", unless_empty(log_.fallback()));
    report.add("bytes", result_.bytes);
    report.add("seconds", seconds(result_.elapsed));
    report.add("bytes_per_second", per_second(result_.bytes, result_.elapsed));
    report.add("user_seconds", to_seconds(usage.ru_utime));
    report.add("system_seconds", to_seconds(usage.ru_stime));
    report.add("minor_faults", static_cast<uint64_t>(usage.ru_minflt));
    report.add("major_faults", static_cast<uint64_t>(usage.ru_majflt));
    report.add("voluntary_switches", static_cast<uint64_t>(usage.ru_nvcsw));
    report.add("involuntary_switches", static_cast<uint64_t>(usage.ru_nivcsw));
    report.add("max_rss_bytes", get_peak_resident_bytes());
    if (checksum_) report.add("checksum", checksum());
    else report.add_empty_column("checksum");
    return report;
}

// These come after a program's own fields because saved CSV files have those right after the checksum.
Report Invocation::with_closing_fields(Report report) const {
    report.add("complete", complete_);
    report.add("cpu_wait_seconds", seconds(get_runqueue_time(::getpid(), ::getpid())));
    report.add("label", label_);
    if (checksum_) report.add("checksum_algorithm", hash_choices.get_name(checksum_->get_algorithm()));
    else report.add_empty_column("checksum_algorithm");
    report.append_trailing_fields();
    return report;
}

void Invocation::print_report(std::string_view brief) {
    if (has_report()) print_record(describe_());
    else if (label_ && !brief.empty() && program.report_fd == STDOUT_FILENO)
        print_report_text(fmt::format("{}: {}", printable(*label_), brief));
    else print_report_text(brief);
}

void Invocation::print_record(Report report) {
    print_report_text(in_chosen_style(with_closing_fields(std::move(report))));
}

std::string Invocation::in_chosen_style(const Report& report) {
    if (style_ != Style::csv) return style_ == Style::json ? report.json() : report.text();
    const std::string header = csv_header_ ? report.csv_header() : "";
    csv_header_ = false;
    return header + report.csv_row();
}

void Invocation::finalize_report(std::string_view brief) {
    print_report(result_.failure ? "" : brief);
    if (result_.failure) throw Error(*result_.failure);
    if (get_stop_signal() != 0) terminate_with_signal(get_stop_signal());
}

int run_and_report_errors(const std::function<int()>& part) {
    try {
        return part();
    } catch (const EarlyExit&) {
        return 0;
    } catch (const UsageError& error) {
        print_error(error.what());
        print_message(fmt::format("Try '{} --help'.\n", get_program_name()));
        return program.usage_status;
    } catch (const std::bad_alloc&) {
        print_error("out of memory");
    } catch (const std::exception& error) {
        print_error(error.what());
    }
    return program.failure_status;
}

} // namespace penstock

// Weak, so that the tests and the fuzzer can link this library with a main of their own.
[[gnu::weak]] int main(int argc, char** argv) {
    using namespace penstock;
    return run_and_report_errors([&] {
        // A second thread would otherwise reserve a heap of 64 MiB, which costs time and may not fit ulimit -v.
        ::mallopt(M_ARENA_MAX, 1);
        block_initial_signals();
        reserve_standard_descriptors();
        Invocation invocation({argv, static_cast<size_t>(argc)});
        return program.run(invocation);
    });
}
