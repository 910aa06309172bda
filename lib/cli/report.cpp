#include "cli/report.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/json.hpp"

namespace penstock {
namespace {

Json as_json(const Report::Value& value) {
    return std::visit(
        []<typename T>(const T& held) {
            if constexpr (std::is_same_v<T, std::monostate>) return Json();
            else return Json(held);
        },
        value);
}

std::string plain(const Report::Value& value) {
    if (std::holds_alternative<std::monostate>(value)) return {};
    if (const auto* text = std::get_if<std::string>(&value)) return printable(*text);
    // Fixed notation, because sort -n and bc do not read exponents.
    if (const auto* number = std::get_if<double>(&value)) return fmt::format("{:.{}f}", *number, *number < 1e3 ? 9 : 3);
    return dumped(as_json(value));
}

std::string csv_cell(const Report::Value& value) {
    std::string cell = plain(value);
    // A spreadsheet would run such text as a formula.
    if (std::holds_alternative<std::string>(value) && cell.find_first_of("=+-@") == 0) cell = fmt::format("'{}", cell);
    if (cell.find_first_of("\",") == std::string::npos) return cell;
    const std::vector<std::string_view> parts = split(cell, '"');
    return fmt::format("\"{}\"", joined({parts.begin(), parts.end()}, "\"\""));
}

std::string readable(const std::string& name, const Report::Value& value) {
    const auto* count = std::get_if<uint64_t>(&value);
    const auto* number = std::get_if<double>(&value);
    if (number != nullptr && name.ends_with("bytes_per_second")) return format_size(*number) + "/s";
    if (number != nullptr && name.ends_with("seconds")) return fmt::format("{:.6f}", *number);
    if (count != nullptr && *count >= KiB && (name.ends_with("bytes") || name.ends_with("size")))
        return fmt::format("{} ({})", *count, format_size(*count));
    return plain(value);
}

} // namespace

Report& Report::add_empty_column(std::string name) {
    fields_.push_back({std::move(name), {}, true});
    return *this;
}

Report& Report::add(std::string name, Value value) {
    fields_.push_back({std::move(name), std::move(value)});
    return *this;
}

std::string Report::text() const {
    std::string lines;
    for (const auto& [name, value, omitted] : fields_)
        if (!std::holds_alternative<std::monostate>(value))
            lines += fmt::format("{:21} {}\n", name, readable(name, value));
    return lines;
}

std::string Report::json() const {
    Json object = Json::object();
    for (const auto& [name, value, omitted] : fields_)
        if (!omitted) object[name] = as_json(value);
    return dumped(object) + '\n';
}

std::string Report::csv_header() const {
    std::string line;
    for (const Field& field : fields_) line += field.name + (&field == &fields_.back() ? '\n' : ',');
    return line;
}

std::string Report::csv_row() const {
    std::string line;
    for (const Field& field : fields_) line += csv_cell(field.value) + (&field == &fields_.back() ? '\n' : ',');
    return line;
}

} // namespace penstock
