#pragma once

#include "settings.hpp"
#include "terminal/screen.hpp"

namespace penstock::pipe_buffer {

// Where the status and the messages go: to standard error, to a log file, or nowhere.
class Status {
  public:
    explicit Status(const Settings& settings);

    void print_error(const Error& error) const;
    void tick(const Progress& progress);
    // The line that closes a run; empty if standard error is not to get one.
    std::string finish(const TransferResult& result);

  private:
    bool logs_status() const { return log_ && !settings_.quiet_in_log; }

    const Settings& settings_;
    std::optional<File> log_;
    // The controlling terminal, where standard error is none.
    OwnedFd terminal_fd_;
    std::optional<Screen> terminal_;
    bool has_row_ = false;
    Progress last_;
};

} // namespace penstock::pipe_buffer
