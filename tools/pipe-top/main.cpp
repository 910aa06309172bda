// Names the slow stage of a pipeline, and says what would speed it up.
#include "cli/invocation.hpp"
#include "finder.hpp"
#include "quit_request.hpp"
#include "sampler.hpp"
#include "summary.hpp"
#include "view.hpp"

#include <fcntl.h>
#include <poll.h>

#include <random>

namespace penstock {
namespace top {
namespace {

// Samples come at uneven times, so that they do not fall into step with a stage that works on a timer.
constexpr Duration mean_time_between_samples = 40ms;
constexpr size_t columns_off_a_terminal = 100;

struct Settings {
    std::optional<std::string> command;
    std::optional<std::string> shell;
    bool once = false;
    bool follows = false;
    bool json = false;
    std::optional<std::string> label;
    std::optional<std::string> svg_path;
    Duration interval = 1s;
};

Options option_table(Settings& settings) {
    return {
        text_option("command", 'c', "PIPELINE", "run this with the shell, and watch it", settings.command),
        text_option("shell", 0, "PROGRAM", "the shell for -c (default /bin/sh)", settings.shell),
        flag("once", 0, "sample for one interval and print (default off a terminal)", settings.once),
        flag("follow", 'f', "go on until the pipeline ends (default on a terminal)", settings.follows),
        duration_option("interval", 'i', "time between updates (default 1)", settings.interval, 100ms),
        flag("json", 0, "print a line of JSON per pipeline and interval", settings.json),
        text_option("label", 0, "TEXT", "put TEXT in the JSON, to tell runs apart", settings.label),
        text_option("svg", 0, "FILE", "draw a timeline of the run in FILE", settings.svg_path),
    };
}

// What both modes do: sample, show each interval, and end with a summary.
class Session {
  public:
    // Sleeps for at most this long, and returns whether to go on.
    using Sleep = std::function<bool(Duration)>;

    Session(const Settings& settings, int fd) : settings_(settings), fd_(fd), screen_(fd) {
        // Opened now so that a bad path costs no run, and truncated only once there is something to draw.
        if (settings.svg_path) File::open(*settings.svg_path, O_WRONLY | O_CREAT);
    }

    bool is_on_terminal() const { return screen_.is_terminal(); }

    // Ends early when all the pipelines have.
    std::vector<Window> observe(Finder& finder, Duration length, const Sleep& sleep) {
        std::vector<Sampler> samplers;
        std::vector<Pipeline> pipelines = finder.find();
        const Time start = now();
        samplers.reserve(pipelines.size());
        for (Pipeline& pipeline : pipelines) samplers.emplace_back(std::move(pipeline), finder.table(), start - start_);
        for (bool goes_on = true; goes_on && now() < start + length;) {
            goes_on = samplers.empty();
            for (Sampler& sampler : samplers) goes_on = sampler.sample() || goes_on;
            const Duration pause = mean_time_between_samples * static_cast<int>(50 + random_() % 101) / 100;
            goes_on = goes_on && sleep(std::clamp<Duration>(start + length - now(), 0s, pause));
        }
        std::vector<Window> windows;
        windows.reserve(samplers.size());
        for (Sampler& sampler : samplers) profile_.add(windows.emplace_back(sampler.finish()));
        return windows;
    }

    // Returns 0 or an errno, as print_summary() does.
    int show(const std::vector<Window>& windows, bool is_one_of_many) {
        std::vector<std::string> lines;
        if (is_one_of_many && !settings_.json && !is_on_terminal()) lines.push_back(format_date(std::time(nullptr)));
        for (const Window& window : windows) {
            if (&window != windows.data() && !settings_.json) lines.emplace_back();
            if (settings_.json) lines.push_back(format_json_line(window, settings_.label));
            else lines.append_range(format_table(window, get_columns()));
        }
        if (windows.empty())
            lines.push_back(settings_.json ? format_json_line({}, settings_.label) : "No pipeline is running.");
        if (is_one_of_many && !settings_.json && !is_on_terminal()) lines.emplace_back();
        return settings_.json ? write_text(fd_, joined(lines, "\n") + '\n') : screen_.draw_table(lines);
    }

    Summary summarize(const std::string& command, std::optional<int> status) {
        if (status) profile_.mark_whole_run(now() - start_);
        return {profile_, {command, start_time_, now() - start_, status, settings_.label}};
    }

    int print_summary(const Summary& summary) {
        if (is_on_terminal() && !settings_.json) screen_.draw_table({});
        return write_text(
            fd_, (settings_.json ? summary.format_json() : joined(summary.format_lines(get_columns()), "\n")) + '\n');
    }

    void write_svg(const Summary& summary) const {
        if (!settings_.svg_path) return;
        File file = File::open(*settings_.svg_path, O_WRONLY | O_CREAT | O_TRUNC);
        if (const int error = write_text(file.fd(), summary.format_svg())) throw write_error(file.name(), error);
        file.close();
    }

  private:
    size_t get_columns() const { return is_on_terminal() ? screen_.columns() : columns_off_a_terminal; }

    const Settings& settings_;
    int fd_;
    Screen screen_;
    Time start_ = now();
    std::time_t start_time_ = std::time(nullptr);
    Profile profile_{get_uptime()};
    std::minstd_rand random_{static_cast<unsigned>(::getpid())};
};

int run_and_watch(const Settings& settings) {
    // These reach the pipeline too, and its end is still to be reported.
    block_signal(SIGINT);
    block_signal(SIGQUIT);
    Session session(settings, STDERR_FILENO);
    const pid_t shell = spawn({settings.shell.value_or("/bin/sh"), "-c", *settings.command});
    const OwnedFd shell_handle = open_pidfd(shell);
    const auto sleep = [&](Duration duration) {
        const auto milliseconds = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(duration).count());
        return !is_ready(shell_handle.get(), POLLIN, milliseconds) && (shell_handle || get_process_status(shell));
    };
    Finder finder({shell}, true);
    const bool shows_intervals = settings.json || settings.follows || (session.is_on_terminal() && !settings.once);
    // The first windows are short, since the stages are only just starting.
    for (Duration length = 30ms; get_process_status(shell);) {
        const std::vector<Window> windows = session.observe(finder, length, sleep);
        if (shows_intervals && !windows.empty() && windows[0].length > settings.interval * 9 / 10)
            session.show(windows, true);
        length = windows.empty() ? std::min<Duration>(2 * length, 90ms) : std::min(2 * length, settings.interval);
    }
    const int status = wait_for_child(shell);
    const Summary summary = session.summarize(*settings.command, status);
    session.print_summary(summary);
    session.write_svg(summary);
    return status;
}

void check_output_error(int error) {
    if (error == EPIPE) terminate_with_broken_pipe("standard output");
    if (error != 0) throw write_error("standard output", error);
}

std::string format_pipeline(const Pipeline& pipeline) {
    std::vector<std::string> commands(pipeline.stages.size());
    std::ranges::transform(pipeline.stages, commands.begin(), &Stage::command);
    return joined(commands, " | ");
}

// With no targets, all of the user's pipelines.
void watch(const std::vector<pid_t>& targets, const std::string& object, const Settings& settings) {
    const auto is_alive = [](pid_t pid) { return get_process_status(pid).has_value(); };
    if (!targets.empty() && std::ranges::none_of(targets, is_alive)) throw Error(object, ESRCH);
    Session session(settings, STDOUT_FILENO);
    const bool follows = settings.follows || (!settings.once && (session.is_on_terminal() || settings.svg_path));
    Finder finder(targets, false);
    QuitRequest quit(follows && session.is_on_terminal());
    const auto sleep = [&](Duration duration) {
        quit.sleep(duration);
        return !quit.is_pending();
    };
    std::string command;
    for (bool is_first = true; (is_first || follows) && !quit.is_pending(); is_first = false) {
        const std::vector<Window> windows = session.observe(finder, settings.interval, sleep);
        const bool is_missing = !targets.empty() && windows.empty();
        if (is_missing && is_first)
            throw Error(object, list_descriptors(targets[0]) || !is_alive(targets[0])
                                    ? "is in no pipeline, and runs none"
                                    : "belongs to another user; name a stage of your own");
        if (is_missing && std::ranges::none_of(targets, is_alive)) break;
        if (is_first && !windows.empty()) command = format_pipeline(windows[0].pipeline);
        // What the end of the pipeline has cut short is left to the summary.
        if (!follows || windows.empty() || windows[0].length > settings.interval / 2)
            check_output_error(session.show(windows, follows));
        if (!targets.empty() && std::ranges::none_of(targets, is_alive) && finder.find().empty()) break;
    }
    const Summary summary = session.summarize(command, std::nullopt);
    if (follows && !targets.empty()) check_output_error(session.print_summary(summary));
    session.write_svg(summary);
}

int run(Invocation& invocation) {
    Settings settings;
    const std::vector<std::string> operands = invocation.parse_without_report(option_table(settings));
    if (settings.once && settings.follows) throw UsageError("choose one of --once and --follow");
    if (operands.size() + (settings.command ? 1 : 0) > 1)
        throw UsageError("give one PID or =NAME, or -c and a pipeline in quotes");
    if (settings.command) return run_and_watch(settings);
    if (settings.shell) throw UsageError("--shell: applies only to -c");
    if (settings.svg_path && operands.empty()) throw UsageError("--svg: needs -c, a PID or =NAME");
    if (operands.empty()) {
        watch({}, "", settings);
    } else if (operands[0].starts_with('=')) {
        watch(find_processes_by_name(operands[0].substr(1)), operands[0].substr(1), settings);
    } else {
        const pid_t pid = with_context(fmt::format("PID '{}'", operands[0]), [&] { return parse_pid(operands[0]); });
        watch({pid}, fmt::format("process {}", pid), settings);
    }
    if (get_stop_signal() != 0) terminate_with_signal(get_stop_signal());
    return 0;
}

} // namespace
} // namespace top

const Program program{"pipe-top", "[OPTION]... [PID|=NAME]",
                      "Show the pipeline that a process is in or runs, name its slow stage, and say what would help.\n"
                      "With no process, show all of your pipelines.",
                      top::run, STDOUT_FILENO};

} // namespace penstock
