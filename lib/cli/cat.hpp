#pragma once

#include "cli/invocation.hpp"
#include "sink/sinks.hpp"
#include "source/input.hpp"
#include "source/small_files.hpp"

namespace penstock {

// All of uringcat and mmapcat but the way they read: operands, ranges, the sink and the report.
class Cat {
  public:
    // Parses the program's own `options` with the shared ones. `describe` adds its settings to the report.
    Cat(Invocation& invocation, Options options, const std::function<void(Report&)>& describe);

    const Selection& get_selection() const { return selection_; }
    // Returns the exit status.
    int run(std::shared_ptr<FileReader> reader, SmallFiles small_files, const SinkSettings& sink_settings = {});

  private:
    Report create_report() const;
    void evict_inputs() const;
    std::optional<uint64_t> count_cached_bytes() const;
    int finalize(const TransferResult& result, File& output);

    Invocation& invocation_;
    Selection selection_;
    bool evicts_ = false;
    std::atomic<bool> has_input_failed_ = false;
    std::optional<uint64_t> cached_before_;
    std::optional<uint64_t> cached_after_;
};

} // namespace penstock
