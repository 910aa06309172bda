#include "terminal/columns.hpp"

#include <langinfo.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace penstock {
namespace {

// A letter or a colour code.
struct Glyph {
    size_t bytes;
    size_t columns;
};

size_t columns_of_letter(std::string_view letter) {
    [[maybe_unused]] static const char* const utf8 = std::setlocale(LC_CTYPE, "C.UTF-8");
    wchar_t wide = 0;
    std::mbstate_t state{};
    const bool is_known = std::mbrtowc(&wide, letter.data(), letter.size(), &state) == letter.size();
    // Guessing high, where the C library does not know, keeps the line within the terminal.
    return is_known && ::wcwidth(wide) >= 0 ? static_cast<size_t>(::wcwidth(wide)) : 2;
}

Glyph first_glyph(std::string_view text) {
    if (const size_t code = colour_code_length(text)) return {code, 0};
    if ((text[0] & 0x80) == 0) return {1, text[0] == '\t' ? size_t{8} : 1};
    size_t bytes = 1;
    while (bytes < text.size() && (text[bytes] & 0xc0) == 0x80) ++bytes;
    return {bytes, columns_of_letter(text.substr(0, bytes))};
}

} // namespace

size_t colour_code_length(std::string_view text) {
    // This is asked for every letter of a line, so it compares single characters.
    if (text.size() < 2 || text[0] != '\x1b' || text[1] != '[') return 0;
    const size_t end = text.find_first_not_of("0123456789;:", 2);
    return end != std::string_view::npos && text[end] == 'm' ? end + 1 : 0;
}

size_t count_columns(std::string_view text) {
    size_t columns = 0;
    while (!text.empty()) {
        const Glyph glyph = first_glyph(text);
        columns += glyph.columns;
        text.remove_prefix(glyph.bytes);
    }
    return columns;
}

std::string truncate_to_columns(std::string_view text, size_t columns) {
    size_t end = 0;
    while (end < text.size()) {
        const Glyph glyph = first_glyph(text.substr(end));
        if (glyph.columns > columns) break;
        columns -= glyph.columns;
        end += glyph.bytes;
    }
    return std::string(text.substr(0, end));
}

std::string fit_to_columns(std::string_view text, size_t columns) {
    const std::string cut = truncate_to_columns(text, columns);
    return cut + std::string(columns - count_columns(cut), ' ');
}

bool locale_is_utf8() {
    static const bool is_utf8 = [] {
        const std::string before = std::setlocale(LC_CTYPE, nullptr);
        const bool answer =
            std::setlocale(LC_CTYPE, "") != nullptr && std::string_view(::nl_langinfo(CODESET)) == "UTF-8";
        static_cast<void>(std::setlocale(LC_CTYPE, before.c_str()));
        return answer;
    }();
    return is_utf8;
}

} // namespace penstock
