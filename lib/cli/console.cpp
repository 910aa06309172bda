#include "cli/console.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/signals.hpp"
#include "os/fd.hpp"
#include "terminal/columns.hpp"

#include <poll.h>

#include <mutex>

namespace penstock {
namespace {

std::mutex screen_mutex;

Screen& screen() {
    static Screen standard_error(STDERR_FILENO, {});
    return standard_error;
}

} // namespace

const std::string& get_program_name() {
    static const std::string name = printable(program_invocation_short_name);
    return name;
}

void print_error(std::string_view message) {
    print_message(fmt::format("{}: {}\n", get_program_name(), printable(message)));
}

int print_message(std::string_view lines) {
    const std::lock_guard lock(screen_mutex);
    return lines.empty() ? 0 : screen().print(lines);
}

void print(std::string_view text) {
    const int error = write_text(STDOUT_FILENO, text);
    if (error == EPIPE) terminate_with_broken_pipe("standard output");
    if (error != 0) throw write_error("standard output", error);
}

void set_up_screen(ScreenSettings settings) { screen() = Screen(STDERR_FILENO, settings); }

void with_screen(const std::function<void(Screen&)>& draw) {
    const std::lock_guard lock(screen_mutex);
    draw(screen());
}

void with_screen_if_free(const std::function<void(Screen&)>& draw) {
    const std::unique_lock lock(screen_mutex, std::try_to_lock);
    if (lock && is_ready(STDERR_FILENO, POLLOUT)) draw(screen());
}

void show_status(const std::string& text) {
    if (::isatty(STDERR_FILENO) != 0)
        with_screen_if_free([&](Screen& screen) { screen.draw(truncate_to_columns(text, screen.columns())); });
}

void clear_status() {
    with_screen([](Screen& screen) { screen.erase(); });
}

} // namespace penstock
