#pragma once

#include "trial.hpp"
#include "verdict.hpp"

namespace penstock::offread {

// Where glibc's malloc starts a large block within its page.
constexpr uint64_t malloc_offset = 0x10;
constexpr uint64_t max_sweep_offset = 4095;

// "FROM:TO[:STEP]", or "" for the whole page. A few offsets far apart are always added, to compare against.
std::vector<uint64_t> sweep_offsets(std::string_view text);
// Seconds per pass over `size` bytes.
SweepSamples sweep(Trial& trial, size_t size, std::vector<uint64_t> offsets, size_t rounds);

struct Processor {
    std::string name;
    bool reports_fsrm = false;
};
Processor this_processor();

std::string chart(const SweepSamples& samples, const Diagnosis& verdict, size_t size);
std::string conclusion(const SweepSamples& samples, const Diagnosis& verdict, const Processor& processor);

} // namespace penstock::offread
