#pragma once

#include "base/units.hpp"

#include <mutex>
#include <string>

namespace penstock {

// The last bytes of a stream, and the start of its last whole line. One thread adds to it and another looks.
class RecentBytes {
  public:
    struct View {
        std::string last_written;
        std::string previous_line;
    };

    explicit RecentBytes(char line_end) : line_end_(line_end) {}

    void add(Bytes bytes);
    View view() const;

  private:
    void continue_line(std::string_view text);

    char line_end_;
    mutable std::mutex mutex_;
    View view_;
    std::string current_line_;
};

} // namespace penstock
