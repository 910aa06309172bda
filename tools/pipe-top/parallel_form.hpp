#pragma once

// What is known about particular programs.
#include "window.hpp"

namespace penstock::top {

struct ParallelForm {
    // To paste in place of the stage.
    std::string command;
    // What must hold for it to give the same result; empty if that is certain.
    std::string condition{};
    // How much input each CPU needs.
    uint64_t block_size = 4 * MiB;
};

// Nothing for a stage that needs its whole input, already has threads, or could not be given blocks.
std::optional<ParallelForm> find_parallel_form(const Stage& stage, const std::optional<FileProgress>& file);
// As printable text that a shell splits into these words.
std::string quote_command(const std::vector<std::string>& arguments);

} // namespace penstock::top
