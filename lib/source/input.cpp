#include "source/input.hpp"

#include "base/format.hpp"

namespace penstock {
namespace {

// A shorter hole is quicker to read than to skip. It is seldom alone, so what follows it is read without a query too.
constexpr uint64_t min_skipped_hole_size = 64 * KiB;
constexpr uint64_t unqueried_size = 128 * KiB;

} // namespace

Input::Input(File file)
    : File(std::move(file)), is_on_fuse(is_on_filesystem(FileSystem::fuse)),
      is_seekable(is_stored() && (!is_on_fuse || ::lseek(fd(), 0, SEEK_CUR) >= 0)),
      origin(is_seekable && is_shared() ? offset() : 0), cursor(origin) {}

void Input::seek(uint64_t position) {
    if (position == cursor) return;
    if (::lseek(fd(), static_cast<off_t>(position), SEEK_SET) < 0) throw read_error(name(), errno, position);
    cursor = position;
}

InputError Input::make_read_error(int code) const {
    return read_error(name(), code, is_stored() ? std::optional(cursor) : std::nullopt);
}

bool Input::may_be_virtual() const {
    constexpr uint64_t max_virtual_size = 64 * KiB;
    return is_regular() && get_stat().st_blocks == 0 && size() <= max_virtual_size;
}

ExtentFinder::ExtentFinder(const Input& input, uint64_t length) {
    if (length > unqueried_size && input.may_have_holes() && !input.is_on_fuse) data_end_ = 0;
}

Extent ExtentFinder::find_extent(const Input& input, uint64_t position) {
    if (position < data_end_) return {false, data_end_};
    const uint64_t hole_end = input.find_hole_end(position);
    if (hole_end - position >= min_skipped_hole_size) return {true, hole_end};
    data_end_ = hole_end > position ? round_up(hole_end, unqueried_size) : input.find_data_end(position);
    return {false, data_end_};
}

InputError OpenRange::make_past_end_error() const {
    const std::string length = requested.length == unlimited ? "" : std::to_string(requested.length);
    return {InputError::Kind::read, input->name(),
            fmt::format("range {}:{} runs past the end", requested.start, length)};
}

} // namespace penstock
