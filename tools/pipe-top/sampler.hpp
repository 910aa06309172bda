#pragma once

#include "process_table.hpp"
#include "window.hpp"

namespace penstock::top {

// Watches one pipeline for one interval.
class Sampler {
  public:
    Sampler(Pipeline pipeline, const ProcessTable& table, Duration start);

    // Returns false once all its stages have ended.
    bool sample();
    Window finish();

  private:
    struct Thread {
        pid_t process;
        pid_t id;
    };

    struct OpenFile {
        pid_t process;
        Descriptor descriptor;
        uint64_t first_offset;
    };

    struct WatchedStage {
        std::vector<Thread> threads;
        std::vector<OpenFile> files;
        bool has_socket = false;
        Totals first;
        Totals last;
        std::map<pid_t, Duration> first_runqueue_times;
    };

    static WatchedStage watch_stage(const Stage& stage, const ProcessTable& table);
    void update_totals(size_t index, bool reads_memory);
    std::optional<FileProgress> find_file_progress(const Stage& stage, const WatchedStage& watched) const;
    Usage compute_usage(const Stage& stage, const WatchedStage& watched) const;

    Window window_;
    std::vector<WatchedStage> watched_;
    Time start_;
    Duration idle_at_start_;
};

} // namespace penstock::top
