#include "scheduler.hpp"

#include "base/error.hpp"
#include "os/pipe.hpp"

#include <bit>

namespace penstock::parallel {
namespace {

// Half of the default of fs.pipe-user-pages-soft.
constexpr size_t total_pipe_size = 32 * MiB;
constexpr uint64_t min_held_limit = 64 * MiB;
constexpr uint64_t max_held_by_oldest = 4 * MiB;
// How far the jobs may run ahead of a slow one, in multiples of their number.
constexpr size_t max_tasks_per_job = 16;

// Throws what `work` throws, except an Error or lack of memory, which it returns.
std::optional<Error> capture_error(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return Error("buffers", ENOMEM);
    }
    return std::nullopt;
}

} // namespace

Scheduler::Scheduler(Source& input, const Settings& settings, FallbackLog& log)
    : settings_(settings), log_(log), reader_(input, settings.block),
      pipe_size_(std::clamp<size_t>(
          std::bit_floor(std::min<size_t>(total_pipe_size / 2 / settings.job_count, settings.block.size)), 64 * KiB,
          large_pipe_size)),
      max_held_size_(std::max(min_held_limit, 2 * settings.job_count * settings.block.size)),
      first_child_(children_.start(settings.command, pipe_size_)), max_running_count_(settings.job_count) {}

void Scheduler::configure(const SinkCapabilities& capabilities) {
    const std::lock_guard lock(mutex_);
    sink_ = capabilities;
}

ReadResult Scheduler::read_chunk(uint64_t max_bytes, Poller& poller) {
    // Not in the constructor, because it must inherit the supervisor's signal mask.
    if (const int error = dispatcher_ ? 0 : dispatcher_.emplace().start([this] { dispatch_blocks(); }))
        throw Error("creating a thread", error);
    std::unique_lock lock(mutex_);
    const auto is_ready = [this] {
        return tasks_.empty() ? has_dispatch_ended_ : tasks_.front().held_size > 0 || tasks_.front().status;
    };
    if (!output_ready_.wait_for(lock, poller.get_stop_token(), poller.get_external_timeout(), is_ready)) {
        lock.unlock();
        poller.sleep(0s);
        return {};
    }
    if (tasks_.empty() && dispatch_error_) throw Error(*dispatch_error_);
    if (tasks_.empty()) return ReadResult::end();

    Task& task = tasks_.front();
    memory_free_.notify_all();
    if (task.held_size > 0) {
        Chunk chunk = task.output.front().get_prefix(max_bytes);
        task.output.front().remove_prefix(chunk.size);
        if (task.output.front().size == 0) task.output.pop_front();
        task.held_size -= chunk.size;
        held_size_ -= chunk.size;
        return {std::move(chunk)};
    }
    if (task.error) throw Error(*task.error);
    if (!settings_.accepted_statuses.contains(*task.status)) {
        totals_.failure = {task.offset, *task.status};
        return ReadResult::end();
    }
    tasks_.pop_front();
    slot_free_.notify_one();
    return {};
}

void Scheduler::dispatch_blocks() {
    const std::stop_token stop = stop_source_.get_token();
    const std::optional<Error> error = capture_error([&] {
        Poller poller;
        poller.set_stop_token(stop);
        while (std::optional<Block> block = reader_.read_block(poller))
            if (!dispatch_block(std::move(*block))) break;
    });
    std::unique_lock lock(mutex_);
    dispatch_error_ = error;
    has_dispatch_ended_ = true;
    output_ready_.notify_one();
    // The end of this thread would kill the jobs that it has started.
    slot_free_.wait(lock, stop, [] { return false; });
}

// Returns false if no more jobs are to be started.
bool Scheduler::dispatch_block(Block block) {
    const std::stop_token stop = stop_source_.get_token();
    const auto has_slot = [this] {
        return has_job_failed_ ||
               (running_count_ < max_running_count_ && tasks_.size() < max_tasks_per_job * settings_.job_count);
    };
    Child child = std::exchange(first_child_, {});
    std::unique_lock lock(mutex_);
    while (true) {
        if (!slot_free_.wait(lock, stop, has_slot) || has_job_failed_ || stop.stop_requested()) return false;
        const size_t running_count = running_count_;
        lock.unlock();
        const std::optional<Error> error = capture_error([&] {
            if (running_count == workers_.size()) {
                const int thread_error = workers_.emplace_back().start([this] { run_worker(); });
                if (thread_error != 0) workers_.pop_back();
                if (thread_error != 0) throw Error("creating a thread", thread_error);
            }
            if (child.pid == 0) child = children_.start(settings_.command, pipe_size_);
        });
        lock.lock();
        if (!error) break;
        const bool is_shortage = std::ranges::contains(std::array{EAGAIN, EMFILE, ENFILE, ENOMEM}, error->code());
        if (!is_shortage || running_count == 0) throw Error(*error);
        log_.fall_back("fewer jobs at once", error->what());
        max_running_count_ = running_count;
    }
    const uint64_t lines_to_drop = totals_.block_count++ > 0 ? settings_.output_header_line_count : 0;
    totals_.input_size = reader_.get_offset();
    unassigned_.push_back(&tasks_.emplace_back(block.offset, std::move(block.chunks), std::move(child), lines_to_drop));
    ++running_count_;
    task_ready_.notify_one();
    return true;
}

void Scheduler::run_worker() {
    BufferPool buffers({}, log_);
    BatchingRule batching;
    std::unique_lock lock(mutex_);
    while (task_ready_.wait(lock, stop_source_.get_token(), [this] { return !unassigned_.empty(); })) {
        Task& task = *unassigned_.front();
        unassigned_.pop_front();
        buffers.configure(sink_);
        lock.unlock();
        int status = 0;
        const std::optional<Error> error = capture_error([&] {
            task.child.exchange(std::move(task.input), buffers, batching, stop_event_,
                                [&](Chunk chunk) { hold_output(task, std::move(chunk)); });
            // After a stop, the child's group must stay known until it has been ended.
            if (!stop_source_.stop_requested()) status = children_.wait_for(task.child.pid);
        });
        lock.lock();
        task.status = status;
        task.error = error;
        has_job_failed_ |= error || !settings_.accepted_statuses.contains(status);
        --running_count_;
        slot_free_.notify_one();
        output_ready_.notify_one();
    }
}

void Scheduler::hold_output(Task& task, Chunk chunk) {
    if (task.lines_to_drop > 0) {
        const Chunk dropped = chunk.get_prefix(settings_.block.line.get_prefix_size(task.lines_to_drop, chunk));
        task.lines_to_drop -= settings_.block.line.count(dropped);
        chunk.remove_prefix(dropped.size);
        if (chunk.size == 0) return;
    }
    std::unique_lock lock(mutex_);
    task.held_size += chunk.size;
    held_size_ += chunk.size;
    append_chunk(task.output, std::move(chunk));
    if (&task == &tasks_.front()) output_ready_.notify_one();
    memory_free_.wait(lock, stop_source_.get_token(), [&] {
        return &task == &tasks_.front() ? task.held_size < max_held_by_oldest : held_size_ < max_held_size_;
    });
}

void Scheduler::stop() {
    stop_source_.request_stop();
    children_.terminate();
    stop_event_.notify();
}

Scheduler::Totals Scheduler::get_totals() const {
    const std::lock_guard lock(mutex_);
    return totals_;
}

} // namespace penstock::parallel
