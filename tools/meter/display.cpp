#include "display.hpp"

#include "cli/console.hpp"

#include <cmath>

namespace penstock::meter {
namespace {

enum class Form { none, drawn, numbers, json, log };

bool is_on_a_terminal() {
    static const bool answer = ::isatty(STDERR_FILENO) != 0;
    return answer;
}

Form get_form(const Settings& settings) {
    if (settings.json_progress) return Form::json;
    if (settings.logs) return Form::log;
    if (settings.quiet) return Form::none;
    if (settings.display.numeric) return Form::numbers;
    return settings.screen.forces || is_on_a_terminal() ? Form::drawn : Form::none;
}

std::string json_line(const Frame& frame) {
    const Reading& reading = frame.reading;
    Report line;
    line.add("bytes", reading.progress.bytes);
    line.add("seconds", seconds(reading.progress.elapsed));
    line.add(frame.settings.lines ? "lines_per_second" : "bytes_per_second", reading.rate);
    line.add("eta_seconds", reading.time_left ? Report::Value(seconds(*reading.time_left)) : Report::Value());
    describe_stream(line, frame.settings, reading.progress, reading.size, reading.bottleneck);
    line.add("final", reading.final);
    return line.json();
}

std::string log_line(const Frame& frame, std::string_view result) {
    DisplaySettings plain = frame.settings;
    plain.colours = false;
    const bool is_final = frame.reading.final;
    if (!plain.fields.format) {
        std::string& fields = plain.fields.format.emplace(plain.name.empty() ? "%b" : "%1N %b");
        if (frame.reading.size != 0) fields += " %{progress-amount-only}";
        fields += is_final ? " in %t %r" : " %r";
        if (frame.reading.size != 0 && !is_final) fields += " %e";
        fields += " %{bottleneck}";
    }
    const std::string line =
        render_line({plain, frame.reading, frame.last_written, frame.previous_line, frame.ratio}, {80, false});
    const std::string_view text = std::string_view(line).substr(0, line.find_last_not_of(" \n") + 1);
    return fmt::format("{} {}{}{}\n", format_date(std::time(nullptr)), text, is_final ? ": " : "",
                       is_final ? result : "");
}

void draw(Screen& screen, const Frame& frame, const Settings& settings, bool interrupted) {
    // Nothing wraps in a file or a pipe, so a format is not cut off there.
    const bool is_limited = is_on_a_terminal() || settings.screen.width != 0 || !frame.settings.fields.format;
    const std::string line = render_line(frame, {screen.columns(), is_limited});
    if (frame.reading.final) screen.draw_last(line, interrupted);
    else screen.draw(line);
}

} // namespace

Display::Display(const Settings& settings, std::span<char*> arguments)
    : settings_(settings), recent_(settings.null_lines ? '\0' : '\n'), titles_(settings.titles, arguments) {
    if (get_form(settings) == Form::drawn) with_screen([](Screen& screen) { screen.claim_row(); });
}

bool Display::shows_anything(const Settings& settings) { return get_form(settings) != Form::none; }

bool Display::needs_bytes() const {
    return (shows_anything(settings_) && shows_content(settings_.display)) || titles_.show_content();
}

void Display::tick(const Progress& progress) {
    const Progress shown = select_current_phase(progress);
    show(estimator_.read(shown, get_size(shown), settings_.average_window));
}

uint64_t Display::get_size(const Progress& progress) const {
    if (progress.read_back) return progress.read_back->size;
    const bool is_past_device_end = settings_.size_basis == SizeBasis::device && progress.units > settings_.size;
    return is_past_device_end ? 0 : settings_.size;
}

// Only at the end is it known that the last compressed byte has come out, or how much of a device the stream fills.
Reading Display::take_final_reading(Progress progress, bool is_complete) {
    const bool ends_copy = is_complete && !progress.read_back;
    if (ends_copy && progress.input_position) progress.input_position = settings_.size;
    const bool was_size_estimated = ends_copy && settings_.size_basis == SizeBasis::device;
    return estimator_.read_final(progress, was_size_estimated ? progress.units : get_size(progress));
}

std::optional<std::string> Display::tick_for_table(const Progress& progress) {
    if (get_form(settings_) != Form::drawn) {
        tick(progress);
        return std::nullopt;
    }
    const Reading reading = estimator_.read(progress, settings_.size, settings_.average_window);
    return render_line({get_shown_settings(), reading}, {Screen(STDERR_FILENO, settings_.screen).columns()});
}

void Display::finish(const TransferResult& result, std::string_view closing_word) {
    if (result.started || settings_.logs) {
        show(take_final_reading(select_current_phase(result), result.is_complete()),
             result.stop_reason == StopReason::signal, closing_word);
    }
    titles_.restore();
}

// How many lines lie unread in the pipe is not known, so they are taken to be of the average length.
Progress Display::without_unread(Progress progress) const {
    const uint64_t unread = std::min(progress.unread, progress.bytes);
    if (unread == 0) return progress;
    const double units_per_byte = static_cast<double>(progress.units) / static_cast<double>(progress.bytes);
    const auto unread_units = static_cast<uint64_t>(std::ceil(units_per_byte * static_cast<double>(unread)));
    progress.units -= std::min(progress.units, settings_.display.lines ? unread_units : unread);
    progress.bytes -= unread;
    return progress;
}

// When the reading back has begun, this closes the copy's line and starts another.
Progress Display::select_current_phase(Progress progress) {
    // -R may have given a size of the output since.
    if (settings_.size_basis == SizeBasis::output && !settings_.queried) progress.input_position.reset();
    if (!progress.read_back) return without_unread(progress);
    const ReadBack& read_back = *progress.read_back;
    if (!copy_statistics_) {
        Progress copy = progress;
        copy.elapsed -= read_back.elapsed;
        copy.read_back.reset();
        show(take_final_reading(copy, true), false, read_back.has_output_failed ? "failed" : "copied");
        copy_statistics_ = estimator_.statistics();
        estimator_ = {};
        if (get_form(settings_) == Form::drawn) with_screen([](Screen& screen) { screen.claim_row(); });
    }
    return {.bytes = read_back.bytes, .units = read_back.bytes, .elapsed = read_back.elapsed, .read_back = read_back};
}

DisplaySettings Display::get_shown_settings() const {
    DisplaySettings shown = settings_.display;
    shown.colours = is_on_a_terminal();
    if (!copy_statistics_) return shown;
    shown.name = shown.name.empty() ? "verify" : shown.name + " verify";
    shown.lines = false;
    return shown;
}

void Display::show(const Reading& reading, bool interrupted, std::string_view result) {
    const Form form = get_form(settings_);
    const Duration elapsed = reading.progress.elapsed;
    const bool closes_log = form == Form::log && reading.final;
    if (elapsed < settings_.delay && !closes_log) return;
    const DisplaySettings shown = get_shown_settings();
    const RecentBytes::View recent = recent_.view();
    Frame frame{shown, reading, recent.last_written, recent.previous_line};
    if (other_bytes_ != nullptr && reading.progress.bytes > 0)
        frame.ratio = static_cast<double>(*other_bytes_) / static_cast<double>(reading.progress.bytes);
    titles_.show(frame);
    if (form == Form::none) return;
    (reading.final ? with_screen : with_screen_if_free)([&](Screen& screen) {
        if (form == Form::drawn) draw(screen, frame, settings_, interrupted);
        if (form == Form::numbers) screen.print(render_line(frame, {}) + '\n');
        if (form == Form::json) screen.print(json_line(frame));
        if (form == Form::log) screen.print(log_line(frame, result));
    });
}

std::string Display::format_rate_statistics() const {
    const DisplaySettings& display = settings_.display;
    const bool in_bits = display.bits && !display.lines;
    const double scale = in_bits ? 8 : 1;
    const char* byte_unit = in_bits ? "b" : "B";
    const auto [min, mean, max, deviation] = copy_statistics_.value_or(estimator_.statistics());
    return fmt::format("rate min/avg/max/mdev = {:.3f}/{:.3f}/{:.3f}/{:.3f} {}/s\n", scale * min, scale * mean,
                       scale * max, scale * deviation, display.lines ? "lines" : byte_unit);
}

void describe_stream(Report& report, const DisplaySettings& settings, const Progress& progress, uint64_t size,
                     std::string_view bottleneck) {
    report.add("name", unless_empty(settings.name));
    report.add("size", unless_zero(size));
    report.add("lines", settings.lines ? Report::Value(progress.units) : Report::Value());
    report.add("bottleneck", std::string(bottleneck));
    report.add("input_wait_seconds", seconds(progress.input_wait));
    report.add("output_wait_seconds", seconds(progress.output_wait));
    report.add("limit_wait_seconds", seconds(progress.limit_wait));
}

} // namespace penstock::meter
