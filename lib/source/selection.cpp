#include "source/selection.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace penstock {

Range parse_range(std::string_view text) {
    const std::vector<std::string_view> parts = split(text, ':');
    if (parts.size() != 2) throw UsageError("expected START:LENGTH, or START: for the rest of the file");
    return {parse_size(parts[0]), trimmed(parts[1]).empty() ? unlimited : parse_size(parts[1])};
}

Selection::Selection(std::vector<std::string> paths, std::vector<Range> ranges)
    : paths_(std::move(paths)), ranges_(std::move(ranges)) {
    if (paths_.empty()) paths_.emplace_back("-");
    if (ranges_.empty()) ranges_.emplace_back();
}

Selection::Selection(std::vector<std::string> paths, std::vector<Entry> listed, std::vector<size_t> last_entries)
    : paths_(std::move(paths)), listed_(std::move(listed)), last_entries_(std::move(last_entries)) {}

Selection::Entry Selection::operator[](size_t index) const {
    return ranges_.empty() ? listed_[index] : Entry{index / ranges_.size(), ranges_[index % ranges_.size()]};
}

bool Selection::is_last_of_its_path(size_t index) const {
    return ranges_.empty() ? last_entries_[listed_[index].path] == index : (index + 1) % ranges_.size() == 0;
}

std::optional<std::string> Selection::get_whole_file() const {
    const bool is_whole_file = size() == 1 && (*this)[0].range == Range{} && paths_[0] != "-";
    return is_whole_file ? std::optional(paths_[0]) : std::nullopt;
}

} // namespace penstock
