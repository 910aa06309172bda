#include "diagnosis.hpp"

#include "base/format.hpp"

#include <algorithm>

namespace penstock {
namespace {

constexpr size_t max_lines = 20;

std::string counted(uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string description(const Finding& finding) {
    const std::string range = fmt::format("offset {}, {}", finding.start, counted(finding.size, "byte"));
    switch (finding.kind) {
    case Finding::Kind::zeros: return range + ": zeros";
    case Finding::Kind::flipped_bits: return fmt::format("{}: flipped bits ({})", range, finding.bits);
    case Finding::Kind::other_data: return range + ": other data, in which many bits are flipped";
    case Finding::Kind::misplaced:
        return fmt::format("{}: the stream's own bytes from offset {}", range, finding.origin);
    case Finding::Kind::slip: break;
    }
    const char* extra = finding.bad_bytes > 0 ? "repeated" : "inserted before it";
    return fmt::format("offset {}: {} {}; the stream goes on from its offset {}", finding.start,
                       counted(std::abs(finding.shift), "byte"), finding.shift > 0 ? "dropped" : extra, finding.origin);
}

} // namespace

Report::Intervals bad_ranges(const std::vector<Finding>& findings) {
    Report::Intervals ranges;
    for (const Finding& finding : findings) {
        const uint64_t end = finding.start + finding.bad_bytes;
        if (!ranges.empty() && finding.start <= ranges.back().first + ranges.back().second) {
            auto& [start, length] = ranges.back();
            length = std::max(length, end - start);
        } else if (ranges.size() < max_reported_ranges) {
            ranges.emplace_back(finding.start, finding.bad_bytes);
        }
    }
    return ranges;
}

// The last write to each place wins. So the start of such a drive shows bytes from several times its size further on,
// and the distance falls by that size at each step until the last part is right.
std::optional<uint64_t> wrap_size(const std::vector<Finding>& findings) {
    std::vector<Finding> misplaced;
    for (const Finding& finding : findings)
        if (finding.kind == Finding::Kind::misplaced) misplaced.push_back(finding);
    if (misplaced.empty()) return std::nullopt;
    const int64_t size = misplaced.back().shift;
    constexpr int64_t sector = 512;
    if (size <= 0 || size % sector != 0) return std::nullopt;
    // One block in the wrong place proves nothing, unless the damage begins with the drive.
    if (misplaced.size() == 1 && misplaced[0].start >= sector) return std::nullopt;
    for (size_t index = 1; index < misplaced.size(); ++index)
        if (misplaced[index - 1].shift - misplaced[index].shift != size) return std::nullopt;
    return size;
}

std::optional<uint64_t> find_real_capacity(const std::vector<Finding>& findings, uint64_t end) {
    if (const std::optional<uint64_t> size = wrap_size(findings)) return size;
    constexpr uint64_t sector_size = 512;
    constexpr uint64_t min_lost_size = 64 * KiB;
    const Report::Intervals ranges = bad_ranges(findings);
    if (ranges.size() != 1) return std::nullopt;
    // A few bytes at either end of the range can be right by chance.
    const auto [start, length] = ranges[0];
    const bool is_lost_tail = start >= sector_size && length >= min_lost_size && start + length + sector_size > end;
    return is_lost_tail ? std::optional(round_down(start, sector_size)) : std::nullopt;
}

std::vector<std::string> diagnosis(const std::vector<Finding>& findings) {
    std::vector<std::string> lines;
    for (const Finding& finding : std::span(findings).first(std::min(findings.size(), max_lines)))
        lines.push_back(description(finding));
    if (findings.size() > max_lines) lines.emplace_back("more damage follows; the report's bad_ranges lists it");
    if (const std::optional<uint64_t> size = wrap_size(findings))
        lines.push_back(fmt::format("this looks like a fake drive that wraps round after {} bytes ({})", *size,
                                    format_size(*size)));
    return lines;
}

} // namespace penstock
