#pragma once

#include "file_window.hpp"
#include "os/pipe.hpp"
#include "source/input.hpp"
#include "stream/buffer_pool.hpp"

namespace penstock {

// Reads through a sliding window of mapped pages. A file that changes meanwhile is left to read(2).
class MmapReader final : public FileReader {
  public:
    MmapReader(WindowSettings window, bool zero_copy, FallbackLog& log)
        : window_(window, log), zero_copy_(zero_copy), log_(log), buffers_({}, log) {}

    void configure(const SinkCapabilities& capabilities) override;
    ReadResult read_chunk(const std::deque<OpenRange>& ranges, uint64_t max_bytes) override;

  private:
    bool has_changed(const Input& input) const;
    ReadResult copy_view(Bytes view, const Input& input);
    ReadResult stage_view(Bytes view, const Input& input);
    ReadResult fall_back(const Input& input, std::string_view cause);

    // Before the window, whose helper thread may still be mapping it.
    std::shared_ptr<const Input> mapped_input_;
    std::optional<size_t> mapped_range_index_;
    uint64_t mapped_end_ = 0;
    FileWindow window_;
    bool zero_copy_;
    FallbackLog& log_;
    BufferPool buffers_;
    SinkCapabilities sink_;
    // The last chunk was the mapping itself, so whether its bytes were real can only be checked now.
    bool is_unverified_ = false;
    std::optional<Pipe> stage_;
};

} // namespace penstock
