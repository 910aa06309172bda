#pragma once

#include <span>
#include <string_view>

namespace penstock {

// What ps(1) shows as this process's command line.
class ProcessTitle {
  public:
    // Takes over the memory of main's arguments and of the environment, which moves. The arguments must not be used
    // afterwards, and no other thread may be running.
    explicit ProcessTitle(std::span<char*> arguments);

    void set(std::string_view title) const;

  private:
    std::span<char> storage_;
};

} // namespace penstock
