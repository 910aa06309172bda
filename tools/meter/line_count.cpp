#include "line_count.hpp"

#include "os/machine.hpp"
#include "source/file_source.hpp"

#include <algorithm>
#include <future>

namespace penstock::meter {
namespace {

// Less than this for each would not repay starting a thread; past this many, memory is the limit.
constexpr uint64_t bytes_per_thread = 8 * MiB;
constexpr unsigned max_threads = 4;

// Opening standard input anew leaves its offset alone.
std::string own_path(const std::string& operand) { return operand == "-" ? "/proc/self/fd/0" : operand; }

// A device, or a file that the kernel or a server makes up, may have no end or give something else the second time.
bool can_be_read_twice(const std::string& operand) {
    const std::optional<struct stat> status = stat_operand(operand);
    // The copy will report one that is missing.
    if (!status) return true;
    struct statfs file_system{};
    if (!S_ISREG(status->st_mode) || ::statfs(own_path(operand).c_str(), &file_system) != 0) return false;
    return file_system.f_type != static_cast<long>(FileSystem::fuse) &&
           (status->st_size > 0 || is_local(file_system.f_type));
}

uint64_t count_in(const Selection& selection, Unit unit) {
    uint64_t line_count = 0;
    const auto count_lines_in = [&](Bytes bytes) { line_count += unit.count(Chunk::in_memory(bytes, false)); };
    read_all(selection, count_lines_in, {.on_error = [](const InputError&) {}});
    return line_count;
}

uint64_t count_in_parts(const std::string& operand, uint64_t size, Unit unit) {
    const auto count_part = [&](Range range) { return count_in(Selection({own_path(operand)}, {range}), unit); };
    const uint64_t start = operand == "-" ? File::standard_input().offset() : 0;
    const uint64_t parts = std::clamp<uint64_t>(size / bytes_per_thread, 1, std::min(count_usable_cpus(), max_threads));
    const uint64_t part_size = size / parts;
    std::vector<std::future<uint64_t>> helpers;
    for (uint64_t part = 0; part + 1 < parts; ++part)
        helpers.push_back(std::async(std::launch::async | std::launch::deferred, count_part,
                                     Range{start + part * part_size, part_size}));
    uint64_t lines = count_part({start + (parts - 1) * part_size, unlimited});
    for (std::future<uint64_t>& helper : helpers) lines += helper.get();
    return lines;
}

} // namespace

uint64_t count_lines(const Selection& inputs, Unit unit) {
    if (!std::ranges::all_of(inputs.paths(), can_be_read_twice)) return 0;
    uint64_t lines = 0;
    std::vector<std::string> small_files;
    for (const std::string& operand : inputs.paths()) {
        const uint64_t size = get_reported_sizes(Selection({operand})).total;
        if (operand != "-" && size < bytes_per_thread) small_files.push_back(operand);
        else lines += count_in_parts(operand, size, unit);
    }
    return lines + (small_files.empty() ? 0 : count_in(Selection(small_files), unit));
}

} // namespace penstock::meter
