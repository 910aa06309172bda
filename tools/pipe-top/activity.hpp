#pragma once

#include <sys/types.h>

namespace penstock::top {

// What a thread is doing. Of a stage's threads, the one that comes first here stands for the stage.
enum class Activity { running, disk, reading_pipe, writing_pipe, socket, stopped, timer, polling, other, ended };

Activity get_thread_activity(pid_t pid, pid_t thread);

} // namespace penstock::top
