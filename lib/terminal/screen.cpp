#include "terminal/screen.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/fd.hpp"
#include "terminal/columns.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <thread>

namespace penstock {
namespace {

constexpr std::string_view erase_rest = "\x1b[K";
constexpr std::string_view delete_row = "\x1b[M";
// No process ID is higher.
constexpr off_t pid_limit = 1 << 22;
// Another process that should have been done by now may have been stopped.
constexpr Duration lock_timeout = 200ms;

// All zero if `fd` is no terminal.
winsize terminal_size(int fd) {
    winsize size{};
    ::ioctl(fd, TIOCGWINSZ, &size);
    return size;
}

bool set_lock(int fd, short type, off_t byte) {
    const flock lock{type, SEEK_SET, byte, 1, 0};
    return ::fcntl(fd, F_SETLK, &lock) == 0;
}

// Counting the rows and drawing must not be split by another screen's leaving. No process has ID 0.
class TerminalLock {
  public:
    explicit TerminalLock(int fd) : fd_(fd) {
        const Time end = now() + lock_timeout;
        while (!set_lock(fd, F_WRLCK, 0) && errno == EAGAIN && now() < end) std::this_thread::sleep_for(100us);
    }
    TerminalLock(const TerminalLock&) = delete;
    TerminalLock& operator=(const TerminalLock&) = delete;
    ~TerminalLock() { set_lock(fd_, F_UNLCK, 0); }

  private:
    int fd_;
};

// Counts only those of other processes.
size_t count_locks(int fd, off_t first, off_t end) {
    flock lock{F_WRLCK, SEEK_SET, first, end - first, 0};
    if (first >= end || ::fcntl(fd, F_GETLK, &lock) != 0) return 0;
    if (lock.l_type == F_UNLCK || lock.l_len == 0) return 0;
    return 1 + count_locks(fd, first, lock.l_start) + count_locks(fd, lock.l_start + lock.l_len, end);
}

size_t get_own_row(int fd) { return count_locks(fd, 1, ::getpid()); }

// Line feeds, unlike a cursor movement, scroll at the bottom of the screen.
std::string format_on_row(size_t row, std::string_view text) {
    return fmt::format("{}\r{}\r{}", std::string(row, '\n'), text, row > 0 ? fmt::format("\x1b[{}A", row) : "");
}

} // namespace

Screen::Screen(int fd, ScreenSettings settings) : fd_(fd), settings_(settings) {
    if (settings.stacks && ::isatty(fd) == 0) settings_.stacks = false;
}

void Screen::reconfigure(ScreenSettings settings) {
    settings.stacks = settings_.stacks;
    settings_ = settings;
}

void Screen::claim_row() {
    if (!settings_.stacks) return;
    const TerminalLock lock(fd_);
    has_row_ = set_lock(fd_, F_WRLCK, ::getpid());
}

// Asking at each update follows a resized terminal without any signal handler.
size_t Screen::columns() const {
    const size_t columns = settings_.width != 0 ? settings_.width : terminal_size(fd_).ws_col;
    return columns != 0 ? std::min(columns, max_width) : 80;
}

size_t Screen::rows() const {
    const size_t rows = settings_.height != 0 ? settings_.height : terminal_size(fd_).ws_row;
    return rows != 0 ? rows : 25;
}

bool Screen::may_draw() const {
    const pid_t foreground = settings_.forces ? 0 : ::tcgetpgrp(fd_);
    return foreground <= 0 || foreground == ::getpgrp();
}

bool Screen::is_terminal() const { return ::isatty(fd_) != 0; }

// Covers what is left of the last drawing, which is on the row of the first line.
std::string Screen::pad_over_last_line(const std::string& line) {
    const size_t first_end = std::min(line.find('\n'), line.size());
    const size_t needed = count_columns(std::string_view(line).substr(0, first_end));
    const size_t stale = std::min(drawn_columns_, columns());
    drawn_columns_ = count_columns(std::string_view(line).substr(line.rfind('\n') + 1));
    return std::string(line).insert(first_end, stale - std::min(stale, needed), ' ');
}

void Screen::draw(const std::string& line) {
    if (!may_draw()) return;
    if (!has_row_) {
        write_text(fd_, pad_over_last_line(line) + (line.ends_with('\n') ? "" : "\r"));
        return;
    }
    // Only the last of several lines keeps the row.
    const size_t last_start = line.rfind('\n') + 1;
    if (last_start > 0) print(line.substr(0, last_start));
    const TerminalLock lock(fd_);
    const size_t row = get_own_row(fd_);
    if (row < rows()) write_text(fd_, format_on_row(row, std::string(erase_rest) + line.substr(last_start)));
    drawn_columns_ = std::max<size_t>(count_columns(line.substr(last_start)), 1);
}

void Screen::draw_last(const std::string& line, bool interrupted) {
    if (!may_draw()) return;
    if (has_row_) {
        // Ctrl-C ends them all at once; leaving from the top down keeps their order.
        const Time end = now() + lock_timeout;
        while (interrupted && get_own_row(fd_) > 0 && now() < end) std::this_thread::sleep_for(1ms);
        const TerminalLock lock(fd_);
        const size_t row = get_own_row(fd_);
        has_row_ = false;
        write_text(fd_, (row < rows() ? format_on_row(row, delete_row) : "") + format_insertion(line + '\n'));
        set_lock(fd_, F_UNLCK, ::getpid());
    } else {
        // The terminal has echoed ^C where the line begins.
        write_text(fd_, (interrupted ? "\r" : "") + pad_over_last_line(line) + (line.ends_with('\n') ? "" : "\r\n"));
    }
    drawn_columns_ = 0;
}

int Screen::draw_table(std::vector<std::string> lines) {
    if (!is_terminal()) return lines.empty() ? 0 : write_text(fd_, joined(lines, "\n") + '\n');
    const size_t old_rows = std::exchange(drawn_rows_, 0);
    if (!may_draw()) return 0;
    // What has scrolled off the screen cannot be drawn over.
    if (rows() > 2 && lines.size() >= rows()) {
        const size_t omitted_count = lines.size() - (rows() - 2);
        lines.resize(rows() - 2);
        lines.push_back(fmt::format("and {} more lines", omitted_count));
    }
    std::string text = old_rows > 0 ? fmt::format("\x1b[{}A", old_rows) : "";
    for (const std::string& line : lines)
        text += fmt::format("\r{}{}\n", erase_rest, truncate_to_columns(line, columns()));
    drawn_rows_ = lines.size();
    return write_text(fd_, text + "\x1b[J");
}

void Screen::erase() {
    if (drawn_columns_ > 0 && may_draw()) write_text(fd_, '\r' + pad_over_last_line("") + '\r');
}

int Screen::print(std::string_view lines) {
    if (settings_.stacks && may_draw()) {
        const TerminalLock lock(fd_);
        return write_text(fd_, format_insertion(lines));
    }
    leave_line();
    return write_text(fd_, lines);
}

// What writes `lines` above the stack. It first scrolls as far as needed to keep the stack on the screen.
std::string Screen::format_insertion(std::string_view lines) const {
    const size_t stack_height = count_locks(fd_, 1, pid_limit + 1) + (has_row_ ? 1 : 0);
    const size_t width = terminal_size(fd_).ws_col != 0 ? terminal_size(fd_).ws_col : columns();
    std::string text;
    for (const std::string_view line : split(lines.substr(0, lines.rfind('\n')), '\n')) {
        const size_t height = std::max<size_t>(round_up(count_columns(line), width) / width, 1);
        if (stack_height > 0) text += format_on_row(std::min(stack_height + height, rows()) - 1, "");
        text += fmt::format("\r\x1b[{}L{}\r\n", height, line);
    }
    return text;
}

// One line feed from each stacked screen takes the cursor below them all.
void Screen::leave_line() {
    if (drawn_columns_ > 0) write_text(fd_, "\n");
    drawn_columns_ = 0;
}

} // namespace penstock
