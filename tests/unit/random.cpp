#include "base/random.hpp"
#include "base/simd.hpp"
#include "sandbox.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

using namespace penstock;

TEST_CASE("the random stream is SplitMix64 on every instruction set") {
    for (const SimdLoops* loops : runnable_simd_loops()) {
        std::array<uint64_t, 37> words{};
        loops->random_words(0, 0, reinterpret_cast<std::byte*>(words.data()), words.size());
        CHECK(words[0] == 0xe220a8397b1dcdaf);
        CHECK(words[1] == 0x6e789e6aa1b965f4);
        CHECK(words[2] == 0x06c45d188009454f);
        // The definition in pipe-write(1), far into a stream.
        constexpr uint64_t first = uint64_t{1} << 40;
        loops->random_words(7, first, reinterpret_cast<std::byte*>(words.data()), words.size());
        for (uint64_t index = 0; index < words.size(); ++index) {
            uint64_t z = 7 + (first + index + 1) * 0x9e3779b97f4a7c15;
            z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
            z = (z ^ z >> 27) * 0x94d049bb133111eb;
            CHECK(words.at(index) == (z ^ z >> 31));
        }
    }
}

TEST_CASE("the random stream depends only on seed and position") {
    std::vector<std::byte> whole(30'000);
    fill_random(9, 0, whole);
    std::mt19937 random(4);
    for (int turn = 0; turn < 300; ++turn) {
        const size_t start = random() % 10'000;
        std::vector<std::byte> part(1 + random() % (turn % 2 == 0 ? 20 : 20'000));
        fill_random(9, start, part);
        REQUIRE(std::memcmp(part.data(), &whole[start], part.size()) == 0);
        CHECK(!find_first_mismatch(9, start, part));
        const size_t wrong = random() % part.size();
        part[wrong] ^= std::byte{1};
        CHECK(find_first_mismatch(9, start, part).value_or(unlimited) == start + wrong);
    }
}

TEST_CASE("bytes are counted alike on every instruction set") {
    for (const std::string& text : {random_bytes(70'001), std::string(70'001, '\n')})
        for (const SimdLoops* loops : runnable_simd_loops())
            for (const long size : {0, 1, 63, 64, 65, 8129, 70'000})
                CHECK(loops->count_byte(reinterpret_cast<const std::byte*>(&text[1]), size, std::byte{'\n'}) ==
                      std::count(text.begin() + 1, text.begin() + 1 + size, '\n'));
}
