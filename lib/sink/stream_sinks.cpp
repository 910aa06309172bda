#include "sink/stream_sinks.hpp"

#include "os/mapping.hpp"
#include "os/pipe.hpp"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>

namespace penstock {

PipeSink::PipeSink(File& file, const SinkSettings& settings, FallbackLog& log) : PipeSink("", settings, log) {
    attach(file);
}

PipeSink::PipeSink(std::string fifo_path, const SinkSettings& settings, FallbackLog& log)
    : settings_(settings.pipe), log_(log), fifo_path_(std::move(fifo_path)),
      capabilities_{.pipe_slots = !settings.only_writes, .vmsplice = !settings.only_writes} {}

void PipeSink::open() {
    if (writer_) return;
    fifo_ = File::open(fifo_path_, O_WRONLY);
    if (!fifo_->is_pipe()) throw Error(fifo_path_, "is no longer a FIFO");
    attach(*fifo_);
}

void PipeSink::attach(File& file) {
    const std::lock_guard lock(mutex_);
    writer_.emplace(file, log_);
    capabilities_.ignores_boundaries = (file.flags() & O_DIRECT) == 0;
    if (settings_.size) set_pipe_size(file.fd(), file.name(), *settings_.size, log_);
}

uint64_t PipeSink::write_chunk(const Chunk& chunk, Poller& poller) {
    const bool is_reference = chunk.kind == Chunk::Kind::pipe_slots || (chunk.is_immutable && capabilities_.vmsplice);
    const uint64_t size = is_reference ? pass_references(chunk, poller) : copy_bytes(chunk.bytes(), poller);
    if (size > 0) poller.record_transfer(size);
    free_bytes_ -= std::min<uint64_t>(free_bytes_, round_up(size, page_size()));
    return size;
}

uint64_t PipeSink::pass_references(const Chunk& chunk, Poller& poller) {
    const bool is_memory = chunk.kind == Chunk::Kind::memory;
    const int fd = writer_->file.fd();
    const unsigned flags = poller.get_splice_flags();
    const iovec pages{const_cast<std::byte*>(chunk.data), chunk.size};
    const IoResult result =
        to_io_result(is_memory ? ::vmsplice(fd, &pages, 1, flags | (settings_.gifts ? SPLICE_F_GIFT : 0))
                               : ::splice(chunk.fd, nullptr, fd, nullptr, chunk.size, flags));
    const std::string_view call = is_memory ? "vmsplice" : "splice";
    if (!writer_->fall_back_if_unsupported(result, call)) return writer_->check_result(result, call, poller);
    (is_memory ? capabilities_.vmsplice : capabilities_.pipe_slots) = false;
    return 0;
}

// A write that blocked would hide a slow reader's progress until it ended, and be woken by each of its reads. The
// descriptor is shared, so it cannot be made non-blocking; instead it gets no more than fits.
uint64_t PipeSink::copy_bytes(Bytes bytes, Poller& poller) {
    if (poller.is_blocking()) return writer_->write(bytes, poller);
    if (free_bytes_ < bytes.size()) free_bytes_ = query_free_bytes();
    if (free_bytes_ == 0) {
        if (!poller.wait(writer_->file.fd(), POLLOUT)) return 0;
        free_bytes_ = std::max(query_free_bytes(), page_size());
    }
    return writer_->write(bytes.first(std::min(bytes.size(), free_bytes_)), poller);
}

size_t PipeSink::query_free_bytes() const {
    const size_t capacity = get_pipe_size(writer_->file.fd());
    return capacity - std::min<size_t>(capacity, round_up(get_unread_bytes(writer_->file.fd()), page_size()));
}

void PipeSink::enable_large_buffers() {
    if (!settings_.size) grow_default_pipe(writer_->file.fd());
}

void PipeSink::close() {
    const std::lock_guard lock(mutex_);
    if (writer_ && settings_.closes) writer_->file.close();
}

SinkStatus PipeSink::get_status() const {
    const std::lock_guard lock(mutex_);
    if (!writer_) return {};
    const int fd = writer_->file.fd();
    return {.pipe = fd, .unread = get_unread_bytes(fd)};
}

SocketSink::SocketSink(File& file, const SinkSettings& settings, FallbackLog& log)
    : writer_(file, log), splices_(settings.splices_to_socket && !settings.only_writes && !file.is_message_socket()) {}

SinkCapabilities SocketSink::get_capabilities() const {
    // Fewer, larger writes are a fifth faster.
    return {.pipe_slots = splices_, .large_chunk_size = max_undelivered_size};
}

uint64_t SocketSink::write_chunk(const Chunk& chunk, Poller& poller) {
    if (chunk.kind == Chunk::Kind::pipe_slots) return splice_slots(chunk, poller);
    const size_t size = std::min<uint64_t>(chunk.size, max_message_size_);
    // Not blocking in the call keeps a slow reader's progress visible.
    const int flags = MSG_NOSIGNAL | (poller.is_blocking() ? 0 : MSG_DONTWAIT);
    const IoResult result = to_io_result(::send(writer_.file.fd(), chunk.data, size, flags));
    // A socket that keeps message boundaries takes no part of a message that is too long for it.
    const int error = result.error_or(0);
    const bool is_too_long = error == EMSGSIZE || (error == ENOBUFS && writer_.file.is_message_socket());
    if (!is_too_long || size == 1) return writer_.check_result(result, "write", poller);
    max_message_size_ = size / 2;
    return 0;
}

uint64_t SocketSink::splice_slots(const Chunk& chunk, Poller& poller) {
    const IoResult result =
        to_io_result(::splice(chunk.fd, nullptr, writer_.file.fd(), nullptr, chunk.size, poller.get_splice_flags()));
    splices_ = !writer_.fall_back_if_unsupported(result, "splice");
    if (!splices_) return 0;
    // A reset is reported only once. A splice that has moved some bytes returns their count instead, and the next one
    // fails with EPIPE as if the peer had closed in good order.
    if (result == std::unexpected(EPIPE) && was_last_splice_short_ && writer_.file.is_network_socket())
        throw writer_.make_write_error(ECONNRESET);
    was_last_splice_short_ = result && *result < chunk.size;
    return writer_.check_result(result, "splice", poller);
}

void SocketSink::close() {
    const std::lock_guard lock(mutex_);
    writer_.file.close();
}

SinkStatus SocketSink::get_status() const {
    const std::lock_guard lock(mutex_);
    int backlog = 0;
    ::ioctl(writer_.file.fd(), SIOCOUTQ, &backlog);
    return {.socket_backlog = static_cast<uint64_t>(backlog)};
}

DiscardSink::DiscardSink(File* null_device, FallbackLog& log) : log_(log) {
    if (null_device != nullptr) writer_.emplace(*null_device, log);
}

SinkCapabilities DiscardSink::get_capabilities() const {
    return {.pipe_slots = splices_, .holes = !writer_, .is_discarded = true, .stays_in_process = !writer_};
}

uint64_t DiscardSink::write_chunk(const Chunk& chunk, Poller& poller) {
    if (chunk.kind != Chunk::Kind::pipe_slots) return writer_ ? writer_->write(chunk.bytes(), poller) : chunk.size;
    const IoResult result = discard_from_pipe(chunk.fd, chunk.size, 0);
    splices_ = !is_unsupported(result);
    if (!splices_) log_.fall_back("/dev/null", format_errno("splice", result.error()));
    else if (!result && !is_retryable(result)) throw write_error("/dev/null", result.error());
    if (result && writer_) log_.used_for_output("splice");
    return result.value_or(0);
}

} // namespace penstock
