#include "base/text.hpp"

#include "base/format.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace penstock {
namespace {

// The length of the UTF-8 sequence that starts `text`, or 0 if it is invalid or a control character.
size_t printable_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
    if (lead < 0xc2 || lead > 0xf4) return 0;
    const size_t length = 2 + size_t{lead >= 0xe0} + size_t{lead >= 0xf0};
    if (text.size() < length) return 0;
    unsigned code = lead & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((next & 0xc0) != 0x80) return 0;
        code = code << 6 | static_cast<unsigned>(next & 0x3f);
    }
    // Below these lie overlong spellings and the C1 controls.
    constexpr std::array<unsigned, 5> lowest{0, 0, 0xa0, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= lowest.at(length) && code <= 0x10ffff && !surrogate ? length : 0;
}

} // namespace

std::string printable(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        const size_t length = printable_length(text);
        if (length > 0) safe += text.substr(0, length);
        else safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return safe;
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

uint64_t leading_number(std::string_view text, uint64_t otherwise) {
    std::from_chars(text.begin(), text.end(), otherwise);
    return otherwise;
}

std::string_view without_byte_order_mark(std::string_view text) {
    constexpr std::string_view mark = "\xef\xbb\xbf";
    return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower)
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1))
        parts.push_back(text.substr(0, end));
    parts.push_back(text);
    return parts;
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
    std::string whole;
    for (const std::string& part : parts) {
        if (&part != parts.data()) whole += separator;
        whole += part;
    }
    return whole;
}

std::string TextDecoder::decode(std::string_view bytes) {
    pending_ += bytes;
    if (encoding_ == Encoding::unknown) {
        if (pending_.size() < 2 && !bytes.empty()) return {};
        encoding_ = Encoding::unchanged;
        if (pending_.starts_with("\xff\xfe")) encoding_ = Encoding::utf16_little_endian;
        if (pending_.starts_with("\xfe\xff")) encoding_ = Encoding::utf16_big_endian;
    }
    if (encoding_ == Encoding::unchanged) return std::exchange(pending_, {});

    const size_t high_index = encoding_ == Encoding::utf16_little_endian ? 1 : 0;
    const auto get_unit = [&](size_t offset) {
        return static_cast<unsigned char>(pending_[offset + high_index]) * 256U +
               static_cast<unsigned char>(pending_[offset + 1 - high_index]);
    };
    std::string text;
    size_t offset = 0;
    while (offset + 2 <= pending_.size()) {
        unsigned code = get_unit(offset);
        const bool is_pair = (code & 0xfc00) == 0xd800;
        if (is_pair && offset + 4 > pending_.size()) break;
        if (is_pair) code = 0x10000 + ((code & 0x3ff) << 10) + (get_unit(offset + 2) & 0x3ff);
        offset += is_pair ? 4 : 2;
        const int tail_count = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
        text += static_cast<char>(tail_count == 0 ? code : 0xff80U >> tail_count | code >> 6 * tail_count);
        for (int index = tail_count - 1; index >= 0; --index)
            text += static_cast<char>(0x80 | (code >> 6 * index & 0x3f));
    }
    pending_.erase(0, offset);
    return text;
}

} // namespace penstock
