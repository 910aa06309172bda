#pragma once

#include "verdict.hpp"

#include <array>
#include <map>

namespace penstock::top {

// How many samples found a stage in each State.
using StateCounts = std::array<uint64_t, state_count>;

// The pipe from a stage to the next, and how often each of the two waited for the other.
struct LinkProfile {
    uint64_t producer_wait_count = 0;
    uint64_t consumer_wait_count = 0;
    // A burst lasts from when the producer is first blocked until the consumer next waits. Lengths are in samples.
    uint64_t burst_count = 0;
    uint64_t burst_length = 0;
    uint64_t max_burst_length = 0;
};

struct StageProfile {
    Reason get_main_reason() const;
    double get_lifetime() const { return last_seconds - first_seconds; }
    double get_cpu_seconds() const { return seconds(latest.cpu_time.value_or(0s) - baseline.cpu_time.value_or(0s)); }
    // Nothing where most of them were spliced, or cannot be seen.
    std::optional<uint64_t> get_in_bytes() const;
    std::optional<uint64_t> get_out_bytes() const;
    double get_share(State state) const;

    pid_t pid = 0;
    // As last seen. Its link indexes mean nothing here.
    Stage stage{};
    std::optional<FileProgress> file{};
    // Since the start of the profile.
    double first_seconds = 0;
    double last_seconds = 0;
    double sampled_seconds = 0;
    double bottleneck_seconds = 0;
    double unknown_in_seconds = 0;
    double unknown_out_seconds = 0;
    std::map<Reason, double> reasons{};
    Totals baseline{};
    Totals latest{};
    StateCounts states{};
    // One for each of the profile's buckets.
    std::vector<StateCounts> timeline{};
    // By the consumer's process ID.
    std::map<pid_t, LinkProfile> links{};
};

// What any number of windows add up to, in bounded memory.
class Profile {
  public:
    // Stages that started after `start_uptime` are counted from their start, and the others from when they are seen.
    explicit Profile(Duration start_uptime = Duration::max()) : start_uptime_(start_uptime) {}

    void add(const Window& window);
    // After the pipeline has ended, for a profile that saw it start.
    void mark_whole_run(Duration elapsed);

    const std::vector<StageProfile>& get_stages() const { return stages_; }
    const StageProfile* find_stage(pid_t pid) const;
    // The stage that was the bottleneck for most of the time, if there are enough samples to tell.
    const StageProfile* find_bottleneck() const;
    bool has_enough_samples() const;
    bool is_whole_run() const { return is_whole_run_; }
    uint64_t get_sample_count() const { return sample_count_; }
    double get_sampled_seconds() const { return sampled_seconds_; }
    double get_elapsed_seconds() const { return is_whole_run_ ? elapsed_seconds_ : sampled_seconds_; }
    double get_idle_cpus() const { return sampled_seconds_ > 0 ? idle_cpu_seconds_ / sampled_seconds_ : 0; }
    double get_bucket_seconds() const { return bucket_seconds_; }

  private:
    void add_stage(StageProfile& entry, const Window& window, size_t index) const;
    void add_sample(const Window& window, const Sample& sample, const std::vector<StageProfile*>& entries);
    void merge_buckets();
    void drop_negligible_stages(const Pipeline& current);

    Duration start_uptime_;
    // Upstream first.
    std::vector<StageProfile> stages_;
    std::optional<Duration> last_window_start_;
    uint64_t sample_count_ = 0;
    double sampled_seconds_ = 0;
    double elapsed_seconds_ = 0;
    double idle_cpu_seconds_ = 0;
    double bucket_seconds_ = 0.05;
    bool is_whole_run_ = false;
};

} // namespace penstock::top
