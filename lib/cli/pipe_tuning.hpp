#pragma once

#include "cli/invocation.hpp"
#include "os/file.hpp"

namespace penstock {

// The options that write and read share: how one end of a pipe holds its bytes and waits.
struct PipeTuning {
    Options create_options();
    // Records a fallback if a size was chosen and `end` is no pipe.
    void check_end(const File& end, FallbackLog& log) const;
    // The sizes are what the kernel granted, not what was asked for.
    void describe(Report& report, size_t granted_pipe_size, size_t buffer_size) const;

    BufferSettings buffers;
    // A size that the user chose is kept, even if it equals the default.
    std::optional<size_t> pipe_size;
    WaitPolicy wait = WaitPolicy::adaptive;
};

} // namespace penstock
