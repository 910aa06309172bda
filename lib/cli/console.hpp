#pragma once

// Standard error, which messages from any thread share with a line of progress.
#include "terminal/screen.hpp"

#include <functional>

namespace penstock {

// The name that the program was called by, made printable.
const std::string& get_program_name();
// Prints "program: message".
void print_error(std::string_view message);
// Prints whole lines. Returns 0 or an errno.
int print_message(std::string_view lines);
// Writes to standard output, or throws.
void print(std::string_view text);

// Call this before any thread is started.
void set_up_screen(ScreenSettings settings);
void with_screen(const std::function<void(Screen&)>& draw);
// Does nothing if that would have to wait: a terminal held by Ctrl-S, or a log that nobody reads, must not hold up
// the supervisor.
void with_screen_if_free(const std::function<void(Screen&)>& draw);

// Shows a passing note, if standard error is a terminal.
void show_status(const std::string& text);
void clear_status();

} // namespace penstock
