#pragma once

#include "base/error.hpp"
#include "diagnosis.hpp"

#include <mutex>

namespace penstock {

// What --verify does. The transfer's thread adds the bytes, and the supervisor's asks about them.
class Verifier {
  public:
    // Bytes beyond `size` are not checked.
    Verifier(uint64_t seed, uint64_t start, uint64_t size) : seed_(seed), left_(size), checker_(seed, start) {}

    void add(Bytes bytes);
    uint64_t bad_bytes() const;
    // Prints what is wrong, if anything, and returns the error that sums it up. Later bytes are ignored.
    std::optional<Error> finalize();
    const std::vector<Finding>& findings() const { return checker_.findings(); }

  private:
    uint64_t seed_;
    mutable std::mutex mutex_;
    uint64_t left_;
    StreamChecker checker_;
};

} // namespace penstock
