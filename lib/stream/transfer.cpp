#include "stream/transfer.hpp"

#include <thread>

namespace penstock {
namespace {

constexpr Duration step_interval = 100ms;
constexpr Duration idle_flush_delay = 50ms;
// A parent may wait for us to exit before it reads.
constexpr Duration reader_timeout = 3s;

// Runs one phase of a transfer, and records its failure.
void run_phase(TransferResult& result, const std::function<void()>& phase) {
    try {
        phase();
    } catch (const Error& error) {
        result.fail(error);
    } catch (const std::bad_alloc&) {
        result.fail(Error("buffers", ENOMEM));
    }
}

} // namespace

Transfer::Transfer(Source& source, Sink& sink, TransferSettings settings)
    : source_(source), sink_(sink), settings_(std::move(settings)), input_poller_(settings_.wait),
      write_loop_(sink, settings_, counters_) {}

TransferResult Transfer::run(const std::stop_token& stop) {
    input_poller_.set_stop_token(stop);
    write_loop_.get_poller().set_stop_token(stop);
    set_timeout(std::nullopt);
    TransferResult result;
    try {
        run_phase(result, [&] { result.stop_reason = copy_stream(); });
    } catch (const BrokenPipe&) {
        result.stop_reason = pending_.size > 0 ? StopReason::broken_pipe : StopReason::broken_pipe_idle;
        if (settings_.required_output) result.fail(write_error(*settings_.required_output, EPIPE));
    }
    pending_ = {};
    counters_.begin_activity(Activity::writing, now());
    if (result.is_complete() && settings_.awaits_reader) {
        wait_for_reader();
        if (stop.stop_requested()) result.stop_reason = StopReason::stopped;
    }
    run_phase(result, [&] { sink_.close(); });
    counters_.stop_clock(now());
    static_cast<Progress&>(result) = get_progress();
    return result;
}

void Transfer::run_or_throw() {
    if (const std::optional<Error> failure = run({}).failure) throw Error(*failure);
}

StopReason Transfer::copy_stream() {
    bool has_started = !settings_.starts_at_first_byte;
    if (has_started) counters_.start_clock(now());
    counters_.begin_activity(Activity::writing, now());
    sink_.open();
    const int output_pipe = sink_.get_status().pipe;
    write_loop_.get_poller().watch_reader(output_pipe);
    // A reader may close its pipe after the last byte and before the input ends, and that is no failure.
    if (!settings_.required_output) input_poller_.watch_reader(output_pipe);

    while (!input_poller_.get_stop_token().stop_requested()) {
        if (write_loop_.get_unit_count() >= settings_.limit) return StopReason::limit;
        // Releasing the last chunk first frees its memory for the next.
        pending_ = {};
        ReadResult read = read_chunk();
        if (read.is_end) return StopReason::end_of_input;
        if (read.chunk.size == 0) {
            flush_if_idle();
            if (settings_.on_step) settings_.on_step();
            continue;
        }
        if (!std::exchange(has_started, true)) counters_.start_clock(now());
        pending_ = std::move(read.chunk);
        counters_.record_read(pending_.kind == Chunk::Kind::memory ? pending_.size : 0, read.buffer_size);
        write_loop_.write(pending_);
        if (!capabilities_.buffers_writes) continue;
        flush_deadline_ = now() + idle_flush_delay;
        set_timeout(idle_flush_delay);
    }
    return StopReason::stopped;
}

ReadResult Transfer::read_chunk() {
    if (const SinkCapabilities current = write_loop_.get_capabilities(); current != capabilities_) {
        capabilities_ = current;
        source_.configure(current);
    }
    counters_.begin_activity(Activity::reading, now());
    try {
        // A line is at least a byte, so this never reads past the last line of the limit either.
        ReadResult read = source_.read_chunk(settings_.limit - write_loop_.get_unit_count(), input_poller_);
        was_out_of_memory_ = false;
        return read;
    } catch (const OutOfMemory&) {
        // The sink may have released its last chunk since the allocation failed, so there is one more attempt.
        counters_.begin_activity(Activity::writing, now());
        const bool has_released = sink_.flush(write_loop_.get_poller());
        if (!has_released && was_out_of_memory_) throw;
        was_out_of_memory_ = !has_released;
        return {};
    }
}

void Transfer::flush_if_idle() {
    if (!flush_deadline_ || now() < *flush_deadline_) return;
    flush_deadline_.reset();
    set_timeout(std::nullopt);
    counters_.begin_activity(Activity::writing, now());
    sink_.flush(write_loop_.get_poller());
}

void Transfer::set_timeout(std::optional<Duration> timeout) {
    if (settings_.on_step) timeout = timeout.value_or(step_interval);
    input_poller_.set_timeout(timeout);
    write_loop_.get_poller().set_timeout(timeout);
}

// Nothing reports that a pipe is empty, so it is checked, at growing intervals.
void Transfer::wait_for_reader() {
    Poller& poller = write_loop_.get_poller();
    const Time start = now();
    Time last_read_time = start;
    for (uint64_t last_unread = unlimited; !poller.get_stop_token().stop_requested();) {
        const uint64_t unread = sink_.get_status().unread;
        if (unread < last_unread) last_read_time = now();
        // If the count grows, another writer shares the pipe, and it may never be empty.
        if (unread == 0 || unread > last_unread || now() - last_read_time > reader_timeout) return;
        last_unread = unread;
        const Duration elapsed = now() - start;
        try {
            if (elapsed < 200us) std::this_thread::yield();
            else poller.sleep(std::min<Duration>(elapsed / 8, 10ms));
        } catch (const BrokenPipe&) {
            return;
        }
    }
}

Progress Transfer::get_progress() const {
    Progress progress = counters_.get_snapshot();
    const SinkStatus status = sink_.get_status();
    progress.bytes = std::min(progress.bytes, status.delivered.value_or(unlimited));
    progress.unread = std::min(progress.bytes, status.unread);
    progress.socket_backlog = status.socket_backlog;
    if (!settings_.unit.line_end) progress.units = progress.bytes;
    return progress;
}

} // namespace penstock
