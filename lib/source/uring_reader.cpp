#include "source/uring_reader.hpp"

#include "os/page_cache.hpp"

#include <fcntl.h>

#include <algorithm>

namespace penstock {
namespace {

// A job of one read this small is over sooner than a ring and a huge page can be set up.
constexpr size_t max_small_read_size = 128 * KiB;
// Anything smaller is read in a moment either way, and may be needed in the cache afterwards.
constexpr uint64_t min_large_file_size = 64 * MiB;

} // namespace

UringReader::UringReader(UringSettings settings, FallbackLog& log)
    : settings_(settings), log_(log),
      buffers_({.size = std::min<uint64_t>(settings.block_size, GiB), .pages = settings.pages}, log), queue_(log) {
    configure({});
}

// Registering the buffers is left out: pinning huge pages is too cheap to gain by it, and vmsplice rules it out.
void UringReader::configure(const SinkCapabilities& capabilities) {
    buffers_.configure({.vmsplice = capabilities.vmsplice, .large_buffers = true});
    sink_skips_holes_ = capabilities.holes;
}

bool UringReader::accepts_range(const OpenRange& range) const {
    if (settings_.scope == UringSettings::Scope::all_files) {
        // A short range comes from the cache in less time than the device takes to be asked.
        Input& file = *range.input;
        if (log_.strict() || range.requested.length > max_small_read_size || !file.is_local_file()) return true;
        if (!file.is_cached) file.is_cached = seems_cached(file, 0, file.size());
        return !file.is_cached.value_or(false);
    }
    const Input& input = *range.input;
    const bool is_on_local_disk =
        input.is_block_device() || (input.is_local_file() && !input.is_on_filesystem(FileSystem::tmpfs));
    if (settings_.scope == UringSettings::Scope::large_uncached_files) {
        const bool is_dense = input.is_block_device() || input.allocated_bytes() >= min_large_file_size;
        const bool is_large = range.get_stored_end() >= range.position + min_large_file_size;
        if (!is_dense || !is_large || !is_on_local_disk) return false;
    } else if (!input.is_regular() || !is_on_local_disk) {
        return true;
    }
    return !seems_cached(input, range.position, range.get_stored_end());
}

size_t UringReader::get_readahead_count() const {
    return settings_.scope == UringSettings::Scope::large_uncached_files ? 0 : settings_.depth - 1;
}

ReadResult UringReader::read_chunk(const std::deque<OpenRange>& ranges, uint64_t max_bytes) {
    const OpenRange& range = ranges.front();
    release_reads_before(range);
    if (range.position >= range.get_stored_end()) return ReadResult::end();
    const bool is_short_job = ranges.size() == 1 && !queue_.has_ring() && !log_.strict() && !settings_.kernel_polls &&
                              range.get_stored_end() - range.position <= max_small_read_size;
    // Reading it from the cache is quicker than asking the device, and changes the cache no more.
    const bool is_small_file = range.input->size() <= max_small_read_size;
    if (is_short_job && is_small_file && cached_bytes(*range.input) == range.input->size()) return ReadResult::end();

    // Small reads are submitted in batches, when none is left to yield: each submission notifies the device.
    const bool has_small_read_ready = !queue_.empty() && queue_.front().state == IoRequest::State::complete &&
                                      queue_.front().buffer.size() <= max_small_read_size;
    if (!has_small_read_ready) fill_window(ranges, is_short_job);
    // Memory is short, or the file has data where it had a hole when the reads were planned.
    if (queue_.empty() || planned_reads_.front().range_index != range.index || queue_.front().offset > range.position)
        return ReadResult::end();
    return yield_front(range, max_bytes);
}

// Those that have been yielded, and those of a range that ended early.
void UringReader::release_reads_before(const OpenRange& range) {
    while (!planned_reads_.empty()) {
        const PlannedRead& first = planned_reads_.front();
        if (std::pair(first.range_index, first.end) > std::pair(range.index, range.position)) return;
        queue_.pop();
        planned_reads_.pop_front();
    }
}

// The holes in between count, so that no data is read longer before it is written than the window allows.
bool UringReader::is_window_full() const {
    if (planned_reads_.empty()) return false;
    const uint64_t window_size = planned_stream_offset_ - planned_reads_.front().stream_offset;
    const bool has_one_large_read = queue_.size() == 1 && window_size <= queue_.front().buffer.size();
    return queue_.size() >= settings_.depth || (window_size >= settings_.window_size && !has_one_large_read);
}

void UringReader::fill_window(const std::deque<OpenRange>& ranges, bool is_short_job) {
    if (!is_short_job) queue_.enable_ring(settings_.depth, settings_.kernel_polls);
    if (planned_reads_.empty() || planned_range_index_ < ranges.front().index) plan_range(ranges.front().index);
    while (!is_window_full()) {
        const auto range = std::ranges::lower_bound(ranges, planned_range_index_, {}, &OpenRange::index);
        if (range == ranges.end()) break;
        if (!planned_extents_) {
            const bool is_readable = !range->input->is_on_fuse || may_read_fuse();
            const bool is_accepted = range == ranges.begin() || (is_readable && accepts_range(*range));
            planned_range_index_ = range->index;
            planned_position_ = is_accepted ? range->position : unlimited;
            planned_extents_ = range->extents;
        }
        if (planned_position_ >= range->get_stored_end()) {
            plan_range(range->index + 1);
            continue;
        }
        const Extent extent = planned_extents_->find_extent(*range->input, planned_position_);
        const uint64_t extent_end = std::min(extent.end, range->get_stored_end());
        if (extent.is_hole) {
            if (!sink_skips_holes_) planned_stream_offset_ += extent_end - planned_position_;
            planned_position_ = extent_end;
        } else if (!plan_read(*range, extent_end, is_short_job)) {
            break;
        }
    }
    queue_.submit();
}

void UringReader::plan_range(size_t index) {
    planned_range_index_ = index;
    planned_extents_.reset();
}

// Returns false if there is no memory for it.
bool UringReader::plan_read(const OpenRange& range, uint64_t data_end, bool is_short_job) {
    const int fd = get_descriptor(*range.input);
    const size_t alignment = range.input->direct_alignment_size;
    const uint64_t offset = round_down(planned_position_, alignment);
    const uint64_t end = std::min(offset + round_up(settings_.block_size, alignment), data_end);
    const size_t size = round_up(end - offset, alignment);
    WritableBuffer buffer;
    try {
        if (is_short_job) buffer = WritableBuffer::map(size, Pages::small);
        else if (settings_.maps_each_read) buffer = WritableBuffer::map(size, settings_.pages);
        else buffer = buffers_.allocate(size, size, alignment);
    } catch (const Error& error) {
        log_.fall_back("read-ahead buffers", std::strerror(error.code()));
        return false;
    }
    // btrfs quietly reads through the page cache if the destination is not faulted in.
    if (alignment > 1) touch(buffer.bytes);
    planned_reads_.push_back({range.input, range.index, end, planned_stream_offset_, buffer.is_immutable});
    queue_.push({IoRequest::Operation::read, fd, offset, buffer.bytes, end - offset, buffer.owner});
    planned_stream_offset_ += size;
    planned_position_ = end;
    return true;
}

// Where O_DIRECT is refused, the file is read through the page cache.
int UringReader::get_descriptor(Input& input) {
    if (!settings_.buffered && !input.direct_fd) {
        const size_t alignment = input.direct_alignment();
        input.direct_fd = alignment != 0 ? keep_unless_scarce(input.reopen(O_RDONLY | O_DIRECT)) : OwnedFd();
        if (*input.direct_fd) input.direct_alignment_size = alignment;
        else log_.fall_back(input.name(), format_errno("O_DIRECT", alignment == 0 ? EOPNOTSUPP : errno));
    }
    return input.direct_fd && *input.direct_fd ? input.direct_fd->get() : input.fd();
}

ReadResult UringReader::yield_front(const OpenRange& range, uint64_t max_bytes) {
    const IoRequest& request = queue_.wait_for_front();
    const PlannedRead& planned = planned_reads_.front();
    const uint64_t end = std::min(request.offset + request.transferred, planned.end);
    if (range.position >= end) {
        // After a refusal, a plain read tells whether the file itself fails.
        const IoResult failure = std::unexpected(request.error);
        if (is_unsupported(failure) || is_retryable(failure))
            log_.fall_back(range.input->name(), format_errno("direct or queued read", request.error));
        else if (request.error != 0) throw read_error(range.input->name(), request.error, range.position);
        return ReadResult::end();
    }
    log_.used_for_input(queue_.has_ring() ? "io_uring" : "pread");
    const Bytes bytes =
        request.buffer.subspan(range.position - request.offset, std::min(end - range.position, max_bytes));
    if (!settings_.copies_each_read)
        return {Chunk::in_memory(bytes, planned.is_immutable && bytes.size() >= min_vmsplice_size, request.owner)};
    const WritableBuffer copy = WritableBuffer::map(bytes.size(), settings_.pages);
    std::ranges::copy(bytes, copy.bytes.begin());
    return {copy.to_chunk(bytes.size())};
}

} // namespace penstock
