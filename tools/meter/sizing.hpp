#pragma once

#include "settings.hpp"
#include "source/operands.hpp"

namespace penstock::meter {

struct Sizing {
    // What the percentage refers to; 0 if that is unknown.
    uint64_t expected = 0;
    SizeBasis basis = SizeBasis::output;
    // In the transfer's units.
    uint64_t limit = unlimited;
    // Whether -S was given a size, so that a shorter stream is incomplete.
    bool is_limit_required = false;
};

// Throws if the input is known not to fit an output.
Sizing compute_expected_size(const Settings& settings, const Selection& inputs, const OutputFiles& outputs);
// The size of a file or block device, or the sum of the regular files below a directory.
uint64_t measure_path(const std::string& path);
// The same, or the number of its lines if `unit` is lines.
uint64_t measure_expected_size(const std::string& path, Unit unit);

} // namespace penstock::meter
