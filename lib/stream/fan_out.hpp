#pragma once

#include "stream/queue.hpp"
#include "stream/transfer.hpp"

namespace penstock {

struct NamedSink {
    std::string name;
    Sink* sink;
    // Whether a reader that closes its pipe is a failure.
    bool is_required = false;
};

struct FanOutSettings {
    QueueSettings queue{};
    // For the transfer that fills the queue, and for each that drains it. Only the first of those gets the observers.
    TransferSettings reading{};
    TransferSettings writing{};
    // Called for each output that fails, on that output's thread. The output is dropped.
    std::function<void(const Error&)> on_output_error = [](const Error&) {};
};

// One source read into a queue, and any number of sinks fed from it, each by a transfer on a thread of its own.
// Its progress is that of the output that is furthest behind.
class FanOut final : public Job {
  public:
    FanOut(Source& source, const std::vector<NamedSink>& sinks, FanOutSettings settings);
    ~FanOut() override;

    TransferResult run(const std::stop_token& stop) override;
    Progress get_progress() const override;
    // Any thread may call this.
    void set_capacity(uint64_t capacity) { queue_.set_capacity(capacity); }

  private:
    class QueueSink;
    class OutputWorker;

    void run_worker(OutputWorker& worker, const std::stop_token& stop);
    StopReason combine_stop_reasons(StopReason input_reason) const;

    FanOutSettings settings_;
    Queue queue_;
    std::vector<std::unique_ptr<OutputWorker>> workers_;
    std::unique_ptr<QueueSink> queue_sink_;
    Transfer reading_;
    std::stop_source reading_stop_;
};

} // namespace penstock
