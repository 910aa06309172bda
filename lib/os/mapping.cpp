#include "os/mapping.hpp"

#include "base/error.hpp"
#include "base/format.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace penstock {

size_t page_size() { return static_cast<size_t>(::getpagesize()); }

void touch(std::span<std::byte> memory) {
    const size_t step = page_size();
    const auto write_to = [](std::byte& byte) { *static_cast<volatile std::byte*>(&byte) = {}; };
    for (size_t offset = 0; offset < memory.size(); offset += step) write_to(memory[offset]);
    // A range that starts in mid-page ends in a page that no whole step reaches.
    if (!memory.empty()) write_to(memory.back());
}

Mapping::Mapping(size_t size, Pages pages) {
    const size_t alignment = pages == Pages::huge ? huge_page_size : page_size();
    const size_t rounded = round_up(std::max<size_t>(size, 1), alignment);
    const size_t mapped_size = rounded + alignment - page_size();
    void* mapped = ::mmap(nullptr, mapped_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw OutOfMemory(fmt::format("a buffer of {}", format_size(size)));
    // What was mapped only for alignment is unmapped again, since it counts against RLIMIT_AS.
    const size_t head_size = (alignment - reinterpret_cast<uintptr_t>(mapped) % alignment) % alignment;
    bytes_ = {static_cast<std::byte*>(mapped) + head_size, size};
    mapped_size_ = rounded;
    if (head_size > 0) ::munmap(mapped, head_size);
    if (head_size + rounded < mapped_size) ::munmap(data() + rounded, mapped_size - head_size - rounded);
    // Small pages need asking for too, on a system whose default is huge.
    ::madvise(bytes_.data(), rounded, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

Mapping Mapping::of_file(int fd, uint64_t offset, size_t size) {
    Mapping view;
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, static_cast<off_t>(offset));
    if (start == MAP_FAILED) return view;
    view.bytes_ = {static_cast<std::byte*>(start), size};
    view.mapped_size_ = size;
    return view;
}

Mapping::~Mapping() {
    if (mapped_size_ > 0) ::munmap(data(), mapped_size_);
}

int Mapping::lock() const { return ::mlock(data(), size()) == 0 ? 0 : errno; }

void Mapping::unlock() const { ::munlock(data(), size()); }

bool Mapping::discard_pages() const { return ::madvise(data(), size(), MADV_DONTNEED) == 0; }

} // namespace penstock
