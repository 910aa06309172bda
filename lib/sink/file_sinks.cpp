#include "sink/file_sinks.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <algorithm>

namespace penstock {
namespace {

// Small enough for progress to show on a slow disk and for a stop to take effect, and no slower than larger calls.
constexpr size_t copy_range_size = 32 * MiB;

uint64_t get_offset(int fd) { return static_cast<uint64_t>(::lseek(fd, 0, SEEK_CUR)); }

bool is_readable_at_offset(int fd) {
    std::byte first{};
    return ::pread(fd, &first, 1, static_cast<off_t>(get_offset(fd))) >= 0;
}

} // namespace

// copy_file_range moves the offset without locking it, and refuses to append.
FileSink::FileSink(File& file, const SinkSettings& settings, FallbackLog& log)
    : writer_(file, log), takes_ranges_(file.is_regular() && !file.is_shared() && !settings.only_writes &&
                                        (file.flags() & O_APPEND) == 0 && !file.is_on_filesystem(FileSystem::fuse)) {}

SinkCapabilities FileSink::get_capabilities() const {
    // The page cache allocates in pieces as large as the writes. Larger ones than this fall out of the CPU's cache.
    const bool is_regular = writer_.file.is_regular();
    return {
        .file_ranges = takes_ranges_, .large_chunk_size = is_regular ? 512 * KiB : 0, .ignores_boundaries = is_regular};
}

uint64_t FileSink::write_chunk(const Chunk& chunk, Poller& poller) {
    if (chunk.kind == Chunk::Kind::memory) return writer_.write(chunk.bytes(), poller);
    reflinks_ = reflinks_ && reflink_range(chunk);
    return reflinks_ ? chunk.size : copy_range(chunk, poller);
}

// Any failure is left for copy_file_range to work around or report.
bool FileSink::reflink_range(const Chunk& chunk) {
    const int fd = writer_.file.fd();
    const file_clone_range range{chunk.fd, get_offset(chunk.fd), chunk.size, get_offset(fd)};
    if (::ioctl(fd, FICLONERANGE, &range) != 0) return false;
    for (const int advanced_fd : {fd, chunk.fd})
        if (::lseek(advanced_fd, static_cast<off_t>(chunk.size), SEEK_CUR) < 0) throw writer_.make_write_error(errno);
    writer_.log.used_for_input("reflink");
    writer_.log.used_for_output("reflink");
    return true;
}

uint64_t FileSink::copy_range(const Chunk& chunk, Poller& poller) {
    const size_t size = std::min<uint64_t>(chunk.size, copy_range_size);
    const IoResult result = to_io_result(::copy_file_range(chunk.fd, nullptr, writer_.file.fd(), nullptr, size, 0));
    if (result.value_or(0) > 0) writer_.log.used_for_input("copy_file_range");
    // The source's own read then finds the real end of its file, or reports its error.
    const bool has_input_ended_or_failed = result ? *result == 0 : !is_readable_at_offset(chunk.fd);
    const bool is_refused = writer_.fall_back_if_unsupported(result, "copy_file_range") || result.error_or(0) == EXDEV;
    takes_ranges_ = !is_refused && !has_input_ended_or_failed;
    return takes_ranges_ ? writer_.check_result(result, "copy_file_range", poller) : 0;
}

} // namespace penstock
