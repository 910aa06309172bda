// Fills a pipe as fast as the machine allows.
#include "cli/pipe_tuning.hpp"
#include "sink/sinks.hpp"
#include "source/pattern_source.hpp"

#include <algorithm>

namespace penstock {
namespace {

enum class Method { automatic, write, vmsplice, tee };
const Choices<Method> methods{
    {"auto", Method::automatic}, {"write", Method::write}, {"vmsplice", Method::vmsplice}, {"tee", Method::tee}};

struct Settings {
    std::optional<std::string> text;
    bool zero = false;
    bool random = false;
    std::optional<uint64_t> seed;
    uint64_t start = 0;
    Method method = Method::automatic;
    bool gift = false;
    bool untouched = false;
    std::optional<unsigned> buffers;
    std::optional<size_t> slot_size;
    uint64_t limit = unlimited;
    PipeTuning tuning;
};

Options option_table(Settings& settings) {
    return {
        size_option("bytes", 0, "write exactly this much (default: without end)", settings.limit),
        text_option("text", 0, "STRING", "repeat STRING and a newline (default: X bytes)", settings.text),
        flag("zero", 0, "write zero bytes", settings.zero),
        flag("random", 0, "write the incompressible stream of --seed", settings.random),
        number_option("seed", 0, "which random stream (default 0)", settings.seed),
        size_option("start", 0, "begin at this offset of the stream", settings.start),
        choice_option("method", "the system call that fills the pipe (default auto)", methods, settings.method),
        size_option("slot-size", 0, "tee: bytes per pipe slot (default 32K)", settings.slot_size,
                    {4 * KiB, max_slot_size}),
        number_option("buffers", 0, "vmsplice: 2 buffers (default), or halves of 1", settings.buffers, {1, 2}),
        flag("gift", 0, "vmsplice: pass SPLICE_F_GIFT", settings.gift),
        flag("untouched", 0, "with --zero: never write to the buffers", settings.untouched),
    };
}

// A switch that only one method has selects that method, so that no switch is silently without effect.
Method select_method(const Settings& settings) {
    if ((settings.text ? 1 : 0) + (settings.zero ? 1 : 0) + (settings.random ? 1 : 0) > 1)
        throw UsageError("choose one of --text, --zero and --random");
    if (settings.seed && !settings.random) throw UsageError("--seed: needs --random");
    if (settings.untouched && !settings.zero)
        throw UsageError("--untouched: needs --zero, since such memory holds zeros");
    if (settings.random && (settings.method == Method::tee || settings.slot_size || settings.buffers))
        throw UsageError("--random: never repeats, so --method=tee, --slot-size and --buffers do not apply");
    const bool needs_vmsplice = settings.gift || settings.buffers;
    if (settings.slot_size &&
        (needs_vmsplice || settings.method == Method::write || settings.method == Method::vmsplice))
        throw UsageError("--slot-size: applies only to --method=tee");
    if (needs_vmsplice && (settings.method == Method::write || settings.method == Method::tee))
        throw UsageError("--gift and --buffers apply only to --method=vmsplice");
    if (settings.method != Method::automatic) return settings.method;
    if (settings.slot_size) return Method::tee;
    const BufferSettings& buffer = settings.tuning.buffers;
    const bool tunes_buffers = buffer.size || buffer.pages || buffer.locked || settings.untouched || settings.buffers;
    return settings.gift || tunes_buffers ? Method::vmsplice : Method::automatic;
}

PatternSettings create_pattern(const Settings& settings, Method method) {
    PatternSettings pattern{settings.text ? *settings.text + '\n' : std::string(1, settings.zero ? '\0' : 'X'),
                            settings.tuning.buffers};
    std::string& period = pattern.period;
    std::rotate(period.begin(), period.begin() + settings.start % period.size(), period.end());
    pattern.untouched = settings.untouched;
    if (method == Method::vmsplice)
        pattern.layout = settings.buffers == 1U ? PatternLayout::halves_of_one_mapping : PatternLayout::two_mappings;
    // A template takes longer to build than a short job takes to finish.
    if (method == Method::tee || (method == Method::automatic && settings.limit > MiB))
        pattern.slot_size = settings.slot_size.value_or(max_slot_size);
    return pattern;
}

const char* get_content_name(const Settings& settings) {
    if (settings.text) return "text";
    if (settings.zero) return "zero";
    return settings.random ? "random" : "X";
}

void check_method(Method method, const Sink& output, Invocation& invocation) {
    const SinkCapabilities accepts = output.get_capabilities();
    if ((method == Method::vmsplice && !accepts.vmsplice) || (method == Method::tee && !accepts.pipe_slots))
        invocation.log().fall_back("standard output", methods.get_name(method) + " needs a pipe");
    if (method == Method::tee && invocation.has_checksum())
        invocation.log().fall_back("--checksum", "tee never sees the bytes");
}

int finalize(Invocation& invocation, const Settings& settings, bool to_socket, TransferResult result) {
    // A network peer that closes with bytes unread resets the connection. An endless stream has no other way to end.
    const bool was_reset = to_socket && result.failure && result.failure->code() == ECONNRESET;
    if (was_reset && settings.limit == unlimited) result.failure.reset();
    invocation.record(result, result.is_complete());
    invocation.write_checksum_file();
    const std::optional<std::string> checksum = invocation.checksum();
    invocation.finalize_report(checksum ? *checksum + '\n' : "");
    return 0;
}

int run(Invocation& invocation) {
    Settings settings;
    Options options = option_table(settings);
    PipeTuning& tuning = settings.tuning;
    append(options, tuning.create_options());
    if (const auto operands = invocation.parse(options); !operands.empty())
        throw UsageError(fmt::format("{}: takes no operands; to repeat a line, use --text", operands[0]));
    const Method method = select_method(settings);
    FallbackLog& log = invocation.log();
    PatternSource pattern(create_pattern(settings, method), log);
    RandomSource random(settings.seed.value_or(0), settings.start, tuning.buffers, log);
    invocation.set_report([&] {
        const bool teed = log.input_method().starts_with("tee") && log.output_method().starts_with("splice");
        const size_t pattern_buffer_size = teed ? 0 : pattern.buffer_size();
        Report report = invocation.begin_report(teed ? "tee" : log.output_method());
        report.add("content", get_content_name(settings));
        report.add("seed", settings.random ? std::optional(settings.seed.value_or(0)) : std::nullopt);
        report.add("slot_size", unless_zero(pattern.slot_size()));
        tuning.describe(report, get_pipe_size(STDOUT_FILENO),
                        settings.random ? invocation.get_result().buffer_size : pattern_buffer_size);
        report.add("start", settings.start);
        return report;
    });

    File file = File::standard_output();
    if (file.is_terminal() && !settings.text && settings.limit == unlimited)
        throw UsageError("standard output: is a terminal; pipe it somewhere, or give --text or --bytes");
    tuning.check_end(file, log);
    if (settings.limit != unlimited) require_space(file, settings.limit);
    DeviceClaim claim = invocation.claim_device(file);
    // Tee would only add work in front of the null device.
    const bool only_writes = method == Method::write || file.is_null_device();
    const std::unique_ptr<Sink> sink = create_sink(
        file, {.only_writes = only_writes, .pipe = {settings.gift, tuning.pipe_size}, .splices_to_socket = true}, log);
    check_method(method, *sink, invocation);

    TransferSettings transfer_settings{
        .wait = tuning.wait, .assumes_fast = method == Method::vmsplice, .limit = settings.limit};
    invocation.observe(transfer_settings);
    Transfer transfer(settings.random ? static_cast<Source&>(random) : pattern, *sink, transfer_settings);
    const auto finalize_run = [&](const TransferResult& result) {
        claim.release(result.bytes > 0);
        return finalize(invocation, settings, file.is_socket(), result);
    };
    return Supervisor(transfer, {.finalize = finalize_run}).run();
}

} // namespace

const Program program{"write", "[OPTION]...",
                      "Fill standard output as fast as possible, until its reader closes the pipe.", run};

} // namespace penstock
