#include "base/units.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace penstock {
namespace {

struct Decimal {
    std::string_view whole, fraction;
    std::string suffix;
};

std::string_view take_digits(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return digits;
}

Decimal parse_decimal(std::string_view text, const char* expected) {
    text = trimmed(text);
    if (text.starts_with('-')) throw UsageError("must not be negative");
    Decimal number;
    number.whole = take_digits(text);
    const bool has_comma = text.starts_with(',');
    if (has_comma || text.starts_with('.')) {
        text.remove_prefix(1);
        number.fraction = take_digits(text);
    }
    if (number.whole.empty() && number.fraction.empty()) throw UsageError(expected);
    const bool may_be_grouped =
        has_comma && (number.fraction.empty() || (number.fraction.size() == 3 && number.whole != "0"));
    if (may_be_grouped || text.starts_with(',')) throw UsageError("a comma is ambiguous; write 1500 or 1.5");
    number.suffix = lower_case(trimmed(text));
    return number;
}

// Exact, rounding down: a double would lose the low bits of a large size.
uint64_t scaled(const Decimal& number, uint64_t unit) {
    uint64_t part = 0;
    for (auto digit = number.fraction.rbegin(); digit != number.fraction.rend(); ++digit)
        part = (part + static_cast<uint64_t>(*digit - '0') * unit) / 10;
    const uint64_t whole = number.whole.empty() ? 0 : parse_integer(number.whole);
    if (whole > (max_size - part) / unit) throw UsageError("too large");
    return whole * unit + part;
}

bool is_hexadecimal(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

} // namespace

uint64_t parse_integer(std::string_view text) {
    text = trimmed(text);
    const bool hexadecimal = is_hexadecimal(text);
    if (hexadecimal) text.remove_prefix(2);
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, hexadecimal ? 16 : 10);
    if (error == std::errc::result_out_of_range) throw UsageError("too large");
    if (error != std::errc{} || end != text.end()) throw UsageError("expected a whole number");
    return value;
}

uint64_t parse_size(std::string_view text, unsigned kilo) {
    constexpr const char* expected = "expected a size such as 4096, 0x20, 64K or 1.5G";
    if (is_hexadecimal(trimmed(text))) {
        const uint64_t value = parse_integer(text);
        if (value > max_size) throw UsageError("too large");
        return value;
    }
    const Decimal number = parse_decimal(text, expected);
    if (number.suffix.empty() || number.suffix == "b") {
        if (number.fraction.find_first_not_of('0') != std::string_view::npos)
            throw UsageError("not a whole number of bytes");
        if (number.fraction.size() == 3) throw UsageError("a point before three digits is ambiguous; write 1000 or 1");
        return scaled(number, 1);
    }
    const size_t power = std::string_view("kmgtpe").find(number.suffix[0]);
    const std::string rest = number.suffix.substr(1);
    uint64_t base = rest.empty() ? kilo : 0;
    if (rest == "b") base = 1000;
    if (rest == "ib" || rest == "i") base = 1024;
    if (power == std::string_view::npos || base == 0) throw UsageError(expected);
    uint64_t unit = base;
    for (size_t step = 0; step < power; ++step) unit *= base;
    return scaled(number, unit);
}

Duration parse_duration(std::string_view text) {
    constexpr const char* expected = "expected seconds, or a duration such as 500ms, 2m or 1h";
    constexpr std::array<std::pair<std::string_view, Duration>, 6> units{
        {{"", 1s}, {"s", 1s}, {"ms", 1ms}, {"m", 1min}, {"min", 1min}, {"h", 1h}}};
    const Decimal number = parse_decimal(text, expected);
    for (const auto& [suffix, unit] : units) {
        if (suffix != number.suffix) continue;
        const Duration duration(scaled(number, static_cast<uint64_t>(unit.count())));
        if (duration > std::chrono::years(10)) throw UsageError("too large");
        return duration;
    }
    throw UsageError(expected);
}

double parse_percentage(std::string_view text) {
    constexpr const char* expected = "expected a percentage from 0 to 100";
    constexpr uint64_t precision = 1'000'000;
    const Decimal number = parse_decimal(text, expected);
    const uint64_t parts = scaled(number, precision);
    if ((!number.suffix.empty() && number.suffix != "%") || parts > 100 * precision) throw UsageError(expected);
    return static_cast<double>(parts) / (100 * precision);
}

ScaledAmount scale_amount(double amount, unsigned base) {
    constexpr std::array<std::string_view, 7> binary_prefixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    constexpr std::array<std::string_view, 7> decimal_prefixes{"", "k", "M", "G", "T", "P", "E"};
    size_t power = 0;
    for (; amount >= base && power + 1 < binary_prefixes.size(); ++power) amount /= base;
    return {amount, (base == 1000 ? decimal_prefixes : binary_prefixes).at(power)};
}

std::string format_size(double bytes) {
    const auto [value, prefix] = scale_amount(bytes, 1024);
    std::string number = fmt::format("{:.1f}", value);
    if (number.ends_with(".0")) number.resize(number.size() - 2);
    return fmt::format("{}{}B", number, prefix);
}

std::string format_duration(Duration duration) {
    const double count = seconds(duration);
    if (duration >= 1s) return fmt::format("{:.4g}s", count);
    if (duration >= 1ms) return fmt::format("{:.4g}ms", count * 1e3);
    return fmt::format("{:.4g}us", count * 1e6);
}

std::string format_clock(Duration duration) {
    const auto hours = duration / 1h;
    const std::string lead = hours >= 24 ? fmt::format("{}:{:02}", hours / 24, hours % 24) : std::to_string(hours);
    return fmt::format("{}:{:02}:{:02}", lead, duration / 1min % 60, duration / 1s % 60);
}

std::string format_date(std::time_t time) {
    std::tm local{};
    ::localtime_r(&time, &local);
    return fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02}", local.tm_year + 1900, local.tm_mon + 1, local.tm_mday,
                       local.tm_hour, local.tm_min, local.tm_sec);
}

} // namespace penstock
