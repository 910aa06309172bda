#pragma once

#include "block_reader.hpp"
#include "child.hpp"
#include "os/thread.hpp"

#include <condition_variable>

namespace penstock::parallel {

struct Settings {
    std::vector<std::string> command;
    BlockSettings block;
    size_t job_count = 0;
    uint64_t output_header_line_count = 0;
    std::set<int> accepted_statuses{0};
};

struct JobFailure {
    uint64_t offset;
    int status;
};

// Runs a job for each block of the input, and yields their outputs in order.
//
// One thread reads the blocks and starts the jobs, and each running job has a worker thread that serves its pipes.
class Scheduler final : public Source {
  public:
    struct Totals {
        uint64_t block_count = 0;
        uint64_t input_size = 0;
        // Of the first job in input order that failed. The stream ends with its output.
        std::optional<JobFailure> failure{};
    };

    // Starts the first job, so that a command that cannot be run is known before any input is consumed.
    Scheduler(Source& input, const Settings& settings, FallbackLog& log);
    ~Scheduler() override { stop(); }

    void configure(const SinkCapabilities& capabilities) override;
    ReadResult read_chunk(uint64_t max_bytes, Poller& poller) override;
    // Any thread may call these. When stop() returns, no job is running.
    void stop();
    Totals get_totals() const;

  private:
    struct Task {
        uint64_t offset = 0;
        std::deque<Chunk> input{};
        Child child{};
        uint64_t lines_to_drop = 0;
        std::deque<Chunk> output{};
        uint64_t held_size = 0;
        // Set once it has ended.
        std::optional<int> status{};
        std::optional<Error> error{};
    };

    void dispatch_blocks();
    bool dispatch_block(Block block);
    void run_worker();
    void hold_output(Task& task, Chunk chunk);

    const Settings& settings_;
    FallbackLog& log_;
    BlockReader reader_;
    size_t pipe_size_;
    uint64_t max_held_size_;
    Children children_;
    EventFd stop_event_;
    Child first_child_;
    std::stop_source stop_source_;

    mutable std::mutex mutex_;
    std::condition_variable_any output_ready_, task_ready_, slot_free_, memory_free_;
    // In input order. Workers hold references, which a deque keeps valid.
    std::deque<Task> tasks_;
    std::deque<Task*> unassigned_;
    size_t max_running_count_;
    size_t running_count_ = 0;
    uint64_t held_size_ = 0;
    bool has_job_failed_ = false;
    bool has_dispatch_ended_ = false;
    std::optional<Error> dispatch_error_;
    SinkCapabilities sink_;
    Totals totals_;

    std::deque<Thread> workers_;
    std::optional<Thread> dispatcher_;
};

} // namespace penstock::parallel
