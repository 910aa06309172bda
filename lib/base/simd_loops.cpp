// Compiled once per instruction set, with SIMD_LOOPS as the name and SIMD_WIDTH as the bytes in a register.
// Call no inline function with external linkage here: the linker could keep this copy for a CPU that cannot run it.
#include "base/simd.hpp"

// Hashing a mapped file is bound by memory latency; this is a tenth faster there than the default of a few lines.
#define XXH_PREFETCH_DIST 8192
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>

namespace penstock {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the random stream is defined as little-endian words");

using Words = uint64_t __attribute__((vector_size(SIMD_WIDTH)));
using Octets = int8_t __attribute__((vector_size(SIMD_WIDTH)));

template <typename Word> Word mixed(Word state) {
    state = (state ^ state >> 30) * first_multiplier;
    state = (state ^ state >> 27) * second_multiplier;
    return state ^ state >> 31;
}

void random_words(uint64_t seed, uint64_t first, std::byte* out, size_t count) {
    constexpr size_t lanes = sizeof(Words) / sizeof(uint64_t);
    const uint64_t start = seed + (first + 1) * golden_gamma;
    size_t done = 0;
    // With two lanes, emulating the 64-bit multiply is slower than scalar code.
    if constexpr (lanes > 2) {
        Words states{};
        for (size_t lane = 0; lane < lanes; ++lane) states[lane] = start + lane * golden_gamma;
        for (; done + lanes <= count; done += lanes, states += lanes * golden_gamma) {
            const Words words = mixed(states);
            std::memcpy(out + done * sizeof(uint64_t), &words, sizeof words);
        }
    }
    for (; done < count; ++done) {
        const uint64_t word = mixed(start + done * golden_gamma);
        std::memcpy(out + done * sizeof word, &word, sizeof word);
    }
}

size_t count_byte(const std::byte* data, size_t size, std::byte expected) {
    size_t total = 0;
    while (size >= sizeof(Octets)) {
        Octets matches{};
        for (int round = 0; round < INT8_MAX && size >= sizeof(Octets); ++round) {
            Octets block;
            std::memcpy(&block, data, sizeof block);
            matches -= block == static_cast<int8_t>(expected);
            data += sizeof block;
            size -= sizeof block;
        }
        for (size_t lane = 0; lane < sizeof matches; ++lane) total += static_cast<uint8_t>(matches[lane]);
    }
    for (size_t index = 0; index < size; ++index) total += data[index] == expected ? 1 : 0;
    return total;
}

uint64_t hash(const std::byte* data, size_t size, uint64_t seed) { return XXH3_64bits_withSeed(data, size, seed); }

void hash_update(void* state, const std::byte* data, size_t size) {
    XXH3_128bits_update(static_cast<XXH3_state_t*>(state), data, size);
}

} // namespace

extern const SimdLoops SIMD_LOOPS{random_words, count_byte, hash, hash_update};

} // namespace penstock
