#include "status.hpp"

#include "cli/console.hpp"
#include "cli/signals.hpp"
#include "source/operands.hpp"
#include "terminal/columns.hpp"

#include <fcntl.h>
#include <poll.h>

namespace penstock::pipe_buffer {
namespace {

uint64_t bytes_read(const Progress& progress) { return progress.queue ? progress.queue->bytes_read : progress.bytes; }

uint64_t percent_of_buffer(uint64_t bytes, const Progress& progress) {
    return progress.buffer_size == 0 ? 0 : 100 * bytes / progress.buffer_size;
}

std::string format_slowest(const Progress& progress) {
    return progress.slowest_output.empty() ? "" : ", slowest " + printable(progress.slowest_output);
}

} // namespace

Status::Status(const Settings& settings) : settings_(settings) {
    if (settings.prints_pid) print_message(fmt::format("{}: PID is {}\n", get_program_name(), ::getpid()));
    has_row_ = !settings.quiet && ::isatty(STDERR_FILENO) != 0;
    if (has_row_) {
        set_up_screen({.stacks = true});
        with_screen([](Screen& screen) { screen.claim_row(); });
    } else if (!settings.quiet && settings.prints_errors) {
        // A caller that sets the level, as btrbk does, captures the messages and expects the status on the terminal.
        terminal_fd_ = OwnedFd(::open("/dev/tty", O_WRONLY | O_CLOEXEC | O_NONBLOCK));
        if (terminal_fd_) terminal_.emplace(terminal_fd_.get());
    }
    if (!settings.log_file) return;
    log_ = File::open(*settings.log_file, O_WRONLY | O_CREAT | O_APPEND);
    std::vector<std::string> streams{settings.input};
    for (const OutputRequest& output : settings.outputs)
        streams.push_back(output.path == "-" ? "/dev/stdout" : output.path);
    if (log_->is_stored() && is_among(log_->get_stat(), streams))
        throw Error(*settings.log_file, "the log is also the input or an output");
}

void Status::print_error(const Error& error) const {
    if (settings_.prints_errors == false) return;
    std::string message = error.what();
    if (error.code() == EEXIST) message += "; to overwrite it, put -f before its -o";
    if (log_) write_text(log_->fd(), fmt::format("{}: {}\n", get_program_name(), printable(message)));
    else penstock::print_error(message);
}

void Status::tick(const Progress& progress) {
    const auto rate = [&](uint64_t bytes) { return format_size(per_second(bytes, progress.elapsed - last_.elapsed)); };
    std::string line = fmt::format(
        "in {:>9}/s, out {:>9}/s, {:>9} total, buffer {:3}% full{}", rate(bytes_read(progress) - bytes_read(last_)),
        rate(progress.bytes - std::min(progress.bytes, last_.bytes)), format_size(progress.bytes),
        percent_of_buffer(progress.buffered, progress), format_slowest(progress));
    if (settings_.size != 0)
        line += fmt::format(", {}% done", static_cast<uint64_t>(__uint128_t{progress.bytes} * 100 / settings_.size));
    if (!settings_.name.empty()) line = fmt::format("{}: {}", printable(settings_.name), line);
    last_ = progress;
    if (!settings_.quiet) show_status(line);
    if (!settings_.quiet && terminal_ && is_ready(terminal_fd_.get(), POLLOUT))
        terminal_->draw(truncate_to_columns(line, terminal_->columns()));
    // A log that nobody reads must not hold up the supervisor.
    if (logs_status() && is_ready(log_->fd(), POLLOUT)) write_text(log_->fd(), line + '\n');
}

std::string Status::finish(const TransferResult& result) {
    const uint64_t peak = result.queue ? result.queue->highest_fill : 0;
    const std::string line = fmt::format(
        "{} in {}, {}/s, buffer at most {}% full{}\n", format_size(result.bytes), format_duration(result.elapsed),
        format_size(per_second(result.bytes, result.elapsed)), percent_of_buffer(peak, result), format_slowest(result));
    if (logs_status() && (get_stop_signal() == 0 || is_ready(log_->fd(), POLLOUT))) write_text(log_->fd(), line);
    const std::string row = line.substr(0, line.size() - 1);
    const bool was_interrupted = get_stop_signal() == SIGINT;
    if (terminal_) terminal_->draw_last(row, was_interrupted);
    bool is_drawn = false;
    with_screen([&](Screen& screen) {
        is_drawn = has_row_ && screen.may_draw();
        if (is_drawn) screen.draw_last(row, was_interrupted);
    });
    return settings_.quiet || is_drawn ? "" : line;
}

} // namespace penstock::pipe_buffer
