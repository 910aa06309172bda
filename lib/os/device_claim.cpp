#include "os/device_claim.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "os/process.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include <algorithm>

namespace penstock {
namespace {

std::string format_device_number(dev_t device) { return fmt::format("{}:{}", major(device), minor(device)); }

// "" unless `path` is a block device.
std::string get_device_number(std::string_view path) {
    struct stat status{};
    const bool is_device = path.starts_with("/dev/") && ::stat(std::string(path).c_str(), &status) == 0;
    return is_device && S_ISBLK(status.st_mode) ? format_device_number(status.st_rdev) : "";
}

// /proc writes a space in a path as \040.
std::string unescape_proc_path(std::string_view escaped) {
    std::string path(escaped);
    for (size_t index = 0; (index = path.find("\\040", index)) != std::string::npos;) path.replace(index, 4, " ");
    return path;
}

// What uses the device with this directory in sysfs, or "".
std::string find_device_user(const std::string& directory) {
    const std::string number(trimmed(read_small_file(directory + "/dev")));
    if (number.empty()) return {};
    for (const char* table : {"/proc/self/mounts", "/proc/swaps"}) {
        const std::string text = read_small_file(table);
        for (const std::string_view line : split(text, '\n')) {
            const std::vector<std::string_view> fields = split(line, ' ');
            if (fields.size() < 2 || get_device_number(fields[0]) != number) continue;
            if (fields[1].empty()) return fmt::format("{} is in use as swap", fields[0]);
            return fmt::format("{} is mounted on {}", fields[0], unescape_proc_path(fields[1]));
        }
    }
    const std::vector<std::string> holders = list_directory(directory + "/holders");
    if (!holders.empty()) return "held by " + joined(holders, ", ");
    for (const pid_t pid : list_processes()) {
        const std::optional<ProcessStatus> process = pid != ::getpid() ? get_process_status(pid) : std::nullopt;
        if (!process) continue;
        for (const Descriptor& open_file : list_descriptors(pid).value_or(std::vector<Descriptor>()))
            if (open_file.is_device && get_device_number(open_file.path) == number)
                return fmt::format("process {} ({}) has {} open", pid, process->name, open_file.path);
    }
    return {};
}

// A claim conflicts with one on the device itself, on its partitions, or on the disk that it is a partition of.
std::string describe_device_use(dev_t device) {
    const std::string directory = "/sys/dev/block/" + format_device_number(device);
    std::vector<std::string> directories;
    for (const std::string& name : list_directory(directory))
        if (::access(fmt::format("{}/{}/partition", directory, name).c_str(), F_OK) == 0)
            directories.push_back(fmt::format("{}/{}", directory, name));
    directories.push_back(directory);
    if (::access((directory + "/partition").c_str(), F_OK) == 0) directories.push_back(directory + "/..");
    for (const std::string& candidate : directories)
        if (const std::string user = find_device_user(candidate); !user.empty()) return "is in use: " + user;
    return "is in use";
}

} // namespace

DeviceClaim::DeviceClaim(const File& output, bool is_exclusive, FallbackLog& log) {
    if (!output.is_block_device()) return;
    fd_ = output.reopen(O_WRONLY | (is_exclusive ? O_EXCL : 0));
    if (fd_ || !is_exclusive) return;
    // Whoever redirected our output may have had permissions that we lack.
    if (errno != EBUSY) {
        log.fall_back(output.name(), format_errno("cannot claim the device", errno));
        return;
    }
    const std::string cause = describe_device_use(output.get_stat().st_rdev);
    throw Error(output.name(), fmt::format("{}: {}; --no-exclusive writes to it anyway", std::strerror(EBUSY), cause),
                EBUSY);
}

// The kernel refuses for a partition, for a disk that cannot have any, and without privilege. None of that is an error.
void DeviceClaim::release(bool was_written) {
    if (fd_ && was_written) ::ioctl(fd_.get(), BLKRRPART);
    fd_ = {};
}

} // namespace penstock
