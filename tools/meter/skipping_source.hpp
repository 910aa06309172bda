#pragma once

#include "stream/interfaces.hpp"

#include <atomic>

namespace penstock::meter {

// A source without its first bytes. It seeks over them where it can.
class SkippingSource final : public Source {
  public:
    // `on_skipped` is called once they are known to exist. A shorter source is an error.
    SkippingSource(Source& source, uint64_t size, std::function<void()> on_skipped);

    void configure(const SinkCapabilities& capabilities) override;
    ReadResult read_chunk(uint64_t max_bytes, Poller& poller) override;
    // Any thread may ask.
    uint64_t get_skipped_size() const { return skipped_size_; }

  private:
    Source& source_;
    uint64_t size_;
    std::function<void()> on_skipped_;
    SinkCapabilities sink_;
    std::atomic<uint64_t> skipped_size_ = 0;
};

} // namespace penstock::meter
