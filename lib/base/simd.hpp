#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace penstock {

// The random stream is SplitMix64. Stored streams depend on these constants: they can never change.
constexpr uint64_t golden_gamma = 0x9e3779b97f4a7c15;
constexpr uint64_t first_multiplier = 0xbf58476d1ce4e5b9;
constexpr uint64_t second_multiplier = 0x94d049bb133111eb;

// The loops that inspect every byte, as compiled for one instruction set.
struct SimdLoops {
    // Words `first` to `first + count` of the random stream.
    void (*random_words)(uint64_t seed, uint64_t first, std::byte* out, size_t count);
    size_t (*count_byte)(const std::byte* data, size_t size, std::byte expected);
    uint64_t (*hash)(const std::byte* data, size_t size, uint64_t seed);
    void (*hash_update)(void* xxh3_state, const std::byte* data, size_t size);
};

// Every build of the loops that this CPU can run, slowest first.
std::vector<const SimdLoops*> runnable_simd_loops();
// The fastest of them.
const SimdLoops& simd();

} // namespace penstock
