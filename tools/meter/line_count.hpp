#pragma once

#include "source/selection.hpp"
#include "stream/chunk.hpp"

namespace penstock::meter {

// Counts the lines of the inputs without consuming any. Returns 0 unless all of them can be read twice.
uint64_t count_lines(const Selection& inputs, Unit unit);

} // namespace penstock::meter
