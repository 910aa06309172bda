#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace penstock {

constexpr size_t max_width = 10'000;

struct ScreenSettings {
    // 0 for the terminal's own.
    size_t width = 0;
    size_t height = 0;
    // Share the terminal with other processes, a row each.
    bool stacks = false;
    // Draw from the background too.
    bool forces = false;
};

// A status line, or a table, that is redrawn in place.
//
// Stacked screens share nothing but record locks on the terminal: each holds the byte at its process ID, so a screen's
// row is the number of such bytes below its own. Between updates the cursor rests on the first row, and a screen that
// ends leaves its last line there and moves the others down. One that is killed leaves no state behind.
class Screen {
  public:
    explicit Screen(int fd, ScreenSettings settings = {});

    // Changes all but whether it stacks.
    void reconfigure(ScreenSettings settings);
    // Takes a row in the stack, if there is one.
    void claim_row();
    size_t columns() const;
    void draw(const std::string& line);
    // `interrupted` says that the user pressed Ctrl-C.
    void draw_last(const std::string& line, bool interrupted);
    // Redraws printable rows. The cursor rests below them, so nothing needs restoring if the program is killed. Off a
    // terminal each table simply follows the last. Returns 0 or an errno.
    int draw_table(std::vector<std::string> lines);
    void erase();
    // Writes whole lines where no drawing will overwrite them, nor they a drawing. Returns 0 or an errno.
    int print(std::string_view lines);
    // Moves the cursor off the line, so that the shell does not write over it.
    void leave_line();
    // False only for a job in the background of this terminal, which must not draw over the shell.
    bool may_draw() const;
    bool is_terminal() const;

  private:
    std::string pad_over_last_line(const std::string& line);
    size_t rows() const;
    std::string format_insertion(std::string_view lines) const;

    int fd_;
    ScreenSettings settings_;
    bool has_row_ = false;
    size_t drawn_columns_ = 0;
    size_t drawn_rows_ = 0;
};

} // namespace penstock
