#include "cli/control.hpp"
#include "display.hpp"
#include "modes.hpp"

namespace penstock::meter {
namespace {

// What the user gave here wins over what the other process has.
void adopt(Settings& shown, const RemoteState& state, const Settings& own) {
    if (own.display.name.empty()) shown.display.name = state.name;
    if (own.size == 0) shown.size = state.size;
    shown.display.lines = state.counts_lines;
}

Report describe(const RemoteState& state, const Settings& shown) {
    const Progress& progress = state.progress;
    Report report;
    report.add("tool", state.tool);
    report.add("pid", static_cast<uint64_t>(*shown.queried));
    report.add("bytes", progress.bytes);
    report.add("seconds", seconds(progress.elapsed));
    report.add("bytes_per_second", per_second(progress.bytes, progress.elapsed));
    describe_stream(report, shown.display, progress, shown.size, find_bottleneck({}, progress));
    report.add("rate_limit", unless_zero(state.rate_limit));
    report.add("buffered_bytes", progress.buffered);
    report.add("unread_bytes", progress.unread);
    return report;
}

void follow(ControlClient& client, RemoteState state, Settings& shown, const Settings& own,
            std::span<char*> arguments) {
    // Where nobody would see it move, one line is enough.
    const bool only_once = !Display::shows_anything(shown);
    if (only_once) shown.screen.forces = true;
    Display display(shown, arguments);
    if (!only_once) display.begin_at(state.progress);
    for (Duration delay = std::min<Duration>(shown.update_interval(), 200ms); !only_once && !state.has_ended;) {
        const std::optional<RemoteState> next = client.query(delay);
        if (!next) break;
        state = *next;
        adopt(shown, state, own);
        if (!state.has_ended && state.progress.started) display.tick(state.progress);
        delay = shown.update_interval();
    }
    display.finish({state.progress}, "ended");
}

} // namespace

int query(Invocation& invocation, Settings settings, const std::vector<std::string>& operands) {
    if (!operands.empty()) throw UsageError(fmt::format("{}: -Q/--query takes no files", operands[0]));
    const Settings own = settings;
    try {
        ControlClient client(*settings.queried);
        const std::optional<RemoteState> state = client.query(0s);
        if (!state) throw Error(fmt::format("process {}", *settings.queried), "ended without an answer");
        adopt(settings, *state, own);
        if (invocation.has_report()) print(invocation.in_chosen_style(describe(*state, settings)));
        else follow(client, *state, settings, own, invocation.arguments());
        return 0;
    } catch (const Error& error) {
        print_error(error.what());
        return other_failure;
    }
}

} // namespace penstock::meter
