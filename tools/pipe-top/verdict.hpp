#pragma once

// Everything here follows from a window alone.
#include "window.hpp"

namespace penstock::top {

enum class Reason { cpu, waiting_for_cpu, disk, socket, stopped, asleep, unclear, stuck };

struct Diagnosis {
    // For each stage, the share of the samples in which it held the pipeline back.
    std::vector<double> shares;
    std::optional<size_t> slow_stage{};
    Reason reason = Reason::unclear;
    // No stage ran or moved a byte.
    bool stands_still = false;
};

Diagnosis analyze_samples(const Window& window);

enum class State { running, waiting_for_input, waiting_for_output, other_wait };
constexpr size_t state_count = 4;
// Nothing for a stage that has ended.
std::vector<std::optional<State>> classify_stages(const Pipeline& pipeline, const Sample& sample);

// Bytes per second; nothing where they cannot be known.
struct Rates {
    std::optional<double> in;
    std::optional<double> out;
    // Whether bytes are known to have moved without being counted.
    bool is_in_spliced = false;
    bool is_out_spliced = false;
};
Rates get_rates(const Window& window, size_t stage);
// The mean fill of the stage's fullest output pipe.
std::optional<double> get_output_fill(const Window& window, size_t stage);

} // namespace penstock::top
