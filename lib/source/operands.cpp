#include "source/operands.hpp"

#include "base/error.hpp"
#include "os/machine.hpp"
#include "os/thread.hpp"

#include <fcntl.h>

#include <algorithm>
#include <atomic>

namespace penstock {
namespace {

bool is_stored(const struct stat& status) { return S_ISREG(status.st_mode) || S_ISBLK(status.st_mode); }

// Nothing if it cannot be opened; reading it will say why.
std::optional<File> try_to_open(const std::string& path) {
    try {
        return open_operand(path);
    } catch (const Error&) {
        return std::nullopt;
    }
}

// Opening a file can be slow, or mean something to its server, so it is left out where stat tells enough.
uint64_t size_to_read(const std::string& path, const struct stat& status) {
    constexpr mode_t readable_by_all = S_IRUSR | S_IRGRP | S_IROTH;
    if (path != "-" && S_ISREG(status.st_mode))
        return (status.st_mode & readable_by_all) == readable_by_all || ::access(path.c_str(), R_OK) == 0
                   ? static_cast<uint64_t>(status.st_size)
                   : 0;
    const std::optional<File> file = try_to_open(path);
    return file ? file->size() - std::min(file->size(), file->offset()) : 0;
}

std::optional<struct stat> stat_path(const Selection& selection, size_t index) {
    constexpr size_t min_paths_per_thread = 256;
    constexpr size_t max_thread_count = 4;
    const std::vector<std::string>& paths = selection.paths();
    if (paths.size() < min_paths_per_thread) return stat_operand(paths[index]);
    if (selection.known_stats.empty()) {
        selection.known_stats.resize(paths.size());
        std::atomic<size_t> next_start = 0;
        const auto stat_paths = [&] {
            for (size_t start = 0; (start = next_start.fetch_add(min_paths_per_thread)) < paths.size();)
                for (size_t own = start; own < std::min(start + min_paths_per_thread, paths.size()); ++own)
                    selection.known_stats[own] = stat_operand(paths[own]);
        };
        std::vector<Thread> helpers(
            std::min({paths.size() / min_paths_per_thread, size_t{count_usable_cpus()}, max_thread_count}) - 1);
        for (Thread& helper : helpers)
            if (helper.start(stat_paths) != 0) break;
        stat_paths();
    }
    return selection.known_stats[index];
}

} // namespace

File open_operand(const std::string& path) { return path == "-" ? File::standard_input() : File::open(path, O_RDONLY); }

std::optional<struct stat> stat_operand(const std::string& path) {
    struct stat status{};
    const int result = path == "-" ? ::fstat(STDIN_FILENO, &status) : ::stat(path.c_str(), &status);
    return result == 0 ? std::optional(status) : std::nullopt;
}

bool names_stored_file(const std::string& path) {
    const std::optional<struct stat> status = stat_operand(path);
    return status && is_stored(*status);
}

bool is_among(const struct stat& file, const std::vector<std::string>& operands) {
    return std::ranges::any_of(operands, [&](const std::string& operand) {
        const std::optional<struct stat> status = stat_operand(operand);
        return status && is_same_file(file, *status);
    });
}

bool is_among(const struct stat& file, const Selection& selection) {
    for (size_t index = 0; index < selection.paths().size(); ++index)
        if (const std::optional<struct stat> status = stat_path(selection, index);
            status && is_same_file(file, *status))
            return true;
    return false;
}

void for_each_stored_file(const Selection& selection, const std::function<void(const File&)>& visit) {
    for (const std::string& path : selection.paths()) {
        if (!names_stored_file(path)) continue;
        if (const std::optional<File> file = try_to_open(path)) visit(*file);
    }
}

ReportedSizes get_reported_sizes(const Selection& selection) {
    ReportedSizes reported;
    std::vector<uint64_t> file_sizes;
    for (const std::string& path : selection.paths()) {
        const std::optional<struct stat> status = stat_path(selection, file_sizes.size());
        if (status && !is_stored(*status)) reported.has_streams = true;
        file_sizes.push_back(status && is_stored(*status) ? size_to_read(path, *status) : 0);
    }
    for (size_t index = 0; index < selection.size(); ++index) {
        const auto [path, range] = selection[index];
        const uint64_t size = std::min(range.length, file_sizes[path] - std::min(file_sizes[path], range.start));
        reported.total = std::min(reported.total + size, max_size);
        reported.largest = std::max(reported.largest, size);
    }
    return reported;
}

} // namespace penstock
