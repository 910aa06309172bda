#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace penstock {

// The columns of a range list, as its header names them.
class ListColumns {
  public:
    struct Row {
        std::string start, length, path;
    };

    // Nothing if `line` is no header.
    static std::optional<ListColumns> parse_header(std::string_view line);

    // Whether they are just those of a list without a header.
    bool is_default() const {
        return indexes_ == std::array<size_t, 3>{0, 1, 2} && column_count_ <= 3 && delimiter_ != '|';
    }
    // Throws a UsageError if the line does not fit the header.
    Row parse_row(std::string_view line) const;

  private:
    // A space stands for any run of blanks.
    char delimiter_ = ' ';
    size_t column_count_ = 0;
    // Of the start, the length and the path.
    std::array<size_t, 3> indexes_{};
};

} // namespace penstock
