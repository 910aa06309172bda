#include "stream/progress.hpp"

#include "os/fd.hpp"

#include <algorithm>

namespace penstock {
namespace {

void add_activity_time(Progress& progress, Duration time) {
    progress.elapsed += time;
    if (progress.activity == Activity::reading) progress.input_wait += time;
    if (progress.activity == Activity::writing) progress.output_wait += time;
    if (progress.activity == Activity::limited) progress.limit_wait += time;
}

} // namespace

void Counters::start_clock(Time now) {
    const std::lock_guard lock(mutex_);
    progress_.started = is_running_ = true;
    activity_start_ = now;
}

void Counters::stop_clock(Time now) {
    begin_activity(Activity::working, now);
    const std::lock_guard lock(mutex_);
    is_running_ = false;
}

void Counters::begin_activity(Activity activity, Time now) {
    const std::lock_guard lock(mutex_);
    if (is_running_) add_activity_time(progress_, now - activity_start_);
    progress_.activity = activity;
    activity_start_ = now;
}

void Counters::record_read(uint64_t buffered, uint64_t buffer_size) {
    const std::lock_guard lock(mutex_);
    ++progress_.chunks;
    progress_.buffered = buffered;
    progress_.buffer_size = buffer_size;
}

void Counters::record_write(uint64_t bytes, uint64_t units) {
    const std::lock_guard lock(mutex_);
    progress_.bytes += bytes;
    progress_.units += units;
    progress_.buffered -= std::min(progress_.buffered, bytes);
}

Progress Counters::get_snapshot() const {
    const std::lock_guard lock(mutex_);
    Progress progress = progress_;
    if (is_running_) add_activity_time(progress, now() - activity_start_);
    return progress;
}

} // namespace penstock
