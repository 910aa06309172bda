#pragma once

#include "os/fd.hpp"

#include <csignal>
#include <string>
#include <vector>

namespace penstock {

// While one lives, the signals that a supervisor acts on are caught. They are blocked in the thread that created it and
// in those that it starts, so that none interrupts their calls: FUSE cancels a request when a signal is caught.
// A signal that the caller chose to ignore or block is left so.
//
// The first SIGINT, SIGTERM or SIGHUP leaves the process less than a second to report, whatever it is blocked in.
class SignalCatcher {
  public:
    // `wake_event` is notified of each signal.
    explicit SignalCatcher(const EventFd& wake_event);
    SignalCatcher(const SignalCatcher&) = delete;
    SignalCatcher& operator=(const SignalCatcher&) = delete;
    ~SignalCatcher() { restore(); }

    // Makes the calling thread the one that catches them.
    void unblock_on_this_thread() const;
    // Whether `signal` has arrived since the last call.
    static bool consume(int signal);
    // Catches those that are pending, and unless one has asked the program to stop, restores the default actions.
    void restore();

  private:
    sigset_t caught_{};
};

// The signal that asked the program to stop, or 0.
int get_stop_signal();
// Also true for one that the supervisor has yet to catch. Ctrl-C reaches a whole pipeline, so an end of the input that
// follows one proves nothing.
bool is_stop_signal_pending();
// main calls this. From then on a closed pipe shows as EPIPE, and SIGUSR1 waits for a supervisor.
void block_initial_signals();
void block_signal(int signal);
// Ends the process as a broken pipe ends cat: by SIGPIPE, or if the caller disabled that, with a write error.
[[noreturn]] void terminate_with_broken_pipe(std::string_view output_name);
// Takes the default action of `signal`. Returns once the process has been continued.
void raise_with_default_action(int signal);
// Ends the process as an uncaught `signal` would have, which is how a shell loop knows to stop.
[[noreturn]] void terminate_with_signal(int signal);

struct SpawnSettings {
    int input = STDIN_FILENO;
    int output = STDOUT_FILENO;
    // What the child receives when the calling thread ends, however that happens; 0 for nothing.
    int parent_death_signal = 0;
    bool leads_group = false;
};

// Whether spawn() would find an executable file for this command name.
bool is_on_path(const std::string& name);

// Starts a command, found on the PATH, with the signals as our caller left them. Throws if it cannot be run.
pid_t spawn(const std::vector<std::string>& command, SpawnSettings settings = {});
// Waits for a child, and returns its status as a shell would give it.
int wait_for_child(pid_t child);
// For a new child of `parent`.
void set_parent_death_signal(int signal, pid_t parent);

} // namespace penstock
