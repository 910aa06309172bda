#pragma once

#include "cli/report.hpp"
#include "format/layout.hpp"
#include "format/recent_bytes.hpp"
#include "settings.hpp"
#include "title_display.hpp"

namespace penstock::meter {

// Turns snapshots of progress into whatever the settings ask for: a drawn line, numbers, JSON, a log, or nothing.
// The settings may change between updates.
class Display {
  public:
    // `arguments` are main's, for the process title.
    Display(const Settings& settings, std::span<char*> arguments);

    static bool shows_anything(const Settings& settings);

    // After a change of the settings.
    void reconfigure() { titles_.reconfigure(settings_.titles); }
    bool needs_bytes() const;
    void record_written(Bytes bytes) { recent_.add(bytes); }
    // The ratio shown is this count of bytes to ours.
    void compare_with(const std::atomic<uint64_t>& other_bytes) { other_bytes_ = &other_bytes; }
    // Takes the first update's rates from here instead of from the start.
    void begin_at(const Progress& progress) { estimator_.begin_at(without_unread(progress)); }

    void tick(const Progress& progress);
    // The same, but a line that would be drawn is returned instead, to be drawn together with others.
    std::optional<std::string> tick_for_table(const Progress& progress);
    // `closing_word` ends a log.
    void finish(const TransferResult& result, std::string_view closing_word);
    // The line that -v prints.
    std::string format_rate_statistics() const;

  private:
    Progress without_unread(Progress progress) const;
    Reading take_final_reading(Progress progress, bool is_complete);
    uint64_t get_size(const Progress& progress) const;
    Progress select_current_phase(Progress progress);
    DisplaySettings get_shown_settings() const;
    void show(const Reading& reading, bool interrupted = false, std::string_view result = "copied");

    const Settings& settings_;
    RateEstimator estimator_;
    RecentBytes recent_;
    TitleDisplay titles_;
    const std::atomic<uint64_t>* other_bytes_ = nullptr;
    // Set once the copy is over and its outputs are read back.
    std::optional<RateStatistics> copy_statistics_;
};

// The fields that the final report, each line of --json-progress and the answer to -Q have in common.
void describe_stream(Report& report, const DisplaySettings& settings, const Progress& progress, uint64_t size,
                     std::string_view bottleneck);

} // namespace penstock::meter
