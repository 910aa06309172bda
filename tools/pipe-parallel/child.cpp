#include "child.hpp"

#include "base/error.hpp"
#include "cli/signals.hpp"
#include "os/pipe.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <thread>

namespace penstock::parallel {
namespace {

// For a job to remove its temporary files.
constexpr Duration termination_timeout = 100ms;

bool has_exited(pid_t pid) {
    siginfo_t info{};
    return ::waitid(P_PID, pid, &info, WEXITED | WNOWAIT | WNOHANG) != 0 || info.si_pid != 0;
}

// Returns how much the pipe took. Closes it once all is written, or the job has closed it.
size_t feed_pipe(OwnedFd& pipe, std::deque<Chunk>& input) {
    size_t total = 0;
    while (!input.empty()) {
        Chunk& chunk = input.front();
        const iovec pages{const_cast<std::byte*>(chunk.data), chunk.size};
        IoResult result = std::unexpected(ENOSYS);
        if (chunk.is_immutable) result = to_io_result(::vmsplice(pipe.get(), &pages, 1, SPLICE_F_NONBLOCK));
        if (is_unsupported(result)) result = to_io_result(::write(pipe.get(), chunk.data, chunk.size));
        if (is_retryable(result)) return total;
        if (result == std::unexpected(EPIPE)) break;
        if (!result) throw write_error("a job's input", result.error());
        total += *result;
        chunk.remove_prefix(*result);
        if (chunk.size > 0) return total;
        input.pop_front();
    }
    input.clear();
    pipe = {};
    return total;
}

} // namespace

void Child::exchange(std::deque<Chunk> input, BufferPool& buffers, BatchingRule& batching, const EventFd& stop,
                     const std::function<void(Chunk)>& on_output) {
    const size_t pipe_size = get_pipe_size(output_pipe.get());
    for (std::array<pollfd, 3> entries{}; entries[2].revents == 0;) {
        size_t moved_size = input_pipe ? feed_pipe(input_pipe, input) : 0;
        if (entries[1].revents != 0) {
            // A shorter read could drop the rest of a packet.
            const WritableBuffer buffer = buffers.allocate(64 * KiB, large_pipe_size);
            // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the pipe does not block, and no lock is held.
            const IoResult result = to_io_result(::read(output_pipe.get(), buffer.bytes.data(), buffer.bytes.size()));
            Chunk chunk = buffers.commit(buffer, result.value_or(0)).chunk;
            if (!result && !is_retryable(result)) throw read_error("a job's output", result.error());
            if (result == 0U) output_pipe = {};
            moved_size = std::max<size_t>(moved_size, chunk.size);
            if (chunk.size > 0) on_output(std::move(chunk));
        }
        if (!input_pipe && !output_pipe) return;

        // Most filters read and write a few KiB at a time, and each of those would wake us. Closing a pipe still does.
        entries = {{{input_pipe.get(), 0, 0}, {output_pipe.get(), 0, 0}, {stop.get(), POLLIN, 0}}};
        batching.record_transfer(moved_size, now());
        if (const auto [delay, spins] = batching.plan_wait(pipe_size, now()); delay > 0s && !spins) {
            const timespec timeout = to_timespec(delay);
            ::ppoll(entries.data(), entries.size(), &timeout, nullptr);
        }
        entries[0].events = POLLOUT;
        entries[1].events = POLLIN;
        ::ppoll(entries.data(), entries.size(), nullptr, nullptr);
    }
}

Child Children::start(const std::vector<std::string>& command, size_t pipe_size) {
    PipeEnds input;
    PipeEnds output;
    // The job has yet to see the pipes, so it cannot depend on their size. A refusal only makes it slower.
    for (const int fd : {input.writing.get(), output.reading.get()}) {
        ::fcntl(fd, F_SETPIPE_SZ, static_cast<int>(pipe_size));
        ::fcntl(fd, F_SETFL, O_NONBLOCK);
    }
    const std::lock_guard lock(mutex_);
    if (is_terminated_) throw Error(command[0], ECANCELED);
    const pid_t pid = spawn(command, {.input = input.reading.get(),
                                      .output = output.writing.get(),
                                      .parent_death_signal = SIGKILL,
                                      .leads_group = true});
    pids_.insert(pid);
    return {pid, std::move(input.writing), std::move(output.reading)};
}

int Children::wait_for(pid_t pid) {
    siginfo_t info{};
    while (::waitid(P_PID, pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) continue;
    const std::lock_guard lock(mutex_);
    pids_.erase(pid);
    return wait_for_child(pid);
}

void Children::terminate() {
    const std::lock_guard lock(mutex_);
    is_terminated_ = true;
    for (const int signal : {SIGTERM, SIGKILL}) {
        for (const pid_t pid : pids_) ::kill(-pid, signal);
        const Time deadline = now() + termination_timeout;
        while (!std::ranges::all_of(pids_, has_exited) && now() < deadline) std::this_thread::sleep_for(200us);
    }
}

} // namespace penstock::parallel
