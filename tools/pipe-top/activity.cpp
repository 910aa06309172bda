#include "activity.hpp"

#include "os/process.hpp"

#include <array>
#include <ranges>

namespace penstock::top {
namespace {

constexpr size_t max_child_count = 4;
// Parts of the names of kernel functions, which change a little between versions.
constexpr std::array<std::pair<std::string_view, Activity>, 15> known_sleeps{{
    {"pipe_read", Activity::reading_pipe},
    {"pipe_wait_readable", Activity::reading_pipe},
    {"pipe_write", Activity::writing_pipe},
    {"pipe_wait_writable", Activity::writing_pipe},
    {"nanosleep", Activity::timer},
    {"poll", Activity::polling},
    {"select", Activity::polling},
    // TCP sleeps here, and so does a terminal; like a poll, it means a socket if the stage has one.
    {"wait_woken", Activity::polling},
    {"sk_", Activity::socket},
    {"skb_", Activity::socket},
    {"sock_", Activity::socket},
    {"unix_", Activity::socket},
    {"io_cqring", Activity::disk},
    {"request_wait_answer", Activity::disk},
    {"futex", Activity::other},
}};

} // namespace

Activity get_thread_activity(pid_t pid, pid_t thread) {
    const std::string function = get_wait_channel(thread);
    if (function.contains("do_wait")) {
        // A script's children come and go within one interval, so they are listed anew for each sample.
        Activity first = Activity::other;
        for (const pid_t child : list_children(pid, thread) | std::views::take(max_child_count))
            first = std::min(first, get_thread_activity(child, child));
        return first;
    }
    for (const auto& [part, activity] : known_sleeps) {
        const bool is_prefix = part.ends_with('_');
        const std::string_view bare =
            std::string_view(function).substr(std::min(function.find_first_not_of('_'), function.size()));
        if (is_prefix ? bare.starts_with(part) : bare.contains(part)) return activity;
    }
    switch (get_thread_state(pid, thread)) {
    case 'R': return Activity::running;
    case 'D': return Activity::disk;
    case 'T':
    case 't': return Activity::stopped;
    case 'Z':
    case 'X': return Activity::ended;
    default: return Activity::other;
    }
}

} // namespace penstock::top
