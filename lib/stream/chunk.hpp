#pragma once

#include "base/simd.hpp"
#include "base/units.hpp"

#include <cstring>
#include <memory>
#include <optional>

namespace penstock {

// The most that a source consumes at once from an input that others may read, and so the most that a signal can drop.
constexpr size_t max_undelivered_size = 1 * MiB;

// Consecutive bytes of the stream, wherever they are.
struct Chunk {
    enum class Kind {
        memory,     // `data`
        pipe_slots, // at the head of the private pipe `fd`; to be taken out before the next read
        file_range, // at the offset of the file `fd`; consumed only as far as the sink advances that offset
        hole,       // zeros that are stored nowhere
    };

    static Chunk in_memory(Bytes bytes, bool is_immutable, std::shared_ptr<const void> owner = {}) {
        return {.size = bytes.size(), .data = bytes.data(), .is_immutable = is_immutable, .owner = std::move(owner)};
    }
    static Chunk in_pipe(int read_end, size_t size) { return {.kind = Kind::pipe_slots, .size = size, .fd = read_end}; }
    static Chunk in_file(int fd, uint64_t size) { return {.kind = Kind::file_range, .size = size, .fd = fd}; }
    static Chunk hole(uint64_t size) { return {.kind = Kind::hole, .size = size}; }

    Bytes bytes() const { return {data, size}; }
    Chunk get_prefix(uint64_t count) const {
        Chunk prefix = *this;
        prefix.size = std::min(size, count);
        return prefix;
    }
    // Appends `next` if it continues this hole, or this memory within one block. Returns whether it did.
    bool extend(const Chunk& next) {
        if (kind != next.kind || (kind != Kind::hole && (owner != next.owner || data + size != next.data)))
            return false;
        size += next.size;
        // Whatever holds for the pages of one part of a block holds for the other's.
        is_immutable |= next.is_immutable;
        return true;
    }
    void remove_prefix(uint64_t count) {
        size -= count;
        padding = 0;
        if (data != nullptr) data += count;
    }

    Kind kind = Kind::memory;
    uint64_t size = 0;
    const std::byte* data = nullptr;
    // The pages are never written again, so a pipe may be given references to them.
    bool is_immutable = false;
    int fd = -1;
    // Keeps the memory for as long as anyone holds the chunk. Null where the source itself does that.
    std::shared_ptr<const void> owner{};
    // The unused end of the block before this chunk's.
    uint64_t padding = 0;
};

// What a transfer counts and limits: bytes, or lines that end in a given byte.
struct Unit {
    uint64_t count(const Chunk& chunk) const {
        return line_end ? simd().count_byte(chunk.data, chunk.size, *line_end) : chunk.size;
    }

    // The size of the chunk's first `unit_count` units, or of all of it if it has fewer.
    uint64_t get_prefix_size(uint64_t unit_count, const Chunk& chunk) const {
        if (!line_end) return std::min(unit_count, chunk.size);
        uint64_t size = 0;
        for (; unit_count > 0 && size < chunk.size; --unit_count) {
            const void* end = std::memchr(chunk.data + size, std::to_integer<int>(*line_end), chunk.size - size);
            size = end != nullptr ? static_cast<const std::byte*>(end) - chunk.data + 1 : chunk.size;
        }
        return size;
    }

    std::optional<std::byte> line_end{};
};

} // namespace penstock
