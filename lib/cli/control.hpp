#pragma once

// How one process asks another about its transfer, or reconfigures it. A message is words that each end in a NUL; the
// first says what it is.
//   query             is answered by "state", and by "last" when the transfer ends
//   retune OPTION...  is answered by "done", or by "refused" and the cause
#include "cli/options.hpp"
#include "os/fd.hpp"
#include "stream/progress.hpp"

#include <poll.h>

namespace penstock {

struct RemoteState {
    Progress progress{};
    std::string tool{};
    std::string name{};
    // 0 for none.
    uint64_t size = 0;
    uint64_t rate_limit = 0;
    bool counts_lines = false;
    bool has_ended = false;
};

// What a program offers to others. Both are called on the supervisor's thread.
struct Controls {
    // All but the progress.
    std::function<RemoteState()> get_state;
    // Takes options such as "--rate-limit=5M", and returns the function that applies them. Throws a UsageError unless
    // all can be applied.
    std::function<std::function<void()>(const std::vector<std::string>&)> prepare_change;
};

// Answers the same user and root, and never waits for any of them. Where it cannot listen, it does nothing.
class ControlServer {
  public:
    ControlServer(Controls controls, std::function<Progress()> get_progress);

    // What to wait for, and what to do with the result.
    std::vector<pollfd> get_descriptors() const;
    void serve(std::span<const pollfd> polled);
    void announce_end(const Progress& last);

  private:
    struct Client {
        OwnedFd socket;
        bool has_queried = false;
    };

    void accept_client();
    // Returns whether to keep the client.
    bool answer_client(Client& client);
    std::string format_state(std::string_view kind, const Progress& progress) const;

    Controls controls_;
    std::function<Progress()> get_progress_;
    OwnedFd listener_;
    std::vector<Client> clients_;
};

// A connection to a running program. Everything here throws an Error that names the process if it fails.
class ControlClient {
  public:
    explicit ControlClient(pid_t pid);

    // If this throws, the options are not applied, now or later.
    void reconfigure(const std::vector<std::string>& options);
    // Waits for `delay`, or until the transfer ends, and then gets its state. Nothing if the process has gone silently.
    std::optional<RemoteState> query(Duration delay);

  private:
    std::optional<std::vector<std::string>> receive_answer();

    std::string object_;
    OwnedFd socket_;
};

} // namespace penstock
