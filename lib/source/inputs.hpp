#pragma once

#include "source/input.hpp"
#include "source/operands.hpp"
#include "source/small_files.hpp"

#include <functional>
#include <unordered_map>

namespace penstock {

// They are called on the transfer's thread.
struct InputHooks {
    // An input that fails is reported here and skipped. By default the first one ends the transfer.
    std::function<void(const InputError&)> on_error = [](const InputError& error) { throw Error(error); };
    // Whether a stored file is also an output. It is then refused: reading it would never end.
    std::function<bool(const struct stat&)> is_output = [](const struct stat&) { return false; };
    // An input other than a directory has been opened, and nothing has been read from it yet.
    std::function<void()> on_open = [] {};
    std::function<File(const std::string&)> open = open_operand;
};

// Walks a selection, opening each file when it is needed.
class Inputs {
  public:
    Inputs(const Selection& selection, InputHooks hooks, SmallFiles small_files);

    void configure(const SinkCapabilities& sink);
    // Between two ranges: consumes the small files that come next, and returns their contents, if there are any.
    std::optional<Chunk> read_small_files();

    bool is_exhausted() const { return open_ranges_.empty() && next_index_ == selection_.size(); }
    // The current range, and those that were opened ahead.
    const std::deque<OpenRange>& get_open_ranges() const { return open_ranges_; }
    // Null if this attempt to open one failed.
    OpenRange* open_current();
    // Opens up to `count` further ranges, as far as that has no effect on anyone: an error must wait its turn, and
    // opening a FIFO may block.
    void open_ahead(size_t count);
    void finish_current();
    void fail_current(const InputError& error);

  private:
    bool can_open_next_early();
    void open_next();
    std::shared_ptr<Input> get_input(size_t path_index);
    File open_file(const std::string& name);
    void close_kept_files();
    void advance();

    const Selection& selection_;
    InputHooks hooks_;
    SmallFiles small_files_;
    std::optional<SmallFileBatches> batches_;
    SinkCapabilities sink_;
    size_t next_index_ = 0;
    // The range that could not be opened early.
    std::optional<size_t> deferred_index_;
    std::deque<OpenRange> open_ranges_;
    uint64_t stream_offset_ = 0;
    // Files with ranges still to come, by path index. Null marks one that was reported already.
    std::unordered_map<size_t, std::shared_ptr<Input>> kept_files_;
    size_t kept_since_closing_ = 0;
    // How many files to keep open for later ranges, and again how many to open early.
    size_t file_budget_;
};

} // namespace penstock
