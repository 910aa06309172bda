#pragma once

#include "cli/control.hpp"
#include "cli/signals.hpp"
#include "os/thread.hpp"
#include "stream/progress.hpp"

#include <atomic>

namespace penstock {

struct SupervisorSettings {
    // Prints the report, and returns the exit status.
    std::function<int(const TransferResult&)> finalize;
    // Stop the job after this long; and fail it if nothing moves for that long.
    std::optional<Duration> duration{};
    std::optional<Duration> stall_timeout{};
    // Called at each multiple of the interval on the job's clock, also while the job is blocked.
    std::function<void(const Progress&)> on_tick{};
    std::function<Duration()> get_interval = [] { return 1s; };
    // If given, other processes can query and reconfigure the job.
    std::optional<Controls> controls{};
};

// Watches a job from a second thread: it takes signals, draws, answers control requests and enforces timeouts.
class Supervisor {
  public:
    // From here on, a signal that asks the program to stop ends the job in good order. If no thread can be created,
    // the job runs alone, and signals keep their default actions.
    Supervisor(Job& job, SupervisorSettings settings);
    Supervisor(const Supervisor&) = delete;
    Supervisor& operator=(const Supervisor&) = delete;
    ~Supervisor() { join_thread(); }

    // Runs the job on the calling thread, and returns the exit status. A job that is blocked in the kernel when it
    // should stop is abandoned: the supervisor's thread finalizes and exits the process. After a stop signal this does
    // not return either.
    int run();
    // Any thread may call this. `reason` is what the result will say.
    void request_stop(StopReason reason);
    bool has_thread() const { return thread_error_ == 0; }

  private:
    void supervise();
    void join_thread();
    void handle_signals();
    void suspend();
    void print_progress() const;
    // Each does what is due, and returns how long it is until something next may be.
    Duration run_timers();
    Duration tick_if_due(const Progress& progress);
    Duration check_for_stall(const Progress& progress);
    Progress get_progress() const;
    int finalize(TransferResult result) const;

    Job& job_;
    SupervisorSettings settings_;
    EventFd wake_event_;
    SignalCatcher signals_{wake_event_};
    std::stop_source stop_source_;
    std::atomic<StopReason> stop_reason_ = StopReason::stopped;
    std::atomic<bool> has_ended_ = false;

    // What the job's clocks counted while the process was suspended by Ctrl-Z.
    Progress suspended_;
    int64_t tick_count_ = 0;
    Progress last_moved_progress_;
    Time last_move_time_ = now();
    std::optional<Error> stall_error_;

    Thread thread_;
    int thread_error_ = 0;
};

} // namespace penstock
