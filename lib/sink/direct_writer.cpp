#include "sink/direct_writer.hpp"

#include "base/error.hpp"

#include <fcntl.h>

#include <algorithm>

namespace penstock {
namespace {

constexpr size_t direct_write_size = max_undelivered_size;
// A smaller chunk is quicker to merge than to write by itself.
constexpr size_t min_unstaged_size = 256 * KiB;
constexpr unsigned max_queued_writes = 32;
constexpr uint64_t max_queued_size = 8 * MiB;

} // namespace

DirectWriter::DirectWriter(const File& file, FallbackLog& log)
    : file_(file), log_(log), buffers_({.size = direct_write_size, .pages = Pages::huge}, log), queue_(log) {
    const bool appends = file.is_regular() && (file.flags() & O_APPEND) != 0;
    const size_t alignment = appends ? 0 : file.direct_alignment();
    if (alignment != 0) direct_fd_ = keep_unless_scarce(file.reopen(O_WRONLY | O_DIRECT));
    is_supported_ = static_cast<bool>(direct_fd_);
    if (!is_supported_) log.fall_back(file.name(), format_errno("O_DIRECT", alignment == 0 ? EOPNOTSUPP : errno));
    alignment_ = std::max(alignment, page_size());
}

uint64_t DirectWriter::write(const Chunk& chunk) {
    if (queue_.size() == max_queued_writes || queued_size_ >= max_queued_size) {
        wait_for_oldest();
        return 0;
    }
    const bool is_aligned = reinterpret_cast<uintptr_t>(chunk.data) % alignment_ == 0;
    if (staged_size_ == 0 && is_aligned && chunk.size >= std::max(min_unstaged_size, alignment_)) {
        const uint64_t size = round_down(std::min<uint64_t>(chunk.size, direct_write_size), alignment_);
        submit(chunk.get_prefix(size));
        return size;
    }
    if (staged_size_ == 0) staging_buffer_ = buffers_.allocate(direct_write_size, direct_write_size, alignment_);
    const Bytes part = chunk.get_prefix(direct_write_size - staged_size_).bytes();
    std::ranges::copy(part, &staging_buffer_.bytes[staged_size_]);
    staged_size_ += part.size();
    if (staged_size_ == direct_write_size) flush_staged();
    return part.size();
}

Chunk DirectWriter::flush_staged() {
    Chunk staged = std::exchange(staging_buffer_, {}).to_chunk(std::exchange(staged_size_, 0));
    const uint64_t aligned_size = round_down(staged.size, alignment_);
    if (aligned_size > 0) submit(staged.get_prefix(aligned_size));
    staged.remove_prefix(aligned_size);
    return staged;
}

void DirectWriter::submit(const Chunk& chunk) {
    if (file_.is_block_device()) queue_.enable_ring(max_queued_writes);
    // Moving the offset first keeps others who share the descriptor out of this range.
    const uint64_t offset = advance_offset(file_, chunk.size) - chunk.size;
    const std::span<std::byte> bytes(const_cast<std::byte*>(chunk.data), chunk.size);
    queue_.push({IoRequest::Operation::write, direct_fd_.get(), offset, bytes, bytes.size(), chunk.owner});
    queued_size_ += chunk.size;
    log_.used_for_output("direct");
    queue_.submit();
    while (!queue_.empty() && queue_.front().state != IoRequest::State::in_flight) wait_for_oldest();
}

bool DirectWriter::wait_for_oldest() {
    if (queue_.empty()) return false;
    IoRequest request = queue_.wait_for_front();
    queue_.pop();
    if (is_unsupported(std::unexpected(request.error))) {
        log_.fall_back(file_.name(), format_errno("O_DIRECT", request.error));
        is_supported_ = false;
        request.fd = file_.fd();
        request.state = IoRequest::State::pending;
        IoQueue buffered_queue(log_);
        buffered_queue.push(request);
        request = buffered_queue.wait_for_front();
    }
    // A device that takes nothing and names no error is full.
    if (request.transferred < request.buffer.size())
        throw write_error(file_.name(), request.error != 0 ? request.error : ENOSPC,
                          request.offset + request.transferred);
    queued_size_ -= request.buffer.size();
    return true;
}

uint64_t advance_offset(const File& file, uint64_t distance) {
    const off_t offset = ::lseek(file.fd(), static_cast<off_t>(distance), SEEK_CUR);
    if (offset >= 0) return static_cast<uint64_t>(offset);
    // A seek past the end of a device, or past the largest size of a file, is refused with EINVAL.
    const int limit_error = file.is_block_device() ? ENOSPC : EFBIG;
    const int error = errno == EINVAL ? limit_error : errno;
    throw write_error(file.name(), error, file.offset());
}

} // namespace penstock
