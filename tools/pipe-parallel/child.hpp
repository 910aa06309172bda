#pragma once

#include "stream/buffer_pool.hpp"

#include <deque>
#include <mutex>
#include <set>

namespace penstock::parallel {

// One run of the command, with our ends of its standard input and output.
struct Child {
    // Feeds it `input` and passes what it prints to `on_output`, until it has closed both pipes or `stop` is notified.
    void exchange(std::deque<Chunk> input, BufferPool& buffers, BatchingRule& batching, const EventFd& stop,
                  const std::function<void(Chunk)>& on_output);

    pid_t pid = 0;
    OwnedFd input_pipe;
    OwnedFd output_pipe;
};

// The children that are running. Each leads a process group, so that its own children can be ended with it.
class Children {
  public:
    // The child is killed if the calling thread ends. Throws if it cannot be started.
    Child start(const std::vector<std::string>& command, size_t pipe_size);
    // Returns its status as a shell would give it.
    int wait_for(pid_t pid);
    // Ends them all, and starts no more.
    void terminate();

  private:
    std::mutex mutex_;
    // None has been reaped, so its ID cannot have been reused.
    std::set<pid_t> pids_;
    bool is_terminated_ = false;
};

} // namespace penstock::parallel
