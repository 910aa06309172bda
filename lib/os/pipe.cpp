#include "os/pipe.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "os/mapping.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>

namespace penstock {
namespace {

// Their memory is a quarter of the default budget, and enough for 256 pipes of the default size.
constexpr size_t spare_pipe_count = 16;

bool resize_pipe(int fd, size_t size) { return ::fcntl(fd, F_SETPIPE_SZ, static_cast<int>(size)) >= 0; }

} // namespace

PipeEnds::PipeEnds() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("creating a pipe", errno);
    reading = OwnedFd(ends[0]);
    writing = OwnedFd(ends[1]);
}

Pipe::Pipe() { resize_pipe(write_end(), get_default_pipe_size() / 2); }

bool Pipe::grow() {
    if (std::exchange(has_grown_, true)) return false;
    if (get_pipe_size(write_end()) < get_default_pipe_size()) resize_pipe(write_end(), get_default_pipe_size());
    grow_pipe(write_end());
    return true;
}

size_t get_default_pipe_size() { return 16 * page_size(); }

size_t get_pipe_size(int fd) { return static_cast<size_t>(std::max(::fcntl(fd, F_GETPIPE_SZ), 0)); }

size_t get_unread_bytes(int fd) {
    int count = 0;
    ::ioctl(fd, FIONREAD, &count);
    return static_cast<size_t>(count);
}

void set_pipe_size(int fd, std::string_view name, size_t size, FallbackLog& log) {
    if (!resize_pipe(fd, size))
        log.fall_back(name, format_errno(fmt::format("a pipe of {}", format_size(size)), errno));
}

void grow_pipe(int fd) {
    if (get_pipe_size(fd) >= large_pipe_size) return;
    // Past fs.pipe-user-pages-soft all of a user's new pipes are tiny, and the kernel does not tell how near that is.
    // Holding spare large pipes while ours grows leaves their memory free afterwards.
    std::array<OwnedFd, spare_pipe_count> spares;
    for (OwnedFd& spare : spares) {
        try {
            spare = PipeEnds().reading;
        } catch (const Error&) {
            return;
        }
        if (!resize_pipe(spare.get(), large_pipe_size)) return;
    }
    resize_pipe(fd, large_pipe_size);
}

void grow_default_pipe(int fd) {
    if (get_pipe_size(fd) == get_default_pipe_size()) grow_pipe(fd);
}

IoResult discard_from_pipe(int fd, size_t size, unsigned splice_flags) {
    static const OwnedFd null_device(::open("/dev/null", O_WRONLY | O_CLOEXEC));
    if (!null_device) return std::unexpected(EOPNOTSUPP);
    return to_io_result(::splice(fd, nullptr, null_device.get(), nullptr, size, splice_flags));
}

} // namespace penstock
