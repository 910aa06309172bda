#pragma once

#include "base/units.hpp"

#include <utility>

namespace penstock {

enum class Pages { small, huge };

// A huge page wherever base pages are 4 KiB. With larger base pages it is merely a convenient unit.
constexpr size_t huge_page_size = 2 * MiB;
size_t page_size();
// Faults pages in by writing to each.
void touch(std::span<std::byte> memory);

// Owns one memory mapping.
class Mapping {
  public:
    Mapping() = default;
    // Private zeroed memory, not yet faulted in. Huge pages are a request that the kernel may ignore.
    Mapping(size_t size, Pages pages);
    // A read-only view of a file from a page-aligned offset. Empty, with errno set, if the file cannot be mapped.
    static Mapping of_file(int fd, uint64_t offset, size_t size);

    Mapping(Mapping&& other) noexcept { *this = std::move(other); }
    Mapping& operator=(Mapping&& other) noexcept {
        std::swap(mapped_size_, other.mapped_size_);
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Mapping();

    explicit operator bool() const { return !bytes_.empty(); }
    std::byte* data() const { return bytes_.data(); }
    size_t size() const { return bytes_.size(); }
    std::span<std::byte> bytes() const { return bytes_; }

    // Discards the pages: a pipe that holds them keeps their bytes, and we get new ones. Returns whether that worked.
    [[nodiscard]] bool discard_pages() const;
    // Keeps the pages in memory. Returns 0 or an errno.
    int lock() const;
    void unlock() const;

  private:
    std::span<std::byte> bytes_;
    size_t mapped_size_ = 0;
};

} // namespace penstock
