#include "mmap_reader.hpp"

#include "base/format.hpp"

#include <fcntl.h>
#include <sys/uio.h>

namespace penstock {
namespace {

// Shorter extents are left to read(2), which copies them in less time than a mapping takes to set up.
constexpr size_t min_mapped_size = 256 * KiB;
constexpr std::string_view changed_while_mapped = "changed, truncated or unreadable while it was mapped";

} // namespace

void MmapReader::configure(const SinkCapabilities& capabilities) {
    sink_ = capabilities;
    buffers_.configure(capabilities);
}

ReadResult MmapReader::read_chunk(const std::deque<OpenRange>& ranges, uint64_t max_bytes) {
    const OpenRange& range = ranges.front();
    const Input& input = *range.input;
    if (std::exchange(is_unverified_, false) && has_changed(*mapped_input_))
        throw InputError(InputError::Kind::read, input.name(), fmt::format("read error: {}", changed_while_mapped));
    if (range.position >= range.get_stored_end()) return ReadResult::end();
    // A mapping would fill the page cache with the zeros of a hole, so each extent of data gets its own.
    const uint64_t end = std::min(range.get_stored_end(), range.extents.get_data_end());
    if (mapped_range_index_ != range.index || mapped_end_ != end) {
        if (end - range.position < min_mapped_size && !log_.strict()) return ReadResult::end();
        if (input.may_have_holes() && input.is_on_filesystem(FileSystem::tmpfs))
            return fall_back(input, "mapping its holes would fill them with memory");
        window_.close();
        mapped_range_index_ = range.index;
        mapped_end_ = end;
        mapped_input_ = range.input;
    }
    Bytes view = window_.from(input, range.position, end);
    if (view.empty()) return fall_back(input, format_errno("mmap", errno));
    view = view.first(std::min<uint64_t>({view.size(), max_bytes, max_undelivered_size}));
    log_.used_for_input("mmap");
    if (zero_copy_ && sink_.pipe_slots) return stage_view(view, input);
    if (!sink_.stays_in_process) return copy_view(view, input);
    is_unverified_ = true;
    return {Chunk::in_memory(view, false)};
}

// The rest of a truncated file's last page reads as zeros without any fault, so the size needs checking as well;
// and the time stamp, for a file that was truncated and then written again.
bool MmapReader::has_changed(const Input& input) const {
    struct stat current{};
    if (window_.faulted() || ::fstat(input.fd(), &current) != 0) return true;
    if (!input.is_regular()) return false;
    const struct stat& opened = input.get_stat();
    const bool has_same_time =
        current.st_mtim.tv_sec == opened.st_mtim.tv_sec && current.st_mtim.tv_nsec == opened.st_mtim.tv_nsec;
    return current.st_size != opened.st_size || !has_same_time;
}

ReadResult MmapReader::copy_view(Bytes view, const Input& input) {
    const WritableBuffer buffer = buffers_.allocate_chunk(view.size());
    std::memcpy(buffer.bytes.data(), view.data(), buffer.bytes.size());
    if (has_changed(input)) return fall_back(input, changed_while_mapped);
    return buffers_.commit(buffer, buffer.bytes.size());
}

ReadResult MmapReader::stage_view(Bytes view, const Input& input) {
    try {
        if (!stage_) stage_.emplace();
    } catch (const Error& error) {
        return fall_back(input, error.what());
    }
    if (sink_.large_buffers) stage_->grow();
    const iovec pages{const_cast<std::byte*>(view.data()), view.size()};
    const IoResult result = to_io_result(::vmsplice(stage_->write_end(), &pages, 1, SPLICE_F_NONBLOCK));
    if (result == std::unexpected(EFAULT)) return fall_back(input, changed_while_mapped);
    if (is_unsupported(result)) {
        log_.fall_back(input.name(), format_errno("vmsplice", result.error()));
        zero_copy_ = false;
    } else if (!result && !is_retryable(result)) {
        throw read_error(input.name(), result.error());
    }
    is_unverified_ = true;
    return {Chunk::in_pipe(stage_->read_end(), result.value_or(0))};
}

ReadResult MmapReader::fall_back(const Input& input, std::string_view cause) {
    log_.fall_back(input.name(), cause);
    return ReadResult::end();
}

} // namespace penstock
