#include "sink/writeback.hpp"

#include "base/error.hpp"

#include <fcntl.h>

#include <algorithm>

namespace penstock {
namespace {

// Progress moves in steps of one segment. The backlog keeps a fast device busy, and a slow one for a few seconds.
constexpr uint64_t segment_size = 1 * MiB;
constexpr uint64_t max_backlog = 16 * MiB;

} // namespace

void Writeback::record_write(uint64_t size, uint64_t end) {
    const uint64_t start = end - std::min(size, end);
    if (segments_.empty() || segments_.back().size >= segment_size) segments_.push_back({start, end, 0});
    Segment& last = segments_.back();
    last = {std::min(last.start, start), std::max(last.end, end), last.size + size};
    backlog_ += size;
    if (last.size >= segment_size) sync(last, SYNC_FILE_RANGE_WRITE);
}

bool Writeback::is_full() const { return backlog_ >= max_backlog; }

void Writeback::wait_for_oldest() {
    if (!supports_ranges_) {
        if (::fdatasync(file_.fd()) != 0) throw write_error(file_.name(), errno, segments_.front().start);
        segments_.clear();
        backlog_ = 0;
        return;
    }
    sync(segments_.front(), SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
    backlog_ -= segments_.front().size;
    segments_.pop_front();
}

// A refusal costs only the bound on the backlog: the final flush still finds any error.
void Writeback::sync(const Segment& segment, unsigned flags) const {
    const auto length = static_cast<off_t>(segment.end - segment.start);
    const IoResult result =
        to_io_result(::sync_file_range(file_.fd(), static_cast<off_t>(segment.start), length, flags));
    if (!result && !is_unsupported(result) && result.error() != EINTR)
        throw write_error(file_.name(), result.error(), segment.start);
}

} // namespace penstock
