#include "stream/fan_out.hpp"

#include "os/thread.hpp"

#include <algorithm>

namespace penstock {

class FanOut::QueueSink final : public Sink {
  public:
    QueueSink(Queue& queue, const std::vector<NamedSink>& sinks, const TransferSettings& writing) : queue_(queue) {
        capabilities_.holes = !writing.needs_bytes() && writing.get_rate() == 0;
        capabilities_.ignores_boundaries = true;
        for (const NamedSink& output : sinks) {
            const SinkCapabilities own = output.sink->get_capabilities();
            capabilities_.holes &= own.holes;
            capabilities_.ignores_boundaries &= own.ignores_boundaries;
            capabilities_.vmsplice |= own.vmsplice;
            capabilities_.large_chunk_size = std::max(capabilities_.large_chunk_size, own.large_chunk_size);
        }
    }

    SinkCapabilities get_capabilities() const override { return capabilities_; }
    uint64_t write_chunk(const Chunk& chunk, Poller& poller) override { return queue_.push(chunk, poller); }
    bool flush(Poller& poller) override { return queue_.wait_for_release(poller); }
    void close() override { queue_.close(); }

  private:
    Queue& queue_;
    SinkCapabilities capabilities_;
};

// One output, and its place in the queue as that output's source.
class FanOut::OutputWorker final : public Source {
  public:
    OutputWorker(const NamedSink& output, Queue& queue, size_t index, const TransferSettings& settings)
        : name(output.name), consumer_index(index), transfer(*this, *output.sink, settings), queue_(queue) {}

    ReadResult read_chunk(uint64_t /*max_bytes*/, Poller& poller) override {
        return queue_.pop(consumer_index, poller);
    }

    std::string name;
    size_t consumer_index;
    Transfer transfer;
    // It has failed, or its reader has closed the pipe.
    std::atomic<bool> is_dropped = false;
    StopReason stop_reason = StopReason::end_of_input;

  private:
    Queue& queue_;
};

FanOut::FanOut(Source& source, const std::vector<NamedSink>& sinks, FanOutSettings settings)
    : settings_(std::move(settings)), queue_(settings_.queue, sinks.size()),
      queue_sink_(std::make_unique<QueueSink>(queue_, sinks, settings_.writing)),
      reading_(source, *queue_sink_, settings_.reading) {
    TransferSettings writing = settings_.writing;
    for (const NamedSink& output : sinks) {
        writing.required_output = output.is_required ? std::optional(output.name) : std::nullopt;
        workers_.push_back(std::make_unique<OutputWorker>(output, queue_, workers_.size(), writing));
        writing.observers.clear();
        writing.is_observer_enabled = nullptr;
    }
}

FanOut::~FanOut() = default;

TransferResult FanOut::run(const std::stop_token& stop) {
    const std::stop_callback stop_reading(stop, [this] { reading_stop_.request_stop(); });
    // No input or output is touched before it is certain that each output has its thread.
    std::mutex start_mutex;
    std::unique_lock start_lock(start_mutex);
    int thread_error = 0;
    std::vector<Thread> threads(workers_.size());
    for (size_t index = 0; index < workers_.size() && thread_error == 0; ++index) {
        thread_error = threads[index].start([&, index] {
            start_mutex.lock();
            start_mutex.unlock();
            if (thread_error == 0) run_worker(*workers_[index], stop);
        });
    }
    start_lock.unlock();
    if (thread_error != 0) return {{}, StopReason::failure, Error("creating a thread for each output", thread_error)};

    // After an error of the input, the outputs still get all that is queued.
    TransferResult result = reading_.run(reading_stop_.get_token());
    for (Thread& thread : threads) thread.join();
    static_cast<Progress&>(result) = get_progress();
    result.stop_reason = combine_stop_reasons(result.stop_reason);
    return result;
}

void FanOut::run_worker(OutputWorker& worker, const std::stop_token& stop) {
    const TransferResult result = worker.transfer.run(stop);
    worker.stop_reason = result.stop_reason;
    worker.is_dropped = !result.is_complete() && result.stop_reason != StopReason::stopped;
    if (result.failure) settings_.on_output_error(*result.failure);
    if (queue_.remove_consumer(worker.consumer_index)) reading_stop_.request_stop();
}

StopReason FanOut::combine_stop_reasons(StopReason input_reason) const {
    using enum StopReason;
    if (input_reason == failure) return failure;
    for (const StopReason reason : {stopped, failure, broken_pipe, broken_pipe_idle})
        if (std::ranges::contains(workers_, reason, &OutputWorker::stop_reason)) return reason;
    return input_reason;
}

Progress FanOut::get_progress() const {
    const bool all_dropped =
        std::ranges::all_of(workers_, [](const auto& worker) { return worker->is_dropped.load(); });
    std::vector<Progress> outputs;
    for (const std::unique_ptr<OutputWorker>& worker : workers_) {
        if (worker->is_dropped && !all_dropped) continue;
        outputs.push_back(worker->transfer.get_progress());
        if (workers_.size() > 1) outputs.back().slowest_output = worker->name;
    }
    // The last ones may have been dropped since the check.
    if (outputs.empty()) return get_progress();
    const auto get_position = [](const Progress& output) {
        return std::pair(output.bytes - output.unread, output.activity != Activity::writing);
    };
    Progress whole = std::ranges::min(outputs, {}, get_position);
    const Progress slowest = std::ranges::max(outputs, {}, &Progress::output_wait);
    const Progress input = reading_.get_progress();
    const Queue::Levels levels = queue_.get_levels();

    whole.lagging_output = std::exchange(whole.slowest_output, slowest.slowest_output);
    whole.started = slowest.started;
    whole.elapsed = slowest.elapsed;
    whole.output_wait = slowest.output_wait;
    // An output that waits for a rate-limited input is really waiting for the limit.
    const Duration limited_input_wait = std::min(input.limit_wait, slowest.input_wait);
    whole.input_wait = slowest.input_wait - limited_input_wait;
    whole.limit_wait = slowest.limit_wait + limited_input_wait;
    whole.chunks = input.chunks;
    whole.buffered = levels.fill;
    whole.buffer_size = levels.capacity;
    whole.queue = {input.bytes, levels.highest_fill, input.output_wait, slowest.input_wait};
    return whole;
}

} // namespace penstock
