#include "sampler.hpp"

#include "base/format.hpp"
#include "os/fd.hpp"
#include "os/machine.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace penstock::top {
namespace {

// Each costs two reads of /proc per sample.
constexpr size_t max_threads = 32;
constexpr size_t samples_per_memory_reading = 6;
constexpr size_t max_closely_watched = 5;
// A smaller file whose offset stands still is more likely a script or settings than the input.
constexpr uint64_t large_file = 1 * MiB;

template <typename T> T get_increase(T before, T after) { return after - std::min(before, after); }

} // namespace

Sampler::Sampler(Pipeline pipeline, const ProcessTable& table, Duration start)
    : window_{.pipeline = std::move(pipeline), .start = start}, start_(now()), idle_at_start_(get_idle_cpu_time()) {
    for (const Stage& stage : window_.pipeline.stages) {
        watched_.push_back(watch_stage(stage, table));
        update_totals(watched_.size() - 1, true);
        watched_.back().first = watched_.back().last;
    }
}

Sampler::WatchedStage Sampler::watch_stage(const Stage& stage, const ProcessTable& table) {
    WatchedStage watched;
    for (const pid_t pid : stage.pids) {
        for (const pid_t thread : list_threads(pid))
            if (watched.threads.size() < max_threads) watched.threads.push_back({pid, thread});
        for (const Descriptor& one : table.find(pid)->descriptors) {
            // An unused standard input may be a socket that it only inherited.
            const bool may_be_used =
                one.number > STDERR_FILENO || (one.number == STDOUT_FILENO && stage.outputs.empty());
            if (one.kind == Descriptor::Kind::socket && may_be_used && is_data_socket(pid, one.number))
                watched.has_socket = true;
            if (one.kind == Descriptor::Kind::stored_file && one.reads && !one.writes && one.size > 0)
                watched.files.push_back({pid, one, get_descriptor_offset(pid, one.number).value_or(0)});
        }
    }
    for (const Thread& thread : watched.threads)
        watched.first_runqueue_times[thread.id] = get_runqueue_time(thread.process, thread.id);
    return watched;
}

// A child's counts pass to its parent when it ends, so the sum stays right as children come and go.
void Sampler::update_totals(size_t index, bool reads_memory) {
    const std::vector<pid_t>& pids = window_.pipeline.stages[index].pids;
    Totals totals{now() - start_};
    for (const pid_t pid : pids) {
        const std::optional<ProcessStatus> status = get_process_status(pid);
        if (!status && pid == pids[0]) return;
        if (status) totals.cpu_time = totals.cpu_time.value_or(0s) + status->cpu_time;
        if (const std::optional<IoCounts> io = get_io_counts(pid)) {
            const IoCounts sum = totals.io.value_or(IoCounts{});
            totals.io = {sum.read + io->read, sum.written + io->written};
        }
        if (const std::optional<uint64_t> memory = reads_memory ? get_peak_memory(pid) : std::nullopt)
            totals.peak_memory = totals.peak_memory.value_or(0) + *memory;
    }
    watched_[index].last.raise_to(totals);
}

bool Sampler::sample() {
    Sample& sample = window_.samples.emplace_back();
    sample.time = now() - start_;
    for (const Link& link : window_.pipeline.links) {
        const std::optional<PipeLevel> level = get_pipe_level(link.holder, link.descriptor);
        sample.fills.emplace_back();
        if (level && level->capacity > 0)
            sample.fills.back() =
                std::min(static_cast<double>(level->unread) / static_cast<double>(level->capacity), 1.0);
    }
    for (const WatchedStage& watched : watched_) {
        Activity first = Activity::ended;
        for (const Thread& thread : watched.threads)
            if (first != Activity::running) first = std::min(first, get_thread_activity(thread.process, thread.id));
        sample.activities.push_back(first);
    }
    // A stage's totals vanish with it, so they are read along the way: each time while the pipeline is busy.
    const bool is_busy = std::ranges::contains(sample.activities, Activity::running);
    const bool is_due = window_.samples.size() % samples_per_memory_reading == 0;
    for (size_t index = 0; index < watched_.size(); ++index) {
        const bool is_active =
            is_busy && (watched_.size() <= max_closely_watched || sample.activities[index] == Activity::running);
        if (is_due || is_active) update_totals(index, is_due && sample.activities[index] == Activity::running);
    }
    const bool goes_on = std::ranges::any_of(sample.activities, [](Activity one) { return one != Activity::ended; });
    if (!goes_on) window_.samples.pop_back();
    return goes_on;
}

Window Sampler::finish() {
    window_.length = now() - start_;
    window_.idle_cpus = seconds(get_idle_cpu_time() - idle_at_start_) / seconds(window_.length);
    for (size_t index = 0; index < watched_.size(); ++index) {
        update_totals(index, true);
        window_.usage.push_back(compute_usage(window_.pipeline.stages[index], watched_[index]));
    }
    return std::move(window_);
}

Usage Sampler::compute_usage(const Stage& stage, const WatchedStage& watched) const {
    const Totals& before = watched.first;
    const Totals& after = watched.last;
    const Duration length = after.time - before.time;
    Usage usage{
        .file = find_file_progress(stage, watched), .has_socket = watched.has_socket, .first = before, .last = after};
    if (length <= 0s) return usage;
    if (before.cpu_time && after.cpu_time)
        usage.cpu = seconds(get_increase(*before.cpu_time, *after.cpu_time)) / seconds(length);
    if (before.io && after.io) {
        usage.read = per_second(get_increase(before.io->read, after.io->read), length);
        usage.written = per_second(get_increase(before.io->written, after.io->written), length);
    }
    for (const Thread& thread : watched.threads)
        usage.waiting_for_cpu += seconds(get_increase(watched.first_runqueue_times.at(thread.id),
                                                      get_runqueue_time(thread.process, thread.id))) /
                                 seconds(length);
    return usage;
}

// Of the file that is being read fastest, or else of the largest.
std::optional<FileProgress> Sampler::find_file_progress(const Stage& stage, const WatchedStage& watched) const {
    const auto is_file = [&](const std::string& word) {
        struct stat status{};
        const std::string path = word.starts_with('/') ? word : fmt::format("/proc/{}/cwd/{}", stage.pids[0], word);
        return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    };
    // Only the last two words are tried, since a command line may name thousands.
    const size_t word_count = stage.arguments.size();
    const bool has_several = !watched.files.empty() && word_count > 2 && is_file(stage.arguments[word_count - 2]) &&
                             is_file(stage.arguments.back());
    std::optional<FileProgress> best;
    for (const auto& [pid, descriptor, first_offset] : watched.files) {
        if (!is_still_open(pid, descriptor)) continue;
        const uint64_t offset = get_descriptor_offset(pid, descriptor.number).value_or(0);
        const FileProgress file{descriptor.path,
                                offset,
                                descriptor.size,
                                per_second(get_increase(first_offset, offset), window_.length),
                                descriptor.number == STDIN_FILENO,
                                has_several};
        // A program that maps the file, or reads it at offsets of its own, leaves this one at 0.
        if (offset == 0 || (file.bytes_per_second == 0 && file.size < large_file)) continue;
        if (!best || std::pair(file.bytes_per_second, file.size) > std::pair(best->bytes_per_second, best->size))
            best = file;
    }
    return best;
}

} // namespace penstock::top
