#include "settings.hpp"

#include "cli/relay.hpp"

#include <algorithm>

namespace penstock::meter {
namespace {

// Those that all programs share included.
constexpr size_t max_options = 72;

const Choices<BarStyle> bar_styles{{"plain", BarStyle::plain},
                                   {"block", BarStyle::block},
                                   {"granular", BarStyle::granular},
                                   {"shaded", BarStyle::shaded}};
const Choices<Sides> sides{{"in", Sides::input}, {"out", Sides::output}, {"both", Sides::both},
                           {"0", Sides::input},  {"1", Sides::output},   {"2", Sides::both}};

// As in pv, -k changes the suffixes of the options after it.
unsigned get_kilo(const Tuning& tuning) { return tuning.display.powers_of_1000 ? 1000 : 1024; }

template <typename T>
Option amount_option(std::string_view name, char letter, const char* help, T& set, const Tuning& tuning,
                     Bounds bounds = {}) {
    return {name, letter, "SIZE", help,
            [&set, &tuning, bounds](std::string_view text) { set = bounds.check(parse_size(text, get_kilo(tuning))); }};
}

std::string check_text_length(std::string_view text) {
    if (text.size() > max_text_length) throw UsageError(fmt::format("longer than {} bytes", max_text_length));
    return std::string(text);
}

Titles parse_titles(std::string_view text) {
    Titles titles;
    const size_t colon = text.find(':');
    if (colon != std::string_view::npos) titles.format = check_text_length(text.substr(colon + 1));
    for (const std::string_view word : split(text.substr(0, colon), ',')) {
        std::string place = lower_case(trimmed(word));
        if (place.ends_with("title")) place.resize(place.rfind("title"));
        if (place == "window") titles.window = true;
        else if (place == "process" || place == "proc") titles.process = true;
        else throw UsageError("expected window, process, or both with a comma");
    }
    return titles;
}

Options tuning_options(Tuning& tuning) {
    DisplaySettings& display = tuning.display;
    FieldChoice& fields = display.fields;
    Option bar_style = choice_option("bar-style", "how to draw the bar", bar_styles, display.bar_style);
    bar_style.letter = 'u';
    return {
        flag("progress", 'p', "show a progress bar", fields.progress),
        flag("timer", 't', "show the time so far", fields.timer),
        flag("eta", 'e', "show the time left", fields.eta),
        flag("fineta", 'I', "show the time of day when it should end", fields.finish_time),
        flag("rate", 'r', "show the current rate", fields.rate),
        flag("average-rate", 'a', "show the average rate", fields.average_rate),
        flag("bytes", 'b', "show the amount so far", fields.amount),
        flag("buffer-percent", 'T', "show how full the buffer is", fields.buffer_use),
        number_option("last-written", 'A', "show the last N bytes", fields.last_written, {0, max_last_written}),
        {"format", 'F', "FORMAT", "lay the line out by FORMAT, such as '%b %r %p %e'",
         [&](std::string_view text) { fields.format = check_text_length(text); }},
        flag("numeric", 'n', "print plain numbers, one line per interval", display.numeric),
        flag("quiet", 'q', "show no progress", tuning.quiet),
        flag("bits", '8', "count in bits", display.bits),
        flag("si", 'k', "use powers of 1000, also in the options after this", display.powers_of_1000),
        flag("gauge", 'g', "with no size, show the rate against its highest", display.gauges_rate),
        bar_style,
        {"name", 'N', "NAME", "label the line", [&](std::string_view text) { display.name = check_text_length(text); }},
        duration_option("interval", 'i', "time between updates (default 1)", tuning.interval, 0s),
        duration_option("average-rate-window", 'm', "base the average and the estimates on this long",
                        tuning.average_window, 0s),
        number_option("width", 'w', "columns to draw in (default: the terminal's)", tuning.screen.width,
                      {0, max_width}),
        number_option("height", 'H', "rows to stack in (default: the terminal's)", tuning.screen.height,
                      {0, max_width}),
        flag("force", 'f', "draw even if standard error is no terminal", tuning.screen.forces),
        amount_option("rate-limit", 'L', "pass at most this much per second", tuning.rate_limit, tuning),
        {"buffer-size", 'B', "SIZE", "read this far ahead of the output; may be N% of memory",
         [&](std::string_view text) { tuning.buffer_size = parse_memory_size(text, get_kilo(tuning)); }},
        {"extra-display", 'x', "WHERE[:FORMAT]", "also show it in the window or process title",
         [&](std::string_view text) { tuning.titles = parse_titles(text); }},
    };
}

Options display_options(Settings& settings) {
    const auto set_size = [&](std::string_view text) {
        settings.size_of = text.starts_with('@') ? std::optional<std::string>(text.substr(1)) : std::nullopt;
        if (!settings.size_of) settings.size = parse_size(text, get_kilo(settings));
    };
    return {
        {"size", 's', "SIZE|@PATH", "expect this much, or as much as PATH holds", set_size},
        flag("line-mode", 'l', "count lines; -s and -L then do too", settings.display.lines),
        flag("null", '0', "count lines that end in a NUL byte", settings.null_lines),
        flag("log", 0, "print a dated line per interval (default 10)", settings.logs),
        flag("json-progress", 0, "print a line of JSON per interval", settings.json_progress),
        flag("rate-stats", 'v', "end with the rate's minimum, mean, maximum, spread", settings.rate_statistics),
        flag("wait", 'W', "start the display and the clock at the first byte", settings.waits),
        duration_option("delay-start", 'D', "show nothing for this long", settings.delay, 0s),
        flag("cursor", 'c', "stack with other meters, each on its own row", settings.screen.stacks),
        text_option("pidfile", 'P', "FILE", "keep the process ID in FILE while running", settings.pid_file),
    };
}

Options transfer_options(Settings& settings) {
    return {
        {"output", 'o', "FILE", "write to FILE instead of standard output; repeatable",
         [&](std::string_view path) { settings.outputs.push_back({std::string(path)}); }},
        flag("discard", 'X', "write nothing", settings.discards),
        flag("stop-at-size", 'S', "stop at the size of -s, or at a device's end", settings.stops_at_size),
        amount_option("pipe-buffer-size", 'J', "give the input and output pipes this size", settings.pipe_size,
                      settings, {0, GiB}),
        flag("no-splice", 'C', "use only read and write", settings.copies),
        flag("zero-copy", 0, "pass references on; the source must not reuse its pages", settings.zero_copy),
        duration_option("stall-timeout", 0, "fail if nothing moves for this long", settings.stall_timeout),

        flag("decompress", 0, "decompress gzip, xz, zstd, bzip2 and lz4 inputs", settings.decompresses),
        flag("fsync", 0, "count what the disk has taken, and flush at the end", settings.disk.durable),
        flag("sync", 'Y', "flush each write to the device", settings.disk.syncs),
        flag("direct-io", 'K', "read and write files past the page cache", settings.disk.direct),
        flag("sparse", 'O', "leave holes in the output for blocks of zeros", settings.disk.sparse),
        flag("sparse-output", 0, "", settings.disk.sparse),
        flag("verify", 0, "read each output back from its device and compare", settings.verifies),
        text_option("expect", 0, "HASH|@FILE", "fail unless the input has this hash, or the one in FILE",
                    settings.expectation),
        flag("resume", 0, "write only the blocks that differ from the output's", settings.resumes),
        amount_option("skip", 0, "start this far into the input", settings.skip_size, settings),
        amount_option("seek", 0, "start this far into each output; truncate nothing", settings.seek_size, settings),
        flag("append", 0, "append to each file of -o", settings.appends),
        flag("ignore-interrupts", 0, "ignore SIGINT, as tee -i does", settings.ignores_interrupts),
        {"skip-errors", 'E', "", "pass unreadable sectors on as zeros",
         [&](std::string_view) { ++settings.skips_errors; }},
        amount_option("error-skip-block", 'Z', "with -E, give up whole blocks of this size", settings.error_block_size,
                      settings),
    };
}

Options mode_options(Settings& settings) {
    Option monitor =
        choice_option("monitor", "run the operands as a command, and meter these sides", sides, settings.monitored);
    monitor.letter = 'M';
    monitor.value = "in|out|both";
    return {
        text_option("store-and-forward", 'U', "FILE", "read all input into FILE first; - is a temporary one",
                    settings.store),
        monitor,
        {"watchfd", 'd', "PID[:FD]|=NAME|@LIST", "move nothing; show how far another process is in its files",
         [&](std::string_view) { settings.watches = true; }},
        {"remote", 'R', "PID", "give a running meter these display options, size or rate",
         [&](std::string_view text) { settings.remote = parse_pid(text); }},
        {"query", 'Q', "PID", "show a running meter's progress here",
         [&](std::string_view text) { settings.queried = parse_pid(text); }},
    };
}

void validate_placement(Settings& settings, bool names_a_file) {
    if (settings.appends && (settings.resumes || settings.seek_size))
        throw UsageError("--append: does not go with --resume or --seek");
    if (settings.appends && (!names_a_file || settings.discards))
        throw UsageError("--append: needs a file named with -o");
    if (settings.discards && (settings.resumes || settings.seek_size))
        throw UsageError("-X/--discard: has no output for --resume or --seek");
    if (settings.resumes && settings.skips_errors > 0)
        throw UsageError("--resume: does not go with -E, whose zeros would overwrite what an earlier run could read");
    const bool moves_nothing = settings.watches || settings.remote || settings.queried;
    if (moves_nothing &&
        (settings.appends || settings.resumes || settings.seek_size || settings.skip_size != 0 || settings.expectation))
        throw UsageError("-d, -Q and -R copy nothing, so --append, --expect, --resume, --seek and --skip do not apply");
    for (OutputRequest& output : settings.outputs) {
        if (settings.appends) output.if_exists = OutputRequest::IfExists::append;
        if (settings.resumes || settings.seek_size) output.if_exists = OutputRequest::IfExists::keep;
    }
}

} // namespace

void reset_output_settings(Settings& settings) {
    settings.disk = {};
    settings.seek_size.reset();
    settings.verifies = settings.resumes = settings.appends = settings.discards = settings.writes_checksum_file = false;
}

Duration Settings::update_interval() const { return std::max<Duration>(interval.value_or(logs ? 10s : 1s), 10ms); }

Options option_table(Settings& settings) {
    Options all;
    // Growing step by step would touch three times the memory, which shows in the time of a short run.
    all.reserve(max_options);
    append(all, tuning_options(settings));
    append(all, display_options(settings));
    append(all, transfer_options(settings));
    append(all, mode_options(settings));
    return all;
}

void validate_settings(Settings& settings) {
    DisplaySettings& display = settings.display;
    display.lines = display.lines || settings.null_lines;
    if (settings.average_window == 0s) settings.average_window = 1s;
    if (settings.logs && (settings.json_progress || display.numeric))
        throw UsageError("--log: does not go with -n or --json-progress");
    const std::array modes{settings.watches, settings.remote.has_value(), settings.queried.has_value(),
                           settings.monitored.has_value(), settings.store.has_value()};
    if (std::ranges::count(modes, true) > 1) throw UsageError("choose one of -d, -M, -Q, -R and -U");

    const bool names_a_file =
        std::ranges::any_of(settings.outputs, [](const auto& output) { return output.path != "-"; });
    if (settings.discards) settings.outputs.clear();
    else if (settings.outputs.empty()) settings.outputs.emplace_back();
    const bool shows_the_buffer = display.fields.buffer_use || display.fields.last_written != 0;
    if (settings.zero_copy &&
        (settings.copies || settings.buffer_size != 0 || settings.disk.direct || shows_the_buffer))
        throw UsageError("--zero-copy: does not go with -A, -B, -C, -K or -T, which copy");
    if (settings.decompresses && settings.skips_errors > 0)
        throw UsageError("--decompress: does not go with -E, since zeros would corrupt the input");
    if (settings.verifies && settings.discards) throw UsageError("--verify: -X writes nothing to read back");
    if (settings.verifies) settings.disk.durable = true;
    validate_placement(settings, names_a_file);
}

Tuning apply_tuning(const Tuning& current, const std::vector<std::string>& options) {
    Tuning tuning = current;
    tuning.display.fields = {};
    tuning.display.powers_of_1000 = false;
    Options table = tuning_options(tuning);
    table.push_back(amount_option("size", 's', "", tuning.size, tuning));
    apply_options(table, options);
    if (tuning.average_window == 0s) tuning.average_window = 1s;
    if (tuning.size != current.size) tuning.size_basis = SizeBasis::output;
    tuning.display.powers_of_1000 |= current.display.powers_of_1000;
    // New fields replace the old ones as a whole, and wake a quiet display.
    if (tuning.display.fields == FieldChoice{}) tuning.display.fields = current.display.fields;
    else tuning.quiet = std::ranges::contains(options, std::string_view("--quiet"));
    return tuning;
}

std::vector<std::string> get_option_values(const Settings& settings, std::string_view name) {
    const std::string opening = fmt::format("--{}=", name);
    std::vector<std::string> values;
    for (const std::string& option : settings.given)
        if (option.starts_with(opening)) values.push_back(option.substr(opening.size()));
    return values;
}

Unit get_unit(const Settings& settings) {
    if (!settings.display.lines) return {};
    return {static_cast<std::byte>(settings.null_lines ? '\0' : '\n')};
}

} // namespace penstock::meter
