#include "cli/signals.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace penstock {
namespace {

constexpr std::array supervised_signals{SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT, SIGUSR1};
constexpr Duration report_timeout = 900ms;

sigset_t initial_signal_mask;
std::atomic<int> received_stop_signal = 0;
std::atomic<uint64_t> received_signal_bits = 0;
std::atomic<int> wake_fd = -1;

sigset_t make_signal_set(int signal) {
    sigset_t set;
    ::sigemptyset(&set);
    ::sigaddset(&set, signal);
    return set;
}

auto get_signal_handler(int signal) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    return action.sa_handler;
}

bool is_disabled_by_caller(int signal) {
    return ::sigismember(&initial_signal_mask, signal) == 1 || get_signal_handler(signal) == SIG_IGN;
}

// A request is often sent twice, to the process and to its group, so only our own timer cuts the report short.
void handle_stop_signal(int signal, const siginfo_t& info) {
    if (info.si_code == SI_TIMER) terminate_with_signal(signal);
    int none = 0;
    if (!received_stop_signal.compare_exchange_strong(none, signal)) return;
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = signal;
    timer_t timer{};
    const itimerspec deadline{{}, to_timespec(report_timeout)};
    if (::timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) ::timer_settime(timer, 0, &deadline, nullptr);
}

void handle_signal(int signal, siginfo_t* info, void* /*context*/) {
    const int saved_errno = errno;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP) handle_stop_signal(signal, *info);
    received_signal_bits |= uint64_t{1} << signal;
    ::eventfd_write(wake_fd, 1);
    errno = saved_errno;
}

// Runs between vfork and exec. Returns an errno.
int execute_child(char* const* arguments, const SpawnSettings& settings, pid_t parent) {
    for (const int signal : supervised_signals)
        if (get_signal_handler(signal) != SIG_IGN) static_cast<void>(std::signal(signal, SIG_DFL));
    if (settings.parent_death_signal != 0) set_parent_death_signal(settings.parent_death_signal, parent);
    if (settings.leads_group) {
        ::setpgid(0, 0);
        // Its group is in the background, where `stty tostop` would stop it for a message.
        static_cast<void>(std::signal(SIGTTOU, SIG_IGN));
    }
    if (::dup2(settings.input, STDIN_FILENO) < 0 || ::dup2(settings.output, STDOUT_FILENO) < 0) return errno;
    ::sigprocmask(SIG_SETMASK, &initial_signal_mask, nullptr);
    ::execvp(arguments[0], arguments);
    return errno;
}

} // namespace

SignalCatcher::SignalCatcher(const EventFd& wake_event) {
    wake_fd = wake_event.get();
    ::sigemptyset(&caught_);
    // Scripts ignore SIGUSR1 so that it cannot kill a program that is only starting; dd answers it all the same.
    for (const int signal : supervised_signals)
        if (signal == SIGUSR1 || !is_disabled_by_caller(signal)) ::sigaddset(&caught_, signal);
    ::pthread_sigmask(SIG_BLOCK, &caught_, nullptr);
    struct sigaction action{};
    action.sa_sigaction = handle_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    for (const int signal : supervised_signals)
        if (::sigismember(&caught_, signal) == 1) ::sigaction(signal, &action, nullptr);
}

void SignalCatcher::unblock_on_this_thread() const { ::pthread_sigmask(SIG_UNBLOCK, &caught_, nullptr); }

bool SignalCatcher::consume(int signal) {
    const uint64_t bit = uint64_t{1} << signal;
    return (received_signal_bits.fetch_and(~bit) & bit) != 0;
}

void SignalCatcher::restore() {
    wake_fd = -1;
    ::sigdelset(&caught_, SIGUSR1);
    unblock_on_this_thread();
    for (const int signal : supervised_signals)
        if (get_stop_signal() == 0 && ::sigismember(&caught_, signal) == 1)
            static_cast<void>(std::signal(signal, SIG_DFL));
    ::sigemptyset(&caught_);
}

int get_stop_signal() { return received_stop_signal; }

bool is_stop_signal_pending() {
    sigset_t pending;
    ::sigpending(&pending);
    const auto is_pending = [&](int signal) {
        return ::sigismember(&pending, signal) == 1 && !is_disabled_by_caller(signal);
    };
    return is_pending(SIGINT) || is_pending(SIGTERM) || is_pending(SIGHUP) || get_stop_signal() != 0;
}

void block_initial_signals() {
    sigset_t blocked = make_signal_set(SIGPIPE);
    ::sigaddset(&blocked, SIGUSR1);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &initial_signal_mask);
}

// Blocked, not ignored, since a command that we start would inherit that.
void block_signal(int signal) {
    const sigset_t set = make_signal_set(signal);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

void terminate_with_broken_pipe(std::string_view output_name) {
    if (is_disabled_by_caller(SIGPIPE)) throw write_error(output_name, EPIPE);
    terminate_with_signal(SIGPIPE);
}

void raise_with_default_action(int signal) {
    const struct sigaction default_action{};
    struct sigaction old_action{};
    ::sigaction(signal, &default_action, &old_action);
    const sigset_t set = make_signal_set(signal);
    sigset_t old_mask;
    ::pthread_kill(::pthread_self(), signal);
    ::pthread_sigmask(SIG_UNBLOCK, &set, &old_mask);
    ::pthread_sigmask(SIG_SETMASK, &old_mask, nullptr);
    ::sigaction(signal, &old_action, nullptr);
}

void terminate_with_signal(int signal) {
    raise_with_default_action(signal);
    ::_exit(128 + signal);
}

bool is_on_path(const std::string& name) {
    const auto is_executable = [](const std::string& path) {
        struct stat status{};
        return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && ::access(path.c_str(), X_OK) == 0;
    };
    if (name.contains('/')) return is_executable(name);
    const char* directories = std::getenv("PATH");
    return std::ranges::any_of(
        split(directories != nullptr ? directories : "/bin:/usr/bin", ':'), [&](std::string_view directory) {
            return is_executable(fmt::format("{}/{}", directory.empty() ? "." : directory, name));
        });
}

// Not posix_spawn, which cannot set a parent-death signal.
pid_t spawn(const std::vector<std::string>& command, SpawnSettings settings) {
    // If our caller ignores SIGCHLD, the kernel would discard the child's status.
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    const pid_t parent = ::getpid();
    volatile int error = 0;
    // NOLINTBEGIN(*vfork,*Vfork,*unsafe-functions): the child makes only system calls, and shares `error`.
    const pid_t child = ::vfork();
    if (child == 0) {
        error = execute_child(arguments.data(), settings, parent);
        ::_exit(127);
    }
    // NOLINTEND(*vfork,*Vfork,*unsafe-functions)
    if (child < 0) throw Error(command[0], errno);
    if (error == 0) return child;
    wait_for_child(child);
    throw Error(command[0], error);
}

int wait_for_child(pid_t child) {
    int status = 0;
    while (::waitpid(child, &status, 0) < 0)
        if (errno != EINTR) throw Error("waitpid", errno);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void set_parent_death_signal(int signal, pid_t parent) {
    ::prctl(PR_SET_PDEATHSIG, signal);
    if (::getppid() != parent) ::_exit(128 + signal);
}

} // namespace penstock
