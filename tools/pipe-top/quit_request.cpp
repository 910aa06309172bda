#include "quit_request.hpp"

#include <poll.h>

#include <array>

namespace penstock::top {

QuitRequest::QuitRequest(bool reads_keys) : reads_keys_(reads_keys) {
    signals_.unblock_on_this_thread();
    set_up_terminal();
}

void QuitRequest::set_up_terminal() {
    termios modes{};
    if (!reads_keys_ || ::tcgetpgrp(STDIN_FILENO) != ::getpgrp() || ::tcgetattr(STDIN_FILENO, &modes) != 0) return;
    saved_modes_ = modes;
    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void QuitRequest::restore_terminal() {
    if (saved_modes_) ::tcsetattr(STDIN_FILENO, TCSANOW, &*saved_modes_);
    saved_modes_.reset();
}

void QuitRequest::sleep(Duration duration) {
    std::array<pollfd, 2> entries{{{saved_modes_ ? STDIN_FILENO : -1, POLLIN, 0}, {wake_event_.get(), POLLIN, 0}}};
    const timespec timeout = to_timespec(duration);
    ::ppoll(entries.data(), entries.size(), &timeout, nullptr);
    if (entries[1].revents != 0) wake_event_.clear();
    char key = 0;
    if (entries[0].revents != 0 && ::read(STDIN_FILENO, &key, 1) != 1) restore_terminal();
    has_key_ |= key == 'q' || key == 'Q';
    if (SignalCatcher::consume(SIGTSTP)) {
        restore_terminal();
        raise_with_default_action(SIGTSTP);
    }
    if (SignalCatcher::consume(SIGCONT) && !saved_modes_) set_up_terminal();
}

} // namespace penstock::top
