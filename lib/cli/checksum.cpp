#include "cli/checksum.hpp"

#include "base/simd.hpp"

// The EVP interface would link all of libcrypto's providers, and read its configuration at run time.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/md5.h>
#include <openssl/sha.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#ifdef PENSTOCK_DEFERS_CPUID
// libcrypto.a queries the CPU before main, and in a virtual machine each query traps. The linker redirects that call
// here, so that only a run with one of its hashes makes the real one.
// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage): the linker chooses these names.
extern "C" void __real_OPENSSL_cpuid_setup();
extern "C" void __wrap_OPENSSL_cpuid_setup() {}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)
#endif

namespace penstock {

const Choices<HashAlgorithm> hash_choices{{"xxh128", HashAlgorithm::xxh128},
                                          {"sha256", HashAlgorithm::sha256},
                                          {"sha512", HashAlgorithm::sha512},
                                          {"md5", HashAlgorithm::md5}};

struct Checksum::State {
    XXH3_state_t xxh128;
    MD5_CTX md5;
    SHA256_CTX sha256;
    SHA512_CTX sha512;
};

Checksum::Checksum(HashAlgorithm algorithm) : algorithm_(algorithm), state_(std::make_unique<State>()) {
#ifdef PENSTOCK_DEFERS_CPUID
    if (algorithm != HashAlgorithm::xxh128) __real_OPENSSL_cpuid_setup();
#endif
    XXH3_128bits_reset(&state_->xxh128);
    MD5_Init(&state_->md5);
    SHA256_Init(&state_->sha256);
    SHA512_Init(&state_->sha512);
}

Checksum::~Checksum() = default;

void Checksum::add(Bytes bytes) {
    switch (algorithm_) {
    case HashAlgorithm::xxh128: simd().hash_update(&state_->xxh128, bytes.data(), bytes.size()); break;
    case HashAlgorithm::md5: MD5_Update(&state_->md5, bytes.data(), bytes.size()); break;
    case HashAlgorithm::sha256: SHA256_Update(&state_->sha256, bytes.data(), bytes.size()); break;
    case HashAlgorithm::sha512: SHA512_Update(&state_->sha512, bytes.data(), bytes.size()); break;
    }
}

std::string Checksum::format_digest() const {
    // Finalizing a context destroys it.
    State state = *state_;
    std::array<unsigned char, SHA512_DIGEST_LENGTH> digest{};
    size_t size = digest.size();
    switch (algorithm_) {
    case HashAlgorithm::xxh128: {
        const XXH128_hash_t hash = XXH3_128bits_digest(&state.xxh128);
        return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
    }
    case HashAlgorithm::md5:
        MD5_Final(digest.data(), &state.md5);
        size = MD5_DIGEST_LENGTH;
        break;
    case HashAlgorithm::sha256:
        SHA256_Final(digest.data(), &state.sha256);
        size = SHA256_DIGEST_LENGTH;
        break;
    case HashAlgorithm::sha512: SHA512_Final(digest.data(), &state.sha512); break;
    }
    std::string text;
    for (const unsigned char byte : std::span(digest).first(size)) text += fmt::format("{:02x}", byte);
    return text;
}

std::optional<HashAlgorithm> infer_hash_algorithm(std::string_view path) {
    const std::string file_name = lower_case(path.substr(path.rfind('/') + 1));
    for (const auto& [name, algorithm] : hash_choices)
        if (file_name.contains(name)) return algorithm;
    return std::nullopt;
}

} // namespace penstock
