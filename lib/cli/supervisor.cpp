#include "cli/supervisor.hpp"

#include "base/format.hpp"
#include "cli/console.hpp"
#include "cli/invocation.hpp"

#include <poll.h>

#include <algorithm>

namespace penstock {
namespace {

// How long a job gets to stop by itself.
constexpr Duration stop_timeout = 400ms;
constexpr int checks_per_stall_timeout = 16;
constexpr Duration no_deadline = 1h;
constexpr Duration interval_without_wake_event = 10ms;

void add_times(Progress& sum, const Progress& part, int sign) {
    sum.elapsed += sign * part.elapsed;
    sum.input_wait += sign * part.input_wait;
    sum.output_wait += sign * part.output_wait;
    sum.limit_wait += sign * part.limit_wait;
    if (!part.queue) return;
    if (!sum.queue) sum.queue.emplace();
    sum.queue->time_full += sign * part.queue->time_full;
    sum.queue->time_empty += sign * part.queue->time_empty;
}

// Changes whenever anything moves, or the rate limit holds it back.
auto get_movement(const Progress& progress) {
    return std::tuple(progress.bytes, progress.unread, progress.socket_backlog, progress.chunks, progress.limit_wait,
                      progress.read_back ? progress.read_back->bytes : 0);
}

std::string name_stalled_side(const Progress& progress) {
    if (progress.activity == Activity::reading) return "input";
    return progress.lagging_output.empty() ? "output" : progress.lagging_output;
}

} // namespace

Supervisor::Supervisor(Job& job, SupervisorSettings settings) : job_(job), settings_(std::move(settings)) {
    enable_precise_timers();
    thread_error_ = thread_.start([this] { supervise(); });
    if (has_thread()) return;
    signals_.restore();
    if (settings_.stall_timeout) throw Error("creating a thread for the stall timeout", thread_error_);
}

int Supervisor::run() {
    const TransferResult result = job_.run(stop_source_.get_token());
    join_thread();
    signals_.restore();
    const int status = finalize(result);
    if (get_stop_signal() != 0) ::_exit(status);
    return status;
}

void Supervisor::join_thread() {
    if (has_ended_.exchange(true)) return;
    wake_event_.notify();
    thread_.join();
}

void Supervisor::request_stop(StopReason reason) {
    StopReason unset = StopReason::stopped;
    stop_reason_.compare_exchange_strong(unset, reason);
    if (stop_source_.request_stop()) wake_event_.notify();
}

void Supervisor::supervise() {
    if (has_ended_) return;
    signals_.unblock_on_this_thread();
    std::optional<ControlServer> control;
    if (settings_.controls) control.emplace(*settings_.controls, [this] { return get_progress(); });
    std::optional<Time> abandon_time;
    while (!has_ended_ && (!abandon_time || now() < *abandon_time)) {
        handle_signals();
        Duration timeout = stop_source_.stop_requested() ? 0s : run_timers();
        if (stop_source_.stop_requested() && !abandon_time) abandon_time = now() + stop_timeout;
        if (abandon_time) timeout = std::max<Duration>(*abandon_time - now(), 0s);
        if (wake_event_.get() < 0) timeout = std::min(timeout, interval_without_wake_event);

        std::vector<pollfd> entries{{wake_event_.get(), POLLIN, 0}};
        if (control) entries.append_range(control->get_descriptors());
        const timespec limit = to_timespec(timeout);
        ::ppoll(entries.data(), entries.size(), &limit, nullptr);
        if (entries[0].revents != 0) wake_event_.clear();
        if (control) control->serve(std::span(entries).subspan(1));
    }
    if (control) control->announce_end(get_progress());
    if (!has_ended_) ::_exit(finalize({job_.get_progress(), StopReason::stopped}));
}

void Supervisor::handle_signals() {
    if (SignalCatcher::consume(SIGTSTP)) suspend();
    if (SignalCatcher::consume(SIGUSR1)) print_progress();
    if (get_stop_signal() != 0) request_stop(StopReason::signal);
}

void Supervisor::print_progress() const {
    const Progress current = get_progress();
    const std::string line = fmt::format("{}: {} bytes ({}) in {:.1f}s, {}/s\n", get_program_name(), current.bytes,
                                         format_size(current.bytes), seconds(current.elapsed),
                                         format_size(per_second(current.bytes, current.elapsed)));
    with_screen_if_free([&](Screen& screen) { screen.print(line); });
}

void Supervisor::suspend() {
    with_screen_if_free([](Screen& screen) { screen.leave_line(); });
    add_times(suspended_, job_.get_progress(), -1);
    raise_with_default_action(SIGTSTP);
    add_times(suspended_, job_.get_progress(), 1);
}

Duration Supervisor::run_timers() {
    const Progress current = get_progress();
    const Duration next = std::min(tick_if_due(current), check_for_stall(current));
    if (!settings_.duration) return next;
    if (current.elapsed >= *settings_.duration) request_stop(StopReason::duration);
    return std::min(next, *settings_.duration - current.elapsed);
}

// A clock that has not started stands at 0, so the first tick is at least an interval away and none is missed.
Duration Supervisor::tick_if_due(const Progress& progress) {
    if (!settings_.on_tick) return no_deadline;
    const Duration interval = settings_.get_interval();
    const int64_t due_count = progress.elapsed / interval;
    if (std::exchange(tick_count_, due_count) != due_count) settings_.on_tick(progress);
    return interval - progress.elapsed % interval;
}

Duration Supervisor::check_for_stall(const Progress& progress) {
    if (!settings_.stall_timeout) return no_deadline;
    const Time time = now();
    // Time for which the process was stopped is no fault of either side.
    const bool was_continued = SignalCatcher::consume(SIGCONT);
    if (was_continued || get_movement(progress) != get_movement(last_moved_progress_)) {
        last_moved_progress_ = progress;
        last_move_time_ = time;
    }
    if (time - last_move_time_ >= *settings_.stall_timeout) {
        stall_error_ = Error(name_stalled_side(progress),
                             fmt::format("stalled: nothing moved for {}", format_duration(*settings_.stall_timeout)));
        request_stop(StopReason::failure);
    }
    return *settings_.stall_timeout / checks_per_stall_timeout;
}

Progress Supervisor::get_progress() const {
    Progress current = job_.get_progress();
    add_times(current, suspended_, -1);
    return current;
}

int Supervisor::finalize(TransferResult result) const {
    add_times(result, suspended_, -1);
    // Ctrl-C reaches a whole pipeline, and the end of the input may have come first.
    if (get_stop_signal() != 0 && !result.failure) result.stop_reason = StopReason::signal;
    if (result.stop_reason == StopReason::stopped) {
        result.stop_reason = stop_reason_;
        result.failure = stall_error_;
    }
    return run_and_report_errors([&] { return settings_.finalize(result); });
}

} // namespace penstock
