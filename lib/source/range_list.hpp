#pragma once

#include "source/list_columns.hpp"
#include "source/selection.hpp"

#include <unordered_map>

namespace penstock {

// Parses "START LENGTH PATH" lines from blocks of text. A bad line throws a UsageError that gives its number.
class RangeListParser {
  public:
    void feed(std::string_view text);
    Selection finish();

  private:
    void end_line();
    void add_line(std::string_view line);
    void add_row(ListColumns::Row row);

    std::string line_;
    size_t line_number_ = 1;
    bool after_carriage_return_ = false;
    std::optional<ListColumns> columns_;
    // A bad line before the first range is a title if a header follows it. Otherwise this is what was wrong with it.
    std::optional<std::string> title_error_;
    std::unordered_map<std::string, size_t> path_numbers_;
    std::vector<std::string> paths_;
    std::vector<Selection::Entry> entries_;
    std::vector<size_t> last_entries_;
};

} // namespace penstock
