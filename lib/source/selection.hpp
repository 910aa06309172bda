#pragma once

#include "base/units.hpp"

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

namespace penstock {

// A thousand times the columns of a large query; at 24 bytes each, 240 MB.
constexpr size_t max_listed_ranges = 10'000'000;
constexpr size_t max_list_line = 8 * KiB;

struct Range {
    uint64_t start = 0;
    // `unlimited` runs to the end of the file.
    uint64_t length = unlimited;

    bool operator==(const Range&) const = default;
};

// "START:LENGTH" or "START:"
Range parse_range(std::string_view text);

// What to read, in order: ranges of named files. The name "-" is standard input.
class Selection {
  public:
    struct Entry {
        size_t path;
        Range range;
    };

    // Each of `ranges` from each of `paths`. No paths means standard input, and no ranges the whole file.
    explicit Selection(std::vector<std::string> paths = {}, std::vector<Range> ranges = {});
    Selection(std::vector<std::string> paths, std::vector<Entry> listed, std::vector<size_t> last_entries);

    const std::vector<std::string>& paths() const { return paths_; }
    size_t size() const { return ranges_.empty() ? listed_.size() : paths_.size() * ranges_.size(); }
    Entry operator[](size_t index) const;
    bool is_last_of_its_path(size_t index) const;
    bool has_only_whole_files() const { return ranges_.size() == 1 && ranges_[0] == Range{}; }
    // The path, if this selects all of one file and nothing else.
    std::optional<std::string> get_whole_file() const;

    // What stat(2) said of each path, if there are many and a check has needed that. See operands.hpp.
    mutable std::vector<std::optional<struct stat>> known_stats;

  private:
    std::vector<std::string> paths_;
    // Either these apply to every path, or the entries are listed one by one.
    std::vector<Range> ranges_;
    std::vector<Entry> listed_;
    std::vector<size_t> last_entries_;
};

} // namespace penstock
