#include "source/list_columns.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace penstock {
namespace {

constexpr size_t no_column = std::string_view::npos;

// In a quoted cell, "" stands for a quote. The cell at `rest_index` is the rest of the line unless it is quoted.
std::vector<std::string> split_cells(std::string_view line, char delimiter, size_t rest_index) {
    const std::string_view ends = delimiter == ' ' ? " \t" : std::string_view(&delimiter, 1);
    std::vector<std::string> cells;
    while (true) {
        line.remove_prefix(std::min(line.find_first_not_of(delimiter == '\t' ? " " : " \t"), line.size()));
        std::string cell;
        const bool is_quoted = line.starts_with('"');
        while (line.starts_with('"')) {
            const size_t close = line.find('"', 1);
            if (close == std::string_view::npos) throw UsageError("a cell has no closing quote");
            cell += line.substr(1, close - 1);
            line.remove_prefix(close + 1);
            if (line.starts_with('"')) cell += '"';
        }
        const size_t end = cells.size() == rest_index && !is_quoted ? std::string_view::npos : line.find_first_of(ends);
        cells.push_back(cell.append(trimmed(line.substr(0, end))));
        if (end == std::string_view::npos) break;
        line.remove_prefix(end + 1);
    }
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    return cells;
}

size_t find_column(const std::vector<std::string>& cells, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names)
        if (const auto cell = std::ranges::find(cells, name); cell != cells.end()) return cell - cells.begin();
    return no_column;
}

} // namespace

std::optional<ListColumns> ListColumns::parse_header(std::string_view line) {
    std::string header = lower_case(line.substr(0, line.find(" #")));
    const bool names_length = header.contains("len") || header.contains("size");
    if (!names_length || std::ranges::count(header, '"') % 2 != 0) return std::nullopt;
    for (const std::string_view name : {"file name", "file path"})
        if (const size_t index = header.find(name); index != std::string::npos)
            header.replace(index, name.size(), "file");
    for (const char delimiter : std::string_view(",;\t| ")) {
        ListColumns columns;
        columns.delimiter_ = delimiter;
        const std::vector<std::string> cells =
            split_cells(delimiter == ' ' ? trimmed(header) : header, delimiter, no_column);
        columns.column_count_ = cells.size();
        columns.indexes_ = {
            find_column(cells, {"start", "offset"}), find_column(cells, {"length", "len", "size"}),
            find_column(cells, {"path", "file", "filename", "file_name", "filepath", "file_path", "name"})};
        auto& [start, length, path] = columns.indexes_;
        if (start == no_column || length == no_column) continue;
        if (path == no_column && start == 0 && length == 1) path = 2;
        if (path == no_column) throw UsageError("the header has no column named path or file");
        return columns;
    }
    return std::nullopt;
}

ListColumns::Row ListColumns::parse_row(std::string_view line) const {
    const auto [start, length, path] = indexes_;
    const bool is_blank_delimited = delimiter_ == ' ';
    const size_t rest_index = is_blank_delimited && path + 1 == column_count_ ? path : no_column;
    std::vector<std::string> cells = split_cells(is_blank_delimited ? trimmed(line) : line, delimiter_, rest_index);
    if (cells.size() > column_count_ || cells.size() <= std::ranges::max(indexes_))
        throw UsageError(fmt::format("has {} cells, but the header has {}", cells.size(), column_count_));
    return {std::move(cells[start]), std::move(cells[length]), std::move(cells[path])};
}

} // namespace penstock
