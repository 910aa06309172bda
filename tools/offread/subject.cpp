#include "subject.hpp"

#include "base/format.hpp"
#include "os/machine.hpp"
#include "sink/sinks.hpp"
#include "source/file_source.hpp"
#include "source/operands.hpp"
#include "source/pattern_source.hpp"
#include "stream/transfer.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace penstock::offread {
namespace {

File spool(const std::string& name, Source& source, uint64_t limit, FallbackLog& log) {
    OwnedFd fd(::memfd_create("offread", MFD_CLOEXEC));
    if (!fd) throw Error("memfd_create", errno);
    File writing_end(name, OwnedFd(::dup(fd.get())));
    Transfer(source, *create_sink(writing_end, {.only_writes = true}, log), {.limit = limit}).run_or_throw();
    return {name, std::move(fd)};
}

bool ends_where_it_says(const File& file) {
    std::array<std::byte, 2> probe{};
    const uint64_t last = std::max<uint64_t>(file.size(), 1) - 1;
    return ::pread(file.fd(), probe.data(), probe.size(), static_cast<off_t>(last)) ==
           static_cast<ssize_t>(file.size() - last);
}

} // namespace

File create_test_file(uint64_t size) {
    // Once for the file and once for the buffer.
    require_memory("--size", std::min(size, max_size / 2) * 2);
    FallbackLog log;
    RandomSource source(0, 0, {}, log);
    return spool("test data", source, size, log);
}

File open_test_file(const std::string& path, uint64_t max_bytes) {
    if (names_stored_file(path)) {
        File file = open_operand(path);
        if (!file.is_on_filesystem(FileSystem::fuse) && file.offset() == 0 && ends_where_it_says(file)) {
            // It is read with pread, but counts as consumed.
            ::lseek(file.fd(), static_cast<off_t>(std::min(max_bytes, file.size())), SEEK_SET);
            return file;
        }
    }
    const Selection selection({path});
    FallbackLog log;
    FileSource source(selection, {}, log);
    // One that has no end, such as /dev/zero, must be refused long before memory is short.
    const uint64_t max_stream_size = std::min<uint64_t>(get_available_memory() / 4, 4 * GiB);
    File copy = spool(path, source, std::min(max_bytes, max_stream_size + 1), log);
    if (copy.size() > max_stream_size)
        throw Error(path, fmt::format("a stream longer than {}; save it to a file or give --size",
                                      format_size(max_stream_size)));
    return copy;
}

} // namespace penstock::offread
