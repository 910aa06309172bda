#pragma once

#include "source/inputs.hpp"
#include "source/sequential_readers.hpp"
#include "stream/write_loop.hpp"

namespace penstock {

// When to take references to an input's pages instead of copying the bytes in. A pipe can hold pages that its producer
// will refill, and a file's pages are its live cache.
enum class Splicing {
    never,
    // From a pipe, if nobody will see the bytes.
    to_discard,
    // Wherever the sink accepts them. The user guarantees that the source is immutable.
    always,
};

struct SourceSettings {
    InputHooks hooks{};
    BufferSettings buffers{};
    Splicing splicing = Splicing::to_discard;
    bool is_unstaged = false;
    // The size to give each input that is a pipe.
    std::optional<size_t> pipe_size{};
    // A producer that vmsplices depends on its pipe's size, so otherwise a pipe grows only if nobody will see the
    // bytes.
    bool grows_pipes = false;
    SmallFiles small_files = SmallFiles::one_by_one;
    // What the limit of read_chunk() counts, unless the bytes are discarded. A line is at least a byte, so taking
    // lines for bytes is right too, but slow for long ones.
    Unit limit_unit{};
    // Tried first for each stored file.
    std::shared_ptr<FileReader> fast_reader{};
    // Reads the rest of a stored file after a read has failed.
    std::shared_ptr<FileReader> recovery_reader{};
};

// The selected inputs, one after another, as cat would read them. Each range goes to the fastest reader that can take
// it, and is finished by read(2), because only that knows where a file really ends.
class FileSource final : public Source {
  public:
    // `selection` must outlive it.
    FileSource(const Selection& selection, SourceSettings settings, FallbackLog& log);

    // Opens the first input now, so that its error is reported before the first read.
    void open_first() { inputs_.open_current(); }
    void configure(const SinkCapabilities& capabilities) override;
    ReadResult read_chunk(uint64_t max_bytes, Poller& poller) override;

  private:
    // The readers that a range goes through, in this order. After a failed read, `recovery` leads on to `plain`.
    enum class Stage { unchosen, fast, splice, plain, recovery };

    ReadResult read_current_range(uint64_t max_bytes, Poller& poller);
    void begin_range(const OpenRange& range);
    bool can_use_fast_reader(const OpenRange& range);
    ReadResult read_range(OpenRange& range, uint64_t max_bytes, Poller& poller);
    ReadResult read_data(OpenRange& range, uint64_t max_bytes, Poller& poller);
    ReadResult read_sequentially(OpenRange& range, uint64_t max_bytes, Poller& poller);
    ReadResult skip_to_start(const OpenRange& range, Poller& poller);
    Chunk make_zeros(uint64_t size);
    void tune_input(const Input& input) const;

    SourceSettings settings_;
    FallbackLog& log_;
    Inputs inputs_;
    PlainReader plain_reader_;
    SpliceReader splice_reader_;
    SinkCapabilities sink_;
    std::shared_ptr<Mapping> zero_pages_;
    // What is left of a run of small files.
    Chunk unread_run_;

    // These describe the current range.
    std::optional<size_t> range_index_;
    Stage stage_ = Stage::plain;
    bool is_tuned_ = false;
    bool has_used_fast_reader_ = false;
    bool has_used_recovery_ = false;
    bool has_yielded_file_range_ = false;
};

// Shows the selected inputs to `observer`, on this thread. Throws what `hooks.on_error` throws.
void read_all(const Selection& selection, const Observer& observer, InputHooks hooks = {});
// The same for a text file that an option names, or for "-" standard input.
void read_text_file(const std::string& path, const std::function<void(std::string_view)>& observer);

} // namespace penstock
