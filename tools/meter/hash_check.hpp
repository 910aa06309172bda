#pragma once

#include "cli/invocation.hpp"
#include "settings.hpp"

namespace penstock::meter {

// Turns the value of --expect into `settings.expected_hash`, and makes its algorithm the invocation's default.
void resolve_expected_hash(Invocation& invocation, Settings& settings, const std::vector<std::string>& operands);

// Compares a stream with --expect.
class HashCheck {
  public:
    // `is_output` says that the stream is the one that `invocation` hashes, which then need not be done twice.
    HashCheck(ExpectedHash expected, const Invocation& invocation, bool is_output);

    // Empty if the invocation's checksum serves.
    Observer create_observer();
    std::optional<Error> find_mismatch(bool is_complete) const;

  private:
    ExpectedHash expected_;
    const Invocation& invocation_;
    std::optional<Checksum> own_checksum_;
};

} // namespace penstock::meter
