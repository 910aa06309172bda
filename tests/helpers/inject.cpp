// inject CALL NTH FAULT COMMAND...: runs COMMAND with a fault in the NTH use of a system call, or in every use from
// there on if NTH ends in "+". FAULT is an errno, or "short" to let the call move only part of what it was asked to,
// which strace cannot do. All threads count. Creates the file "injected" if the fault happened.
#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace {

struct Call {
    unsigned long number;
    // The argument that holds the byte count; vmsplice has it in an iovec.
    int length_argument;
};

const std::map<std::string, Call> calls{
    {"read", {SYS_read, 2}},
    {"write", {SYS_write, 2}},
    {"pread", {SYS_pread64, 2}},
    {"pwrite", {SYS_pwrite64, 2}},
    {"splice", {SYS_splice, 4}},
    {"tee", {SYS_tee, 2}},
    {"vmsplice", {SYS_vmsplice, -1}},
    {"send", {SYS_sendto, 2}},
    {"mmap", {SYS_mmap, -1}},
    {"madvise", {SYS_madvise, -1}},
    {"clone3", {SYS_clone3, -1}},
    {"copy_file_range", {SYS_copy_file_range, 4}},
    {"pipe2", {SYS_pipe2, -1}},
    {"fcntl", {SYS_fcntl, -1}},
    {"socketpair", {SYS_socketpair, -1}},
    {"fdatasync", {SYS_fdatasync, -1}},
    {"io_uring_setup", {SYS_io_uring_setup, -1}},
    {"io_uring_enter", {SYS_io_uring_enter, -1}},
};

constexpr int result_register = -1;

void set_register(pid_t child, int argument, unsigned long long value) {
    user_regs_struct registers{};
    iovec all{&registers, sizeof registers};
    ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &all);
#ifdef __x86_64__
    if (argument == result_register) registers.rax = value;
    else (argument == 2 ? registers.rdx : registers.r8) = value;
#else
    registers.regs[argument == result_register ? 0 : argument] = value;
#endif
    ptrace(PTRACE_SETREGSET, child, NT_PRSTATUS, &all);
}

void cancel_call(pid_t child) {
#ifdef __x86_64__
    ptrace(PTRACE_POKEUSER, child, offsetof(user_regs_struct, orig_rax), -1L);
#else
    int none = -1;
    iovec number{&none, sizeof none};
    ptrace(PTRACE_SETREGSET, child, NT_ARM_SYSTEM_CALL, &number);
#endif
}

int get_exit_status(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status); }

// Each of these changes a call as it is entered, and returns what to do as it is left.
using OnExit = std::function<void()>;

OnExit fail(pid_t thread, long error) {
    cancel_call(thread);
    return [=] { set_register(thread, result_register, -error); };
}

OnExit shorten(pid_t thread, const Call& call, const __ptrace_syscall_info& info) {
    const auto part = [](unsigned long long length) { return std::min(length / 2 + 1, 4099ULL); };
    if (call.length_argument >= 0) {
        const auto length = info.entry.args[call.length_argument];
        set_register(thread, call.length_argument, part(length));
        return [=] { set_register(thread, call.length_argument, length); };
    }
    const auto address = info.entry.args[1] + offsetof(iovec, iov_len);
    const long length = ptrace(PTRACE_PEEKDATA, thread, address, 0);
    ptrace(PTRACE_POKEDATA, thread, address, part(length));
    return [=] { ptrace(PTRACE_POKEDATA, thread, address, length); };
}

// Messages, reports and the signalling between threads are not what is under test.
bool is_stream_call(pid_t thread, const __ptrace_syscall_info& info) {
    if (info.entry.nr == SYS_fcntl) return info.entry.args[1] == F_SETPIPE_SZ;
    if (info.entry.nr == SYS_madvise) return info.entry.args[1] % 4096 == 0 && info.entry.args[1] >= 1 << 19;
    if (info.entry.nr != SYS_read && info.entry.nr != SYS_write) return true;
    std::error_code ignored;
    const std::string link = "/proc/" + std::to_string(thread) + "/fd/" + std::to_string(info.entry.args[0]);
    const std::string target = std::filesystem::read_symlink(link, ignored);
    return info.entry.args[0] != STDERR_FILENO && !target.starts_with("anon_inode:") && !target.starts_with("/proc") &&
           !target.starts_with("/sys") && !target.contains(".so.");
}

struct Injector {
    void handle_syscall_stop(pid_t thread) {
        __ptrace_syscall_info info{};
        ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info);
        if (info.op != PTRACE_SYSCALL_INFO_ENTRY) {
            if (const auto pending = on_exit.extract(thread)) pending.mapped()();
            return;
        }
        // Leave the loader and the sanitizers alone: a program's main begins by checking its standard descriptors.
        if (info.entry.nr == SYS_fcntl && info.entry.args[0] == STDERR_FILENO) in_main = true;
        if (!in_main || info.entry.nr != call.number || !is_stream_call(thread, info)) return;
        ++seen;
        if (seen < nth || (seen > nth && !repeats)) return;
        close(creat("injected", 0666));
        on_exit[thread] = error == 0 ? shorten(thread, call, info) : fail(thread, error);
    }

    bool is_done() const { return !repeats && seen >= nth && on_exit.empty(); }

    Call call;
    long nth;
    bool repeats;
    long error;
    bool in_main = false;
    long seen = 0;
    std::map<pid_t, OnExit> on_exit{};
};

} // namespace

int main(int argc, char** argv) {
    if (argc < 5 || !calls.contains(argv[1])) return 99;
    Injector injector{calls.find(argv[1])->second, std::strtol(argv[2], nullptr, 10),
                      std::strchr(argv[2], '+') != nullptr, std::strtol(argv[3], nullptr, 10)};
    const pid_t child = fork();
    if (child == 0) {
        // The leak checker needs ptrace itself.
        setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0) execvp(argv[4], argv + 4);
        _exit(99);
    }
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    int status = 0;
    waitpid(child, &status, 0);
    if (!WIFSTOPPED(status)) return 99;
    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE);
    ptrace(PTRACE_SYSCALL, child, 0, 0);

    for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            if (thread == child) _exit(get_exit_status(status));
            continue;
        }
        const int signal = WSTOPSIG(status);
        const bool is_call = signal == (SIGTRAP | 0x80);
        if (is_call) injector.handle_syscall_stop(thread);
        // A new thread starts with a SIGSTOP that is meant for us.
        const bool is_ours = is_call || signal == SIGTRAP || signal == SIGSTOP;
        ptrace(injector.is_done() ? PTRACE_CONT : PTRACE_SYSCALL, thread, 0, is_ours ? 0 : signal);
    }
    return 99;
}
