// cat with mmap.
#include "cli/cat.hpp"
#include "mmap_reader.hpp"

namespace penstock {
namespace {

const Choices<int> advice_choices{{"normal", MADV_NORMAL},
                                  {"sequential", MADV_SEQUENTIAL},
                                  {"random", MADV_RANDOM},
                                  {"willneed", MADV_WILLNEED},
                                  {"hugepage", MADV_HUGEPAGE}};

struct Settings {
    // Passing references leaves this process little to do, and a thread that populates would only get in the reader's
    // way.
    bool populates() const { return populate.value_or(!zero_copy); }

    WindowSettings window;
    std::optional<bool> populate;
    bool zero_copy = false;
};

Options option_table(Settings& settings) {
    static const std::string window_help =
        "how much to map at a time (default " + format_size(settings.window.size) + ")";
    return {
        {"window", 0, "SIZE|all", window_help.c_str(),
         [&](std::string_view text) {
             settings.window.size = lower_case(trimmed(text)) == "all" ? unlimited : Bounds{1}.check(parse_size(text));
         }},
        choice_option("advice", "what to tell madvise (default hugepage)", advice_choices, settings.window.advice),
        {"populate", 0, "", "fault windows in early (default unless --zero-copy)",
         [&](std::string_view) { settings.populate = true; }},
        {"no-populate", 0, "", "take the faults one by one", [&](std::string_view) { settings.populate = false; }},
        flag("zero-copy", 0, "pass cached pages to a pipe; files must not change", settings.zero_copy),
    };
}

// Lets the window survive the truncation of its file.
void catch_bus_errors() {
    struct sigaction action{};
    action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
        if (!FileWindow::recover(info->si_addr)) terminate_with_signal(signal);
    };
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGBUS, &action, nullptr);
    sigset_t bus_error;
    ::sigemptyset(&bus_error);
    ::sigaddset(&bus_error, SIGBUS);
    ::pthread_sigmask(SIG_UNBLOCK, &bus_error, nullptr);
}

int run(Invocation& invocation) {
    Settings settings;
    Cat cat(invocation, option_table(settings), [&](Report& report) {
        report.add("window_size", settings.window.size == unlimited ? Report::Value() : settings.window.size)
            .add("advice", advice_choices.get_name(settings.window.advice))
            .add("populate", settings.populates())
            .add("zero_copy", settings.zero_copy);
    });
    settings.window.populate = settings.populates();
    catch_bus_errors();
    return cat.run(std::make_shared<MmapReader>(settings.window, settings.zero_copy, invocation.log()),
                   SmallFiles::in_batches, {.splices_to_socket = settings.zero_copy});
}

} // namespace

const Program program{"mmapcat", "[OPTION]... [FILE]...",
                      "Print each FILE, reading it through a memory mapping.\n"
                      "With --checksum, print the hash of the bytes instead.",
                      run};

} // namespace penstock
