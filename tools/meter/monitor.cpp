#include "copy.hpp"
#include "modes.hpp"
#include "os/pipe.hpp"

#include <sys/mman.h>

namespace penstock::meter {
namespace {

// For the ratio. It lasts as long as the processes that share it.
std::atomic<uint64_t>& shared_counter() {
    // NOLINTNEXTLINE(misc-const-correctness): placement new writes to it.
    void* memory = ::mmap(nullptr, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw Error("mmap", errno);
    return *new (memory) std::atomic<uint64_t>(0);
}

// With both sides metered, the first -N and -F are for the input and the second for the output.
void take_labels(Settings& settings, size_t side, const char* usual_name) {
    const std::vector<std::string> names = get_option_values(settings, "name");
    const std::vector<std::string> formats = get_option_values(settings, "format");
    settings.display.name = side < names.size() ? names[side] : usual_name;
    if (!formats.empty()) settings.display.fields.format = formats[std::min(side, formats.size() - 1)];
}

Settings for_input_side(Settings settings) {
    if (settings.monitored == Sides::both) {
        take_labels(settings, 0, "in");
        reset_output_settings(settings);
        settings.expected_hash.reset();
    }
    settings.outputs = {{.name = "the command's input"}};
    settings.discards = false;
    return settings;
}

Settings for_output_side(Settings settings) {
    if (settings.monitored != Sides::both) return settings;
    take_labels(settings, 1, "out");
    settings.display.shows_ratio = true;
    settings.skip_size = 0;
    // The input's size says nothing about the output's, unless both are to stop there.
    if (!settings.stops_at_size) {
        settings.size = 0;
        settings.size_of.reset();
    }
    settings.decompresses = false;
    settings.pid_file.reset();
    settings.titles = {};
    return settings;
}

// Runs a copy with the pipe in place of one of its standard streams, and then closes the pipe.
int copy_through(OwnedFd pipe, int stream, Copy& copy) {
    if (::dup2(pipe.get(), stream) < 0) throw Error("dup2", errno);
    pipe = {};
    const int status = run_and_report_errors([&] { return copy.supervise(); });
    ::close(stream);
    return status;
}

// Each side is an ordinary meter in a process of its own, and the two stack as with -c.
int meter_both_sides(Invocation& invocation, const Settings& settings, OwnedFd to_command, OwnedFd from_command) {
    std::atomic<uint64_t>& bytes_in = shared_counter();
    const pid_t parent = ::getpid();
    const pid_t output_side = ::fork();
    if (output_side < 0) throw Error("fork", errno);
    if (output_side == 0) {
        set_parent_death_signal(SIGTERM, parent);
        to_command = {};
        Copy copy(invocation, for_output_side(settings), Selection());
        copy.compare_with(bytes_in);
        ::_exit(copy_through(std::move(from_command), STDIN_FILENO, copy));
    }
    from_command = {};
    Copy copy(invocation, for_input_side(settings), Selection());
    copy.count_into(bytes_in);
    const int status = copy_through(std::move(to_command), STDOUT_FILENO, copy);
    const int other_status = wait_for_child(output_side);
    return status | (other_status > 128 ? signalled : other_status);
}

} // namespace

int monitor(Invocation& invocation, const Settings& settings, const std::vector<std::string>& command) {
    if (command.empty()) throw UsageError("-M/--monitor: needs a command, after --");
    const bool meters_input = settings.monitored != Sides::output;
    const bool meters_output = settings.monitored != Sides::input;
    const bool redirects = settings.outputs.size() != 1 || settings.outputs[0].path != "-";
    if (!meters_output && redirects) throw UsageError("-M in: the command has the output, so -o and -X do not apply");
    // The command must not start if its output has nowhere to go.
    if (Copy check(invocation, settings, Selection()); meters_output && !check.open_outputs())
        return check.get_status();
    PipeEnds input;
    PipeEnds output;
    pid_t child = 0;
    try {
        child = spawn(command, {.input = meters_input ? input.reading.get() : STDIN_FILENO,
                                .output = meters_output ? output.writing.get() : STDOUT_FILENO,
                                .parent_death_signal = SIGTERM});
    } catch (const Error& error) {
        print_error(error.what());
        return other_failure;
    }
    input.reading = {};
    output.writing = {};

    int status = 0;
    if (meters_input && meters_output) {
        status = meter_both_sides(invocation, settings, std::move(input.writing), std::move(output.reading));
    } else {
        Copy copy(invocation, meters_input ? for_input_side(settings) : settings, Selection());
        status = meters_input ? copy_through(std::move(input.writing), STDOUT_FILENO, copy)
                              : copy_through(std::move(output.reading), STDIN_FILENO, copy);
    }
    // A command whose reader closed the pipe has not failed, any more than a meter has.
    const int command_status = wait_for_child(child);
    if (command_status == 0 || command_status == 128 + SIGPIPE) return status;
    print_error(fmt::format("{}: ended with status {}", command[0], command_status));
    return status | other_failure;
}

} // namespace penstock::meter
