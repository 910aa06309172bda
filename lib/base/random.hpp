#pragma once

#include "base/units.hpp"

#include <optional>

namespace penstock {

// The bytes of the stream for `seed` from `position` on. pipe-write(1) defines the stream.
void fill_random(uint64_t seed, uint64_t position, std::span<std::byte> out);
// The stream offset of the first of `bytes` that differs from that stream.
std::optional<uint64_t> find_first_mismatch(uint64_t seed, uint64_t position, Bytes bytes);
// The offset at which the stream for `seed` has these two words, if it has them below 8 EiB.
std::optional<uint64_t> locate_in_random_stream(uint64_t seed, std::span<const std::byte, 16> words);

} // namespace penstock
