#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

namespace penstock {

using namespace std::chrono_literals;

using Bytes = std::span<const std::byte>;
using Duration = std::chrono::nanoseconds;
using Time = std::chrono::steady_clock::time_point;

constexpr size_t KiB = 1024;
constexpr size_t MiB = 1024 * KiB;
constexpr size_t GiB = 1024 * MiB;
// The largest file offset. Sizes stop here, so that the sum of two cannot overflow.
constexpr uint64_t max_size = std::numeric_limits<int64_t>::max();
constexpr uint64_t unlimited = std::numeric_limits<uint64_t>::max();

constexpr uint64_t round_down(uint64_t value, uint64_t unit) { return value - value % unit; }
constexpr uint64_t round_up(uint64_t value, uint64_t unit) { return round_down(value + unit - 1, unit); }
constexpr double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
constexpr Duration from_seconds(double count) { return Duration(static_cast<int64_t>(count * 1e9)); }

constexpr double per_second(uint64_t amount, Duration elapsed) {
    return elapsed > 0s ? static_cast<double>(amount) / seconds(elapsed) : 0;
}

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// The parsers throw a UsageError that gives the cause; the caller adds where the text came from.
uint64_t parse_integer(std::string_view text);
// `kilo` is what a bare K stands for; KiB is always 1024 and KB always 1000.
uint64_t parse_size(std::string_view text, unsigned kilo = 1024);
Duration parse_duration(std::string_view text);
// From "0" to "100", with or without a percent sign, as a share from 0 to 1.
double parse_percentage(std::string_view text);

struct ScaledAmount {
    double value;
    std::string_view prefix;
};
// `base` is 1000 or 1024.
ScaledAmount scale_amount(double amount, unsigned base);

// "256KiB", "3.7GiB"
std::string format_size(double bytes);
inline std::string format_size(uint64_t bytes) { return format_size(static_cast<double>(bytes)); }
// "41.3us", "2s"
std::string format_duration(Duration duration);
// "0:01:02"
std::string format_clock(Duration duration);
// "2027-01-02 03:04:05", in the local time zone.
std::string format_date(std::time_t time);

} // namespace penstock
