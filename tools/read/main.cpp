// Drains a pipe and reports its speed.
#include "cli/pipe_tuning.hpp"
#include "sink/sinks.hpp"
#include "source/file_source.hpp"
#include "verifier.hpp"

namespace penstock {
namespace {

const Choices<Splicing> methods{
    {"auto", Splicing::to_discard}, {"read", Splicing::never}, {"splice", Splicing::always}};
const Choices<StopReason> stop_reasons{{"end of input", StopReason::end_of_input},
                                       {"byte limit", StopReason::limit},
                                       {"time limit", StopReason::duration},
                                       {"interrupted", StopReason::signal},
                                       {"error", StopReason::failure}};
constexpr Duration default_sample = 2s;

struct Settings {
    std::optional<uint64_t> bytes;
    std::optional<Duration> duration;
    bool all = false;
    bool verify = false;
    std::optional<uint64_t> seed;
    std::optional<uint64_t> start;
    bool unstaged = false;
    Splicing method = Splicing::to_discard;
    PipeTuning tuning;
};

Options option_table(Settings& settings) {
    return {
        size_option("bytes", 0, "consume exactly this much", settings.bytes),
        duration_option("seconds", 0, "sample this long from the first byte (default 2)", settings.duration),
        flag("all", 0, "read to the end of the input", settings.all),
        flag("verify", 0, "check that the input is what pipe-write --random wrote", settings.verify),
        number_option("seed", 0, "which random stream to expect (default 0)", settings.seed),
        size_option("start", 0, "expect it to begin at this offset", settings.start),
        choice_option("method", "the system call that drains the pipe (default auto)", methods, settings.method),
        flag("unstaged", 0, "splice straight to /dev/null, with no private pipe", settings.unstaged),
    };
}

void validate_settings(Settings& settings, bool checksum) {
    if ((settings.bytes ? 1 : 0) + (settings.duration ? 1 : 0) + (settings.all ? 1 : 0) > 1)
        throw UsageError("choose one of --bytes, --seconds and --all");
    if (settings.seed && !settings.verify) throw UsageError("--seed: needs --verify");
    if (settings.start && !settings.verify) throw UsageError("--start: needs --verify");
    if (settings.unstaged && (checksum || settings.verify || settings.method == Splicing::never))
        throw UsageError("--unstaged: never sees the bytes, so --checksum, --verify and --method=read do not apply");
    if (!settings.bytes && !settings.duration && !settings.all && !settings.verify && !checksum)
        settings.duration = default_sample;
    if (!settings.tuning.buffers.pages) settings.tuning.buffers.pages = Pages::small;
}

void show_progress(const Progress& progress, const Settings& settings, uint64_t bad_bytes) {
    if (progress.elapsed <= default_sample + 500ms) return;
    const std::string goal = settings.bytes ? " of " + format_size(*settings.bytes) : "";
    const std::string corruption = bad_bytes > 0 ? fmt::format(", {} bad", format_size(bad_bytes)) : "";
    show_status(fmt::format("{}{} in {:.0f}s, {}/s{}", format_size(progress.bytes), goal, seconds(progress.elapsed),
                            format_size(per_second(progress.bytes, progress.elapsed)), corruption));
}

// "256KiB buffer" or "1MiB pipe"
std::string format_buffer(const TransferResult& result) {
    if (result.buffer_size != 0) return format_size(result.buffer_size) + " buffer";
    const size_t size = get_pipe_size(STDIN_FILENO);
    return format_size(size != 0 ? size : result.bytes / std::max<uint64_t>(result.chunks, 1)) + " pipe";
}

std::string format_summary(Invocation& invocation, bool verified) {
    const TransferResult& result = invocation.get_result();
    const std::string method = invocation.log().input_method();
    const char* caveat = method == "splice" ? " (pages passed, not read)" : "";
    if (method.starts_with("splice+")) caveat = " (some pages passed, not read)";
    std::string line =
        fmt::format("{}/s, {}, {} iterations ({} piped), {}{}, ", format_size(per_second(result.bytes, result.elapsed)),
                    format_buffer(result), result.chunks, format_size(result.bytes), method, caveat);
    line += result.stop_reason == StopReason::duration ? fmt::format("sampled for {:.3g}s", seconds(result.elapsed))
                                                       : stop_reasons.get_name(result.stop_reason);
    if (verified) line += ", verified";
    if (const std::optional<std::string> checksum = invocation.checksum()) line += ", checksum " + *checksum;
    if (verified) line += fmt::format("\nAll {} bytes ({}) are correct.", result.bytes, format_size(result.bytes));
    return line + '\n';
}

std::optional<Error> check_length(const TransferResult& result, const Settings& settings) {
    if (result.bytes > settings.bytes.value_or(unlimited))
        return Error("standard input", fmt::format("longer than the {} bytes expected", *settings.bytes));
    if (result.stop_reason != StopReason::end_of_input) return std::nullopt;
    if (result.bytes < settings.bytes.value_or(0))
        return Error("standard input",
                     fmt::format("ended after {} of the {} bytes expected", result.bytes, *settings.bytes));
    // A producer that failed before its first byte must not pass for a sound transport.
    if (settings.verify && result.bytes == 0 && !settings.bytes)
        return Error("standard input", "empty: there is nothing to verify");
    return std::nullopt;
}

bool has_succeeded(const TransferResult& result) { return !result.failure && result.stop_reason != StopReason::signal; }

int run(Invocation& invocation) {
    Settings settings;
    Options options = option_table(settings);
    PipeTuning& tuning = settings.tuning;
    append(options, tuning.create_options());
    const std::vector<std::string> operands = invocation.parse(options);
    if (!operands.empty() && operands != std::vector<std::string>{"-"})
        throw UsageError(fmt::format("{}: reads only standard input; redirect it with <", operands.back()));
    validate_settings(settings, invocation.has_checksum());
    FallbackLog& log = invocation.log();
    Verifier verifier(settings.seed.value_or(0), settings.start.value_or(0), settings.bytes.value_or(unlimited));
    invocation.set_report([&] {
        const TransferResult& result = invocation.get_result();
        Report report = invocation.begin_report(log.input_method());
        report.add("iterations", result.chunks);
        report.add("ended_by", stop_reasons.get_name(result.stop_reason));
        report.add("verified", settings.verify ? std::optional(has_succeeded(result)) : std::nullopt);
        tuning.describe(report, get_pipe_size(STDIN_FILENO), result.buffer_size);
        report.add("bad_bytes", settings.verify ? Report::Value(verifier.bad_bytes()) : Report::Value());
        report.add("bad_ranges", settings.verify ? Report::Value(bad_ranges(verifier.findings())) : Report::Value());
        report.add("damage", unless_empty(joined(diagnosis(verifier.findings()), " | ")));
        return report;
    });

    const File file = File::standard_input();
    tuning.check_end(file, log);
    invocation.check_checksum_file({"-"});
    const Selection selection;
    FileSource source(selection,
                      {.buffers = tuning.buffers,
                       .splicing = settings.method,
                       .is_unstaged = settings.unstaged,
                       .pipe_size = tuning.pipe_size},
                      log);
    const std::unique_ptr<Sink> sink = create_discard_sink(log);
    TransferSettings transfer_settings{.wait = tuning.wait, .starts_at_first_byte = !file.is_stored()};
    // One byte more shows whether a stream under test is too long.
    if (settings.bytes) transfer_settings.limit = *settings.bytes + (settings.verify ? 1 : 0);
    invocation.observe(transfer_settings);
    if (settings.verify) transfer_settings.observers.emplace_back([&](Bytes bytes) { verifier.add(bytes); });
    std::optional<Transfer> transfer;
    std::optional<Supervisor> supervisor;
    // The sample must end even if the supervisor has no thread.
    if (settings.duration) {
        transfer_settings.on_step = [&] {
            if (!supervisor->has_thread() && transfer->get_progress().elapsed >= *settings.duration)
                supervisor->request_stop(StopReason::duration);
        };
    }
    const auto finalize = [&](TransferResult result) {
        clear_status();
        if (!result.failure) result.failure = check_length(result, settings);
        if (const std::optional<Error> corruption = verifier.finalize()) {
            if (result.failure) print_error(result.failure->what());
            result.failure = corruption;
        }
        invocation.record(result, has_succeeded(result));
        invocation.write_checksum_file();
        invocation.finalize_report(format_summary(invocation, settings.verify && has_succeeded(result)));
        return 0;
    };
    const auto on_tick = [&](const Progress& progress) { show_progress(progress, settings, verifier.bad_bytes()); };
    transfer.emplace(source, *sink, transfer_settings);
    return supervisor
        .emplace(*transfer, SupervisorSettings{.finalize = finalize, .duration = settings.duration, .on_tick = on_tick})
        .run();
}

} // namespace

const Program program{"read", "[OPTION]...", "Drain standard input and report its speed.", run, STDOUT_FILENO};

} // namespace penstock
