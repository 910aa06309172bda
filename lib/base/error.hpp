#pragma once

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace penstock {

// "what: the meaning of code"
inline std::string format_errno(std::string_view what, int code) {
    return std::string(what) + ": " + std::strerror(code);
}

// A failure that ends the program. Reads "object: cause".
class Error : public std::runtime_error {
  public:
    Error(std::string_view object, std::string_view cause, int code = 0)
        : std::runtime_error(std::string(object) + ": " + std::string(cause)), code_(code) {}
    Error(std::string_view object, int code) : Error(object, std::strerror(code), code) {}

    int code() const { return code_; }

  private:
    int code_;
};

// An allocation that may succeed once other memory has been released.
class OutOfMemory : public Error {
  public:
    explicit OutOfMemory(std::string_view object) : Error(object, ENOMEM) {}
};

// A failure of one input, after which the next can be tried.
class InputError : public Error {
  public:
    enum class Kind { open, is_output, read };

    InputError(Kind what_failed, std::string_view object, std::string_view cause, int code = 0)
        : Error(object, cause, code), kind(what_failed) {}

    Kind kind;
};

inline std::string format_offset(std::optional<uint64_t> offset) {
    return offset ? " (at offset " + std::to_string(*offset) + ")" : "";
}

// A file or device has an `offset`; a stream has none.
inline InputError read_error(std::string_view object, int code, std::optional<uint64_t> offset = {}) {
    return {InputError::Kind::read, object, format_errno("read error", code) + format_offset(offset), code};
}

inline Error write_error(std::string_view object, int code, std::optional<uint64_t> offset = {}) {
    return {object, format_errno("write error", code) + format_offset(offset), code};
}

// The other end of an output pipe or socket is closed. That ends a transfer, but is no failure.
struct BrokenPipe {};

// An unknown option, a bad value, or options that contradict each other.
class UsageError : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

// Runs a parser, and says in its UsageError where the text came from.
template <typename Parse> auto with_context(std::string_view where, Parse parse) {
    try {
        return parse();
    } catch (const UsageError& error) {
        throw UsageError(std::string(where) + ": " + error.what());
    }
}

} // namespace penstock
