#pragma once

#include "os/fd.hpp"

#include <sys/stat.h>
#include <sys/vfs.h>

#include <optional>
#include <string>
#include <vector>

namespace penstock {

// What statfs(2) calls them. The kernel's headers have FUSE's only since 5.17.
enum class FileSystem : long { ext4 = 0xef53, fuse = 0x65735546, overlay = 0x794c7630, tmpfs = 0x01021994 };

// Whether both describe one file, pipe or device, under whatever names.
bool is_same_file(const struct stat& first, const struct stat& second);

// An open descriptor of any kind, with its name for messages and what fstat said of it.
class File {
  public:
    // Borrows a descriptor that other processes may share: its flags are never changed.
    File(std::string name, int fd);
    File(std::string name, OwnedFd fd);
    static File open(const std::string& path, int flags);
    static File standard_input() { return {"standard input", STDIN_FILENO}; }
    static File standard_output() { return {"standard output", STDOUT_FILENO}; }

    int fd() const { return fd_; }
    const std::string& name() const { return name_; }
    void rename(std::string name) { name_ = std::move(name); }
    const struct stat& get_stat() const { return status_; }
    bool is_shared() const { return is_shared_; }
    bool is_pipe() const { return S_ISFIFO(status_.st_mode); }
    bool is_socket() const { return S_ISSOCK(status_.st_mode); }
    bool is_regular() const { return S_ISREG(status_.st_mode); }
    bool is_block_device() const { return S_ISBLK(status_.st_mode); }
    // A regular file or block device: it has a size and can be read at any position.
    bool is_stored() const { return is_regular() || is_block_device(); }
    bool is_null_device() const;
    bool is_terminal() const { return S_ISCHR(status_.st_mode) && ::isatty(fd_) != 0; }
    // A socket of which a short read drops the rest of a message.
    bool is_message_socket() const { return keeps_messages_; }
    bool is_network_socket() const;
    bool is_listening_socket() const;
    bool is_same_stored_file(const struct stat& other) const { return is_stored() && is_same_file(status_, other); }
    int flags() const;
    uint64_t offset() const;
    // What a stored file reported when it was opened. Virtual and growing files hold something else.
    uint64_t size() const { return size_; }
    uint64_t allocated_bytes() const { return static_cast<uint64_t>(status_.st_blocks) * 512; }
    bool is_local_file() const;
    bool is_on_filesystem(FileSystem kind) const;
    // Whether a stored file really has `count` bytes, by trying to read the last. An error is left for the real read.
    bool holds(uint64_t count) const;
    // Truncates a regular file to nothing.
    void truncate();
    // Closes an output, a borrowed one too, and throws if that fails: network file systems and tapes report a failed
    // write only here.
    void close();

    // Another descriptor for the same open file, which still counts as shared.
    File duplicate() const;
    // A private descriptor for the same file, for flags that a shared one must not get. Sets errno on failure.
    OwnedFd reopen(int flags) const;
    // What O_DIRECT needs offsets, lengths and addresses to be multiples of; 0 if the file does not support it.
    size_t direct_alignment() const;

    // Whether the file takes less space than its size, so that searching for holes is worth the calls.
    bool may_have_holes() const { return is_regular() && allocated_bytes() < size_; }
    // Where the hole at `position` ends, which may be at the file's end; `position` itself if there is none, or the
    // file system cannot tell. Neither search moves this descriptor's offset.
    uint64_t find_hole_end(uint64_t position) const;
    // Where the data at `position` ends; `unlimited` if no hole follows.
    uint64_t find_data_end(uint64_t position) const;

  private:
    off_t seek_extent(uint64_t position, int whence) const;
    // 0 for anything but a regular file.
    long file_system_type() const;

    std::string name_;
    int fd_;
    OwnedFd owner_;
    bool is_shared_ = true;
    struct stat status_{};
    uint64_t size_ = 0;
    bool keeps_messages_ = false;
    // Asked for once, and only if needed: the call may go to a server.
    mutable std::optional<long> file_system_type_;
    mutable std::optional<OwnedFd> search_fd_;
};

// Whether a file system keeps its files in memory or on this machine's disks, so that no call waits for a server.
bool is_local(long file_system_type);
// The names in a directory, but for "." and "..". Empty if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);
// The content of a small file such as those in /proc, or "" if it cannot be read.
std::string read_small_file(const std::string& path);

} // namespace penstock
