#include "stream/write_loop.hpp"

namespace penstock {
namespace {

// A new rate limit takes effect no later than this.
constexpr Duration max_rate_limit_sleep = 100ms;

// For slots that were staged before the sink found that it cannot splice.
Chunk copy_slots(const Chunk& slots) {
    const auto copy = std::make_shared<std::vector<std::byte>>(slots.size);
    for (std::span<std::byte> rest = *copy; !rest.empty();) {
        const IoResult result = to_io_result(::read(slots.fd, rest.data(), rest.size()));
        if (!result && !is_retryable(result)) throw read_error("staging pipe", result.error());
        rest = rest.subspan(result.value_or(0));
    }
    return Chunk::in_memory(*copy, false, copy);
}

} // namespace

void LargeBufferThreshold::record_write(uint64_t bytes, Time now) {
    constexpr unsigned writes_per_window = 16;
    constexpr double min_rate = 64 * MiB;
    constexpr uint64_t min_total_size = 1 * MiB;
    if (total_bytes_ == 0) window_start_ = now;
    total_bytes_ += bytes;
    window_bytes_ += bytes;
    if (++write_count_ < writes_per_window) return;
    is_reached_ = total_bytes_ >= min_total_size && per_second(window_bytes_, now - window_start_) >= min_rate;
    write_count_ = 0;
    window_bytes_ = 0;
    window_start_ = now;
}

SinkCapabilities WriteLoop::get_capabilities() const {
    SinkCapabilities capabilities = sink_.get_capabilities();
    capabilities.large_buffers = settings_.assumes_fast || threshold_.is_reached();
    if (settings_.needs_bytes())
        capabilities.pipe_slots = capabilities.file_ranges = capabilities.holes = capabilities.is_discarded = false;
    // Under a rate limit, a long hole would go on being written after the file had changed.
    if (settings_.get_rate() != 0) capabilities.holes = capabilities.is_discarded = false;
    return capabilities;
}

void WriteLoop::write(Chunk& chunk) {
    while (chunk.size > 0 && !poller_.get_stop_token().stop_requested()) {
        if (chunk.kind == Chunk::Kind::file_range && !get_capabilities().file_ranges) return;
        if (chunk.kind == Chunk::Kind::pipe_slots && !sink_.get_capabilities().pipe_slots) chunk = copy_slots(chunk);
        write_prefix(chunk);
        if (settings_.on_step) settings_.on_step();
    }
}

void WriteLoop::write_prefix(Chunk& chunk) {
    const Time start = now();
    const auto [allowed_size, delay] = limiter_.get_allowance(settings_.get_rate(), chunk, start);
    counters_.begin_activity(delay > 0s ? Activity::limited : Activity::writing, start);
    if (delay > 0s) {
        poller_.sleep(std::min(delay, max_rate_limit_sleep));
        return;
    }
    const uint64_t written_size = sink_.write_chunk(chunk.get_prefix(allowed_size), poller_);
    if (written_size == 0) return;
    record_write(chunk.get_prefix(written_size));
    chunk.remove_prefix(written_size);
}

void WriteLoop::record_write(const Chunk& written) {
    if (settings_.needs_bytes()) counters_.begin_activity(Activity::working, now());
    const uint64_t units = settings_.unit.count(written);
    unit_count_ += units;
    counters_.record_write(written.size, units);
    limiter_.record_write(written.size);
    for (const Observer& observer : settings_.observers) observer(written.bytes());
    if (settings_.has_optional_observer() && written.kind == Chunk::Kind::memory)
        settings_.optional_observer(written.bytes());
    if (threshold_.is_reached()) return;
    threshold_.record_write(written.size, now());
    if (threshold_.is_reached()) sink_.enable_large_buffers();
}

} // namespace penstock
