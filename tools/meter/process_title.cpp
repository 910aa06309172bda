#include "process_title.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace penstock {
namespace {

// The kernel lays the strings end to end, though getopt may have reordered the pointers to them.
std::span<char> relocate_strings(std::span<char*> arguments) {
    char* const start = *std::ranges::min_element(arguments);
    char* const last = *std::ranges::max_element(arguments);
    char* end = last + std::strlen(last) + 1;
    for (char** variable = environ; *variable == end; ++variable) {
        char* const moved = ::strdup(*variable);
        if (moved == nullptr) break;
        end += std::strlen(moved) + 1;
        *variable = moved;
    }
    return {start, end};
}

} // namespace

ProcessTitle::ProcessTitle(std::span<char*> arguments) {
    static const std::span<char> strings = relocate_strings(arguments);
    storage_ = strings;
}

void ProcessTitle::set(std::string_view title) const {
    title = title.substr(0, storage_.size() - 1);
    std::fill(std::ranges::copy(title, storage_.begin()).out, storage_.end(), '\0');
}

} // namespace penstock
