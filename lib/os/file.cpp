#include "os/file.hpp"

#include "base/error.hpp"
#include "base/format.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <memory>

namespace penstock {
namespace {

int socket_option(int fd, int option) {
    int value = -1;
    socklen_t size = sizeof value;
    ::getsockopt(fd, SOL_SOCKET, option, &value, &size);
    return value;
}

} // namespace

File::File(std::string name, int fd) : name_(std::move(name)), fd_(fd) {
    if (::fstat(fd_, &status_) != 0) throw Error(name_, errno);
    if (is_regular()) size_ = static_cast<uint64_t>(status_.st_size);
    keeps_messages_ = is_socket() && socket_option(fd_, SO_TYPE) != SOCK_STREAM;
    if (is_block_device() && ::ioctl(fd_, BLKGETSIZE64, &size_) != 0) throw Error(name_, errno);
}

File::File(std::string name, OwnedFd fd) : File(std::move(name), fd.get()) {
    owner_ = std::move(fd);
    is_shared_ = false;
}

File File::open(const std::string& path, int flags) {
    OwnedFd fd(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0666));
    if (!fd) throw Error(path, errno);
    return {path, std::move(fd)};
}

bool is_same_file(const struct stat& first, const struct stat& second) {
    if ((first.st_mode & S_IFMT) != (second.st_mode & S_IFMT)) return false;
    if (S_ISBLK(first.st_mode) || S_ISCHR(first.st_mode)) return first.st_rdev == second.st_rdev;
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool File::is_null_device() const {
    constexpr unsigned null_minor = 3;
    return S_ISCHR(status_.st_mode) && status_.st_rdev == makedev(MEM_MAJOR, null_minor);
}

bool File::is_network_socket() const { return is_socket() && socket_option(fd_, SO_DOMAIN) != AF_UNIX; }

bool File::is_listening_socket() const { return is_socket() && socket_option(fd_, SO_ACCEPTCONN) == 1; }

int File::flags() const { return ::fcntl(fd_, F_GETFL); }

uint64_t File::offset() const { return static_cast<uint64_t>(std::max<off_t>(::lseek(fd_, 0, SEEK_CUR), 0)); }

long File::file_system_type() const {
    struct statfs file_system{};
    if (!file_system_type_)
        file_system_type_ = is_regular() && ::fstatfs(fd_, &file_system) == 0 ? file_system.f_type : 0;
    return *file_system_type_;
}

bool File::is_on_filesystem(FileSystem kind) const { return file_system_type() == static_cast<long>(kind); }

bool File::is_local_file() const { return is_local(file_system_type()); }

bool File::holds(uint64_t count) const {
    std::byte last{};
    return count == 0 || (count <= max_size && ::pread(fd_, &last, 1, static_cast<off_t>(count - 1)) != 0);
}

void File::truncate() {
    if (::ftruncate(fd_, 0) != 0) throw Error(name_, errno);
    size_ = 0;
}

void File::close() {
    owner_.release();
    if (::close(std::exchange(fd_, -1)) != 0) throw write_error(name_, errno);
}

File File::duplicate() const {
    OwnedFd fd(::fcntl(fd_, F_DUPFD_CLOEXEC, 0));
    if (!fd) throw Error(name_, errno);
    File copy(name_, std::move(fd));
    copy.is_shared_ = true;
    return copy;
}

OwnedFd File::reopen(int flags) const {
    return OwnedFd(::open(fmt::format("/proc/self/fd/{}", fd_).c_str(), flags | O_CLOEXEC));
}

size_t File::direct_alignment() const {
#ifdef STATX_DIOALIGN
    struct statx answer{};
    if (::statx(fd_, "", AT_EMPTY_PATH, STATX_DIOALIGN, &answer) == 0 && (answer.stx_mask & STATX_DIOALIGN) != 0)
        return std::max(answer.stx_dio_mem_align, answer.stx_dio_offset_align);
#endif
    // Kernels before 6.1 and some file systems do not say. Sectors were never larger than a page there.
    return static_cast<size_t>(::getpagesize());
}

// The search moves the offset, and a process that is killed could not move a shared one back.
off_t File::seek_extent(uint64_t position, int whence) const {
    if (!search_fd_) search_fd_ = keep_unless_scarce(reopen(O_RDONLY));
    return ::lseek(search_fd_->get(), static_cast<off_t>(position), whence);
}

uint64_t File::find_hole_end(uint64_t position) const {
    const off_t data = seek_extent(position, SEEK_DATA);
    if (data >= 0) return std::max(position, static_cast<uint64_t>(data));
    // The file may have shrunk since it was opened; but what was appended after the search is no part of the hole.
    struct stat current{};
    if (errno != ENXIO || ::fstat(fd_, &current) != 0) return position;
    return std::max(position, std::min(size_, static_cast<uint64_t>(current.st_size)));
}

uint64_t File::find_data_end(uint64_t position) const {
    const off_t hole = seek_extent(position, SEEK_HOLE);
    const bool is_inside = hole > static_cast<off_t>(position) && static_cast<uint64_t>(hole) < size_;
    return is_inside ? static_cast<uint64_t>(hole) : unlimited;
}

bool is_local(long file_system_type) {
    constexpr std::array<long, 6> local_kinds{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                              F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    return std::ranges::contains(local_kinds, file_system_type);
}

std::vector<std::string> list_directory(const std::string& path) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
    while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr)
        if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
    return names;
}

std::string read_small_file(const std::string& path) {
    const OwnedFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!fd) return {};
    std::string content;
    std::array<char, 4 * KiB> block{};
    while (const size_t count = to_io_result(::read(fd.get(), block.data(), block.size())).value_or(0))
        content.append(block.data(), count);
    return content;
}

} // namespace penstock
