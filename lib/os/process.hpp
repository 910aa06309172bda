#pragma once

// What /proc tells about other processes. None of it needs ptrace, and none of it disturbs them. Any process may end
// at any moment, so each answer may be empty.
#include "os/fd.hpp"

#include <sys/types.h>

#include <compare>
#include <optional>
#include <string>
#include <vector>

namespace penstock {

struct ProcessStatus {
    pid_t parent = 0;
    pid_t group = 0;
    // As ps(1) shows it: R, S, D, Z and so on.
    char state = '?';
    std::string name;
    // Its own, and that of the children it has waited for.
    Duration cpu_time{};
    // Since the machine started.
    Duration start_time{};
};

struct FileIdentity {
    auto operator<=>(const FileIdentity&) const = default;

    // 0 for a pipe without a name.
    dev_t device = 0;
    ino_t inode = 0;
};

struct Descriptor {
    enum class Kind { pipe, stored_file, socket, other };

    int number = -1;
    Kind kind = Kind::other;
    bool reads = false;
    bool writes = false;
    FileIdentity identity{};
    std::string path{};
    // Of a regular file or block device.
    uint64_t size = 0;
    bool is_device = false;
};

struct IoCounts {
    uint64_t read = 0;
    uint64_t written = 0;
};

struct PipeLevel {
    size_t unread = 0;
    size_t capacity = 0;
};

std::vector<pid_t> list_processes();
std::vector<pid_t> list_threads(pid_t pid);
// Empty without CONFIG_PROC_CHILDREN.
std::vector<pid_t> list_children(pid_t pid, pid_t thread);
// Nothing for a process that has ended, even if its parent has not noticed yet.
std::optional<ProcessStatus> get_process_status(pid_t pid);
// A descriptor that becomes readable when the process ends; empty where that is refused.
OwnedFd open_pidfd(pid_t pid);
// They are not printable yet.
std::vector<std::string> get_arguments(pid_t pid);
std::optional<uint64_t> get_peak_memory(pid_t pid);
// Those that we may inspect. Throws if there is none.
std::vector<pid_t> find_processes_by_name(std::string_view name);
Duration get_uptime();

// Nothing if we may not look, as into another user's process.
std::optional<std::vector<Descriptor>> list_descriptors(pid_t pid);
// Whether its number still stands for the same file.
bool is_still_open(pid_t pid, const Descriptor& file);
std::optional<uint64_t> get_descriptor_offset(pid_t pid, int descriptor);
// Whether the socket is of a kind that streams of data go through, unlike the ones for logs and control.
bool is_data_socket(pid_t pid, int descriptor);
// Spliced bytes are not counted.
std::optional<IoCounts> get_io_counts(pid_t pid);
// We are one more reader of the pipe for a few microseconds, and read nothing.
std::optional<PipeLevel> get_pipe_level(pid_t pid, const Descriptor& pipe);

// The kernel function in which a thread sleeps; "" if it is running, or that is not known.
std::string get_wait_channel(pid_t thread);
char get_thread_state(pid_t pid, pid_t thread);
// How long a thread has been ready to run without getting a CPU.
Duration get_runqueue_time(pid_t pid, pid_t thread);

} // namespace penstock
