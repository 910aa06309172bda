#include "source/sequential_readers.hpp"

#include <fcntl.h>
#include <sys/socket.h>

namespace penstock {
namespace {

// A read of a pipe that ends within a packet drops the rest of it. This is what cat asks for, and more than a pipe
// of the default size can hold.
constexpr size_t packet_safe_size = 128 * KiB;

// What is left of the chunk after `max_bytes` stays with the input.
ReadResult split_message(Input& input, Chunk chunk, uint64_t max_bytes) {
    input.unread = {};
    if (chunk.size > max_bytes) {
        input.unread = chunk;
        input.unread.remove_prefix(max_bytes);
        chunk.size = max_bytes;
    }
    input.cursor += chunk.size;
    return {std::move(chunk)};
}

ReadResult handle_empty_read(const Input& input, IoResult result, Poller& poller) {
    if (result) return ReadResult::end();
    if (result.error() == EINTR) return {};
    // A file is always ready, so waiting for one would be a busy loop.
    if (result.error() != EAGAIN || input.is_stored()) throw input.make_read_error(result.error());
    if (poller.is_blocking()) poller.wait(input.fd(), POLLIN);
    return {};
}

} // namespace

void PlainReader::configure(const SinkCapabilities& capabilities) {
    sink_ = capabilities;
    buffers_.configure(capabilities);
}

void PlainReader::reset() {
    state_ = State::unread;
    deferred_result_.reset();
}

ReadResult PlainReader::read_chunk(Input& input, uint64_t max_bytes, Poller& poller) {
    if (input.unread.size > 0) return split_message(input, input.unread, max_bytes);
    if (const std::optional<IoResult> deferred = std::exchange(deferred_result_, {}))
        return handle_empty_read(input, *deferred, poller);
    if (!input.is_stored() && !wait_until_readable(input, poller)) return {};
    if (input.is_pipe()) return read_pipe(input, max_bytes, poller);
    if (input.is_message_socket()) return read_message(input, max_bytes, poller);
    // A tape fails a read that is shorter than its record.
    const size_t min_bytes = S_ISCHR(input.get_stat().st_mode) ? max_size : min_vmsplice_size;
    return read_buffer(input, buffers_.allocate_chunk(max_bytes, min_bytes), poller);
}

// Waiting here, not in the read, lets us notice a broken output pipe or a request to stop.
bool PlainReader::wait_until_readable(const Input& input, Poller& poller) const {
    if (state_ == State::unread) {
        // poll would wait for ever where read fails or ends at once, as on a FIFO that never had a writer.
        const bool is_blocking_pipe = input.is_pipe() && (input.flags() & O_NONBLOCK) == 0;
        const bool is_connection = input.is_socket() && !input.is_listening_socket();
        if (!is_blocking_pipe && !is_connection && !input.is_terminal()) return true;
    }
    if (poller.is_blocking()) return true;
    if (state_ != State::drained && is_ready(input.fd(), POLLIN)) return true;
    return poller.wait(input.fd(), POLLIN);
}

ReadResult PlainReader::read_buffer(Input& input, const WritableBuffer& buffer, Poller& poller) {
    const IoResult result = read_once(input, buffer.bytes, poller);
    size_t size = result.value_or(0);
    const bool may_be_packet = input.is_pipe() && size > 0 && size <= page_size();
    if (may_be_packet && sink_.ignores_boundaries) size += append_packets(input, buffer.bytes.subspan(size), poller);
    ReadResult read = buffers_.commit(buffer, size);
    if (size == 0) return handle_empty_read(input, result, poller);
    log_.used_for_input("read");
    input.cursor += size;
    return read;
}

IoResult PlainReader::read_once(const Input& input, std::span<std::byte> bytes, Poller& poller) {
    const IoResult result = to_io_result(::read(input.fd(), bytes.data(), bytes.size()));
    state_ = result == bytes.size() ? State::may_hold_more : State::drained;
    if (result.value_or(0) > 0 && input.is_pipe()) poller.record_transfer(*result);
    return result;
}

// A read takes only one packet. One chunk for all that are waiting wakes the next program once.
size_t PlainReader::append_packets(const Input& input, std::span<std::byte> bytes, Poller& poller) {
    const size_t unread_size = get_unread_bytes(input.fd());
    size_t size = 0;
    while (size < unread_size && bytes.size() - size >= packet_safe_size && !deferred_result_) {
        const IoResult result = read_once(input, bytes.subspan(size), poller);
        if (result.value_or(0) == 0) deferred_result_ = result;
        size += result.value_or(0);
    }
    return size;
}

ReadResult PlainReader::read_pipe(Input& input, uint64_t max_bytes, Poller& poller) {
    // For discarding, a small buffer is a benchmark's choice, and gets the plain reads that it is there to measure.
    if (!sink_.is_discarded) max_bytes = std::min<uint64_t>(max_bytes, buffers_.get_chunk_size());
    if (max_bytes >= packet_safe_size)
        return read_buffer(input, buffers_.allocate_chunk(max_bytes, packet_safe_size), poller);
    if (poller.is_blocking() && state_ != State::unread) poller.wait(input.fd(), POLLIN);
    const size_t unread_size = get_unread_bytes(input.fd());
    if (unread_size > max_bytes) return read_pipe_prefix(input, max_bytes, poller);
    const size_t size = unread_size > 0 ? unread_size : max_bytes;
    return read_buffer(input, buffers_.allocate_chunk(size, size), poller);
}

// Only splice takes part of a packet and leaves the rest. But the bytes must be copied while they are still in the
// pipe, because a producer that vmspliced them may refill them as soon as they have left. So: tee, read the copy, and
// then discard what was read.
ReadResult PlainReader::read_pipe_prefix(Input& input, size_t size, Poller& poller) {
    const WritableBuffer buffer = buffers_.allocate_chunk(size, size);
    IoResult teed;
    try {
        if (!tee_pipe_) tee_pipe_.emplace();
        teed = to_io_result(::tee(input.fd(), tee_pipe_->write_end(), buffer.bytes.size(), SPLICE_F_NONBLOCK));
    } catch (const Error& error) {
        teed = std::unexpected(error.code());
    }
    if (!teed && !is_retryable(teed)) log_.fall_back(input.name(), format_errno("tee", teed.error()));
    if (teed.value_or(0) == 0) return read_buffer(input, buffer, poller);

    for (size_t copied_size = 0; copied_size < *teed;) {
        const IoResult copied =
            to_io_result(::read(tee_pipe_->read_end(), &buffer.bytes[copied_size], *teed - copied_size));
        if (!copied && !is_retryable(copied)) throw input.make_read_error(copied.error());
        copied_size += copied.value_or(0);
    }
    const IoResult discarded = discard_from_pipe(input.fd(), *teed, SPLICE_F_NONBLOCK);
    if (is_unsupported(discarded)) {
        log_.fall_back(input.name(), format_errno("splice", discarded.error()));
        return read_buffer(input, buffer, poller);
    }
    if (!discarded && !is_retryable(discarded)) throw input.make_read_error(discarded.error());
    state_ = State::may_hold_more;
    log_.used_for_input("read");
    input.cursor += discarded.value_or(0);
    return buffers_.commit(buffer, discarded.value_or(0));
}

ReadResult PlainReader::read_message(Input& input, uint64_t max_bytes, Poller& poller) {
    // With these flags, recv tells the size of the next message and leaves it in the socket.
    const IoResult peeked = to_io_result(::recv(input.fd(), nullptr, 0, MSG_PEEK | MSG_TRUNC));
    if (!peeked && !is_retryable(peeked) && !is_unsupported(peeked)) throw input.make_read_error(peeked.error());
    const size_t size = std::max(peeked.value_or(0), packet_safe_size);
    ReadResult read = read_buffer(input, buffers_.allocate(size, size), poller);
    if (read.chunk.size <= max_bytes) return read;
    input.cursor -= read.chunk.size;
    return split_message(input, std::move(read.chunk), max_bytes);
}

ReadResult SpliceReader::read_chunk(Input& input, uint64_t max_bytes, Poller& poller) {
    if (input.is_on_fuse) return fall_back(input, "splice can end a FUSE file early");
    if (input.is_message_socket()) return fall_back(input, "splice would cut messages short");
    // Its end of file is reported only once, and would have to be confirmed by a read.
    if (input.is_terminal()) return fall_back(input, "is a terminal");
    try {
        if (!stage_) stage_.emplace();
    } catch (const Error& error) {
        return fall_back(input, error.what());
    }
    if (sink_.large_buffers) stage_->grow();
    if (is_drained_ && !poller.wait_to_retry(input.fd(), POLLIN)) return {};

    const bool discards = is_unstaged_ && input.is_pipe();
    const size_t size = std::min<uint64_t>(max_bytes, sink_.is_discarded ? GiB : max_undelivered_size);
    const unsigned flags = poller.get_splice_flags();
    const IoResult result =
        discards ? discard_from_pipe(input.fd(), size, flags)
                 : to_io_result(::splice(input.fd(), nullptr, stage_->write_end(), nullptr, size, flags));
    is_drained_ = result == std::unexpected(EAGAIN) && !input.is_stored();
    if (is_drained_ || result == std::unexpected(EINTR)) return {};
    if (is_unsupported(result)) return fall_back(input, format_errno("splice", result.error()));
    if (!result) throw input.make_read_error(result.error());
    if (*result == 0) return ReadResult::end();

    if (input.is_pipe()) poller.record_transfer(*result);
    // A pipe that held less than the smallest stage can take is empty now.
    is_drained_ = input.is_pipe() && !poller.is_blocking() && *result < get_default_pipe_size() / 2;
    log_.used_for_input("splice");
    input.cursor += *result;
    // Bytes that are discarded already need nothing more done, just like a hole.
    return {discards ? Chunk::hole(*result) : Chunk::in_pipe(stage_->read_end(), *result)};
}

ReadResult SpliceReader::fall_back(const Input& input, std::string_view cause) {
    log_.fall_back(input.name(), cause);
    return ReadResult::end();
}

} // namespace penstock
