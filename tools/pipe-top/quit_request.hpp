#pragma once

#include "cli/signals.hpp"

#include <termios.h>

#include <optional>

namespace penstock::top {

// While one lives, the key q and the usual signals ask the program to finish.
class QuitRequest {
  public:
    // Keys are read only if `reads_keys`, and standard input is a terminal that has this job in the foreground.
    explicit QuitRequest(bool reads_keys);
    QuitRequest(const QuitRequest&) = delete;
    QuitRequest& operator=(const QuitRequest&) = delete;
    ~QuitRequest() { restore_terminal(); }

    bool is_pending() const { return has_key_ || get_stop_signal() != 0; }
    // Ends early on a request.
    void sleep(Duration duration);

  private:
    void set_up_terminal();
    void restore_terminal();

    bool reads_keys_;
    EventFd wake_event_;
    SignalCatcher signals_{wake_event_};
    std::optional<termios> saved_modes_;
    bool has_key_ = false;
};

} // namespace penstock::top
