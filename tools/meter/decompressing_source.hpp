#pragma once

#include "compression.hpp"
#include "source/file_source.hpp"

#include <atomic>

namespace penstock::meter {

// The operands one after another, each through its decompressor if it is compressed.
class DecompressingSource final : public Source {
  public:
    // `settings` are for reading the operands; `hooks.on_open` is called once one can be decompressed. `observer`, if
    // any, sees the bytes before decompression, on any thread.
    DecompressingSource(std::vector<std::string> operands, SourceSettings settings, Observer observer,
                        FallbackLog& log);
    ~DecompressingSource() override;

    void configure(const SinkCapabilities& capabilities) override;
    ReadResult read_chunk(uint64_t max_bytes, Poller& poller) override;
    // How much of the operands has been consumed. Any thread may ask.
    uint64_t get_input_position() const { return input_position_; }

  private:
    class Operand;
    class Decompressor;

    void start_decompressor(const Compression& compression);

    std::vector<std::string> operands_;
    SourceSettings settings_;
    Observer observer_;
    FallbackLog& log_;
    SinkCapabilities sink_;
    std::atomic<uint64_t> input_position_ = 0;
    size_t next_index_ = 0;
    std::unique_ptr<Operand> operand_;
    std::unique_ptr<Decompressor> decompressor_;
};

} // namespace penstock::meter
