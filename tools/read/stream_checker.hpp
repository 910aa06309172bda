#pragma once

#include "base/units.hpp"

#include <optional>
#include <vector>

namespace penstock {

// One range of the input that is not what the random stream has there. Offsets count from the stream's start.
struct Finding {
    enum class Kind {
        zeros,
        flipped_bits,
        other_data,
        // The stream's own bytes, from `shift` further on; after them the input goes on as it did before them.
        misplaced,
        // From here on the input is ahead of the stream, or behind it, by `shift` more than it was.
        slip,
    };

    Kind kind;
    uint64_t start;
    uint64_t size = 0;
    int64_t shift = 0;
    uint64_t bits = 0;
    // How much of it counts as bad: for a slip, only the bytes that are too many.
    uint64_t bad_bytes = 0;
    // For the last two kinds, where in the stream the bytes at `start` belong.
    uint64_t origin = 0;
};

// Checks an input against the random stream, to its end, whatever damage it meets.
class StreamChecker {
  public:
    StreamChecker(uint64_t seed, uint64_t start) : seed_(seed), position_(start), tracks_{{0, start}} {}

    void add(Bytes bytes);
    // Call it once, after the last bytes.
    void finish();

    // In order of their start, and at most a hundred thousand.
    const std::vector<Finding>& findings() const { return findings_; }
    uint64_t get_position() const { return position_; }
    uint64_t bad_bytes() const { return bad_bytes_; }

  private:
    // A range over which the input follows the stream at a constant distance.
    struct Track {
        int64_t shift;
        uint64_t start;
        // The finding that began it, if that was kept.
        std::optional<size_t> finding{};
        // These are set when the next track begins.
        uint64_t end = 0;
        uint64_t bad_bytes_at_end = 0;
    };

    struct Match {
        size_t from;
        int64_t shift;
    };

    struct Corruption {
        uint64_t start;
        bool all_zero = true;
        uint64_t bits = 0;
    };

    size_t check(Bytes bytes, bool is_last);
    size_t check_corrupt(Bytes bytes);
    std::optional<Match> find_elsewhere(Bytes bytes, size_t probe) const;
    uint64_t end_corruption();
    void change_track(int64_t shift, uint64_t preceding_corrupt_size);
    void end_track();
    std::optional<size_t> note(const Finding& finding);

    uint64_t seed_;
    uint64_t position_;
    std::vector<Track> tracks_;
    std::optional<Corruption> corruption_;
    // Corrupt bytes that cannot be judged before more have come.
    std::vector<std::byte> undecided_;
    std::vector<Finding> findings_;
    uint64_t bad_bytes_ = 0;
};

} // namespace penstock
