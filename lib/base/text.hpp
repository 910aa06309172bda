#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// Spells control characters and invalid UTF-8 as \xNN, so that the text is safe on a terminal.
std::string printable(std::string_view text);

std::string_view trimmed(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
uint64_t leading_number(std::string_view text, uint64_t otherwise);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

// Turns text that starts with the byte order mark of UTF-16, as Windows saves it, into UTF-8. Other text is unchanged.
class TextDecoder {
  public:
    // An empty `bytes` is the end of the text.
    std::string decode(std::string_view bytes);

  private:
    enum class Encoding { unknown, unchanged, utf16_little_endian, utf16_big_endian };

    Encoding encoding_ = Encoding::unknown;
    std::string pending_;
};

} // namespace penstock
