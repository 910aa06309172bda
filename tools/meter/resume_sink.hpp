#pragma once

#include "sink/disk_sink.hpp"
#include "source/file_source.hpp"

namespace penstock::meter {

// A regular file or block device to which only those blocks are written that differ from what it holds.
class ResumeSink final : public Sink {
  public:
    // Throws if `file` cannot be read.
    ResumeSink(File& file, const SinkSettings& settings, FallbackLog& log);

    void open() override { disk_.open(); }
    SinkCapabilities get_capabilities() const override;
    uint64_t write_chunk(const Chunk& chunk, Poller& poller) override;
    bool flush(Poller& poller) override { return disk_.flush(poller); }
    void close() override { disk_.close(); }
    SinkStatus get_status() const override { return disk_.get_status(); }

    bool has_large_old_content() const { return file_.size() >= start_ + 16 * MiB; }
    // Any thread may ask.
    uint64_t get_written_size() const { return written_size_; }
    // After close(): cuts a regular file off behind the stream, if it has taken all `stream_size` bytes.
    void truncate(uint64_t stream_size);

  private:
    bool read_old_content(Poller& poller);

    // The output's own descriptor is closed with the sink.
    File file_;
    bool is_durable_;
    DiskSink disk_;
    uint64_t start_;
    uint64_t offset_;
    std::atomic<uint64_t> written_size_ = 0;

    // Falling back here says nothing about the copy.
    FallbackLog unreported_log_;
    Selection selection_;
    // Empty once the old content has ended or cannot be read; all that follows is written.
    std::optional<FileSource> old_source_;
    // What the file holds at `offset_`.
    Chunk old_content_;
};

} // namespace penstock::meter
