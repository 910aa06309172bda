#pragma once

#include "base/units.hpp"

#include <optional>
#include <vector>

namespace penstock {

// What is needed to tell later whether a stream is the same, and roughly where it is not, in at most 8 MiB.
// It keeps a 64-bit digest for each block of 4 KiB. When it has a million, it doubles the blocks' size.
class BlockDigests {
  public:
    struct Block {
        uint64_t offset;
        uint64_t size;
    };

    // Cuts a stream into pages and gives each one's digest. A block's digest is the sum of its pages'.
    class Pages {
      public:
        template <typename Take> void add(Bytes bytes, Take take);
        // The digest of the short page at the end; 0 if there is none.
        uint64_t rest() const;
        uint64_t whole_pages() const { return count_; }

      private:
        uint64_t compute_digest(Bytes page) const;

        std::vector<std::byte> partial_;
        uint64_t count_ = 0;
    };

    // Takes a second stream of the same length, and finds the first block in which it differs.
    class Comparison {
      public:
        explicit Comparison(const BlockDigests& original) : original_(original) {}

        void add(Bytes bytes);
        void finish();
        std::optional<Block> first_difference() const { return difference_; }

      private:
        void compare(uint64_t block, uint64_t expected);

        const BlockDigests& original_;
        Pages pages_;
        uint64_t sum_ = 0;
        std::optional<Block> difference_;
    };

    explicit BlockDigests(size_t max_blocks = size_t{1} << 20) : max_blocks_(max_blocks) {}

    void add(Bytes bytes);
    uint64_t size() const { return size_; }

  private:
    void add_page(uint64_t page, uint64_t digest);

    size_t max_blocks_;
    Pages pages_;
    uint64_t pages_per_block_ = 1;
    std::vector<uint64_t> blocks_;
    uint64_t size_ = 0;
};

} // namespace penstock
