// Runs a filter on every CPU, with its output in order.
#include "cli/output_files.hpp"
#include "os/machine.hpp"
#include "scheduler.hpp"
#include "source/file_source.hpp"

namespace penstock {
namespace parallel {
namespace {

constexpr size_t max_job_count = 4096;

Settings parse_settings(Invocation& invocation) {
    Settings settings;
    BlockSettings& block = settings.block;
    const auto accept_statuses = [&](std::string_view list) {
        for (const std::string_view status : split(list, ','))
            settings.accepted_statuses.insert(static_cast<int>(Bounds{0, 255}.check(parse_integer(status))));
    };
    settings.command = invocation.parse({
        number_option("jobs", 'j', "run this many at once (default: one for each CPU)", settings.job_count,
                      {1, max_job_count}),
        size_option("block", 0, "give each job this much (default 4M)", block.size, {1, max_record_size}),
        {"null", '0', "", "lines end in a NUL byte", [&](std::string_view) { block.line = {std::byte{}}; }},
        flag("bytes", 0, "cut anywhere, not at line ends", block.cuts_anywhere),
        number_option("record-lines", 0, "keep groups of N lines together", block.record_line_count,
                      {1, max_record_size}),
        number_option("header", 0, "give the first N lines to every job", block.header_line_count),
        number_option("output-header", 0, "drop N lines from every output but the first",
                      settings.output_header_line_count),
        duration_option("block-timeout", 0, "send a partial block after this long", block.timeout),
        {"accept-status", 0, "N[,N]...", "take this exit status for success, as 1 for grep", accept_statuses},
    });
    const bool counts_lines = block.record_line_count > 1 || block.header_line_count > 0;
    if (block.cuts_anywhere && counts_lines) throw UsageError("--bytes: does not go with --record-lines or --header");
    if (settings.job_count == 0) settings.job_count = count_allowed_cpus();
    return settings;
}

std::string describe_failure(const JobFailure& failure, const Settings& settings) {
    const int signal = failure.status - 128;
    std::string remark = failure.status == 1 ? "; if that only means no match, as for grep, add --accept-status 1" : "";
    if (signal > 0 && signal < NSIG) remark = fmt::format(" ({})", ::strsignal(signal));
    return fmt::format("{}: the job for the block at offset {} ended with status {}{}", settings.command[0],
                       failure.offset, failure.status, remark);
}

int run(Invocation& invocation) {
    const Settings settings = parse_settings(invocation);
    FallbackLog& log = invocation.log();
    Scheduler::Totals totals;
    invocation.set_report([&] {
        Report report = invocation.begin_report(log.input_method());
        report.add("output_method", log.output_method());
        report.add("input_bytes", totals.input_size);
        report.add("blocks", totals.block_count);
        report.add("block_size", settings.block.size);
        report.add("jobs", uint64_t{settings.job_count});
        report.add("failed_offset", totals.failure.transform([](JobFailure failure) { return failure.offset; }));
        return report;
    });
    if (settings.command.empty()) throw UsageError("needs a command to run");

    const Selection selection;
    const auto throw_error = [](const Error& error) { throw Error(error); };
    OutputFiles outputs(invocation, {{}}, selection, throw_error);
    FileSource input(selection, {.hooks = outputs.create_input_hooks(throw_error)}, log);
    const NamedSink output = outputs.create_sinks({}, log)[0];
    std::optional<Scheduler> scheduler;
    try {
        scheduler.emplace(input, settings, log);
    } catch (const Error& error) {
        print_error(error.what());
        return error.code() == ENOENT ? 127 : 126;
    }
    TransferSettings transfer_settings;
    invocation.observe(transfer_settings);
    Transfer transfer(*scheduler, *output.sink, transfer_settings);

    const auto finalize = [&](const TransferResult& result) {
        scheduler->stop();
        outputs.finish();
        totals = scheduler->get_totals();
        invocation.record(result, result.is_complete() && !totals.failure);
        invocation.write_checksum_file();
        if (totals.failure && get_stop_signal() == 0) print_error(describe_failure(*totals.failure, settings));
        invocation.finalize_report(
            invocation.checksum().transform([](const std::string& hash) { return hash + '\n'; }).value_or(""));
        // Even with nothing to write, since the input has not been filtered.
        if (!result.is_complete()) terminate_with_broken_pipe(output.name);
        return totals.failure ? totals.failure->status : 0;
    };
    // The other threads may be blocked in the kernel, so they are not joined.
    ::_exit(Supervisor(transfer, {.finalize = finalize}).run());
}

} // namespace
} // namespace parallel

const Program program{.tool = "pipe-parallel",
                      .synopsis = "[OPTION]... [--] COMMAND [ARGUMENT]...",
                      .summary =
                          "Run COMMAND on blocks of standard input, several at once, and print the outputs in order.",
                      .run = parallel::run,
                      .runs_command = true};

} // namespace penstock
