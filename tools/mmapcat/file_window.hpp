#pragma once

#include "base/fallback_log.hpp"
#include "os/file.hpp"
#include "os/mapping.hpp"

#include <sys/mman.h>

#include <atomic>
#include <future>

namespace penstock {

struct WindowSettings {
    // Mapped pages count as resident memory, two windows are mapped at once, and a larger one was no faster.
    uint64_t size = 16 * MiB;
    int advice = MADV_HUGEPAGE;
    bool populate = true;
};

// A mapped part of a file that slides forward. Reading a page that was truncated away raises SIGBUS. If the program's
// handler calls recover(), the read yields zeros that the file never held instead: ask faulted() afterwards.
class FileWindow {
  public:
    FileWindow(WindowSettings settings, FallbackLog& log) : settings_(settings), log_(log) {}
    FileWindow(const FileWindow&) = delete;
    FileWindow& operator=(const FileWindow&) = delete;
    ~FileWindow() { close(); }

    // The bytes from `position` to the end of the window; empty, with errno set, if the file cannot be mapped.
    // Until close(), the file and `end` stay the same and `position` never goes back.
    Bytes from(const File& file, uint64_t position, uint64_t end);
    void close();
    // Whether a page was truncated away or could not be read.
    bool faulted() const { return faulted_; }
    // For a handler of SIGBUS. Returns false if the address is not in the window that this thread reads.
    static bool recover(const void* address);

  private:
    struct View {
        Mapping pages;
        uint64_t start = 0;
        int error = 0;

        uint64_t end() const { return start + pages.size(); }
    };

    void slide(const File& file, uint64_t position, uint64_t end);
    View map(int fd, uint64_t start, uint64_t end) const;

    WindowSettings settings_;
    FallbackLog& log_;
    View current_;
    std::future<View> next_;
    std::atomic<bool> faulted_ = false;
};

} // namespace penstock
