#pragma once

#include "sink/descriptor_writer.hpp"
#include "sink/sinks.hpp"

namespace penstock {

// A file or character device, written with write(2). Nothing is spliced into a file: splice moves the offset without
// locking it, so two writers sharing one `> log` would overwrite each other.
//
// A regular file that nobody else writes through this descriptor also takes ranges of other files. It shares their
// blocks where the file system can, and otherwise copies them inside the kernel.
class FileSink final : public Sink {
  public:
    FileSink(File& file, const SinkSettings& settings, FallbackLog& log);

    SinkCapabilities get_capabilities() const override;
    uint64_t write_chunk(const Chunk& chunk, Poller& poller) override;
    void close() override { writer_.file.close(); }

  private:
    bool reflink_range(const Chunk& chunk);
    uint64_t copy_range(const Chunk& chunk, Poller& poller);

    DescriptorWriter writer_;
    bool takes_ranges_;
    bool reflinks_ = true;
};

} // namespace penstock
