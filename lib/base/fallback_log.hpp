#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// The record of which methods moved bytes, and of why a better one could not. Any thread may use it.
class FallbackLog {
  public:
    // Makes every fallback an error, whose message ends in `explanation`. Call it before the transfer starts.
    void forbid_fallbacks(std::string explanation) { prohibition_ = std::move(explanation); }
    bool strict() const { return prohibition_.has_value(); }

    void used_for_input(std::string_view method);
    void used_for_output(std::string_view method);
    // Call before taking the slower path. Throws if fallbacks are forbidden.
    void fall_back(std::string_view object, std::string_view cause);

    // Each joins the methods with "+", in order of first use; "none" if nothing moved.
    std::string input_method() const;
    std::string output_method() const;
    // Empty if there was none.
    std::string fallback() const;

  private:
    std::optional<std::string> prohibition_;
    mutable std::mutex mutex_;
    std::vector<std::string> input_methods_;
    std::vector<std::string> output_methods_;
    std::vector<std::string> causes_;
    std::vector<std::string> fallbacks_;
};

} // namespace penstock
