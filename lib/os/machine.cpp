#include "os/machine.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "os/file.hpp"

#include <sched.h>

#include <algorithm>

namespace penstock {
namespace {

uint64_t proc_bytes(const char* path, std::string_view name, uint64_t otherwise) {
    return leading_number(read_proc_field(path, name), otherwise / KiB) * KiB;
}

// The directories of this process's control group and its ancestors: in version 2, and for this controller of
// version 1.
std::vector<std::string> list_control_groups(std::string_view controller) {
    std::vector<std::string> directories;
    const std::string groups = read_small_file("/proc/self/cgroup");
    for (const std::string_view line : split(groups, '\n')) {
        const std::vector<std::string_view> fields = split(line, ':');
        if (fields.size() < 3 || !(fields[1].empty() || std::ranges::contains(split(fields[1], ','), controller)))
            continue;
        for (std::string_view group = line.substr(line.find('/'));; group = group.substr(0, group.rfind('/'))) {
            directories.push_back(fmt::format("/sys/fs/cgroup/{}{}/", fields[1], group));
            if (group.empty()) break;
        }
    }
    return directories;
}

uint64_t read_number(const std::string& path, uint64_t otherwise) {
    return leading_number(read_small_file(path), otherwise);
}

uint64_t read_memory_limit(const std::string& group) {
    return std::min(read_number(group + "memory.max", unlimited),
                    read_number(group + "memory.limit_in_bytes", unlimited));
}

// Without the page cache, which the kernel reclaims before it kills.
uint64_t read_memory_use(const std::string& group) {
    uint64_t used = std::max(read_number(group + "memory.current", 0), read_number(group + "memory.usage_in_bytes", 0));
    const std::string statistics = read_small_file(group + "memory.stat");
    const std::string prefix = statistics.contains("\ntotal_") ? "total_" : "";
    for (const std::string_view line : split(statistics, '\n'))
        if (line.starts_with(prefix + "active_file ") || line.starts_with(prefix + "inactive_file "))
            used -= std::min(used, leading_number(line.substr(line.find(' ') + 1), 0));
    return used;
}

} // namespace

std::string read_proc_field(const char* path, std::string_view name) {
    const std::string content = read_small_file(path);
    for (const std::string_view line : split(content, '\n'))
        if (const size_t colon = line.find(':'); trimmed(line.substr(0, colon)) == name)
            return std::string(trimmed(line.substr(colon + 1)));
    return {};
}

unsigned count_usable_cpus(pid_t pid) {
    cpu_set_t allowed;
    // The call fails only where there are more CPUs than the set can hold.
    if (::sched_getaffinity(pid, sizeof allowed, &allowed) != 0) return CPU_SETSIZE;
    return static_cast<unsigned>(CPU_COUNT(&allowed));
}

unsigned count_allowed_cpus() {
    uint64_t count = count_usable_cpus();
    for (const std::string& group : list_control_groups("cpu")) {
        std::string limit = read_small_file(group + "cpu.max");
        if (limit.empty())
            limit = fmt::format("{} {}", read_small_file(group + "cpu.cfs_quota_us"),
                                read_small_file(group + "cpu.cfs_period_us"));
        const uint64_t quota = leading_number(limit, 0);
        const uint64_t period = leading_number(std::string_view(limit).substr(limit.find(' ') + 1), 0);
        if (quota > 0 && period > 0) count = std::min(count, round_up(quota, period) / period);
    }
    return static_cast<unsigned>(count);
}

Duration get_idle_cpu_time() {
    // The line is "cpu", two spaces, and then user, nice, system, idle and iowait, in ticks.
    const std::string text = read_small_file("/proc/stat");
    const std::vector<std::string_view> fields = split(std::string_view(text).substr(0, text.find('\n')), ' ');
    return fields.size() < 7 ? 0s : from_ticks(leading_number(fields[5], 0) + leading_number(fields[6], 0));
}

Duration from_ticks(uint64_t ticks) { return Duration(1s) / ::sysconf(_SC_CLK_TCK) * static_cast<int64_t>(ticks); }

// Not ru_maxrss, which keeps the peak of the parent process from before exec.
uint64_t get_peak_resident_bytes() { return proc_bytes("/proc/self/status", "VmHWM", 0); }

bool holds_huge_pages() { return proc_bytes("/proc/self/smaps_rollup", "AnonHugePages", 0) > 0; }

uint64_t get_total_memory() {
    auto total = static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
    for (const std::string& group : list_control_groups("memory")) total = std::min(total, read_memory_limit(group));
    return total;
}

uint64_t get_available_memory() {
    uint64_t available = proc_bytes("/proc/meminfo", "MemAvailable", unlimited);
    for (const std::string& group : list_control_groups("memory"))
        if (const uint64_t limit = read_memory_limit(group); limit != unlimited)
            available = std::min(available, limit - std::min(limit, read_memory_use(group)));
    return available;
}

void require_memory(std::string_view object, uint64_t bytes) {
    // Asking costs more than a small job does.
    if (bytes <= 32 * MiB) return;
    const uint64_t available = get_available_memory();
    if (bytes > available)
        throw Error(object,
                    fmt::format("needs {} of memory, but {} is available", format_size(bytes), format_size(available)),
                    ENOMEM);
}

} // namespace penstock
