#pragma once

#include "stream/buffer_pool.hpp"
#include "stream/transfer.hpp"

#include <cstring>

// Yields `text` in chunks of up to `step` bytes, then ends or fails.
struct FakeSource : penstock::Source {
    FakeSource(std::string content, size_t chunk_size) : text(std::move(content)), step(chunk_size) {}

    void configure(const penstock::SinkCapabilities& sink) override { capabilities = sink; }
    penstock::ReadResult read_chunk(uint64_t max_bytes, penstock::Poller& /*poller*/) override {
        before_read();
        if (position == text.size() && fails_at_end) throw penstock::Error("source", "broken");
        if (position == text.size()) return penstock::ReadResult::end();
        const penstock::WritableBuffer buffer =
            buffers.allocate_chunk(std::min({max_bytes, step, text.size() - position}));
        std::memcpy(buffer.bytes.data(), &text[position], buffer.bytes.size());
        position += buffer.bytes.size();
        return buffers.commit(buffer, buffer.bytes.size());
    }

    std::string text;
    size_t step;
    std::function<void()> before_read = [] {};
    bool fails_at_end = false;
    std::atomic<size_t> position = 0;
    penstock::SinkCapabilities capabilities;
    penstock::FallbackLog log;
    penstock::BufferPool buffers{{}, log};
};

// Takes up to `step` bytes at a time, and nothing every other time.
struct FakeSink : penstock::Sink {
    penstock::SinkCapabilities get_capabilities() const override { return capabilities; }
    uint64_t write_chunk(const penstock::Chunk& chunk, penstock::Poller& /*poller*/) override {
        before_write();
        if (++write_count % 2 == 0) return 0;
        const penstock::Bytes bytes = chunk.get_prefix(step).bytes();
        received += penstock::as_text(bytes);
        return bytes.size();
    }
    void close() override {
        ++close_count;
        if (fails_to_close) throw penstock::Error("sink", "cannot close");
    }

    size_t step = 3;
    penstock::SinkCapabilities capabilities;
    std::function<void()> before_write = [] {};
    bool fails_to_close = false;
    std::string received;
    int write_count = 0;
    int close_count = 0;
};
