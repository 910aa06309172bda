#include "record_sink.hpp"

#include "base/error.hpp"
#include "os/mapping.hpp"

namespace penstock::pipe_buffer {

SinkCapabilities RecordSink::get_capabilities() const {
    return {.vmsplice = sink_.get_capabilities().vmsplice, .ignores_boundaries = true};
}

uint64_t RecordSink::write_chunk(const Chunk& chunk, Poller& poller) {
    if (partial_record_.empty() && chunk.size >= record_size_) {
        Chunk records = chunk.get_prefix(is_pipe_ ? round_down(chunk.size, record_size_) : record_size_);
        // Pages that are not full would make a pipe's slots run out in the middle of a record.
        records.is_immutable &= reinterpret_cast<uintptr_t>(chunk.data) % page_size() == 0;
        return write_records(records, poller);
    }
    const Bytes part = chunk.get_prefix(record_size_ - partial_record_.size()).bytes();
    partial_record_.insert(partial_record_.end(), part.begin(), part.end());
    if (partial_record_.size() == record_size_) write_partial_record(poller);
    return part.size();
}

// All of them, unless a stop is requested.
uint64_t RecordSink::write_records(Chunk records, Poller& poller) {
    const uint64_t size = records.size;
    while (records.size > 0 && !poller.get_stop_token().stop_requested())
        records.remove_prefix(sink_.write_chunk(records, poller));
    return size - records.size;
}

void RecordSink::write_partial_record(Poller& poller) {
    // Taken out first, so that a record that fails is not written again at the end.
    std::vector<std::byte> record = std::exchange(partial_record_, {});
    write_records(Chunk::in_memory(record, false), poller);
    record.clear();
    partial_record_ = std::move(record);
}

void RecordSink::close() {
    try {
        Poller poller(WaitPolicy::poll);
        write_partial_record(poller);
    } catch (const BrokenPipe&) {
        throw write_error(name_, EPIPE);
    }
    sink_.close();
}

} // namespace penstock::pipe_buffer
