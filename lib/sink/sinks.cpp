#include "sink/sinks.hpp"

#include "base/format.hpp"
#include "sink/disk_sink.hpp"
#include "sink/file_sinks.hpp"
#include "sink/stream_sinks.hpp"

namespace penstock {
namespace {

void check_disk_settings(std::string_view name, const DiskSettings& disk, FallbackLog& log) {
    if (disk.sparse || disk.syncs || disk.durable)
        log.fall_back(name, "holes and flushes need a regular file or block device");
}

} // namespace

std::unique_ptr<Sink> create_sink(File& file, const SinkSettings& settings, FallbackLog& log) {
    const DiskSettings& disk = settings.disk;
    if (!file.is_stored()) check_disk_settings(file.name(), disk, log);
    if (file.is_pipe()) return std::make_unique<PipeSink>(file, settings, log);
    if (file.is_socket()) return std::make_unique<SocketSink>(file, settings, log);
    if (file.is_null_device() && !settings.only_writes) return std::make_unique<DiscardSink>(&file, log);
    if (file.is_block_device() || (file.is_regular() && (disk.sparse || disk.direct || disk.syncs || disk.durable)))
        return std::make_unique<DiskSink>(file, settings, log);
    return std::make_unique<FileSink>(file, settings, log);
}

std::unique_ptr<Sink> create_fifo_sink(std::string path, const SinkSettings& settings, FallbackLog& log) {
    check_disk_settings(path, settings.disk, log);
    return std::make_unique<PipeSink>(std::move(path), settings, log);
}

std::unique_ptr<Sink> create_discard_sink(FallbackLog& log) { return std::make_unique<DiscardSink>(nullptr, log); }

void require_space(const File& file, uint64_t size) {
    if (!file.is_block_device()) return;
    const uint64_t free_bytes = file.size() - std::min(file.size(), file.offset());
    if (size <= free_bytes) return;
    const std::string cause = fmt::format("{}: the input has {} bytes, and the device has {}; nothing was written",
                                          std::strerror(ENOSPC), size, free_bytes);
    throw Error(file.name(), cause, ENOSPC);
}

} // namespace penstock
