#include "cli/pipe_tuning.hpp"

#include "os/machine.hpp"

namespace penstock {
namespace {

const Choices<WaitPolicy> wait_choices{{"adaptive", WaitPolicy::adaptive},
                                       {"block", WaitPolicy::block},
                                       {"poll", WaitPolicy::poll},
                                       {"spin", WaitPolicy::spin}};

} // namespace

Options PipeTuning::create_options() {
    return {
        size_option("buffer-size", 0, "bytes per buffer (default 256K; it may grow)", buffers.size, {1, GiB}),
        size_option("pipe-size", 0, "capacity of the pipe (default: 1M once it is fast)", pipe_size, {1, GiB}),
        choice_option("pages", "page size of the buffers", page_choices, buffers.pages),
        flag("lock", 0, "lock the buffers in memory", buffers.locked),
        choice_option("wait", "how to wait for the other end (default adaptive)", wait_choices, wait),
    };
}

void PipeTuning::check_end(const File& end, FallbackLog& log) const {
    if (pipe_size && !end.is_pipe()) log.fall_back(end.name(), "--pipe-size needs a pipe");
}

void PipeTuning::describe(Report& report, size_t granted_pipe_size, size_t buffer_size) const {
    report.add("buffer_size", unless_zero(buffer_size))
        .add("pipe_size", unless_zero(granted_pipe_size))
        .add("huge_pages", holds_huge_pages())
        .add("wait", wait_choices.get_name(wait));
}

} // namespace penstock
