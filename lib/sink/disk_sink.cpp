#include "sink/disk_sink.hpp"

#include <fcntl.h>

#include <algorithm>

namespace penstock {
namespace {

constexpr size_t hole_block_size = 4 * KiB;
// A slow stream's bytes are not held back for longer than this.
constexpr Duration max_staging_time = 250ms;

bool is_all_zero(Bytes bytes) {
    return bytes[0] == std::byte{} && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

// The leading file blocks of `bytes` that are all zero, or all not: whether they are, and their size.
std::pair<bool, size_t> find_leading_run(Bytes bytes, uint64_t offset) {
    size_t size = std::min(bytes.size(), hole_block_size - offset % hole_block_size);
    const bool is_zero = is_all_zero(bytes.first(size));
    while (size < bytes.size()) {
        const Bytes block = bytes.subspan(size, std::min(bytes.size() - size, hole_block_size));
        if (is_all_zero(block) != is_zero) break;
        size += block.size();
    }
    return {is_zero, size};
}

} // namespace

DiskSink::DiskSink(File& file, const SinkSettings& settings, FallbackLog& log)
    : file_(file), writer_(file, log), settings_(settings.disk), offset_(file.offset()) {
    settings_.durable |= file.is_block_device();
    settings_.direct |= file.is_block_device() && !settings.only_writes;
    const bool appends = (file.flags() & O_APPEND) != 0;
    if (settings_.sparse && (appends || !file.is_regular())) {
        log.fall_back(file.name(), "holes need a regular file that is not opened for appending");
        settings_.sparse = false;
    }
    owns_offset_ = !file.is_shared() && !appends;
    if (settings_.durable && !settings_.syncs) writeback_.emplace(file);
    if (settings_.direct) direct_.emplace(file, log);
}

SinkCapabilities DiskSink::get_capabilities() const {
    return {.holes = settings_.sparse,
            .large_chunk_size = direct_ && file_.is_block_device() ? max_undelivered_size : 512 * KiB,
            .ignores_boundaries = true,
            .buffers_writes = direct_.has_value()};
}

uint64_t DiskSink::write_chunk(const Chunk& chunk, Poller& poller) {
    has_failed_ = true;
    uint64_t size = 0;
    if (writeback_ && writeback_->is_full()) writeback_->wait_for_oldest();
    else size = write_prefix(chunk, poller);
    accepted_size_ += size;
    if (settings_.syncs || (direct_ && now() - staging_start_ > max_staging_time)) flush_staged(poller);
    if (settings_.syncs) sync_data();
    has_failed_ = false;
    update_delivered_size();
    return size;
}

uint64_t DiskSink::keep_content(uint64_t size, Poller& poller) {
    has_failed_ = true;
    flush_staged(poller);
    offset_ = advance_offset(file_, size);
    accepted_size_ += size;
    has_failed_ = false;
    update_delivered_size();
    return size;
}

uint64_t DiskSink::write_prefix(const Chunk& chunk, Poller& poller) {
    if (!settings_.sparse) return write_data(chunk, poller);
    const bool is_hole = chunk.kind == Chunk::Kind::hole;
    const uint64_t offset = get_offset();
    // Seeking over what the file already held would leave the old bytes in place of the zeros.
    if (offset < file_.size()) {
        const Chunk overwrite = chunk.get_prefix(file_.size() - offset);
        if (!is_hole) return write_data(overwrite, poller);
        const WritableBuffer zeros = WritableBuffer::map(std::min<uint64_t>(overwrite.size, MiB), Pages::small);
        return write_data(zeros.to_chunk(zeros.bytes.size()), poller);
    }
    if (is_hole) return skip_hole(chunk.size, poller);
    const auto [is_zero, size] = find_leading_run(chunk.bytes(), offset);
    return is_zero ? skip_hole(size, poller) : write_data(chunk.get_prefix(size), poller);
}

uint64_t DiskSink::skip_hole(uint64_t size, Poller& poller) {
    flush_staged(poller);
    hole_end_ = offset_ = advance_offset(file_, size);
    writer_.log.used_for_output("lseek");
    return size;
}

uint64_t DiskSink::write_data(const Chunk& chunk, Poller& poller) {
    const uint64_t offset = get_offset();
    const uint64_t free_bytes = file_.is_block_device() ? file_.size() - std::min(file_.size(), offset) : unlimited;
    Bytes bytes = chunk.bytes();
    if (direct_ && direct_->is_supported() && free_bytes > 0) {
        const bool is_staging = direct_->get_staged_size() > 0;
        const uint64_t head_size = is_staging ? 0 : round_up(offset, direct_->get_alignment()) - offset;
        if (head_size == 0) {
            if (!is_staging) staging_start_ = now();
            const uint64_t size = direct_->write(chunk.get_prefix(free_bytes));
            offset_ += size;
            return size;
        }
        // Unaligned ends go through the page cache, so that any offset and size work.
        bytes = chunk.get_prefix(head_size).bytes();
    }
    flush_staged(poller);
    const uint64_t size = write_buffered(bytes, poller);
    offset_ += size;
    return size;
}

uint64_t DiskSink::write_buffered(Bytes bytes, Poller& poller) {
    // The cache may read in more than a page around what is written, and must not find a direct write under way there.
    wait_for_direct_writes();
    const uint64_t size = writer_.write(bytes, poller);
    if (writeback_ && size > 0) writeback_->record_write(size, file_.offset());
    return size;
}

void DiskSink::flush_staged(Poller& poller) {
    if (!direct_ || direct_->get_staged_size() == 0) return;
    Chunk tail = direct_->flush_staged();
    unwritten_tail_size_ = tail.size;
    while (tail.size > 0) tail.remove_prefix(write_buffered(tail.bytes(), poller));
    unwritten_tail_size_ = 0;
}

void DiskSink::wait_for_direct_writes() {
    while (direct_ && direct_->wait_for_oldest()) update_delivered_size();
}

bool DiskSink::flush(Poller& poller) {
    const bool has_backlog = direct_ && direct_->get_backlog() > 0;
    has_failed_ = true;
    flush_staged(poller);
    wait_for_direct_writes();
    has_failed_ = false;
    update_delivered_size();
    return has_backlog;
}

void DiskSink::sync_data() {
    wait_for_direct_writes();
    while (::fdatasync(file_.fd()) != 0)
        if (errno != EINTR) throw write_error(file_.name(), errno);
}

uint64_t DiskSink::get_offset() const {
    return owns_offset_ ? offset_ : file_.offset() + (direct_ ? direct_->get_staged_size() : 0);
}

// The last byte does not count before the final flush, so that 100% means done.
void DiskSink::update_delivered_size() {
    uint64_t backlog = unwritten_tail_size_ + (direct_ ? direct_->get_backlog() : 0);
    if (writeback_) backlog = std::max<uint64_t>(backlog + writeback_->get_backlog(), 1);
    delivered_size_ = std::max<uint64_t>(delivered_size_, accepted_size_ - std::min(accepted_size_, backlog));
}

void DiskSink::close() {
    Poller poller;
    if (!has_failed_) flush(poller);
    while (writeback_ && writeback_->get_backlog() > 0) {
        writeback_->wait_for_oldest();
        if (!has_failed_) update_delivered_size();
    }
    direct_.reset();
    const bool ends_in_hole = hole_end_ > 0 && hole_end_ > File(file_.name(), file_.fd()).size();
    if (ends_in_hole && ::ftruncate(file_.fd(), static_cast<off_t>(hole_end_)) != 0)
        throw writer_.make_write_error(errno);
    if (settings_.durable || settings_.syncs) sync_data();
    file_.close();
    if (!has_failed_) delivered_size_ = accepted_size_;
}

} // namespace penstock
