#pragma once

#include "advice.hpp"

#include <ctime>

namespace penstock::top {

// The report on a whole run. `profile` must outlive it.
class Summary {
  public:
    struct Run {
        std::string command;
        std::time_t start_time = 0;
        Duration elapsed{};
        std::optional<int> status{};
        std::optional<std::string> label{};
    };

    Summary(const Profile& profile, Run run)
        : profile_(profile), run_(std::move(run)), assessment_(assess_profile(profile)) {}

    std::vector<std::string> format_lines(size_t columns) const;
    std::string format_json() const;
    // A timeline with a row for each stage.
    std::string format_svg() const;

  private:
    // Both are printable.
    std::string format_verdict() const;
    std::string format_conditions() const;

    const Profile& profile_;
    Run run_;
    Assessment assessment_;
};

} // namespace penstock::top
