#include "os/process.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/machine.hpp"
#include "os/pipe.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <climits>

namespace penstock {
namespace {

std::vector<int> list_numbered_entries(const std::string& path) {
    std::vector<int> numbers;
    for (const std::string& name : list_directory(path))
        if (const uint64_t number = leading_number(name, unlimited); number != unlimited)
            numbers.push_back(static_cast<int>(number));
    return numbers;
}

// A stat file has the name in brackets, which may hold anything; these are the fields after it, from the state on.
std::vector<std::string_view> fields_after_name(std::string_view stat) {
    const size_t end = stat.rfind(") ");
    return end == std::string_view::npos ? std::vector<std::string_view>{} : split(stat.substr(end + 2), ' ');
}

// Asking the device itself would mean opening it.
uint64_t device_size(unsigned major, unsigned minor) {
    constexpr uint64_t sector = 512;
    return sector * leading_number(read_small_file(fmt::format("/sys/dev/block/{}:{}/size", major, minor)), 0);
}

void describe_target(int directory, const std::string& name, Descriptor& descriptor) {
    // A file's server may be hanging, so it is not asked.
    struct statx target{};
    if (::statx(directory, name.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_SIZE, &target) != 0) return;
    descriptor.identity = {makedev(target.stx_dev_major, target.stx_dev_minor), target.stx_ino};
    if (S_ISFIFO(target.stx_mode)) descriptor.kind = Descriptor::Kind::pipe;
    if (S_ISREG(target.stx_mode) || S_ISBLK(target.stx_mode)) descriptor.kind = Descriptor::Kind::stored_file;
    descriptor.is_device = S_ISBLK(target.stx_mode);
    descriptor.size =
        descriptor.is_device ? device_size(target.stx_rdev_major, target.stx_rdev_minor) : target.stx_size;
}

Descriptor describe(int directory, int number) {
    const std::string name = std::to_string(number);
    std::array<char, PATH_MAX> target;
    Descriptor descriptor{number};
    descriptor.path.assign(
        target.data(), to_io_result(::readlinkat(directory, name.c_str(), target.data(), target.size())).value_or(0));
    constexpr std::string_view unnamed_pipe = "pipe:[";
    if (descriptor.path.starts_with(unnamed_pipe)) {
        descriptor.kind = Descriptor::Kind::pipe;
        descriptor.identity.inode = leading_number(descriptor.path.substr(unnamed_pipe.size()), 0);
    } else if (descriptor.path.starts_with("socket:")) {
        descriptor.kind = Descriptor::Kind::socket;
    } else if (descriptor.path.starts_with('/') && descriptor.path != "/dev/null") {
        describe_target(directory, name, descriptor);
    }
    // The link's own permissions are the descriptor's access mode.
    struct stat link{};
    if (descriptor.kind != Descriptor::Kind::other) ::fstatat(directory, name.c_str(), &link, AT_SYMLINK_NOFOLLOW);
    descriptor.reads = (link.st_mode & S_IRUSR) != 0;
    descriptor.writes = (link.st_mode & S_IWUSR) != 0;
    return descriptor;
}

} // namespace

std::vector<pid_t> list_processes() { return list_numbered_entries("/proc"); }

std::vector<pid_t> list_threads(pid_t pid) { return list_numbered_entries(fmt::format("/proc/{}/task", pid)); }

std::vector<pid_t> list_children(pid_t pid, pid_t thread) {
    const std::string text = read_small_file(fmt::format("/proc/{}/task/{}/children", pid, thread));
    std::vector<pid_t> children;
    for (const std::string_view word : split(text, ' '))
        if (const uint64_t child = leading_number(word, 0)) children.push_back(static_cast<pid_t>(child));
    return children;
}

std::optional<ProcessStatus> get_process_status(pid_t pid) {
    const std::string stat = read_small_file(fmt::format("/proc/{}/stat", pid));
    const std::vector<std::string_view> fields = fields_after_name(stat);
    // proc(5) counts from 1, and the state is its field 3.
    const auto field = [&](size_t number) { return leading_number(fields[number - 3], 0); };
    constexpr size_t last_field = 22;
    if (fields.size() < last_field - 2) return std::nullopt;
    // A first thread that has left before the others looks ended too.
    if (fields[0] == "Z" && field(20) <= 1) return std::nullopt;
    const size_t name_start = stat.find('(') + 1;
    return ProcessStatus{.parent = static_cast<pid_t>(field(4)),
                         .group = static_cast<pid_t>(field(5)),
                         .state = fields[0][0],
                         .name = stat.substr(name_start, stat.rfind(") ") - name_start),
                         .cpu_time = from_ticks(field(14) + field(15) + field(16) + field(17)),
                         .start_time = from_ticks(field(last_field))};
}

OwnedFd open_pidfd(pid_t pid) { return OwnedFd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

std::vector<std::string> get_arguments(pid_t pid) {
    const std::string line = read_small_file(fmt::format("/proc/{}/cmdline", pid));
    if (line.empty()) return {};
    const std::vector<std::string_view> words =
        split(std::string_view(line).substr(0, line.size() - (line.ends_with('\0') ? 1 : 0)), '\0');
    return {words.begin(), words.end()};
}

std::optional<uint64_t> get_peak_memory(pid_t pid) {
    const uint64_t kib = leading_number(read_proc_field(fmt::format("/proc/{}/status", pid).c_str(), "VmHWM"), 0);
    return kib > 0 ? std::optional(kib * KiB) : std::nullopt;
}

// The kernel keeps only the start of a long name.
std::vector<pid_t> find_processes_by_name(std::string_view name) {
    constexpr size_t max_name_length = 15;
    std::vector<pid_t> pids = list_processes();
    std::erase_if(pids, [&](pid_t pid) {
        const std::optional<ProcessStatus> status = get_process_status(pid);
        return pid == ::getpid() || !status || status->name != name.substr(0, max_name_length) ||
               !list_descriptors(pid);
    });
    if (pids.empty()) throw Error(name, "no process of yours has this name");
    return pids;
}

Duration get_uptime() {
    timespec time{};
    ::clock_gettime(CLOCK_BOOTTIME, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

std::optional<std::vector<Descriptor>> list_descriptors(pid_t pid) {
    const std::string path = fmt::format("/proc/{}/fd", pid);
    const OwnedFd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!directory) return std::nullopt;
    std::vector<Descriptor> descriptors;
    for (const int number : list_numbered_entries(path)) descriptors.push_back(describe(directory.get(), number));
    return descriptors;
}

bool is_still_open(pid_t pid, const Descriptor& file) {
    Descriptor current;
    describe_target(AT_FDCWD, fmt::format("/proc/{}/fd/{}", pid, file.number), current);
    return current.identity == file.identity;
}

std::optional<uint64_t> get_descriptor_offset(pid_t pid, int descriptor) {
    const uint64_t offset =
        leading_number(read_proc_field(fmt::format("/proc/{}/fdinfo/{}", pid, descriptor).c_str(), "pos"), unlimited);
    return offset == unlimited ? std::nullopt : std::optional(offset);
}

bool is_data_socket(pid_t pid, int descriptor) {
    std::array<char, 32> protocol{};
    ::getxattr(fmt::format("/proc/{}/fd/{}", pid, descriptor).c_str(), "system.sockprotoname", protocol.data(),
               protocol.size() - 1);
    const std::string_view name = protocol.data();
    return name.starts_with("TCP") || name.starts_with("UDP") || name == "UNIX-STREAM";
}

std::optional<IoCounts> get_io_counts(pid_t pid) {
    const std::string text = read_small_file(fmt::format("/proc/{}/io", pid));
    const std::vector<std::string_view> lines = split(text, '\n');
    if (lines.size() < 2) return std::nullopt;
    const auto value = [](std::string_view line) { return leading_number(line.substr(line.find(' ') + 1), 0); };
    return IoCounts{value(lines[0]), value(lines[1])};
}

std::optional<PipeLevel> get_pipe_level(pid_t pid, const Descriptor& pipe) {
    // The number may stand for something else by now, and opening a device can have effects. O_PATH has none.
    const OwnedFd handle(::open(fmt::format("/proc/{}/fd/{}", pid, pipe.number).c_str(), O_PATH | O_CLOEXEC));
    struct stat status{};
    if (!handle || ::fstat(handle.get(), &status) != 0) return std::nullopt;
    if (!S_ISFIFO(status.st_mode) || status.st_ino != pipe.identity.inode) return std::nullopt;
    // As a writer we could delay an end of file. As a reader we would wake a writer that waits to open a FIFO, but
    // none waits while this process has it open for reading.
    if (pipe.identity.device != 0 && !pipe.reads) return std::nullopt;
    static const OwnedFd own_descriptors(::open("/proc/self/fd", O_PATH | O_CLOEXEC));
    const OwnedFd reader(
        ::openat(own_descriptors.get(), std::to_string(handle.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!reader) return std::nullopt;
    return PipeLevel{get_unread_bytes(reader.get()), get_pipe_size(reader.get())};
}

// Each step of a path in /proc is expensive, and a thread has an unlisted directory of its own there.
std::string get_wait_channel(pid_t thread) {
    const std::string function = read_small_file(fmt::format("/proc/{}/wchan", thread));
    return function == "0" ? "" : function;
}

char get_thread_state(pid_t pid, pid_t thread) {
    const std::string stat = read_small_file(fmt::format("/proc/{}/task/{}/stat", pid, thread));
    const std::vector<std::string_view> fields = fields_after_name(stat);
    return fields.empty() ? 'Z' : fields[0][0];
}

Duration get_runqueue_time(pid_t pid, pid_t thread) {
    const std::string text = read_small_file(fmt::format("/proc/{}/task/{}/schedstat", pid, thread));
    return Duration(leading_number(std::string_view(text).substr(text.find(' ') + 1), 0));
}

} // namespace penstock
