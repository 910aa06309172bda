#include "stream/buffer_pool.hpp"
#include "os/pipe.hpp"
#include "sandbox.hpp"

#include <fcntl.h>
#include <sys/uio.h>

#include <cstring>
#include <deque>
#include <random>
#include <set>

using namespace penstock;

namespace {

bool holds_only(Bytes bytes, char value) { return as_text(bytes).find_first_not_of(value) == std::string_view::npos; }

} // namespace

TEST_CASE("a chunk keeps its bytes for as long as it is held") {
    for (const bool uses_fresh_pages : {false, true}) {
        FallbackLog log;
        std::mt19937 random(uses_fresh_pages ? 1 : 2);
        std::optional<BufferPool> pool(std::in_place, BufferSettings{}, log);
        pool->configure({.vmsplice = uses_fresh_pages, .large_buffers = true});
        std::deque<std::pair<Chunk, char>> held;
        for (int round = 0; round < 1000; ++round) {
            const size_t size = 1 + random() % (round % 3 == 0 ? 700 * KiB : 5000);
            const WritableBuffer buffer = pool->allocate(size, size, 512);
            REQUIRE(reinterpret_cast<uintptr_t>(buffer.bytes.data()) % 512 == 0);
            held.emplace_back(buffer.to_chunk(size), static_cast<char>(1 + round % 100));
            std::memset(buffer.bytes.data(), held.back().second, size);
            if (held.size() < 40) continue;
            REQUIRE(holds_only(held.front().first.bytes(), held.front().second));
            held.pop_front();
        }
        pool.reset();
        for (const auto& [chunk, value] : held) REQUIRE(holds_only(chunk.bytes(), value));
    }
}

TEST_CASE("memory that is released is reused") {
    FallbackLog log;
    BufferPool pool({}, log);
    std::set<const std::byte*> addresses;
    for (int round = 0; round < 100; ++round) addresses.insert(pool.allocate(MiB, MiB).bytes.data());
    CHECK(addresses.size() == 1);
}

TEST_CASE("a vmspliced chunk keeps its bytes in a pipe while its block is filled again") {
    for (const Pages pages : {Pages::small, Pages::huge}) {
        FallbackLog log;
        BufferPool pool({.pages = pages}, log);
        pool.configure({.vmsplice = true, .large_buffers = true});
        const Pipe pipe;
        {
            const WritableBuffer buffer = pool.allocate_chunk(8 * KiB);
            std::memset(buffer.bytes.data(), 'A', buffer.bytes.size());
            const Chunk chunk = pool.commit(buffer, 8 * KiB).chunk;
            REQUIRE(chunk.is_immutable);
            const iovec reference{const_cast<std::byte*>(chunk.data), chunk.size};
            REQUIRE(vmsplice(pipe.write_end(), &reference, 1, 0) == 8 * KiB);
        }
        for (int round = 0; round < 50; ++round) {
            const WritableBuffer buffer = pool.allocate_chunk(unlimited);
            std::memset(buffer.bytes.data(), 'B', buffer.bytes.size());
        }
        std::vector<std::byte> received(8 * KiB);
        REQUIRE(read(pipe.read_end(), received.data(), received.size()) == 8 * KiB);
        CHECK(holds_only(received, 'A'));
    }
}

TEST_CASE("the size of a pool's chunks can be overridden while it is in use") {
    FallbackLog log;
    std::atomic<size_t> size = 0;
    BufferPool pool({.size_override = &size}, log);
    CHECK(pool.allocate_chunk(unlimited).bytes.size() == default_chunk_size);
    size = 4 * MiB;
    CHECK(pool.allocate_chunk(unlimited).bytes.size() == 4 * MiB);
}
