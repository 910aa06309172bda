#pragma once

#include "base/units.hpp"

#include <sys/eventfd.h>
#include <sys/types.h>
#include <unistd.h>

#include <cerrno>
#include <expected>
#include <string_view>
#include <utility>

namespace penstock {

// A descriptor that this process must close. A borrowed one is a plain int.
class OwnedFd {
  public:
    OwnedFd() = default;
    explicit OwnedFd(int fd) : fd_(fd) {}
    OwnedFd(OwnedFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    OwnedFd& operator=(OwnedFd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~OwnedFd() {
        if (fd_ >= 0) ::close(fd_);
    }

    int get() const { return fd_; }
    // Leaves the closing to the caller.
    void release() { fd_ = -1; }
    explicit operator bool() const { return fd_ >= 0; }

  private:
    int fd_ = -1;
};

// For a descriptor that the program can do without. Closes it, with errno set to EMFILE, if it is one of the last that
// RLIMIT_NOFILE allows, because the inputs need those.
OwnedFd keep_unless_scarce(OwnedFd fd);

// Lets a thread or a signal handler wake a thread that sleeps in poll(2).
class EventFd {
  public:
    void notify() const { ::eventfd_write(fd_.get(), 1); }
    void clear() const {
        eventfd_t count = 0;
        ::eventfd_read(fd_.get(), &count);
    }
    // -1 if descriptors are scarce; the sleeper then needs a timeout.
    int get() const { return fd_.get(); }

  private:
    OwnedFd fd_ = keep_unless_scarce(OwnedFd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)));
};

// The byte count of a system call, or its errno.
using IoResult = std::expected<size_t, int>;

inline IoResult to_io_result(ssize_t returned) {
    return returned >= 0 ? IoResult(static_cast<size_t>(returned)) : std::unexpected(errno);
}

inline bool is_retryable(const IoResult& result) {
    return !result && (result.error() == EAGAIN || result.error() == EINTR);
}

// The kernel, a file system or a sandbox does not offer this call here. Nothing was transferred.
inline bool is_unsupported(const IoResult& result) {
    const int error = result.error_or(0);
    return error == ENOSYS || error == EPERM || error == EINVAL || error == EOPNOTSUPP;
}

// Also true if the descriptor has an error or hang-up to report.
bool is_ready(int fd, short events, int timeout_ms = 0);

// For messages and reports. Returns 0 or an errno.
int write_text(int fd, std::string_view text);

// Occupies each closed standard descriptor so that it stays unusable and no file of ours takes its number.
void reserve_standard_descriptors();

inline Time now() { return std::chrono::steady_clock::now(); }

// For a duration that is not negative.
inline timespec to_timespec(Duration duration) { return {duration / 1s, (duration % 1s).count()}; }

} // namespace penstock
