#pragma once

// What was seen of one pipeline over one interval. Stages and links are in the pipeline's order.
#include "activity.hpp"
#include "pipeline.hpp"

namespace penstock::top {

struct Sample {
    // From 0 to 1; nothing where the pipe could not be inspected.
    std::vector<std::optional<double>> fills;
    std::vector<Activity> activities;
    // Since the start of the window.
    Duration time{};
};

struct FileProgress {
    std::string path;
    uint64_t offset = 0;
    uint64_t size = 0;
    double bytes_per_second = 0;
    bool is_standard_input = false;
    // The stage's command line names further files.
    bool is_one_of_several = false;
};

// The sums of a stage's processes since they started.
struct Totals {
    // They seem to fall when a child has ended and its parent has not waited for it yet.
    void raise_to(const Totals& later) {
        time = later.time;
        cpu_time = std::max(cpu_time, later.cpu_time);
        peak_memory = std::max(peak_memory, later.peak_memory);
        const IoCounts old = io.value_or(IoCounts{});
        if (later.io) io = {std::max(old.read, later.io->read), std::max(old.written, later.io->written)};
    }

    // Since the start of the window.
    Duration time{};
    std::optional<Duration> cpu_time{};
    std::optional<IoCounts> io{};
    std::optional<uint64_t> peak_memory{};
};

// Times are in CPUs, and amounts per second.
struct Usage {
    std::optional<double> cpu{};
    double waiting_for_cpu = 0;
    // As the kernel counts them, which leaves out what is spliced.
    std::optional<double> read{};
    std::optional<double> written{};
    std::optional<FileProgress> file{};
    bool has_socket = false;
    // The last are from before the stage ended, if it has.
    Totals first{};
    Totals last{};
};

struct Window {
    Pipeline pipeline;
    Duration length{};
    std::vector<Sample> samples{};
    std::vector<Usage> usage{};
    double idle_cpus = 0;
    // Since the watching began.
    Duration start{};
};

} // namespace penstock::top
