#pragma once

#include "base/error.hpp"
#include "os/file.hpp"
#include "source/selection.hpp"
#include "stream/interfaces.hpp"

#include <deque>

namespace penstock {

// An input file while it is open.
struct Input : File {
    explicit Input(File file);

    // Moves a seekable file's descriptor to `position`.
    void seek(uint64_t position);
    InputError make_read_error(int code) const;
    // Virtual files take no blocks, and report sizes at random.
    bool may_be_virtual() const;

    // A FUSE server may misreport sizes, ignore offsets or hang at any of them, so its files are read as cat would.
    bool is_on_fuse;
    bool is_seekable;
    // The descriptor's offset when we got it; ranges count from here.
    uint64_t origin;
    // Its offset now. For a stream, the bytes passed on or skipped.
    uint64_t cursor;
    // The rest of a message that had to be read whole.
    Chunk unread;
    // The file opened again with O_DIRECT, once a reader has tried that: the flag must reach neither a shared
    // descriptor nor the plain reads that finish a file. The alignment is 1 if it was refused.
    std::optional<OwnedFd> direct_fd;
    size_t direct_alignment_size = 1;
    // Asked for once, by a reader that would otherwise pass the page cache by.
    std::optional<bool> is_cached;
};

struct Extent {
    bool is_hole = false;
    uint64_t end = 0;
};

// Tells the holes of a range from its data, for a reader that moves forward through it.
class ExtentFinder {
  public:
    ExtentFinder() = default;
    ExtentFinder(const Input& input, uint64_t length);

    // What lies at `position`, and up to where. A hole is queried anew each time, because it may have been filled or
    // truncated; data is simply read, so that answer cannot go stale.
    Extent find_extent(const Input& input, uint64_t position);
    uint64_t get_data_end() const { return data_end_; }

  private:
    uint64_t data_end_ = unlimited;
};

// One range of one input, and how far it has been read.
struct OpenRange {
    // Where it ends within the size that the file reported.
    uint64_t get_stored_end() const { return std::min(end, input->size()); }
    InputError make_past_end_error() const;

    std::shared_ptr<Input> input;
    // In the selection.
    size_t index;
    Range requested;
    uint64_t position;
    uint64_t end;
    ExtentFinder extents{};
    // Of `position` in the whole stream, once this is the current range.
    uint64_t stream_offset = 0;
};

// Another way than read(2) through a stored file.
class FileReader {
  public:
    FileReader() = default;
    FileReader(const FileReader&) = delete;
    FileReader& operator=(const FileReader&) = delete;
    virtual ~FileReader() = default;

    virtual void configure(const SinkCapabilities& /*capabilities*/) {}
    // False for a range that it leaves to read(2) by choice, which is no fallback.
    virtual bool accepts_range(const OpenRange& /*range*/) const { return true; }
    // For that it must issue one read at a time, in order and through the page cache, just as read(2) would.
    virtual bool may_read_fuse() const { return false; }
    // How many of the following ranges it can read ahead into.
    virtual size_t get_readahead_count() const { return 0; }
    // The bytes at the position of the first range. Ends where it can do no more, at the reported size at the latest.
    virtual ReadResult read_chunk(const std::deque<OpenRange>& ranges, uint64_t max_bytes) = 0;
};

} // namespace penstock
