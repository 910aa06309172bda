#include "recent_bytes.hpp"

#include "display_settings.hpp"

#include <algorithm>
#include <cstring>

namespace penstock {
namespace {

constexpr size_t max_kept_line = 1 * KiB;

// The index after the last `expected` in the text; 0 if there is none.
size_t after_last(std::string_view text, char expected) {
    const auto* found = static_cast<const char*>(::memrchr(text.data(), expected, text.size()));
    return found != nullptr ? static_cast<size_t>(found - text.data()) + 1 : 0;
}

} // namespace

void RecentBytes::add(Bytes bytes) {
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const std::lock_guard lock(mutex_);
    std::string& last = view_.last_written;
    last += text.substr(text.size() - std::min(text.size(), max_last_written));
    last.erase(0, last.size() - std::min(last.size(), max_last_written));

    const size_t rest = after_last(text, line_end_);
    if (rest > 0) {
        const std::string_view whole_lines = text.substr(0, rest - 1);
        const size_t start = after_last(whole_lines, line_end_);
        if (start > 0) current_line_.clear();
        continue_line(whole_lines.substr(start));
        if (current_line_.ends_with('\r')) current_line_.pop_back();
        view_.previous_line = current_line_;
        current_line_.clear();
    }
    continue_line(text.substr(rest));
}

void RecentBytes::continue_line(std::string_view text) {
    current_line_ += text.substr(0, max_kept_line - current_line_.size());
}

RecentBytes::View RecentBytes::view() const {
    const std::lock_guard lock(mutex_);
    return view_;
}

} // namespace penstock
