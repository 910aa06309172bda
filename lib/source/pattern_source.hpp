#pragma once

#include "os/pipe.hpp"
#include "stream/buffer_pool.hpp"

#include <atomic>
#include <string>
#include <vector>

namespace penstock {

// What one slot of a pipe can hold when the slot comes out of a Unix socket.
constexpr size_t max_slot_size = 32 * KiB;

// How the pattern lies in memory. The pipes article hands over two buffers in turn.
enum class PatternLayout { one_buffer, halves_of_one_mapping, two_mappings };

struct PatternSettings {
    // Repeated without end.
    std::string period;
    BufferSettings buffer{};
    PatternLayout layout = PatternLayout::one_buffer;
    // Leave the buffers unwritten; the period must be a zero byte.
    bool untouched = false;
    // Stage chunks with tee, in slots of this size.
    std::optional<size_t> slot_size{};
};

// A constant pattern, as immutable memory or as references to the slots of a template pipe.
class PatternSource final : public Source {
  public:
    PatternSource(PatternSettings settings, FallbackLog& log) : settings_(std::move(settings)), log_(log) {}

    void configure(const SinkCapabilities& capabilities) override { sink_ = capabilities; }
    ReadResult read_chunk(uint64_t max_bytes, Poller& poller) override;

    size_t buffer_size() const { return settings_.buffer.size.value_or(256 * KiB); }
    // The average that the template was granted; 0 if there is none.
    size_t slot_size() const { return granted_slot_size_; }

  private:
    struct Template {
        // Whole periods, repeated until the pipe is full.
        Pipe repeated;
        // The copy of them that is on its way out.
        Pipe stage;
        size_t size = 0;
    };

    Chunk read_from_memory(uint64_t max_bytes);
    Chunk read_from_template(uint64_t max_bytes);
    void make_buffers(uint64_t max_bytes);
    void fill_template();

    PatternSettings settings_;
    FallbackLog& log_;
    uint64_t position_ = 0;
    std::vector<Mapping> mappings_;
    std::vector<Bytes> buffers_;
    size_t buffer_index_ = 0;
    std::optional<Template> template_;
    std::atomic<size_t> granted_slot_size_ = 0;
    SinkCapabilities sink_;
};

// The seeded random stream, without end.
class RandomSource final : public Source {
  public:
    RandomSource(uint64_t seed, uint64_t start, BufferSettings buffers, FallbackLog& log)
        : seed_(seed), position_(start), buffers_(buffers, log) {}

    void configure(const SinkCapabilities& capabilities) override { buffers_.configure(capabilities); }
    ReadResult read_chunk(uint64_t max_bytes, Poller& poller) override;

  private:
    uint64_t seed_;
    uint64_t position_;
    BufferPool buffers_;
};

} // namespace penstock
