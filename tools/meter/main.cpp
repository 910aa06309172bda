// Passes a stream on, shows its progress and names the slow side. Takes pv's options.
#include "copy.hpp"
#include "hash_check.hpp"
#include "modes.hpp"

namespace penstock {
namespace meter {
namespace {

int run(Invocation& invocation) {
    Settings settings;
    const std::vector<std::string> operands = invocation.parse(option_table(settings));
    settings.given = invocation.options_given();
    settings.prints_checksum = invocation.has_checksum();
    validate_settings(settings);
    resolve_expected_hash(invocation, settings, settings.monitored ? std::vector<std::string>() : operands);
    if (settings.monitored == Sides::both) settings.screen.stacks = true;
    set_up_screen(settings.screen);
    // pv -R sends this to the process that it means to retune.
    block_signal(SIGUSR2);

    if (settings.watches) return run_with_pid_file(settings.pid_file, [&] { return watch(settings, operands); });
    if (settings.remote) return run_with_pid_file(settings.pid_file, [&] { return remote(settings, operands); });
    if (settings.queried)
        return run_with_pid_file(settings.pid_file, [&] { return query(invocation, settings, operands); });
    if (settings.monitored) return monitor(invocation, settings, operands);
    if (settings.store) return store_and_forward(invocation, settings, operands);
    return Copy(invocation, settings, Selection(operands)).supervise();
}

} // namespace
} // namespace meter

const Program program{"meter",
                      "[OPTION]... [FILE]...",
                      "Copy each FILE, or standard input, to standard output and show the progress.\n"
                      "With no display option: -p -t -e -r -b, and which side is the slow one.",
                      meter::run,
                      STDERR_FILENO,
                      meter::transfer_failed,
                      meter::usage_error};

} // namespace penstock
