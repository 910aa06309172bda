#include "verifier.hpp"

#include "base/format.hpp"
#include "cli/console.hpp"

namespace penstock {

void Verifier::add(Bytes bytes) {
    const std::lock_guard lock(mutex_);
    bytes = bytes.first(std::min<uint64_t>(bytes.size(), left_));
    left_ -= bytes.size();
    checker_.add(bytes);
}

uint64_t Verifier::bad_bytes() const {
    const std::lock_guard lock(mutex_);
    return checker_.bad_bytes();
}

std::optional<Error> Verifier::finalize() {
    const std::lock_guard lock(mutex_);
    left_ = 0;
    checker_.finish();
    if (findings().empty()) return std::nullopt;
    for (const std::string& line : diagnosis(findings())) print_error("standard input: " + line);
    const std::string summary = fmt::format("wrong byte at offset {} (seed {}); bad bytes in all: {}",
                                            findings()[0].start, seed_, checker_.bad_bytes());
    const std::optional<uint64_t> capacity = find_real_capacity(findings(), checker_.get_position());
    if (!capacity) return Error("standard input", summary);
    print_error("standard input: " + summary);
    return Error("standard input",
                 fmt::format("the real capacity is {} bytes ({}); what is written beyond that is lost", *capacity,
                             format_size(*capacity)));
}

} // namespace penstock
