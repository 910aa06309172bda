#include "source/range_list.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <utility>

namespace penstock {
namespace {

constexpr size_t max_title_lines = 20;
constexpr std::string_view delimiters = ",;";
constexpr std::string_view separators = " \t,;";

// Removes a field and the separator after it: blanks, with at most one comma or semicolon among them.
std::string_view take_field(std::string_view& line, char& delimiter) {
    const size_t closing_quote = line.starts_with('"') ? line.find('"', 1) : 0;
    std::string_view field = line.substr(0, line.find_first_of(separators, closing_quote));
    line = trimmed(line.substr(field.size()));
    delimiter = line.find_first_of(delimiters) == 0 ? line[0] : ' ';
    if (delimiter != ' ') line = trimmed(line.substr(1));
    if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"')) field = field.substr(1, field.size() - 2);
    return field;
}

// The rest of the line, or a quoted string in which "" stands for a quote, as spreadsheets write it.
std::string path_from(std::string_view rest) {
    if (!rest.starts_with('"')) {
        for (size_t hash = 1; (hash = rest.find('#', hash)) != std::string_view::npos; ++hash)
            if (rest[hash - 1] == ' ' || rest[hash - 1] == '\t') return std::string(trimmed(rest.substr(0, hash)));
        return std::string(rest);
    }
    std::string path;
    for (size_t at = 1; at < rest.size(); ++at) {
        const bool is_quote = rest[at] == '"';
        if (is_quote) ++at;
        if (is_quote && !rest.substr(at).starts_with('"')) {
            const std::string_view after = trimmed(rest.substr(at));
            if (!after.empty() && !after.starts_with('#')) throw UsageError("text follows the quoted PATH");
            return path;
        }
        path += rest[at];
    }
    throw UsageError("PATH has no closing quote");
}

// A spreadsheet's error value looks like a comment, but stands for a range that is missing. Each language has its own:
// #REF!, #NAME?, #DIV/0!, #N/A, #BEZUG!, #NV, and ##### for a column that is too narrow.
bool is_comment(std::string_view line) {
    if (!line.starts_with('#')) return false;
    const size_t end = std::min(line.find_first_of(separators), line.size());
    const std::string_view word = line.substr(1, end - 1);
    const std::string_view rest = line.substr(end);
    const bool in_capitals =
        !word.empty() && word.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string_view::npos;
    if (!in_capitals || (word[0] >= '0' && word[0] <= '9')) return true;
    if (word.ends_with('!') || word.ends_with('?') || word == "N/A") return false;
    // Anything else, such as a row of # signs or a shouted word, is a cell only if a LENGTH cell follows.
    const bool in_a_table = rest.find_first_of(",;\t") == 0;
    const size_t next_cell = rest.find_first_not_of(separators);
    return !in_a_table || next_cell == std::string_view::npos || rest.find_first_of("#0123456789") != next_cell;
}

// For a list without a header, or with the usual one.
ListColumns::Row parse_default_row(std::string_view line) {
    char first_delimiter = 0;
    char second_delimiter = 0;
    const std::string_view start = take_field(line, first_delimiter);
    const std::string_view length = take_field(line, second_delimiter);
    // Empty columns at the end. A spreadsheet would have quoted a name that ends in its delimiter.
    while (second_delimiter != ' ' && line.ends_with(second_delimiter)) line.remove_suffix(1);
    // "4,096 100 f" and "0 4,096 f" would otherwise be ranges of files named "100 f" and "096 f".
    if (first_delimiter != second_delimiter && line.find_first_not_of("0123456789") > 0 &&
        line.find_first_of(separators) != std::string_view::npos)
        throw UsageError("mixed separators are ambiguous here; write numbers without commas");
    return {std::string(start), std::string(length), path_from(line)};
}

// "1.024E+03", as a spreadsheet writes 1024. With fewer digits than the number has, it may have been rounded.
std::optional<std::string> expand_exponent(std::string_view field) {
    const size_t mark = std::min(field.find("E+"), field.find("e+"));
    if (mark == std::string_view::npos) return std::nullopt;
    std::string digits(field.substr(0, mark));
    if (digits.find_first_of(".,") == 1) digits.erase(1, 1);
    else if (digits.size() != 1) return std::nullopt;
    const uint64_t exponent = parse_integer(field.substr(mark + 2));
    if (exponent >= digits.size()) throw UsageError("may have been rounded; save the numbers with all their digits");
    if (digits.find_first_not_of('0', exponent + 1) != std::string::npos) throw UsageError("not a whole number");
    return digits.substr(0, exponent + 1);
}

uint64_t size_field(const char* name, std::string_view field) {
    try {
        return parse_size(expand_exponent(field).value_or(std::string(field)));
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("{} '{}': {}", name, field, error.what()));
    }
}

} // namespace

void RangeListParser::feed(std::string_view text) {
    while (!text.empty()) {
        if (after_carriage_return_ && text.starts_with('\n')) text.remove_prefix(1);
        after_carriage_return_ = false;
        const size_t end = text.find_first_of("\r\n");
        line_ += text.substr(0, end);
        if (line_.size() > max_list_line)
            throw UsageError(fmt::format("line {}: longer than {} bytes", line_number_, max_list_line));
        if (end == std::string_view::npos) return;
        after_carriage_return_ = text[end] == '\r';
        end_line();
        text.remove_prefix(end + 1);
    }
}

Selection RangeListParser::finish() {
    end_line();
    if (title_error_) throw UsageError(*title_error_);
    return {std::move(paths_), std::move(entries_), std::move(last_entries_)};
}

void RangeListParser::end_line() {
    const std::string_view line = trimmed(without_byte_order_mark(line_));
    try {
        if (line.contains('\0')) throw UsageError("holds a NUL byte; save the list as UTF-8 text");
        if (line.find_first_not_of(separators) != std::string_view::npos && !is_comment(line))
            add_line(without_byte_order_mark(line_));
    } catch (const UsageError& error) {
        if (!title_error_) title_error_ = fmt::format("line {}: {}", line_number_, error.what());
        const bool may_be_title = entries_.empty() && !columns_ && line_number_ <= max_title_lines;
        if (!may_be_title) throw UsageError(*title_error_);
    }
    if (title_error_ && !entries_.empty()) throw UsageError(*title_error_);
    line_.clear();
    ++line_number_;
}

void RangeListParser::add_line(std::string_view line) {
    // A row has a number, and a header none that stands alone. Concatenated lists repeat theirs.
    const bool may_be_header = entries_.empty() || line.find_first_of("0123456789") == std::string_view::npos;
    const bool starts_with_number = trimmed(line).find_first_of("0123456789") == 0;
    if (const auto columns = may_be_header && !starts_with_number ? ListColumns::parse_header(line) : std::nullopt) {
        columns_ = columns;
        title_error_.reset();
        return;
    }
    add_row(columns_ && !columns_->is_default() ? columns_->parse_row(line) : parse_default_row(trimmed(line)));
}

void RangeListParser::add_row(ListColumns::Row row) {
    auto& [start, length, path] = row;
    if (path.empty()) throw UsageError("expected START LENGTH PATH");
    if (entries_.size() == max_listed_ranges) throw UsageError(fmt::format("more than {} ranges", max_listed_ranges));
    const Range range{size_field("START", start), size_field("LENGTH", length)};
    const auto [known, is_new] = path_numbers_.try_emplace(path, paths_.size());
    if (is_new) paths_.push_back(std::move(path));
    last_entries_.resize(paths_.size());
    last_entries_[known->second] = entries_.size();
    entries_.push_back({known->second, range});
}

} // namespace penstock
