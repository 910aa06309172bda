#pragma once

#include "cli/options.hpp"

#include <memory>

namespace penstock {

// Weakest first.
enum class HashAlgorithm { xxh128, md5, sha256, sha512 };

extern const Choices<HashAlgorithm> hash_choices;

// The hash of a stream.
class Checksum {
  public:
    explicit Checksum(HashAlgorithm algorithm);
    ~Checksum();

    HashAlgorithm get_algorithm() const { return algorithm_; }
    void add(Bytes bytes);
    // In lower-case hexadecimal, as sha256sum and its siblings print it.
    std::string format_digest() const;

  private:
    struct State;

    HashAlgorithm algorithm_;
    std::unique_ptr<State> state_;
};

// The algorithm that a name such as SHA256SUMS or image.md5 announces.
std::optional<HashAlgorithm> infer_hash_algorithm(std::string_view path);

} // namespace penstock
