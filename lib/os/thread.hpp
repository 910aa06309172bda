#pragma once

#include <pthread.h>

#include <functional>
#include <optional>

namespace penstock {

// A thread that is joined when it goes out of scope. Unlike std::jthread it has a small stack, so that it can start
// under a tight limit on address space.
class Thread {
  public:
    Thread() = default;
    Thread(const Thread&) = delete;
    Thread& operator=(const Thread&) = delete;
    ~Thread() { join(); }

    // Returns 0 or an errno. `work` must not throw.
    [[nodiscard]] int start(std::function<void()> work);
    void join();

  private:
    std::function<void()> work_;
    std::optional<pthread_t> handle_;
};

// For the calling thread and those that it starts. By default a timer may fire 50 microseconds late, in which time a
// fast producer fills its pipe.
void enable_precise_timers();

} // namespace penstock
