#pragma once

// What --expect is given: a hash, or a list of hashes as projects publish it.
#include "cli/checksum.hpp"

namespace penstock::meter {

// Debian's longest lists have a few MiB.
constexpr size_t max_checksum_list_size = 64 * MiB;

struct ExpectedHash {
    bool operator==(const ExpectedHash&) const = default;

    HashAlgorithm algorithm;
    // In lower case.
    std::string digest;
};

// Both throw a UsageError. `preferred` tells MD5 from XXH128, and chooses among several hashes of one file.
ExpectedHash parse_expected_hash(std::string_view text, std::optional<HashAlgorithm> preferred);
// The hash of the first of `names` that the list has, by its path or else its last component; or the list's bare hash.
ExpectedHash find_expected_hash(std::string_view list, const std::vector<std::string>& names,
                                std::optional<HashAlgorithm> preferred);

} // namespace penstock::meter
