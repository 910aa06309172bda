#include "block_digests.hpp"

#include "base/simd.hpp"

#include <algorithm>

namespace penstock {
namespace {

constexpr size_t digest_page_size = 4 * KiB;

} // namespace

template <typename Take> void BlockDigests::Pages::add(Bytes bytes, Take take) {
    while (!bytes.empty()) {
        Bytes page = bytes.first(std::min(bytes.size(), digest_page_size - partial_.size()));
        bytes = bytes.subspan(page.size());
        if (page.size() < digest_page_size) {
            partial_.insert(partial_.end(), page.begin(), page.end());
            if (partial_.size() < digest_page_size) return;
            page = partial_;
        }
        take(count_, compute_digest(page));
        ++count_;
        partial_.clear();
    }
}

uint64_t BlockDigests::Pages::rest() const { return partial_.empty() ? 0 : compute_digest(partial_); }

// The page's number is the seed, so that pages that have changed places change the sum.
uint64_t BlockDigests::Pages::compute_digest(Bytes page) const { return simd().hash(page.data(), page.size(), count_); }

void BlockDigests::add(Bytes bytes) {
    size_ += bytes.size();
    pages_.add(bytes, [this](uint64_t page, uint64_t digest) { add_page(page, digest); });
}

void BlockDigests::add_page(uint64_t page, uint64_t digest) {
    if (page / pages_per_block_ == max_blocks_) {
        for (size_t pair = 0; pair < max_blocks_ / 2; ++pair) blocks_[pair] = blocks_[2 * pair] + blocks_[2 * pair + 1];
        blocks_.resize(max_blocks_ / 2);
        pages_per_block_ *= 2;
    }
    if (page % pages_per_block_ == 0) blocks_.push_back(0);
    blocks_.back() += digest;
}

void BlockDigests::Comparison::add(Bytes bytes) {
    pages_.add(bytes, [this](uint64_t page, uint64_t digest) {
        sum_ += digest;
        const uint64_t block = page / original_.pages_per_block_;
        if ((page + 1) % original_.pages_per_block_ == 0) compare(block, original_.blocks_.at(block));
    });
}

void BlockDigests::Comparison::finish() {
    const uint64_t block = pages_.whole_pages() / original_.pages_per_block_;
    const uint64_t of_whole_pages = block < original_.blocks_.size() ? original_.blocks_[block] : 0;
    sum_ += pages_.rest();
    compare(block, of_whole_pages + original_.pages_.rest());
}

void BlockDigests::Comparison::compare(uint64_t block, uint64_t expected) {
    const uint64_t block_size = original_.pages_per_block_ * digest_page_size;
    const uint64_t offset = block * block_size;
    if (sum_ != expected && !difference_) difference_ = {offset, std::min(block_size, original_.size_ - offset)};
    sum_ = 0;
}

} // namespace penstock
