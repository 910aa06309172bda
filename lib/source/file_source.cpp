#include "source/file_source.hpp"

#include "base/text.hpp"

#include <fcntl.h>

#include <algorithm>

namespace penstock {
namespace {

// For a range at whose position a read has found the end of the file.
bool has_run_past_end(const OpenRange& range) {
    if (range.end != unlimited) return range.position < range.end;
    // Seeking past the end is no error. If the size could not be trusted, it remains to check whether we did.
    const Input& input = *range.input;
    const bool has_read_nothing = range.requested.start > 0 && range.position == input.origin + range.requested.start;
    return has_read_nothing && input.is_seekable && !input.holds(range.position);
}

// copy_file_range believes a file's size.
bool has_reliable_size(const Input& input) { return input.is_stored() && !input.is_on_fuse && !input.may_be_virtual(); }

// After a file range, of which the sink has consumed as much as it advanced the descriptor.
void sync_with_descriptor(OpenRange& range) {
    const uint64_t offset = range.input->offset();
    range.stream_offset += offset - range.position;
    range.position = range.input->cursor = offset;
}

} // namespace

FileSource::FileSource(const Selection& selection, SourceSettings settings, FallbackLog& log)
    : settings_(std::move(settings)), log_(log), inputs_(selection, settings_.hooks, settings_.small_files),
      plain_reader_(settings_.buffers, log), splice_reader_(settings_.is_unstaged, log) {}

void FileSource::configure(const SinkCapabilities& capabilities) {
    sink_ = capabilities;
    inputs_.configure(capabilities);
    plain_reader_.configure(capabilities);
    splice_reader_.configure(capabilities);
    if (settings_.fast_reader) settings_.fast_reader->configure(capabilities);
}

ReadResult FileSource::read_chunk(uint64_t max_bytes, Poller& poller) {
    if (unread_run_.size == 0) {
        unread_run_ = {};
        std::optional<Chunk> run = inputs_.read_small_files();
        if (!run) return read_current_range(max_bytes, poller);
        unread_run_ = std::move(*run);
        log_.used_for_input("read");
    }
    Chunk chunk = unread_run_.get_prefix(max_bytes);
    unread_run_.remove_prefix(chunk.size);
    return {std::move(chunk)};
}

ReadResult FileSource::read_current_range(uint64_t max_bytes, Poller& poller) {
    if (inputs_.is_exhausted()) return ReadResult::end();
    OpenRange* range = inputs_.open_current();
    if (range == nullptr) return {};
    if (range_index_ != range->index) begin_range(*range);
    if (std::exchange(has_yielded_file_range_, false)) sync_with_descriptor(*range);
    Input& input = *range->input;
    try {
        // What is read beyond the last line is dropped, and the descriptor's offset set back.
        const bool reads_past_limit = settings_.limit_unit.line_end && !sink_.is_discarded && input.is_seekable &&
                                      has_reliable_size(input) && !has_used_recovery_;
        ReadResult read = read_range(*range, reads_past_limit ? unlimited : max_bytes, poller);
        if (reads_past_limit && max_bytes < read.chunk.size)
            read.chunk.size = settings_.limit_unit.get_prefix_size(max_bytes, read.chunk);
        has_yielded_file_range_ = read.chunk.kind == Chunk::Kind::file_range;
        if (has_yielded_file_range_) return read;
        range->position += read.chunk.size;
        range->stream_offset += read.chunk.size;
        // Others who share the descriptor must find it after the last byte that was consumed.
        if (input.is_shared() && input.is_seekable) input.seek(range->position);
        if (!read.is_end) return read;
        if (has_run_past_end(*range)) throw range->make_past_end_error();
        inputs_.finish_current();
    } catch (const InputError& error) {
        const bool is_failed_read = error.code() != 0 && input.is_seekable && range->position < range->get_stored_end();
        if (settings_.recovery_reader && is_failed_read && !has_used_recovery_) {
            stage_ = Stage::recovery;
            has_used_recovery_ = true;
        } else {
            inputs_.fail_current(error);
        }
    }
    return {};
}

void FileSource::begin_range(const OpenRange& range) {
    const Input& input = *range.input;
    range_index_ = range.index;
    stage_ = Stage::unchosen;
    is_tuned_ = has_used_fast_reader_ = has_used_recovery_ = false;
    plain_reader_.reset();
    if (settings_.pipe_size && input.is_pipe()) set_pipe_size(input.fd(), input.name(), *settings_.pipe_size, log_);
}

ReadResult FileSource::read_range(OpenRange& range, uint64_t max_bytes, Poller& poller) {
    const Extent extent = range.extents.find_extent(*range.input, range.position);
    max_bytes = std::min(max_bytes, extent.end - range.position);
    if (extent.is_hole) {
        const uint64_t size = std::min(max_bytes, range.end - range.position);
        return size > 0 ? ReadResult{make_zeros(size)} : ReadResult::end();
    }
    ReadResult read = read_data(range, max_bytes, poller);
    if (read.chunk.kind == Chunk::Kind::hole) read.chunk = make_zeros(read.chunk.size);
    return read;
}

// The memory is never written, so it is the kernel's one page of zeros.
Chunk FileSource::make_zeros(uint64_t size) {
    if (sink_.holes) return Chunk::hole(size);
    if (!zero_pages_) zero_pages_ = std::make_shared<Mapping>(huge_page_size, Pages::huge);
    const Bytes zeros = zero_pages_->bytes().first(std::min<uint64_t>(size, max_undelivered_size));
    return Chunk::in_memory(zeros, zeros.size() >= min_vmsplice_size, zero_pages_);
}

ReadResult FileSource::read_data(OpenRange& range, uint64_t max_bytes, Poller& poller) {
    Input& input = *range.input;
    const bool is_within_size = range.position < range.get_stored_end();
    const bool takes_range =
        sink_.file_ranges && (sink_.is_discarded || (input.is_regular() && !settings_.recovery_reader));
    if (takes_range && is_within_size && has_reliable_size(input)) {
        input.seek(range.position);
        return {Chunk::in_file(input.fd(), std::min(max_bytes, range.get_stored_end() - range.position))};
    }
    if (stage_ == Stage::unchosen) stage_ = can_use_fast_reader(range) ? Stage::fast : Stage::splice;
    if (stage_ == Stage::fast) {
        inputs_.open_ahead(settings_.fast_reader->get_readahead_count());
        ReadResult read = settings_.fast_reader->read_chunk(inputs_.get_open_ranges(), max_bytes);
        if (!read.is_end) return read;
        stage_ = Stage::splice;
        has_used_fast_reader_ = true;
    }
    if (stage_ == Stage::recovery) {
        ReadResult read = settings_.recovery_reader->read_chunk(inputs_.get_open_ranges(), max_bytes);
        if (!read.is_end) return read;
        stage_ = Stage::plain;
    }
    if (!input.is_seekable && input.cursor != range.position) return skip_to_start(range, poller);
    if (range.position == range.end) return ReadResult::end();

    ReadResult read = read_sequentially(range, std::min(max_bytes, range.end - range.position), poller);
    if (has_used_fast_reader_ && range.position >= input.size() && read.chunk.size > 0)
        log_.fall_back(input.name(), "holds more than its size says");
    return read;
}

bool FileSource::can_use_fast_reader(const OpenRange& range) {
    const Input& input = *range.input;
    const FileReader* reader = settings_.fast_reader.get();
    if (reader == nullptr || S_ISDIR(input.get_stat().st_mode) || !reader->accepts_range(range)) return false;
    if (!input.is_stored()) {
        log_.fall_back(input.name(), "not a regular file or block device");
        return false;
    }
    if (input.is_on_fuse && (!input.is_seekable || !reader->may_read_fuse())) {
        log_.fall_back(input.name(), "a FUSE file is read in order");
        return false;
    }
    return true;
}

ReadResult FileSource::read_sequentially(OpenRange& range, uint64_t max_bytes, Poller& poller) {
    Input& input = *range.input;
    input.seek(range.position);
    if (sink_.large_buffers && !std::exchange(is_tuned_, true)) tune_input(input);
    const bool may_splice = settings_.splicing == Splicing::always ||
                            (settings_.splicing == Splicing::to_discard && sink_.is_discarded && input.is_pipe());
    if (stage_ == Stage::splice && may_splice && sink_.pipe_slots) {
        ReadResult read = splice_reader_.read_chunk(input, max_bytes, poller);
        if (!read.is_end) return read;
        stage_ = Stage::plain;
    }
    return plain_reader_.read_chunk(input, max_bytes, poller);
}

// A stream cannot seek, so what lies before a range is read and dropped.
ReadResult FileSource::skip_to_start(const OpenRange& range, Poller& poller) {
    Input& input = *range.input;
    if (input.cursor > range.position)
        throw InputError(InputError::Kind::read, input.name(), "cannot seek back: the ranges of a stream must ascend");
    if (plain_reader_.read_chunk(input, range.position - input.cursor, poller).is_end)
        throw range.make_past_end_error();
    return {};
}

void FileSource::tune_input(const Input& input) const {
    // This doubles the read-ahead of a cold file.
    const bool is_large_file = input.is_stored() && input.size() > default_chunk_size;
    if (is_large_file && !input.is_shared()) ::posix_fadvise(input.fd(), 0, 0, POSIX_FADV_SEQUENTIAL);
    if (!input.is_pipe() || settings_.pipe_size) return;
    if (settings_.grows_pipes) grow_pipe(input.fd());
    else if (sink_.is_discarded) grow_default_pipe(input.fd());
}

void read_all(const Selection& selection, const Observer& observer, InputHooks hooks) {
    FallbackLog log;
    FileSource source(selection, {.hooks = std::move(hooks)}, log);
    Poller poller;
    while (true) {
        const ReadResult read = source.read_chunk(unlimited, poller);
        if (read.is_end) return;
        if (read.chunk.size > 0) observer(read.chunk.bytes());
    }
}

void read_text_file(const std::string& path, const std::function<void(std::string_view)>& observer) {
    TextDecoder decoder;
    read_all(Selection({path}), [&](Bytes bytes) { observer(decoder.decode(as_text(bytes))); });
    observer(decoder.decode({}));
}

} // namespace penstock
