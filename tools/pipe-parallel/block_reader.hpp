#pragma once

#include "stream/interfaces.hpp"

#include <deque>

namespace penstock::parallel {

// Also of the header.
constexpr uint64_t max_record_size = 1 * GiB;

struct BlockSettings {
    uint64_t size = 4 * MiB;
    Unit line{std::byte{'\n'}};
    bool cuts_anywhere = false;
    uint64_t record_line_count = 1;
    uint64_t header_line_count = 0;
    std::optional<Duration> timeout{};
};

// The input of one job.
struct Block {
    // In the whole input.
    uint64_t offset = 0;
    std::deque<Chunk> chunks{};
};

// Cuts a source into blocks, without copying it. A block is as many whole records as fit its size, and at least one;
// so unless a timeout is set, the blocks do not depend on how the bytes arrive.
class BlockReader {
  public:
    BlockReader(Source& source, BlockSettings settings) : source_(source), settings_(settings) {}

    // Nothing at the end of the input, or after a request to stop. There is always a first block.
    std::optional<Block> read_block(Poller& poller);
    uint64_t get_offset() const { return offset_; }

  private:
    bool is_reading_header() const { return header_lines_seen_ < settings_.header_line_count; }
    void read_source(Poller& poller);
    Chunk take_unscanned(uint64_t size);
    void scan_header();
    void scan_records();
    Block cut_block(uint64_t size);

    Source& source_;
    BlockSettings settings_;
    Chunk unscanned_;
    bool has_ended_ = false;
    bool has_first_block_ = false;

    std::deque<Chunk> header_;
    uint64_t header_lines_seen_ = 0;
    // The next block so far, of which the first `whole_size_` bytes are whole records.
    std::deque<Chunk> pending_;
    uint64_t offset_ = 0;
    uint64_t pending_size_ = 0;
    uint64_t whole_size_ = 0;
    uint64_t lines_after_whole_ = 0;
    std::optional<Time> deadline_;
};

// Extends the last chunk where it can, so that many small reads take no more memory than one large one.
void append_chunk(std::deque<Chunk>& chunks, Chunk chunk);

} // namespace penstock::parallel
