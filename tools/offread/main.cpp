// Times the read of a file into memory at a chosen page offset.
#include "cli/invocation.hpp"
#include "os/machine.hpp"
#include "subject.hpp"
#include "sweep.hpp"

#include <algorithm>
#include <climits>

namespace penstock {
namespace offread {
namespace {

const Choices<Method> methods{{"read", Method::read}, {"memcpy", Method::memcpy}, {"movsb", Method::movsb}};
const Choices<Allocator> allocators{{"mmap", Allocator::mmap}, {"malloc", Allocator::malloc}};

constexpr size_t default_size = 64 * MiB;
// Small enough for a sweep to take seconds, and for the copy rather than main memory to set the pace.
constexpr size_t sweep_size = 4 * MiB;
constexpr size_t sweep_rounds = 31;
// Less than this for each would not repay starting a thread; past this many, memory is the limit.
constexpr size_t bytes_per_thread = 4 * MiB;
constexpr size_t max_default_threads = 8;

struct Settings {
    std::optional<std::string> path;
    std::optional<size_t> offset, size;
    // 0 until it is settled.
    size_t repeat = 0;
    std::optional<Pages> pages;
    std::optional<unsigned> threads;
    std::optional<std::vector<uint64_t>> sweep;
    TrialSettings trial;
};

struct Findings {
    std::optional<uint64_t> offset{}, buffer_offset{}, faults{};
    std::vector<double> times{};
    std::optional<double> relative_time{};
    std::optional<Diagnosis> verdict{};
};

Options option_table(Settings& settings) {
    TrialSettings& trial = settings.trial;
    return {
        size_option("offset", 0, "start the buffer this far into a page (default 0)", settings.offset,
                    {0, huge_page_size}),
        size_option("size", 0, "read only this much (with no FILE: default 64M)", settings.size),
        number_option("repeat", 0, "give the median of N runs; rounds of a sweep", settings.repeat, {1, 100'000}),
        choice_option("alloc", "where the memory comes from (default mmap)", allocators, trial.allocator),
        choice_option("pages", "its page size (default huge, unless it is small)", page_choices, settings.pages),
        flag("prefault", 0, "fault the memory in before the clock starts", trial.prefaults),
        number_option("threads", 0, "share the work (default: as many as pay)", settings.threads, {1, 256}),
        choice_option("method", "copy in the kernel (default) or in user space", methods, trial.method),
        size_option("chunk", 0, "bytes per call (default: all)", trial.chunk, {1}),
        size_option("source-offset", 0, "memcpy, movsb: page offset of the source", trial.source_offset,
                    {0, huge_page_size}),
        {"sweep", 0, "[FROM:TO[:STEP]]", "time the offsets of a page and give a verdict",
         [&](std::string_view text) { settings.sweep = sweep_offsets(text); }},
    };
}

void validate_settings(Settings& settings, const std::vector<std::string>& operands) {
    for (const std::string& operand : operands) {
        // getopt takes an optional value only after "=".
        const bool is_span = settings.sweep && operand.contains(':') && ::access(operand.c_str(), F_OK) != 0;
        if (is_span) {
            settings.sweep = with_context(fmt::format("--sweep '{}'", operand), [&] { return sweep_offsets(operand); });
            continue;
        }
        if (settings.path) throw UsageError(fmt::format("{}: only one FILE can be read", operand));
        settings.path = operand;
    }
    TrialSettings& trial = settings.trial;
    if (trial.method == Method::movsb && !has_movsb)
        throw UsageError("--method=movsb: only x86-64 has this instruction");
    if (trial.method == Method::read && trial.source_offset != 0)
        throw UsageError("--source-offset: needs --method=memcpy or movsb");
    if (settings.repeat == 0) settings.repeat = settings.sweep ? sweep_rounds : 1;
    if (!settings.sweep) return;
    if (settings.offset || settings.threads.value_or(1) != 1 || trial.allocator != Allocator::mmap)
        throw UsageError("--sweep: sets the offsets itself, on one thread and in mapped memory");
    if (settings.repeat < fewest_rounds)
        throw UsageError(fmt::format("--repeat: a sweep needs {} rounds", fewest_rounds));
    settings.threads = 1;
    trial.prefaults = true;
}

Report describe(const Settings& settings, const Findings& found, const Invocation& invocation) {
    const TrialSettings& trial = settings.trial;
    Report report = invocation.begin_report(methods.get_name(trial.method));
    const auto [least, most] = std::ranges::minmax(found.times.empty() ? std::vector{0.0} : found.times);
    report.add("file", settings.path).add("offset", found.offset).add("buffer_offset", found.buffer_offset);
    report.add("read_faults", found.faults)
        .add("repeat", uint64_t{settings.repeat})
        .add("min_seconds", least)
        .add("max_seconds", most);
    report.add("alloc", allocators.get_name(trial.allocator))
        .add("huge_pages", holds_huge_pages())
        .add("prefault", trial.prefaults);
    report.add("threads", uint64_t{trial.threads})
        .add("chunk_size", trial.chunk == unlimited ? Report::Value() : trial.chunk);
    report.add("source_offset", uint64_t{trial.source_offset});
    if (!settings.sweep) return report;
    static const Processor processor = this_processor();
    const std::optional<Diagnosis>& verdict = found.verdict;
    using Value = Report::Value;
    report.add("cpu", processor.name).add("fsrm", processor.reports_fsrm).add("relative_time", found.relative_time);
    report.add("verdict", verdict ? verdict->name() : Value())
        .add("slow_offsets", verdict ? verdict->slow_offsets : Value());
    return report.add("slowdown", verdict ? verdict->slowdown : Value())
        .add("noise", verdict ? verdict->noise : Value());
}

void record(Invocation& invocation, Findings& found, std::vector<double> times, const Trial& trial) {
    TransferResult result;
    result.bytes = trial.destination().size();
    result.elapsed = from_seconds(median(times));
    invocation.record(result, true);
    found.times = std::move(times);
}

void run_once(Invocation& invocation, const Settings& settings, Trial& trial, Findings& found) {
    found.offset = settings.offset.value_or(0);
    std::vector<double> times;
    while (times.size() < settings.repeat) {
        const Sample sample = trial.run(*found.offset);
        times.push_back(seconds(sample.elapsed));
        found.faults = sample.faults;
    }
    found.buffer_offset = reinterpret_cast<uintptr_t>(trial.destination().data()) % page_size();
    invocation.add_to_checksum(trial.destination());
    record(invocation, found, times, trial);
    const TransferResult& result = invocation.get_result();
    std::string line =
        fmt::format("{} in {}, {}/s, buffer at page offset {:#x}, {} faults, {}", format_size(result.bytes),
                    format_duration(result.elapsed), format_size(per_second(result.bytes, result.elapsed)),
                    *found.buffer_offset, *found.faults, methods.get_name(settings.trial.method));
    if (settings.trial.threads > 1) line += fmt::format(" on {} threads", settings.trial.threads);
    if (const auto [least, most] = std::ranges::minmax(times); times.size() > 1)
        line += fmt::format(", median of {} from {} to {}", times.size(), format_duration(from_seconds(least)),
                            format_duration(from_seconds(most)));
    if (const std::optional<std::string> checksum = invocation.checksum()) line += ", checksum " + *checksum;
    invocation.print_report(line + '\n');
}

void run_sweep(Invocation& invocation, const Settings& settings, Trial& trial, size_t size, Findings& found) {
    const SweepSamples samples = sweep(trial, size, *settings.sweep, settings.repeat);
    const Diagnosis verdict = analyze_samples(samples);
    invocation.add_to_checksum(trial.destination());
    std::vector<double> typical_times;
    for (size_t index = 0; index < samples.offsets.size(); ++index) {
        Findings point{.offset = samples.offsets[index],
                       .buffer_offset = samples.offsets[index],
                       .relative_time = verdict.relative_times[index]};
        record(invocation, point, samples.times_at(index), trial);
        typical_times.push_back(median(point.times));
        if (invocation.has_report() && !invocation.has_text_report())
            invocation.print_record(describe(settings, point, invocation));
    }
    record(invocation, found, typical_times, trial);
    found.verdict = verdict;
    const std::string checksum = invocation.checksum() ? fmt::format("Checksum: {}\n", *invocation.checksum()) : "";
    invocation.print_report(chart(samples, verdict, size) + '\n' + checksum +
                            conclusion(samples, verdict, this_processor()));
}

// A static program starts sooner, but has no loader to heed LD_PRELOAD. Its twin is the same code, linked dynamically.
// It lies beside this program in the build directory, and in a private one once installed.
void hand_over_to_dynamic_twin([[maybe_unused]] const Invocation& invocation) {
#ifdef DYNAMIC_TWIN_DIR
    if (std::getenv("LD_PRELOAD") == nullptr) return;
    std::array<char, PATH_MAX> own_path{};
    if (::readlink("/proc/self/exe", own_path.data(), own_path.size() - 1) < 0) throw Error("/proc/self/exe", errno);
    const std::string directory(own_path.data(), std::strrchr(own_path.data(), '/'));
    for (const char* way : {".", DYNAMIC_TWIN_DIR})
        ::execv(fmt::format("{}/{}/offread-dynamic", directory, way).c_str(), invocation.arguments().data());
    throw Error("offread-dynamic", errno);
#endif
}

int run(Invocation& invocation) {
    hand_over_to_dynamic_twin(invocation);
    Settings settings;
    validate_settings(settings, invocation.parse(option_table(settings)));
    Findings found;
    invocation.set_report([&] { return describe(settings, found, invocation); });

    const uint64_t size_without_sweep = settings.path ? unlimited : default_size;
    const uint64_t most = settings.size.value_or(settings.sweep ? sweep_size : size_without_sweep);
    const File file = settings.path ? open_test_file(*settings.path, most) : create_test_file(most);
    const size_t size = std::min(most, file.size());
    if (settings.path) invocation.check_checksum_file({*settings.path});
    if (settings.sweep && size < 4 * KiB) throw Error(file.name(), "a sweep needs at least 4KiB");
    settings.trial.pages = settings.pages.value_or(size >= huge_page_size / 2 ? Pages::huge : Pages::small);
    const size_t useful_threads = std::clamp<size_t>(size / bytes_per_thread, 1, max_default_threads);
    settings.trial.threads =
        settings.threads.value_or(std::min(static_cast<unsigned>(useful_threads), count_usable_cpus()));

    Trial trial(file, size, settings.sweep ? max_sweep_offset : settings.offset.value_or(0), settings.trial);
    if (settings.sweep) run_sweep(invocation, settings, trial, size, found);
    else run_once(invocation, settings, trial, found);
    invocation.write_checksum_file({size == file.size() ? settings.path.value_or("-") : "-"});
    return 0;
}

} // namespace
} // namespace offread

const Program program{"offread", "[OPTION]... [FILE]",
                      "Read FILE into memory at a chosen page offset, and time it.\n"
                      "With --sweep, find the offsets at which this CPU copies slowly.",
                      offread::run, STDOUT_FILENO};

} // namespace penstock
