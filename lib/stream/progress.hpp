#pragma once

#include "base/error.hpp"
#include "base/units.hpp"

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

namespace penstock {

// What a transfer is doing at one moment.
enum class Activity { working, reading, writing, limited };

struct QueueProgress {
    uint64_t bytes_read = 0;
    uint64_t highest_fill = 0;
    // How long the input waited for free space, and the slowest output for bytes.
    Duration time_full{};
    Duration time_empty{};
};

// The reading back of the outputs, after the copy.
struct ReadBack {
    uint64_t bytes = 0;
    uint64_t size = 0;
    // This is a part of the whole time.
    Duration elapsed{};
    bool has_output_failed = false;
};

// A snapshot of what has reached the sink so far, and of where the time went.
struct Progress {
    // What the percentage and the time left follow.
    uint64_t get_position() const { return input_position.value_or(units); }

    uint64_t bytes = 0;
    // Lines, if the transfer counts them; otherwise bytes again.
    uint64_t units = 0;
    // How much of a compressed input has been consumed.
    std::optional<uint64_t> input_position{};
    // Those of the bytes that are still in the output pipe, or in the output socket's send queue.
    uint64_t unread = 0;
    uint64_t socket_backlog = 0;
    // How many chunks the source has yielded.
    uint64_t chunks = 0;
    Duration elapsed{};
    Duration input_wait{};
    Duration output_wait{};
    Duration limit_wait{};
    // False while the clock waits for the first byte.
    bool started = false;
    Activity activity = Activity::working;
    // What has been read and waits to go out, and how much could; 0 of 0 while references are passed instead.
    uint64_t buffered = 0;
    uint64_t buffer_size = 0;
    std::optional<QueueProgress> queue{};
    std::optional<ReadBack> read_back{};
    // Both are empty unless there are several outputs: the one that was waited for longest, and the one furthest
    // behind.
    std::string slowest_output{};
    std::string lagging_output{};
};

enum class StopReason {
    end_of_input,
    limit,
    broken_pipe,
    // The reader closed the pipe while there was nothing to write.
    broken_pipe_idle,
    failure,
    // A transfer that is asked to stop ends as `stopped`. Whoever asked may know better: `duration` or `signal`.
    stopped,
    duration,
    signal,
};

struct TransferResult : Progress {
    bool is_complete() const { return stop_reason == StopReason::end_of_input || stop_reason == StopReason::limit; }
    void fail(const Error& error) {
        stop_reason = StopReason::failure;
        if (!failure) failure = error;
    }

    StopReason stop_reason = StopReason::end_of_input;
    // Of several outputs, each reports its own failure as it happens, and none is repeated here.
    std::optional<Error> failure{};
};

// Work that one thread runs while any other watches it and may stop it.
class Job {
  public:
    Job() = default;
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    virtual ~Job() = default;

    // A failure is part of the result, so that the bytes before it can still be reported. A stop takes effect at once,
    // unless the job is blocked in the kernel.
    virtual TransferResult run(const std::stop_token& stop) = 0;
    virtual Progress get_progress() const = 0;
};

// The progress of one transfer, which updates it while other threads take snapshots.
class Counters {
  public:
    void start_clock(Time now);
    void stop_clock(Time now);
    // Adds the time since the last call to the activity named then.
    void begin_activity(Activity activity, Time now);
    void record_read(uint64_t buffered, uint64_t buffer_size);
    void record_write(uint64_t bytes, uint64_t units);

    // Includes the wait that is going on.
    Progress get_snapshot() const;

  private:
    mutable std::mutex mutex_;
    Progress progress_;
    Time activity_start_;
    bool is_running_ = false;
};

} // namespace penstock
