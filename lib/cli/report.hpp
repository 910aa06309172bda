#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace penstock {

// A list of ranges in a report stops here.
constexpr size_t max_reported_ranges = 1000;

// Named values in order, and their renderings. Each rendering ends in a newline.
class Report {
  public:
    using Intervals = std::vector<std::pair<uint64_t, uint64_t>>;
    using Value = std::variant<std::monostate, bool, uint64_t, double, std::string, Intervals>;

    Report& add(std::string name, Value value);
    template <typename T> Report& add(std::string name, const std::optional<T>& value) {
        return add(std::move(name), value ? Value(*value) : Value());
    }

    // A field that only CSV has, so that rows from different calls line up.
    Report& add_empty_column(std::string name);

    // A field that is newer than the closing ones, which it must follow so that saved CSV files keep their columns.
    void add_trailing(std::string name, Value value) {
        trailing_fields_.push_back({std::move(name), std::move(value)});
    }
    void append_trailing_fields() { fields_.append_range(std::exchange(trailing_fields_, {})); }

    std::string text() const;
    std::string json() const;
    std::string csv_header() const;
    std::string csv_row() const;

  private:
    struct Field {
        std::string name;
        Value value;
        bool omitted = false;
    };

    std::vector<Field> fields_;
    std::vector<Field> trailing_fields_;
};

// Nothing for 0, which stands for a size that does not apply.
inline std::optional<uint64_t> unless_zero(uint64_t value) { return value == 0 ? std::nullopt : std::optional(value); }

inline std::optional<std::string> unless_empty(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

} // namespace penstock
