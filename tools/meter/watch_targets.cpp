#include "watch_targets.hpp"

#include "cli/options.hpp"
#include "os/process.hpp"
#include "source/file_source.hpp"

#include <algorithm>

namespace penstock::meter {
namespace {

constexpr size_t max_list_size = 1 * MiB;

void add_target(std::string_view word, std::vector<WatchTarget>& targets) {
    if (word.starts_with('=')) {
        for (const pid_t pid : find_processes_by_name(word.substr(1))) targets.push_back({pid});
        return;
    }
    const size_t colon = word.find(':');
    WatchTarget target{parse_pid(word.substr(0, colon))};
    if (colon != std::string_view::npos)
        target.descriptor = static_cast<int>(Bounds{0, INT32_MAX}.check(parse_integer(word.substr(colon + 1))));
    targets.push_back(target);
}

std::string read_watch_list(const std::string& path) {
    std::string text;
    read_text_file(path, [&](std::string_view block) {
        text += block;
        if (text.size() > max_list_size) throw UsageError(fmt::format("longer than {}", format_size(max_list_size)));
    });
    if (text.contains('\0')) throw UsageError("holds a NUL byte; save the list as UTF-8 text");
    return text;
}

void add_listed(const std::string& path, std::vector<WatchTarget>& targets) {
    std::string text = read_watch_list(path);
    if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
    size_t number = 0;
    for (std::string_view line : split(without_byte_order_mark(text), '\n')) {
        line = trimmed(line);
        ++number;
        if (line.empty() || line.starts_with('#')) continue;
        with_context(fmt::format("line {}", number), [&] { add_target(line, targets); });
    }
}

} // namespace

std::vector<WatchTarget> parse_watch_targets(const std::vector<std::string>& words) {
    std::vector<WatchTarget> targets;
    for (const std::string& word : words) {
        with_context(fmt::format("-d/--watchfd '{}'", word), [&] {
            if (word.starts_with('@')) add_listed(word.substr(1), targets);
            else add_target(word, targets);
        });
    }
    return targets;
}

} // namespace penstock::meter
