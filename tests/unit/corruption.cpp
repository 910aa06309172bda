// What read --verify and meter --verify make of a damaged stream.
#include "base/random.hpp"
#include "base/text.hpp"
#include "meter/block_digests.hpp"
#include "read/diagnosis.hpp"
#include "sandbox.hpp"

#include <random>

using namespace penstock;

namespace {

constexpr uint64_t stream_seed = 7;

std::string stream(uint64_t start, size_t size) {
    std::string bytes(size, '\0');
    fill_random(stream_seed, start, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

template <typename Reader> void feed(Reader& reader, const std::string& input, size_t step) {
    for (size_t at = 0; at < input.size(); at += step)
        reader.add(std::as_bytes(std::span(input)).subspan(at, std::min(step, input.size() - at)));
}

struct Checked {
    uint64_t bad_bytes;
    Report::Intervals ranges;
    std::string lines;
};

// Also checks that it makes no difference where the chunks end.
Checked check(const std::string& input) {
    std::optional<Checked> first;
    for (const size_t step : {input.size(), size_t{1}, size_t{97}, size_t{4096}}) {
        StreamChecker checker(stream_seed, 0);
        feed(checker, input, step);
        checker.finish();
        const Checked result{checker.bad_bytes(), bad_ranges(checker.findings()),
                             joined(diagnosis(checker.findings()), "\n")};
        if (!first) first = result;
        CHECK(result.lines == first->lines);
    }
    return first.value_or(Checked{});
}

} // namespace

TEST_CASE("each kind of damage is told apart, and the check goes on after it") {
    std::string input = stream(0, 40'000);
    CHECK(check(input).lines.empty());
    input[100] ^= 0x11;
    input.replace(1000, 5000, 5000, '\0');
    input.replace(10'000, 300, random_bytes(300));
    input.replace(20'003, 4096, stream(777'777, 4096));
    input.back() ^= 1;
    const Checked result = check(input);
    CHECK(result.lines == "offset 100, 1 byte: flipped bits (2)\n"
                          "offset 1000, 5000 bytes: zeros\n"
                          "offset 10000, 300 bytes: other data, in which many bits are flipped\n"
                          "offset 20003, 4096 bytes: the stream's own bytes from offset 777777\n"
                          "offset 39999, 1 byte: flipped bits (1)");
    CHECK(result.ranges == Report::Intervals{{100, 1}, {1000, 5000}, {10'000, 300}, {20'003, 4096}, {39'999, 1}});
    CHECK(result.bad_bytes == 1 + 5000 + 300 + 4096 + 1);
}

TEST_CASE("bytes that are dropped, repeated or inserted are counted, and the rest is still checked") {
    const std::string head = stream(0, 5000);
    std::string input;
    std::string expected;
    uint64_t bad_bytes = 0;
    SUBCASE("dropped") {
        input = head + stream(5003, 9000);
        expected = "offset 5000: 3 bytes dropped; the stream goes on from its offset 5003";
    }
    SUBCASE("repeated") {
        input = head + stream(4000, 9000);
        expected = "offset 5000: 1000 bytes repeated; the stream goes on from its offset 4000";
        bad_bytes = 1000;
    }
    SUBCASE("inserted") {
        input = head + std::string(200, '\0') + stream(5000, 9000);
        expected = "offset 5000, 200 bytes: zeros\n"
                   "offset 5200: 200 bytes inserted before it; the stream goes on from its offset 5000";
        bad_bytes = 200;
    }
    input[9000] ^= 4;
    const Checked result = check(input);
    CHECK(result.lines == expected + "\noffset 9000, 1 byte: flipped bits (1)");
    CHECK(result.bad_bytes == bad_bytes + 1);
}

TEST_CASE("a drive that wraps round is recognised, whatever it claims to hold") {
    constexpr size_t real = 8192;
    for (const size_t reported : {real * 3 / 2, 2 * real, real * 5 / 2, 8 * real}) {
        std::string memory(real, '\0');
        const std::string written = stream(0, reported);
        for (size_t at = 0; at < reported; ++at) memory[at % real] = written[at];
        std::string input;
        for (size_t at = 0; at < reported; ++at) input += memory[at % real];
        const Checked result = check(input);
        CHECK(result.lines.ends_with("wraps round after 8192 bytes (8KiB)"));
        CHECK(result.bad_bytes == reported - real);
    }
}

TEST_CASE("another seed's stream is one corrupt range, and the list of ranges is bounded") {
    std::string other(50'000, '\0');
    fill_random(stream_seed + 1, 0, std::as_writable_bytes(std::span(other)));
    CHECK(check(other).ranges == Report::Intervals{{0, 50'000}});

    std::string input = stream(0, 50'000);
    for (size_t at = 0; at < input.size(); at += 25) input[at] ^= 1;
    CHECK(check(input).ranges.size() == 1000);
    CHECK(check(input).bad_bytes == 2000);
}

TEST_CASE("digests find the block of the first difference, also after their blocks have grown") {
    for (unsigned turn = 0; turn < 60; ++turn) {
        std::mt19937 random(turn);
        const std::string original = random_bytes(round_up(1 + random() % 200'000, turn % 2 == 0 ? 4096 : 1));
        BlockDigests digests(8);
        feed(digests, original, 1 + random() % 9000);
        std::string copy = original;
        const size_t wrong = turn % 5 == 0 ? copy.size() - 1 : random() % copy.size();
        const bool is_damaged = turn % 3 != 0;
        if (is_damaged) copy[wrong] ^= 1;
        BlockDigests::Comparison comparison(digests);
        feed(comparison, copy, 1 + random() % 9000);
        comparison.finish();
        REQUIRE(comparison.first_difference().has_value() == is_damaged);
        const BlockDigests::Block block = comparison.first_difference().value_or(BlockDigests::Block{wrong, 1});
        CHECK(block.offset <= wrong);
        CHECK(wrong < block.offset + block.size);
        CHECK(block.size <= std::max<size_t>(4096, original.size() / 4));
    }
}
