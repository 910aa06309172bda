#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace penstock::meter {

struct WatchTarget {
    pid_t pid;
    // All of its files if there is none.
    std::optional<int> descriptor{};
};

// Each word is PID, PID:FD, =NAME for all processes of that name, or @LIST for a file with one of those on each line.
// Throws a UsageError for a word that is none of them, and an Error for a name or a list that is not there.
std::vector<WatchTarget> parse_watch_targets(const std::vector<std::string>& words);

} // namespace penstock::meter
