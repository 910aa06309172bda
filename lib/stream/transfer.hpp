#pragma once

#include "stream/write_loop.hpp"

namespace penstock {

// Reads chunks from a source and writes them to a sink, on one thread.
class Transfer final : public Job {
  public:
    Transfer(Source& source, Sink& sink, TransferSettings settings);

    TransferResult run(const std::stop_token& stop) override;
    Progress get_progress() const override;
    // For a caller that has no report to print.
    void run_or_throw();

  private:
    StopReason copy_stream();
    ReadResult read_chunk();
    void flush_if_idle();
    void wait_for_reader();
    void set_timeout(std::optional<Duration> timeout);

    Source& source_;
    Sink& sink_;
    TransferSettings settings_;
    Counters counters_;
    Poller input_poller_;
    WriteLoop write_loop_;
    SinkCapabilities capabilities_;
    // On its way to the sink.
    Chunk pending_;
    // Set while the sink may be holding bytes back.
    std::optional<Time> flush_deadline_;
    bool was_out_of_memory_ = false;
};

} // namespace penstock
