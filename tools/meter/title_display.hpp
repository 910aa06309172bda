#pragma once

#include "format/fields.hpp"
#include "process_title.hpp"
#include "settings.hpp"

namespace penstock::meter {

// What -x does: the line again, in the terminal window's title or in the process list.
class TitleDisplay {
  public:
    TitleDisplay(Titles titles, std::span<char*> arguments);

    void reconfigure(Titles titles);
    bool show_content() const;
    void show(const Frame& frame);
    // Gives the window its old title back.
    void restore();

  private:
    std::span<char*> arguments_;
    Titles titles_;
    std::optional<ProcessTitle> process_;
    bool window_title_saved_ = false;
};

} // namespace penstock::meter
