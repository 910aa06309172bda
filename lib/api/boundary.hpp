#pragma once

// What every call from another program into the library goes through.
#include "base/error.hpp"
#include "base/format.hpp"
#include "os/file.hpp"

#include <csignal>
#include <system_error>

namespace penstock {

// The library's errors, as the kind that penstock.hpp promises.
class SystemError final : public std::system_error {
  public:
    explicit SystemError(const Error& error)
        : std::system_error(error.code() != 0 ? error.code() : EIO, std::generic_category()), message_(error) {}

    const char* what() const noexcept override { return message_.what(); }

  private:
    std::runtime_error message_;
};

template <typename Work> auto with_public_errors(Work work) {
    try {
        return work();
    } catch (const Error& error) {
        throw SystemError(error);
    }
}

// While one lives, a write to a broken pipe on this thread gives only EPIPE, whatever the program does about SIGPIPE.
class SigpipeGuard {
  public:
    SigpipeGuard() {
        ::sigemptyset(&sigpipe_set_);
        ::sigaddset(&sigpipe_set_, SIGPIPE);
        ::pthread_sigmask(SIG_BLOCK, &sigpipe_set_, &old_mask_);
        // Only a signal that was blocked already can be pending, and that one is the program's own.
        sigset_t pending;
        was_pending_ = ::sigismember(&old_mask_, SIGPIPE) == 1 && ::sigpending(&pending) == 0 &&
                       ::sigismember(&pending, SIGPIPE) == 1;
    }
    SigpipeGuard(const SigpipeGuard&) = delete;
    SigpipeGuard& operator=(const SigpipeGuard&) = delete;
    ~SigpipeGuard() {
        const timespec no_wait{};
        if (!was_pending_) ::sigtimedwait(&sigpipe_set_, nullptr, &no_wait);
        ::pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
    }

  private:
    sigset_t sigpipe_set_{};
    sigset_t old_mask_{};
    bool was_pending_ = false;
};

inline File borrow_file(int fd) {
    if (fd == STDIN_FILENO) return File::standard_input();
    return fd == STDOUT_FILENO ? File::standard_output() : File(fmt::format("descriptor {}", fd), fd);
}

} // namespace penstock
