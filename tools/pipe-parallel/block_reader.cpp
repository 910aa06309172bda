#include "block_reader.hpp"

#include "base/error.hpp"
#include "base/format.hpp"

namespace penstock::parallel {

void append_chunk(std::deque<Chunk>& chunks, Chunk chunk) {
    if (chunks.empty() || !chunks.back().extend(chunk)) chunks.push_back(std::move(chunk));
}

std::optional<Block> BlockReader::read_block(Poller& poller) {
    while (!poller.get_stop_token().stop_requested()) {
        const bool is_due = pending_size_ >= settings_.size || (deadline_ && now() >= *deadline_);
        if (whole_size_ > 0 && is_due) return cut_block(whole_size_);
        if (has_ended_)
            return pending_size_ > 0 || !has_first_block_ ? std::optional(cut_block(pending_size_)) : std::nullopt;
        if (unscanned_.size == 0) read_source(poller);
        else if (is_reading_header()) scan_header();
        else scan_records();
    }
    return std::nullopt;
}

void BlockReader::read_source(Poller& poller) {
    // Fresh pages can go to a job without a copy, but do not repay a short input.
    if (offset_ + pending_size_ >= 1 * MiB)
        source_.configure({.vmsplice = true, .ignores_boundaries = true, .large_buffers = true});
    poller.set_timeout(deadline_.transform([](Time deadline) { return std::max<Duration>(deadline - now(), 0s); }));
    unscanned_ = {};
    ReadResult read = source_.read_chunk(unlimited, poller);
    unscanned_ = std::move(read.chunk);
    has_ended_ = read.is_end;
}

Chunk BlockReader::take_unscanned(uint64_t size) {
    Chunk piece = unscanned_.get_prefix(size);
    unscanned_.remove_prefix(piece.size);
    return piece;
}

void BlockReader::scan_header() {
    Chunk piece =
        take_unscanned(settings_.line.get_prefix_size(settings_.header_line_count - header_lines_seen_, unscanned_));
    header_lines_seen_ += settings_.line.count(piece);
    offset_ += piece.size;
    if (offset_ > max_record_size)
        throw Error("standard input", "the header is longer than " + format_size(max_record_size));
    append_chunk(header_, std::move(piece));
}

void BlockReader::scan_records() {
    const uint64_t line_count = settings_.record_line_count;
    const bool is_oversized = pending_size_ >= settings_.size;
    Chunk piece =
        take_unscanned(is_oversized ? settings_.line.get_prefix_size(line_count - lines_after_whole_, unscanned_)
                                    : settings_.size - pending_size_);
    const uint64_t start = std::exchange(pending_size_, pending_size_ + piece.size);
    if (pending_size_ > max_record_size)
        throw Error("standard input", fmt::format("the record at offset {} is longer than {}; --bytes cuts anywhere",
                                                  offset_, format_size(max_record_size)));

    const uint64_t lines = line_count > 1 ? lines_after_whole_ + settings_.line.count(piece) : 1;
    lines_after_whole_ = lines % line_count;
    if (settings_.cuts_anywhere) {
        whole_size_ = pending_size_;
    } else if (lines >= line_count) {
        // Going back over the line ends that follow the last record's.
        size_t end = piece.bytes().size();
        for (uint64_t index = 0; index <= lines_after_whole_ && end != std::string_view::npos; ++index) {
            const void* found = ::memrchr(piece.data, std::to_integer<int>(*settings_.line.line_end), end);
            end = found != nullptr ? static_cast<const std::byte*>(found) - piece.data : std::string_view::npos;
        }
        if (end != std::string_view::npos) whole_size_ = start + end + 1;
    }
    append_chunk(pending_, std::move(piece));
    if (settings_.timeout && whole_size_ > 0 && !deadline_) deadline_ = now() + *settings_.timeout;
}

Block BlockReader::cut_block(uint64_t size) {
    Block block{offset_, header_};
    offset_ += size;
    pending_size_ -= size;
    while (size > 0) {
        const Chunk& piece = block.chunks.emplace_back(pending_.front().get_prefix(size));
        size -= piece.size;
        pending_.front().remove_prefix(piece.size);
        if (pending_.front().size == 0) pending_.pop_front();
    }
    whole_size_ = 0;
    deadline_.reset();
    has_first_block_ = true;
    return block;
}

} // namespace penstock::parallel
