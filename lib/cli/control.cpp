#include "cli/control.hpp"

#include "os/fd.hpp"
#include "os/local_socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>

namespace penstock {
namespace {

constexpr size_t max_message_length = 32 * KiB;
constexpr size_t max_client_count = 512;
constexpr Duration answer_timeout = 2s;
// A program that has just started is not listening yet.
constexpr Duration connect_timeout = 300ms;

// Containers can share abstract names and still have process IDs of their own.
std::string get_socket_name(pid_t pid) {
    struct stat pid_namespace{};
    ::stat("/proc/self/ns/pid", &pid_namespace);
    return fmt::format("penstock/{}/{}", pid_namespace.st_ino, pid);
}

std::string encode_message(const std::vector<std::string>& words) { return joined(words, {"\0", 1}) + '\0'; }

std::vector<std::string> decode_message(std::string_view message) {
    const std::vector<std::string_view> parts = split(message, '\0');
    return {parts.begin(), parts.end() - 1};
}

// Visits the numbers and texts of a state in their order in a message.
template <typename Number, typename Text> void for_each_part(RemoteState& state, Number number, Text text) {
    Progress& progress = state.progress;
    for (uint64_t* value : {&progress.bytes, &progress.units, &progress.unread, &progress.buffered,
                            &progress.buffer_size, &state.size, &state.rate_limit})
        *value = number(*value);
    for (Duration* value : {&progress.elapsed, &progress.input_wait, &progress.output_wait, &progress.limit_wait})
        *value = Duration(number(std::max<Duration>(*value, 0s).count()));
    progress.started = number(progress.started ? 1 : 0) != 0;
    state.counts_lines = number(state.counts_lines ? 1 : 0) != 0;
    for (std::string* value : {&state.tool, &state.name, &progress.slowest_output}) *value = text(*value);
    // 0 for none.
    const uint64_t position_code = number(progress.input_position ? *progress.input_position + 1 : 0);
    if (position_code != 0) progress.input_position = position_code - 1;
}

} // namespace

ControlServer::ControlServer(Controls controls, std::function<Progress()> get_progress)
    : controls_(std::move(controls)), get_progress_(std::move(get_progress)),
      listener_(keep_unless_scarce(listen_locally(get_socket_name(::getpid())))) {}

std::vector<pollfd> ControlServer::get_descriptors() const {
    std::vector<pollfd> entries{{listener_.get(), POLLIN, 0}};
    for (const Client& client : clients_) entries.push_back({client.socket.get(), POLLIN, 0});
    return entries;
}

void ControlServer::serve(std::span<const pollfd> polled) {
    for (size_t index = 0; index < clients_.size(); ++index)
        if (polled[index + 1].revents != 0 && !answer_client(clients_[index])) clients_[index].socket = {};
    std::erase_if(clients_, [](const Client& client) { return !client.socket; });
    if (polled[0].revents != 0) accept_client();
}

void ControlServer::accept_client() {
    OwnedFd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    // A connection that cannot be accepted would keep waking us.
    if (!socket && (errno == EMFILE || errno == ENFILE)) listener_ = {};
    socket = keep_unless_scarce(std::move(socket));
    const std::optional<Peer> peer = socket ? get_peer(socket.get()) : std::nullopt;
    if (!peer || (peer->user != ::geteuid() && peer->user != 0)) return;
    if (clients_.size() == max_client_count) {
        const auto silent = std::ranges::find(clients_, false, &Client::has_queried);
        clients_.erase(silent != clients_.end() ? silent : clients_.begin());
    }
    clients_.push_back({std::move(socket)});
}

bool ControlServer::answer_client(Client& client) {
    const int socket = client.socket.get();
    const std::vector<std::string> words = decode_message(receive_message(socket, max_message_length).value_or(""));
    if (words.empty()) return false;
    if (words[0] == "query") {
        client.has_queried = true;
        return send_message(socket, format_state("state", get_progress_()));
    }
    if (words[0] != "retune") return false;
    try {
        const std::function<void()> apply_change = controls_.prepare_change({words.begin() + 1, words.end()});
        // The send fails if the client has timed out, and has reported a failure.
        if (send_message(socket, encode_message({"done"}))) apply_change();
    } catch (const UsageError& error) {
        send_message(socket, encode_message({"refused", error.what()}));
    }
    return false;
}

void ControlServer::announce_end(const Progress& last) {
    for (const Client& client : clients_)
        if (client.has_queried) send_message(client.socket.get(), format_state("last", last));
}

std::string ControlServer::format_state(std::string_view kind, const Progress& progress) const {
    RemoteState state = controls_.get_state();
    state.progress = progress;
    std::vector<std::string> words{std::string(kind)};
    const auto add_number = [&](uint64_t value) {
        words.push_back(std::to_string(value));
        return value;
    };
    for_each_part(state, add_number, [&](const std::string& value) { return words.emplace_back(value); });
    return encode_message(words);
}

ControlClient::ControlClient(pid_t pid) : object_(fmt::format("process {}", pid)) {
    const Time end = now() + connect_timeout;
    while (!(socket_ = connect_locally(get_socket_name(pid)))) {
        if (::getpgid(pid) < 0) throw Error(object_, errno);
        if (now() >= end) throw Error(object_, "is no running meter or pipe-buffer");
        std::this_thread::sleep_for(10ms);
    }
    // Anyone can listen under any name.
    const std::optional<Peer> peer = get_peer(socket_.get());
    if (!peer || peer->pid != pid) throw Error(object_, "another process answers in its name");
    if (peer->user != ::geteuid() && ::geteuid() != 0) throw Error(object_, "belongs to another user");
}

std::optional<std::vector<std::string>> ControlClient::receive_answer() {
    // After the shutdown, an answer either is here already or can no longer be sent.
    const bool has_timed_out = !is_ready(socket_.get(), POLLIN, answer_timeout / 1ms);
    if (has_timed_out) ::shutdown(socket_.get(), SHUT_RD);
    const std::vector<std::string> words =
        decode_message(receive_message(socket_.get(), max_message_length).value_or(""));
    if (words.empty() && has_timed_out) throw Error(object_, "does not answer");
    return words.empty() ? std::nullopt : std::optional(words);
}

void ControlClient::reconfigure(const std::vector<std::string>& options) {
    send_message(socket_.get(), encode_message({"retune"}) + (options.empty() ? "" : encode_message(options)));
    const std::optional<std::vector<std::string>> answer = receive_answer();
    if (!answer) throw Error(object_, "ended without an answer");
    if (answer->front() != "done") throw Error(object_, "refuses " + answer->back());
}

std::optional<RemoteState> ControlClient::query(Duration delay) {
    const auto timeout = static_cast<int>(std::min<Duration>(delay, 24h) / 1ms);
    if (!is_ready(socket_.get(), POLLIN, timeout)) send_message(socket_.get(), encode_message({"query"}));
    const std::optional<std::vector<std::string>> words = receive_answer();
    if (!words) return std::nullopt;
    RemoteState state{.has_ended = words->front() == "last"};
    size_t index = 0;
    const auto next = [&](const auto& /*old*/) { return ++index < words->size() ? (*words)[index] : "0"; };
    try {
        for_each_part(state, [&](uint64_t old) { return parse_size(next(old)); }, next);
    } catch (const UsageError&) {
        throw Error(object_, "gave an answer that cannot be understood");
    }
    return state;
}

} // namespace penstock
