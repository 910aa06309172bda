#pragma once

// Penstock's engine for other programs; see penstock(3). It needs GCC 16 and C++23.
//
// Nothing here installs a signal handler, lets a SIGPIPE through, or shares state between objects. Each object is for
// one thread at a time. Whatever fails throws a std::system_error whose what() reads "object: cause".
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#if __cplusplus < 202302L || _GLIBCXX_RELEASE < 16
#error "penstock.hpp needs GCC 16 or later and -std=c++23"
#endif

namespace penstock {

// Buffered output to any descriptor. A fast stream into a pipe passes its pages with vmsplice instead of copying
// them, and never writes to those pages again.
class Writer {
  public:
    explicit Writer(int fd);
    Writer(Writer&& other) noexcept;
    Writer& operator=(Writer&& other) noexcept;
    // Without close(), this writes what is left, ignores any error, and leaves the descriptor open.
    ~Writer();

    // At least `size` bytes to fill. They are valid until the next call on this Writer.
    std::span<std::byte> reserve(std::size_t size);
    // Adds the first `size` bytes of what was last reserved to the output.
    void commit(std::size_t size);
    void write(std::span<const std::byte> bytes);
    void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
    // Hands all that was committed to the kernel.
    void flush();
    // Flushes, and closes the descriptor. Throws if anything was lost, now or earlier.
    void close();

  private:
    class State;
    std::unique_ptr<State> state_;
};

struct FileRange {
    static constexpr std::uint64_t to_the_end = std::numeric_limits<std::uint64_t>::max();

    std::uint64_t start = 0;
    std::uint64_t length = to_the_end;
};

// A file's ranges, in the order given, read ahead and past the page cache as uringcat reads them.
class Reader {
  public:
    // With no ranges, the whole file.
    explicit Reader(const std::string& path, const std::vector<FileRange>& ranges = {});
    Reader(Reader&& other) noexcept;
    Reader& operator=(Reader&& other) noexcept;
    ~Reader();

    // The next bytes, all of one range; empty at the end. They are valid until the next call.
    std::span<const std::byte> next();

  private:
    class State;
    std::unique_ptr<State> state_;
};

struct CopyProgress {
    std::uint64_t bytes = 0;
    std::chrono::nanoseconds elapsed{};
};

struct CopyOptions {
    // No more than this is consumed.
    std::uint64_t limit = std::numeric_limits<std::uint64_t>::max();
    // 0 for no limit.
    std::uint64_t bytes_per_second = 0;
    // Called on the copying thread about once an interval, and once at the end.
    std::function<void(const CopyProgress&)> progress{};
    std::chrono::nanoseconds interval = std::chrono::milliseconds(100);
    // Any thread, or the callback, can end the copy through this.
    std::stop_token cancel{};
};

struct CopyResult : CopyProgress {
    bool cancelled = false;
};

// Copies from one descriptor to another until the input ends, on the calling thread. Both stay open.
CopyResult copy(int in, int out, const CopyOptions& options = {});

} // namespace penstock
