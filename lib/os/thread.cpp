#include "os/thread.hpp"

#include "base/units.hpp"

#include <sys/prctl.h>

namespace penstock {
namespace {

constexpr size_t stack_size = 512 * KiB;

void* run_thread(void* work) {
    (*static_cast<std::function<void()>*>(work))();
    return nullptr;
}

} // namespace

int Thread::start(std::function<void()> work) {
    work_ = std::move(work);
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, stack_size);
    pthread_t handle{};
    const int error = ::pthread_create(&handle, &attributes, run_thread, &work_);
    ::pthread_attr_destroy(&attributes);
    if (error == 0) handle_ = handle;
    return error;
}

void Thread::join() {
    if (handle_) ::pthread_join(*handle_, nullptr);
    handle_.reset();
}

void enable_precise_timers() { ::prctl(PR_SET_TIMERSLACK, 1000UL); }

} // namespace penstock
