#pragma once

#include "os/file.hpp"
#include "os/mapping.hpp"

#include <cstdlib>
#include <memory>

namespace penstock::offread {

enum class Method { read, memcpy, movsb };
enum class Allocator { mmap, malloc };

#ifdef __x86_64__
constexpr bool has_movsb = true;
#else
constexpr bool has_movsb = false;
#endif

struct TrialSettings {
    Method method = Method::read;
    Allocator allocator = Allocator::mmap;
    Pages pages = Pages::small;
    bool prefaults = false;
    unsigned threads = 1;
    // The most that one call moves.
    uint64_t chunk = unlimited;
    size_t source_offset = 0;
};

struct Sample {
    Duration elapsed;
    uint64_t faults;
};

// One way of getting the first `size` bytes of a file into memory, to be timed again and again.
class Trial {
  public:
    // `max_offset` is the largest offset that will be asked for.
    Trial(const File& file, size_t size, size_t max_offset, TrialSettings settings);

    // Fresh memory each time, unless it is to be faulted in beforehand. `passes` makes a small copy long enough to
    // time.
    Sample run(size_t offset, size_t passes = 1);
    // What the last run delivered.
    Bytes destination() const { return destination_; }

  private:
    void allocate();
    void copy_in_parallel();
    void copy(size_t begin, size_t end);
    void read_file(std::span<std::byte> into, uint64_t position) const;

    const File& file_;
    size_t size_, storage_;
    TrialSettings settings_;
    Mapping source_, mapped_;
    std::unique_ptr<std::byte, void (*)(void*)> allocated_{nullptr, std::free};
    std::span<std::byte> memory_, destination_;
};

} // namespace penstock::offread
