#include "resume_sink.hpp"

#include "source/uring_reader.hpp"

#include <fcntl.h>

namespace penstock::meter {
namespace {

constexpr size_t compared_block_size = 4 * KiB;

// The leading file blocks of `bytes` that all equal `old_bytes`, or all differ: whether they equal, and their size.
std::pair<bool, size_t> compare_leading_blocks(Bytes bytes, const std::byte* old_bytes, uint64_t offset) {
    const auto is_equal = [&](size_t start, size_t length) {
        return std::memcmp(bytes.data() + start, old_bytes + start, length) == 0;
    };
    size_t size = std::min(bytes.size(), compared_block_size - offset % compared_block_size);
    const bool is_first_equal = is_equal(0, size);
    while (size < bytes.size()) {
        const size_t block_size = std::min(bytes.size() - size, compared_block_size);
        if (is_equal(size, block_size) != is_first_equal) break;
        size += block_size;
    }
    return {is_first_equal, size};
}

} // namespace

ResumeSink::ResumeSink(File& file, const SinkSettings& settings, FallbackLog& log)
    : file_(file.duplicate()), is_durable_(settings.disk.durable || settings.disk.syncs), disk_(file, settings, log),
      start_(file.offset()), offset_(start_), selection_({file.name()}, {{start_, unlimited}}) {
    const auto open_for_reading = [this](const std::string& name) { return File(name, file_.reopen(O_RDONLY)); };
    const UringSettings reader_settings{.scope = UringSettings::Scope::large_uncached_files};
    if (start_ >= file.size()) return;
    old_source_.emplace(selection_,
                        SourceSettings{.hooks = {.on_error = [](const InputError&) {}, .open = open_for_reading},
                                       .fast_reader = std::make_shared<UringReader>(reader_settings, unreported_log_)},
                        unreported_log_);
    old_source_->configure({.stays_in_process = true, .large_buffers = has_large_old_content()});
}

SinkCapabilities ResumeSink::get_capabilities() const {
    SinkCapabilities capabilities = disk_.get_capabilities();
    if (!old_source_) return capabilities;
    capabilities.holes = false;
    capabilities.large_chunk_size = 0;
    return capabilities;
}

// Returns whether there is any.
bool ResumeSink::read_old_content(Poller& poller) {
    while (old_source_ && old_content_.size == 0) {
        old_content_ = {};
        // Beyond the old size lies only what this sink has written.
        ReadResult read =
            offset_ < file_.size() ? old_source_->read_chunk(file_.size() - offset_, poller) : ReadResult::end();
        old_content_ = std::move(read.chunk);
        if (read.is_end) old_source_.reset();
    }
    return old_content_.size > 0;
}

uint64_t ResumeSink::write_chunk(const Chunk& chunk, Poller& poller) {
    const bool has_old_content = read_old_content(poller);
    const auto [is_equal, run_size] =
        has_old_content
            ? compare_leading_blocks(chunk.get_prefix(old_content_.size).bytes(), old_content_.data, offset_)
            : std::pair(false, chunk.size);
    const uint64_t size =
        is_equal ? disk_.keep_content(run_size, poller) : disk_.write_chunk(chunk.get_prefix(run_size), poller);
    if (!is_equal) written_size_ += size;
    if (has_old_content) old_content_.remove_prefix(size);
    offset_ += size;
    return size;
}

void ResumeSink::truncate(uint64_t stream_size) {
    const uint64_t end = start_ + stream_size;
    if (!file_.is_regular() || get_status().delivered != stream_size || end >= file_.size()) return;
    if (::ftruncate(file_.fd(), static_cast<off_t>(end)) != 0 || (is_durable_ && ::fdatasync(file_.fd()) != 0))
        throw write_error(file_.name(), errno);
}

} // namespace penstock::meter
