#include "base/random.hpp"

#include "base/simd.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace penstock {
namespace {

// Modulo 2^64, by Newton's method: each step doubles the number of right bits.
constexpr uint64_t get_inverse(uint64_t odd) {
    uint64_t inverse = odd;
    for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
    return inverse;
}

// Undoes each step of SplitMix64's mixing.
uint64_t recover_state(uint64_t word) {
    constexpr uint64_t first_inverse = get_inverse(first_multiplier);
    constexpr uint64_t second_inverse = get_inverse(second_multiplier);
    word = (word ^ word >> 31 ^ word >> 62) * second_inverse;
    word = (word ^ word >> 27 ^ word >> 54) * first_inverse;
    return word ^ word >> 30 ^ word >> 60;
}

} // namespace

std::optional<uint64_t> locate_in_random_stream(uint64_t seed, std::span<const std::byte, 16> words) {
    std::array<uint64_t, 2> pair{};
    std::memcpy(pair.data(), words.data(), words.size());
    const uint64_t state = recover_state(pair[0]);
    if (recover_state(pair[1]) != state + golden_gamma) return std::nullopt;
    constexpr uint64_t gamma_inverse = get_inverse(golden_gamma);
    const uint64_t index = (state - seed) * gamma_inverse - 1;
    return index <= max_size / sizeof(uint64_t) ? std::optional(index * sizeof(uint64_t)) : std::nullopt;
}

void fill_random(uint64_t seed, uint64_t position, std::span<std::byte> out) {
    constexpr size_t word_size = sizeof(uint64_t);
    while (!out.empty()) {
        const size_t into_word = position % word_size;
        size_t size = round_down(out.size(), word_size);
        if (into_word == 0 && size > 0) {
            simd().random_words(seed, position / word_size, out.data(), size / word_size);
        } else {
            std::array<std::byte, word_size> word{};
            simd().random_words(seed, position / word_size, word.data(), 1);
            size = std::min(out.size(), word_size - into_word);
            std::memcpy(out.data(), &word.at(into_word), size);
        }
        position += size;
        out = out.subspan(size);
    }
}

std::optional<uint64_t> find_first_mismatch(uint64_t seed, uint64_t position, Bytes bytes) {
    // Small enough to stay in the first-level cache.
    alignas(64) std::array<std::byte, 8 * KiB> expected;
    for (size_t done = 0; done < bytes.size(); done += expected.size()) {
        const Bytes actual = bytes.subspan(done, std::min(bytes.size() - done, expected.size()));
        fill_random(seed, position + done, {expected.data(), actual.size()});
        if (std::memcmp(actual.data(), expected.data(), actual.size()) != 0)
            return position + static_cast<uint64_t>(std::ranges::mismatch(actual, expected).in1 - bytes.begin());
    }
    return std::nullopt;
}

} // namespace penstock
