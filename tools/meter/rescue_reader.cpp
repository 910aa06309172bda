#include "rescue_reader.hpp"

#include "base/format.hpp"
#include "cli/console.hpp"

#include <fcntl.h>

#include <algorithm>

namespace penstock::meter {
namespace {

constexpr size_t min_sector_size = 512;
constexpr size_t max_sector_size = 64 * KiB;

} // namespace

void RescueReader::begin_range(const OpenRange& range) {
    close_bad_range();
    range_index_ = range.index;
    direct_fd_ = range.input->reopen(O_RDONLY | O_DIRECT);
    read_size_ = sector_size_ = min_sector_size;
    skip_end_ = 0;
}

ReadResult RescueReader::read_chunk(const std::deque<OpenRange>& ranges, uint64_t max_bytes) {
    const OpenRange& range = ranges.front();
    if (range_index_ != range.index) begin_range(range);
    if (range.position >= range.get_stored_end()) {
        close_bad_range();
        return ReadResult::end();
    }
    max_bytes = std::min<uint64_t>({max_bytes, range.get_stored_end() - range.position, max_undelivered_size});
    if (range.position < skip_end_) return skip_bad_range(range, max_bytes, EIO);

    const uint64_t start = round_down(range.position, sector_size_);
    const WritableBuffer buffer = buffers_.allocate(read_size_, read_size_, std::max(sector_size_, page_size()));
    const int fd = direct_fd_ ? direct_fd_.get() : range.input->fd();
    const IoResult result =
        to_io_result(::pread(fd, buffer.bytes.data(), buffer.bytes.size(), static_cast<off_t>(start)));
    if (result == std::unexpected(EINTR)) return {};
    // Not every file system says what its sectors are, but all refuse a direct read of less than one.
    if (result == std::unexpected(EINVAL) && direct_fd_) {
        if (sector_size_ == max_sector_size) direct_fd_ = {};
        read_size_ = sector_size_ = direct_fd_ ? 2 * sector_size_ : min_sector_size;
        return {};
    }
    if (!result) {
        if (std::exchange(read_size_, sector_size_) != sector_size_) return {};
        skip_end_ = round_up(start + sector_size_, skip_size_);
        return skip_bad_range(range, max_bytes, result.error());
    }

    close_bad_range();
    if (start + *result <= range.position) return ReadResult::end();
    read_size_ = std::min(2 * read_size_, max_undelivered_size);
    Chunk chunk = buffer.to_chunk(*result);
    chunk.remove_prefix(range.position - start);
    return {chunk.get_prefix(max_bytes)};
}

ReadResult RescueReader::skip_bad_range(const OpenRange& range, uint64_t max_bytes, int error) {
    const uint64_t size = std::min(skip_end_ - range.position, max_bytes);
    std::unique_lock lock(mutex_);
    const bool is_detached = bad_range_ && bad_range_->offset + bad_range_->size != range.position;
    lock.unlock();
    if (is_detached) close_bad_range();
    lock.lock();
    if (!bad_range_) bad_range_ = {range.input->name(), range.position, 0, range.stream_offset, error};
    bad_range_->size += size;
    return {Chunk::hole(size)};
}

void RescueReader::close_bad_range() {
    const std::lock_guard lock(mutex_);
    const std::optional<BadRange> bad = std::exchange(bad_range_, {});
    if (!bad) return;
    if (!warns_once_per_file_ || bad->input_name != last_warned_input_)
        print_error(fmt::format("{}: {}; {} bytes at offset {} are replaced by zeros", bad->input_name,
                                format_errno("read error", bad->error), bad->size, bad->offset));
    last_warned_input_ = bad->input_name;
    bad_bytes_ += bad->size;
    if (bad_ranges_.size() < max_reported_ranges) bad_ranges_.emplace_back(bad->stream_offset, bad->size);
}

uint64_t RescueReader::get_bad_bytes() const {
    const std::lock_guard lock(mutex_);
    return bad_bytes_;
}

Report::Intervals RescueReader::get_bad_ranges() const {
    const std::lock_guard lock(mutex_);
    return bad_ranges_;
}

} // namespace penstock::meter
