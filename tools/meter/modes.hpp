#pragma once

// What meter does instead of a plain copy. Each is in the file of its name, and returns the exit status.
#include "cli/invocation.hpp"
#include "settings.hpp"

namespace penstock::meter {

int store_and_forward(Invocation& invocation, const Settings& settings, const std::vector<std::string>& inputs);
int monitor(Invocation& invocation, const Settings& settings, const std::vector<std::string>& command);
int watch(const Settings& settings, const std::vector<std::string>& operands);
int remote(const Settings& settings, const std::vector<std::string>& operands);
int query(Invocation& invocation, Settings settings, const std::vector<std::string>& operands);

} // namespace penstock::meter
