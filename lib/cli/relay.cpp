#include "cli/relay.hpp"

#include "base/text.hpp"
#include "os/machine.hpp"

namespace penstock {
namespace {

// Enough to even out the outputs' turns on the CPU, and little enough to stay in its cache.
constexpr uint64_t default_fan_out_capacity = 8 * MiB;

} // namespace

std::unique_ptr<Job> create_relay(Source& source, const std::vector<NamedSink>& sinks, FanOutSettings settings) {
    if (settings.queue.capacity == 0 && sinks.size() == 1) {
        TransferSettings& combined = settings.writing;
        combined.limit = settings.reading.limit;
        combined.observers.append_range(settings.reading.observers);
        if (sinks[0].is_required) combined.required_output = sinks[0].name;
        return std::make_unique<Transfer>(source, *sinks[0].sink, std::move(combined));
    }
    if (settings.queue.capacity == 0) settings.queue.capacity = default_fan_out_capacity;
    require_memory("the buffer", settings.queue.capacity);
    return std::make_unique<FanOut>(source, sinks, std::move(settings));
}

uint64_t parse_memory_size(std::string_view text, unsigned kilo) {
    text = trimmed(text);
    if (!text.ends_with('%')) return parse_size(text, kilo);
    const double share = parse_percentage(text);
    return static_cast<uint64_t>(share * static_cast<double>(get_total_memory()));
}

void describe_queue(Report& report, const Progress& progress) {
    using Value = Report::Value;
    const std::optional<QueueProgress>& queue = progress.queue;
    report.add("slowest_output", unless_empty(progress.slowest_output));
    report.add("buffer_size", queue ? Value(progress.buffer_size) : Value());
    report.add("buffer_peak_bytes", queue ? Value(queue->highest_fill) : Value());
    report.add("buffer_full_seconds", queue ? Value(seconds(queue->time_full)) : Value());
    report.add("buffer_empty_seconds", queue ? Value(seconds(queue->time_empty)) : Value());
}

} // namespace penstock
