#include "source/inputs.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

namespace penstock {
namespace {

size_t get_initial_file_budget() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    constexpr rlim_t reserved_count = 32;
    constexpr rlim_t max_useful_count = 65'536;
    // Two budgets, and up to three descriptors a file.
    return (std::clamp(limit.rlim_cur, reserved_count, max_useful_count) - reserved_count) / 6;
}

// The stacks and buffers of the batches must not use up a tight limit that the transfer itself fits in.
bool can_read_in_batches(const Selection& selection) {
    if (!selection.has_only_whole_files() || selection.size() < SmallFileBatches::batch_file_count) return false;
    rlimit limit{};
    return ::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur >= 128 * MiB;
}

// Only a read can tell for a file whose size may be wrong; it then fails after its last byte.
bool is_known_to_end_before(const Input& input, uint64_t position) {
    if (!input.is_stored() || input.is_on_fuse || position <= input.size()) return false;
    if (position > max_size) return true;
    return !input.may_be_virtual() && !input.holds(position);
}

} // namespace

Inputs::Inputs(const Selection& selection, InputHooks hooks, SmallFiles small_files)
    : selection_(selection), hooks_(std::move(hooks)),
      small_files_(can_read_in_batches(selection) ? small_files : SmallFiles::one_by_one),
      file_budget_(get_initial_file_budget()) {}

void Inputs::configure(const SinkCapabilities& sink) {
    sink_ = sink;
    if (batches_) batches_->configure(sink);
}

std::optional<Chunk> Inputs::read_small_files() {
    if (small_files_ == SmallFiles::one_by_one || !open_ranges_.empty() || is_exhausted()) return std::nullopt;
    if (!batches_) {
        if (selection_.size() - next_index_ < SmallFileBatches::batch_file_count ||
            !names_stored_file(selection_.paths()[next_index_]))
            return std::nullopt;
        batches_.emplace(selection_, next_index_, small_files_, hooks_.is_output).configure(sink_);
    }
    SmallFileBatches::Run run = batches_->get_run(next_index_);
    if (run.file_count == 0) {
        if (batches_->is_stream(next_index_)) batches_.reset();
        return std::nullopt;
    }
    hooks_.on_open();
    next_index_ += run.file_count;
    stream_offset_ += run.chunk.size;
    return std::move(run.chunk);
}

OpenRange* Inputs::open_current() {
    if (!open_ranges_.empty()) return &open_ranges_.front();
    if (is_exhausted()) return nullptr;
    try {
        open_next();
    } catch (const InputError& error) {
        hooks_.on_error(error);
        if (error.kind != InputError::Kind::read) kept_files_[selection_[next_index_].path] = nullptr;
        advance();
    }
    if (open_ranges_.empty()) return nullptr;
    OpenRange& range = open_ranges_.front();
    range.stream_offset = stream_offset_;
    if (!S_ISDIR(range.input->get_stat().st_mode)) hooks_.on_open();
    return &range;
}

void Inputs::open_ahead(size_t count) {
    while (open_ranges_.size() <= count && next_index_ != deferred_index_) {
        if (next_index_ == selection_.size()) return;
        const bool needs_descriptor = !kept_files_.contains(selection_[next_index_].path);
        if (needs_descriptor && open_ranges_.size() > file_budget_) return;
        deferred_index_ = next_index_;
        try {
            if (can_open_next_early()) open_next();
        } catch (const InputError&) {
            return;
        }
    }
}

bool Inputs::can_open_next_early() {
    if (batches_ && batches_->get_run(next_index_).file_count > 0) return false;
    const size_t path_index = selection_[next_index_].path;
    if (const auto kept = kept_files_.find(path_index); kept != kept_files_.end()) return kept->second != nullptr;
    // The offset of standard input is not known until all before it has been read.
    const std::string& name = selection_.paths()[path_index];
    return name != "-" && names_stored_file(name);
}

void Inputs::finish_current() {
    stream_offset_ = open_ranges_.front().stream_offset;
    open_ranges_.pop_front();
    if (!open_ranges_.empty()) open_ranges_.front().stream_offset = stream_offset_;
}

void Inputs::fail_current(const InputError& error) {
    hooks_.on_error(error);
    finish_current();
}

void Inputs::open_next() {
    const auto [path_index, requested] = selection_[next_index_];
    if (std::shared_ptr<Input> input = get_input(path_index)) {
        const uint64_t start = input->origin + requested.start;
        const bool is_open_ended = requested.length == unlimited || start > max_size;
        const uint64_t end = is_open_ended ? unlimited : start + requested.length;
        OpenRange range{std::move(input), next_index_, requested, start, end};
        if (requested != Range{} && is_known_to_end_before(*range.input, is_open_ended ? start : end))
            throw range.make_past_end_error();
        range.extents = ExtentFinder(*range.input, range.get_stored_end() - std::min(range.get_stored_end(), start));
        open_ranges_.push_back(std::move(range));
    }
    advance();
}

// Null for an input that is to be skipped.
std::shared_ptr<Input> Inputs::get_input(size_t path_index) {
    if (const auto kept = kept_files_.find(path_index); kept != kept_files_.end()) return kept->second;
    auto input = std::make_shared<Input>(open_file(selection_.paths()[path_index]));
    // Reopening it for O_DIRECT would grant the access that it lacks.
    if (input->is_shared() && (input->flags() & O_ACCMODE) == O_WRONLY) throw read_error(input->name(), EBADF);
    if (input->is_stored() && hooks_.is_output(input->get_stat())) {
        // As for cat, it is harmless if there is nothing to read, now or once earlier inputs have been written.
        const bool is_empty = input->origin >= input->size() && stream_offset_ == 0 && open_ranges_.empty();
        if (is_empty && selection_[next_index_].range == Range{}) return nullptr;
        throw InputError(InputError::Kind::is_output, input->name(), "input file is output file");
    }
    if (selection_.is_last_of_its_path(next_index_)) return input;
    if (++kept_since_closing_ > file_budget_) close_kept_files();
    kept_files_[path_index] = input;
    return input;
}

File Inputs::open_file(const std::string& name) {
    for (bool is_retry = false;; is_retry = true) {
        try {
            return hooks_.open(name);
        } catch (const Error& error) {
            if (error.code() == EINTR) continue;
            if (error.code() != EMFILE || is_retry)
                throw InputError(InputError::Kind::open, name == "-" ? "standard input" : name,
                                 std::strerror(error.code()), error.code());
        }
        // Inherited descriptors have taken numbers that the budget counted on.
        file_budget_ = (kept_since_closing_ + open_ranges_.size()) / 4;
        close_kept_files();
    }
}

void Inputs::close_kept_files() {
    std::erase_if(kept_files_, [](const auto& entry) {
        const Input* input = entry.second.get();
        return input != nullptr && input->is_seekable && !input->is_shared();
    });
    kept_since_closing_ = 0;
}

void Inputs::advance() {
    if (selection_.is_last_of_its_path(next_index_)) kept_files_.erase(selection_[next_index_].path);
    ++next_index_;
}

} // namespace penstock
