#pragma once

#include "profile.hpp"

namespace penstock::top {

struct Advice {
    // "parallelize" or "buffer".
    std::string kind;
    // The stage to replace, or the one after which to insert.
    pid_t pid;
    // Both are printable. The text leads up to the command.
    std::string text;
    std::string command;
    double predicted_speedup;
};

struct Assessment {
    // Best first.
    std::vector<Advice> advice;
    // Set if two stages take turns, so that neither is the bottleneck.
    std::optional<std::string> turns_verdict{};
    // Why there is no advice, if that is known.
    std::optional<std::string> limit{};
};

Assessment assess_profile(const Profile& profile);

} // namespace penstock::top
