#include "os/fd.hpp"

#include "base/error.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

namespace penstock {

OwnedFd keep_unless_scarce(OwnedFd fd) {
    constexpr rlim_t reserved_count = 4;
    rlimit limit{};
    if (!fd || ::getrlimit(RLIMIT_NOFILE, &limit) != 0 || fd.get() + reserved_count < limit.rlim_cur) return fd;
    fd = {};
    errno = EMFILE;
    return {};
}

bool is_ready(int fd, short events, int timeout_ms) {
    pollfd entry{fd, events, 0};
    return ::poll(&entry, 1, timeout_ms) > 0;
}

int write_text(int fd, std::string_view text) {
    while (!text.empty()) {
        const IoResult written = to_io_result(::write(fd, text.data(), text.size()));
        if (written) text.remove_prefix(*written);
        else if (is_retryable(written)) is_ready(fd, POLLOUT, -1);
        else return written.error();
    }
    return 0;
}

void reserve_standard_descriptors() {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd)
        if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            throw Error("/dev/null", errno);
}

} // namespace penstock
