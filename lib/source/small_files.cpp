#include "source/small_files.hpp"

#include "base/error.hpp"
#include "source/operands.hpp"

#include <fcntl.h>
#include <sys/uio.h>

namespace penstock {
namespace {

// With these, the batches hold at most 48 MiB. To measure again, run the benchmark's rows on small files.
constexpr size_t max_small_file_size = 64 * KiB - 1;
constexpr size_t max_window_batches = 24;
constexpr size_t max_worker_count = 16;
// RWF_DONTCACHE, of Linux 6.14.
constexpr int dont_cache_flag = 0x80;

bool is_on_local_filesystem(const std::string& path, dev_t device) {
    thread_local std::optional<std::pair<dev_t, bool>> last_answer;
    struct statfs file_system{};
    if (!last_answer || last_answer->first != device)
        last_answer = {device, ::statfs(path.c_str(), &file_system) == 0 && is_local(file_system.f_type)};
    return last_answer->second;
}

} // namespace

SmallFileBatches::SmallFileBatches(const Selection& selection, size_t first_index, SmallFiles mode,
                                   std::function<bool(const struct stat&)> is_output)
    : paths_(selection.paths()),
      known_stats_(first_index == 0 ? std::span(selection.known_stats) : std::span<std::optional<struct stat>>()),
      is_output_(std::move(is_output)), avoids_cache_(mode == SmallFiles::in_uncached_batches),
      window_start_(first_index) {
    const size_t worker_count = std::min((paths_.size() - first_index) / batch_file_count - 1, max_worker_count);
    while (workers_.size() < worker_count)
        if (workers_.emplace_back().start([this] { run_worker(); }) != 0) break;
}

SmallFileBatches::~SmallFileBatches() {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
    window_open_.notify_all();
}

void SmallFileBatches::configure(const SinkCapabilities& sink) {
    const std::lock_guard lock(mutex_);
    buffers_.configure(sink);
}

void SmallFileBatches::run_worker() {
    // An empty table of descriptors of its own needs no locking, and leaves the transfer all of its own.
    // ThreadSanitizer would take equal numbers in different tables for one descriptor.
#ifndef __SANITIZE_THREAD__
    if (::close_range(0, ~0U, CLOSE_RANGE_UNSHARE) != 0) return;
#endif
    std::unique_lock lock(mutex_);
    while (true) {
        window_open_.wait(lock, [this] { return is_stopping_ || can_claim_batch(); });
        if (is_stopping_) return;
        read_next_batch(lock);
    }
}

bool SmallFileBatches::can_claim_batch() const {
    return window_.size() < max_window_batches && window_start_ + window_.size() * batch_file_count < paths_.size();
}

void SmallFileBatches::read_next_batch(std::unique_lock<std::mutex>& lock) {
    const size_t first_index = window_start_ + window_.size() * batch_file_count;
    const auto paths = std::span(paths_).subspan(first_index);
    const size_t count = std::min(paths.size(), batch_file_count);
    Batch& batch = window_.emplace_back();
    lock.unlock();
    size_t total_size = 0;
    for (size_t index = 0; index < count; ++index) {
        Entry& entry = batch.entries[index] = inspect_file(first_index + index);
        entry.offset = std::exchange(total_size, total_size + entry.size);
    }
    lock.lock();
    try {
        // One byte more shows whether a file has grown.
        batch.buffer = buffers_.allocate(total_size + 1, total_size + 1);
    } catch (const std::exception&) {
        batch.buffer = {};
    }
    lock.unlock();
    for (size_t index = 0; index < count; ++index) {
        Entry& entry = batch.entries[index];
        if (entry.kind != Kind::read) continue;
        if (!batch.buffer.owner || !read_file(paths[index], batch.buffer.bytes.subspan(entry.offset, entry.size + 1)))
            entry.kind = Kind::not_read;
    }
    lock.lock();
    batch.is_complete = true;
    if (&batch == &window_.front()) batch_complete_.notify_one();
}

// Opening a FIFO, a device or a virtual file can block or have effects.
SmallFileBatches::Entry SmallFileBatches::inspect_file(size_t index) const {
    const std::string& path = paths_[index];
    if (path == "-") return {Kind::stream};
    const std::optional<struct stat> status = known_stats_.empty() ? stat_operand(path) : known_stats_[index];
    if (!status || S_ISDIR(status->st_mode)) return {};
    if (!S_ISREG(status->st_mode)) return {Kind::stream};
    const auto size = static_cast<size_t>(status->st_size);
    if (size > max_small_file_size || is_output_(*status) || !is_on_local_filesystem(path, status->st_dev)) return {};
    return {Kind::read, 0, size};
}

// Returns whether the file ended one byte short of `bytes`. On a local file system, that is its end.
bool SmallFileBatches::read_file(const std::string& path, std::span<std::byte> bytes) {
    const OwnedFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
    if (!fd) return false;
    if (avoids_cache_) {
        const iovec buffer{bytes.data(), bytes.size()};
        const IoResult result = to_io_result(::preadv2(fd.get(), &buffer, 1, 0, dont_cache_flag));
        if (!is_unsupported(result)) return result == bytes.size() - 1;
        avoids_cache_ = false;
    }
    return to_io_result(::pread(fd.get(), bytes.data(), bytes.size(), 0)) == bytes.size() - 1;
}

SmallFileBatches::Run SmallFileBatches::get_run(size_t index) {
    std::unique_lock lock(mutex_);
    while (window_.empty() || !window_.front().is_complete || index >= window_start_ + batch_file_count) {
        if (window_.empty()) {
            read_next_batch(lock);
        } else if (!window_.front().is_complete) {
            batch_complete_.wait(lock);
        } else {
            window_.pop_front();
            window_start_ += batch_file_count;
            window_open_.notify_one();
        }
    }
    const Batch& batch = window_.front();
    const auto entries = std::span(batch.entries).subspan(index - window_start_);
    const auto end = std::ranges::find_if(entries, [](const Entry& entry) { return entry.kind != Kind::read; });
    if (end == entries.begin()) return {};
    const Bytes bytes =
        batch.buffer.bytes.subspan(entries[0].offset, end[-1].offset + end[-1].size - entries[0].offset);
    return {Chunk::in_memory(bytes, batch.buffer.is_immutable && bytes.size() >= min_vmsplice_size, batch.buffer.owner),
            static_cast<size_t>(end - entries.begin())};
}

bool SmallFileBatches::is_stream(size_t index) {
    const std::lock_guard lock(mutex_);
    return window_.front().entries[index - window_start_].kind == Kind::stream;
}

} // namespace penstock
