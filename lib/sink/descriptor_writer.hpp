#pragma once

#include "base/error.hpp"
#include "base/fallback_log.hpp"
#include "os/file.hpp"
#include "stream/interfaces.hpp"

namespace penstock {

// What the sinks share: the calls that write to a descriptor, and what their results mean.
class DescriptorWriter {
  public:
    // Throws if the file is not open for writing.
    DescriptorWriter(File& output, FallbackLog& fallback_log);

    uint64_t write(Bytes bytes, Poller& poller);
    // The byte count of a call that used `method`. Waits if the file was full, and throws if the call failed.
    uint64_t check_result(IoResult result, std::string_view method, Poller& poller);
    // Records the fallback if `result` is a refusal, and returns whether it is.
    bool fall_back_if_unsupported(IoResult result, std::string_view call);
    Error make_write_error(int code) const;

    File& file;
    FallbackLog& log;
};

} // namespace penstock
