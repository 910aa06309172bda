#include "sink/descriptor_writer.hpp"

#include <fcntl.h>

namespace penstock {

DescriptorWriter::DescriptorWriter(File& output, FallbackLog& fallback_log) : file(output), log(fallback_log) {
    // Given the wrong end of a pipe, vmsplice would read from it and report success.
    if ((file.flags() & O_ACCMODE) == O_RDONLY) throw write_error(file.name(), EBADF);
}

uint64_t DescriptorWriter::write(Bytes bytes, Poller& poller) {
    return check_result(to_io_result(::write(file.fd(), bytes.data(), bytes.size())), "write", poller);
}

uint64_t DescriptorWriter::check_result(IoResult result, std::string_view method, Poller& poller) {
    if (result.value_or(0) > 0) {
        log.used_for_output(method);
        return *result;
    }
    // A device that takes nothing and names no error is full.
    const int error = result.error_or(ENOSPC);
    if (error == EINTR) return 0;
    // A file is always ready, so waiting for one would be a busy loop.
    if (error == EAGAIN && !file.is_stored()) {
        poller.wait_to_retry(file.fd(), POLLOUT);
        return 0;
    }
    if (error == EPIPE && (file.is_pipe() || file.is_socket())) throw BrokenPipe{};
    throw make_write_error(error);
}

bool DescriptorWriter::fall_back_if_unsupported(IoResult result, std::string_view call) {
    if (is_unsupported(result)) log.fall_back(file.name(), format_errno(call, result.error()));
    return is_unsupported(result);
}

Error DescriptorWriter::make_write_error(int code) const {
    return write_error(file.name(), code, file.is_stored() ? std::optional(file.offset()) : std::nullopt);
}

} // namespace penstock
