#include "os/page_cache.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "os/fd.hpp"
#include "os/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <algorithm>
#include <vector>

namespace penstock {
namespace {

constexpr uint64_t max_view_size = 64 * MiB;

// To anyone else mincore claims that every page is cached.
bool may_query_cache(const File& file) {
    return file.get_stat().st_uid == ::geteuid() ||
           ::access(fmt::format("/proc/self/fd/{}", file.fd()).c_str(), W_OK) == 0;
}

// `start` is a multiple of the page size.
std::optional<uint64_t> cached_bytes_in_view(const File& file, uint64_t start, size_t size) {
    const Mapping view = Mapping::of_file(file.fd(), start, size);
    std::vector<unsigned char> pages(round_up(size, page_size()) / page_size());
    if (!view || ::mincore(view.data(), view.size(), pages.data()) != 0) return std::nullopt;
    const auto resident = std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; });
    return page_size() * static_cast<uint64_t>(resident);
}

std::optional<uint64_t> cached_bytes_in_extents(const File& file) {
    uint64_t cached = 0;
    for (uint64_t position = 0; position < file.size();) {
        if (file.may_have_holes()) position = round_down(file.find_hole_end(position), page_size());
        if (position >= file.size()) break;
        const size_t size = std::min(file.size() - position, max_view_size);
        const std::optional<uint64_t> part = cached_bytes_in_view(file, position, size);
        if (!part) return std::nullopt;
        cached += *part;
        position += size;
    }
    return std::min(cached, file.size());
}

bool is_cached_at(const File& file, uint64_t position) {
    if (may_query_cache(file)) return cached_bytes_in_view(file, round_down(position, page_size()), 1).value_or(0) > 0;
    // A read that may not wait fails if the page is missing, though it does start to fetch it.
    std::byte byte{};
    const iovec one_byte{&byte, 1};
    return ::preadv2(file.fd(), &one_byte, 1, static_cast<off_t>(position), RWF_NOWAIT) >= 0 || errno != EAGAIN;
}

} // namespace

bool seems_cached(const File& file, uint64_t start, uint64_t end) {
    constexpr uint64_t samples = 8;
    const uint64_t stride = std::max<uint64_t>((end - start) / samples, 1);
    // Other offsets each time, since a check can itself bring a page in.
    const uint64_t first = start + static_cast<uint64_t>(now().time_since_epoch().count()) * page_size() % stride;
    uint64_t hits = 0;
    for (uint64_t position = first; position < end; position += stride) {
        const uint64_t data = file.may_have_holes() ? file.find_hole_end(position) : position;
        if (data >= end || is_cached_at(file, data)) ++hits;
    }
    return 2 * hits >= samples;
}

void drop_clean_pages(const File& file) {
    if (const int error = ::posix_fadvise(file.fd(), 0, 0, POSIX_FADV_DONTNEED))
        throw Error(file.name(), format_errno("cannot evict", error));
}

bool evict(const File& file) {
    // This asks no flush of the device, which would cost more than a small file's read. But overlayfs ignores it.
    ::sync_file_range(file.fd(), 0, 0,
                      SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
    drop_clean_pages(file);
    if (cached_bytes(file).value_or(0) == 0) return true;
    ::fdatasync(file.fd());
    drop_clean_pages(file);
    return cached_bytes(file).value_or(0) == 0;
}

std::optional<uint64_t> cached_bytes(const File& file) {
    return may_query_cache(file) ? cached_bytes_in_extents(file) : std::nullopt;
}

} // namespace penstock
