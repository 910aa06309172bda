#include "skipping_source.hpp"

#include "base/error.hpp"
#include "base/format.hpp"

namespace penstock::meter {

SkippingSource::SkippingSource(Source& source, uint64_t size, std::function<void()> on_skipped)
    : source_(source), size_(size), on_skipped_(std::move(on_skipped)) {
    source_.configure({.file_ranges = true, .holes = true, .is_discarded = true});
}

void SkippingSource::configure(const SinkCapabilities& capabilities) {
    sink_ = capabilities;
    if (skipped_size_ == size_) source_.configure(sink_);
}

ReadResult SkippingSource::read_chunk(uint64_t max_bytes, Poller& poller) {
    if (skipped_size_ == size_) return source_.read_chunk(max_bytes, poller);
    const ReadResult read = source_.read_chunk(size_ - skipped_size_, poller);
    if (read.is_end)
        throw Error("--skip",
                    fmt::format("cannot skip {} bytes: the input ends after {}", size_, skipped_size_.load()));
    const Chunk& chunk = read.chunk;
    if (chunk.kind == Chunk::Kind::file_range && ::lseek(chunk.fd, static_cast<off_t>(chunk.size), SEEK_CUR) < 0)
        throw Error("--skip", errno);
    skipped_size_ += chunk.size;
    if (skipped_size_ == size_) {
        source_.configure(sink_);
        on_skipped_();
    }
    return {};
}

} // namespace penstock::meter
