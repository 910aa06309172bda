#include "base/fallback_log.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace penstock {
namespace {

// Returns whether the entry is new.
bool remember(std::vector<std::string>& entries, std::string_view entry) {
    if (std::ranges::find(entries, entry) != entries.end()) return false;
    entries.emplace_back(entry);
    return true;
}

std::string joined_methods(const std::vector<std::string>& methods) {
    return methods.empty() ? "none" : joined(methods, "+");
}

} // namespace

void FallbackLog::used_for_input(std::string_view method) {
    const std::lock_guard lock(mutex_);
    remember(input_methods_, method);
}

void FallbackLog::used_for_output(std::string_view method) {
    const std::lock_guard lock(mutex_);
    remember(output_methods_, method);
}

void FallbackLog::fall_back(std::string_view object, std::string_view cause) {
    if (prohibition_) throw Error(object, fmt::format("{} ({})", cause, *prohibition_));
    const std::lock_guard lock(mutex_);
    // One example of each cause: a million files refused for one reason make one line.
    if (remember(causes_, cause)) fallbacks_.push_back(fmt::format("{}: {}", object, cause));
}

std::string FallbackLog::input_method() const {
    const std::lock_guard lock(mutex_);
    return joined_methods(input_methods_);
}

std::string FallbackLog::output_method() const {
    const std::lock_guard lock(mutex_);
    return joined_methods(output_methods_);
}

std::string FallbackLog::fallback() const {
    const std::lock_guard lock(mutex_);
    return joined(fallbacks_, "; ");
}

} // namespace penstock
