#include "api/boundary.hpp"
#include "penstock.hpp"
#include "sink/sinks.hpp"
#include "source/file_source.hpp"
#include "stream/transfer.hpp"

namespace penstock {
namespace {

CopyResult copy_descriptors(int in, int out, const CopyOptions& options) {
    // A sink closes its descriptor to learn of the last errors.
    File output = borrow_file(out).duplicate();
    FallbackLog log;
    const InputHooks hooks{.is_output = [&](const struct stat& input) { return output.is_same_stored_file(input); },
                           .open = [in](const std::string&) { return borrow_file(in); }};
    const Selection selection;
    FileSource source(selection, {.hooks = hooks}, log);
    const std::unique_ptr<Sink> sink = create_sink(output, {}, log);

    const RateLimit rate = options.bytes_per_second;
    std::optional<Transfer> transfer;
    Time last_call = now();
    const auto report_progress = [&] {
        if (now() - last_call < options.interval) return;
        const Progress progress = transfer->get_progress();
        options.progress({progress.bytes, progress.elapsed});
        last_call = now();
    };
    TransferSettings settings{.limit = options.limit, .rate = &rate};
    if (options.progress) settings.on_step = report_progress;

    const SigpipeGuard guard;
    const TransferResult result = transfer.emplace(source, *sink, settings).run(options.cancel);
    if (result.failure) throw Error(*result.failure);
    const bool is_cancelled = result.stop_reason == StopReason::stopped;
    if (!is_cancelled && !result.is_complete()) throw write_error(output.name(), EPIPE);
    const CopyResult summary{{result.bytes, result.elapsed}, is_cancelled};
    if (options.progress) options.progress(summary);
    return summary;
}

} // namespace

CopyResult copy(int in, int out, const CopyOptions& options) {
    return with_public_errors([&] { return copy_descriptors(in, out, options); });
}

} // namespace penstock
