#include "title_display.hpp"

#include "cli/console.hpp"
#include "format/layout.hpp"
#include "terminal/screen.hpp"

#include <algorithm>

namespace penstock::meter {
namespace {

constexpr std::string_view save_title = "\x1b[22;0t";
constexpr std::string_view restore_title = "\x1b[23;0t";

} // namespace

TitleDisplay::TitleDisplay(Titles titles, std::span<char*> arguments) : arguments_(arguments) {
    reconfigure(std::move(titles));
}

void TitleDisplay::reconfigure(Titles titles) {
    titles_ = std::move(titles);
    if (titles_.window && ::isatty(STDERR_FILENO) == 0) titles_.window = false;
    // The name must be read before its memory is overwritten.
    if (titles_.process && !process_ && !get_program_name().empty()) process_.emplace(arguments_);
}

bool TitleDisplay::show_content() const { return shows_content({.fields = {.format = titles_.format}}); }

void TitleDisplay::show(const Frame& frame) {
    if (!titles_.window && !process_) return;
    DisplaySettings settings = frame.settings;
    settings.colours = false;
    if (titles_.format) {
        settings.fields.format = titles_.format;
        settings.numeric = false;
    }
    std::string line =
        render_line({settings, frame.reading, frame.last_written, frame.previous_line, frame.ratio}, {80, false});
    std::ranges::replace(line, '\n', ' ');
    std::ranges::replace(line, '\t', ' ');
    if (process_) process_->set(fmt::format("{}: {}", get_program_name(), trimmed(line)));
    if (!titles_.window || !Screen(STDERR_FILENO).may_draw()) return;
    with_screen_if_free([&](Screen& /*screen*/) {
        write_text(STDERR_FILENO,
                   fmt::format("{}\x1b]2;{}\x1b\\", window_title_saved_ ? "" : save_title, trimmed(line)));
        window_title_saved_ = true;
    });
}

void TitleDisplay::restore() {
    if (window_title_saved_) write_text(STDERR_FILENO, restore_title);
    window_title_saved_ = false;
}

} // namespace penstock::meter
