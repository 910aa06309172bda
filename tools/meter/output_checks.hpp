#pragma once

// What meter's options require of its outputs, once those are open.
#include "settings.hpp"

namespace penstock::meter {

// Throws unless every output suits --append, --seek and --resume. Then it applies --seek.
void prepare_outputs(const OutputFiles& outputs, const Settings& settings);
// A descriptor from which `output` can be read. Throws, naming `option`, if there is none.
File reopen_for_reading(const OutputFiles::Output& output, std::string_view option);

} // namespace penstock::meter
