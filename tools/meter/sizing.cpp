#include "sizing.hpp"

#include "display.hpp"
#include "line_count.hpp"

#include <fcntl.h>
#include <fts.h>
#include <linux/major.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

namespace penstock::meter {
namespace {

// /dev/zero, /dev/urandom and their kin; not a tape.
bool is_one_memory_device(const Selection& inputs) {
    const std::optional<struct stat> status = stat_operand(inputs.paths().front());
    return inputs.size() == 1 && status && S_ISCHR(status->st_mode) && major(status->st_rdev) == MEM_MAJOR;
}

// The space after the offset of each block device among them.
std::vector<uint64_t> list_free_device_bytes(const OutputFiles& outputs) {
    std::vector<uint64_t> sizes;
    for (const OutputFiles::Output& output : outputs.get_outputs())
        if (const std::optional<File>& file = output.file; file && file->is_block_device())
            sizes.push_back(file->size() - std::min(file->size(), file->offset()));
    return sizes;
}

} // namespace

Sizing compute_expected_size(const Settings& settings, const Selection& inputs, const OutputFiles& outputs) {
    const bool is_size_given = settings.size != 0 || settings.size_of;
    const bool counts_lines = settings.display.lines;
    const ReportedSizes reported = get_reported_sizes(inputs);
    const std::vector<uint64_t> device_sizes = list_free_device_bytes(outputs);
    Sizing sizing{.expected = settings.size, .is_limit_required = settings.stops_at_size && is_size_given};
    if (sizing.is_limit_required) sizing.limit = settings.size;
    // A device filled from /dev/zero is done when it is full. An image that does not fit is an error.
    const bool fills_device = settings.stops_at_size || is_one_memory_device(inputs);
    if (fills_device && !device_sizes.empty() && !is_size_given && !counts_lines)
        sizing.limit = std::ranges::min(device_sizes);

    const uint64_t known_size =
        settings.decompresses ? 0 : reported.total - std::min(reported.total, settings.skip_size);
    const bool is_length_known = !reported.has_streams && !settings.decompresses;
    if (!counts_lines)
        outputs.require_space(
            std::min(is_length_known ? known_size : std::max(known_size, settings.size), sizing.limit));
    else if (sizing.limit == unlimited) outputs.require_space(known_size);

    if (settings.size != 0) return sizing;
    if (settings.decompresses && !reported.has_streams) {
        sizing.expected = reported.total;
        sizing.basis = SizeBasis::compressed_input;
    } else if (counts_lines) {
        if (Display::shows_anything(settings) && settings.skip_size == 0)
            sizing.expected = count_lines(inputs, get_unit(settings));
    } else if (is_length_known) {
        sizing.expected = std::min(known_size, sizing.limit);
    } else if (!device_sizes.empty()) {
        sizing.expected = std::min(std::ranges::max(device_sizes), sizing.limit);
        sizing.basis = SizeBasis::device;
    }
    return sizing;
}

uint64_t measure_path(const std::string& path) {
    std::string root = path;
    const std::array<char*, 2> roots{root.data(), nullptr};
    const auto close = [](FTS* walk) { ::fts_close(walk); };
    const std::unique_ptr<FTS, decltype(close)> walk(
        ::fts_open(roots.data(), FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, nullptr));
    if (!walk) throw Error(path, errno);
    uint64_t total = 0;
    while (const FTSENT* entry = ::fts_read(walk.get())) {
        if (entry->fts_errno != 0) throw Error(entry->fts_path, entry->fts_errno);
        if (entry->fts_info == FTS_F)
            total = std::min(total + static_cast<uint64_t>(entry->fts_statp->st_size), max_size);
        if (entry->fts_level != FTS_ROOTLEVEL || entry->fts_info == FTS_F || S_ISDIR(entry->fts_statp->st_mode))
            continue;
        if (!S_ISBLK(entry->fts_statp->st_mode))
            throw Error(path, "has no size: not a file, directory or block device");
        total = File::open(path, O_RDONLY).size();
    }
    return total;
}

uint64_t measure_expected_size(const std::string& path, Unit unit) {
    const uint64_t size = measure_path(path);
    if (!unit.line_end) return size;
    if (!S_ISREG(File::open(path, O_RDONLY).get_stat().st_mode))
        throw Error(path, "-l -s @PATH counts the lines of a regular file");
    return count_lines(Selection({path}), unit);
}

} // namespace penstock::meter
