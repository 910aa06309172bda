// Holds a stream in memory between a bursty sender and receiver. Takes mbuffer's options.
#include "cli/invocation.hpp"
#include "cli/relay.hpp"
#include "record_sink.hpp"
#include "source/file_source.hpp"
#include "status.hpp"
#include "tcp_sink.hpp"

namespace penstock {
namespace pipe_buffer {
namespace {

void parse_settings(Invocation& invocation, Settings& settings) {
    if (const auto operands = invocation.parse(option_table(settings)); !operands.empty())
        throw UsageError(fmt::format("{}: takes no operands; name an input with -i", operands[0]));
    if (settings.outputs.empty() && settings.destinations.empty()) settings.outputs.emplace_back();
    if (settings.listen_address && settings.input != "-") throw UsageError("choose one of -i and -I");
    if (settings.listen_address) settings.input = settings.listen_address->name;
    if (settings.watchdog == 0s) settings.watchdog.reset();
    if (!settings.computes_md5) return;
    if (invocation.get_chosen_algorithm().value_or(HashAlgorithm::md5) != HashAlgorithm::md5)
        throw UsageError("-H/--md5: does not go with another --hash");
    invocation.enable_checksum(HashAlgorithm::md5);
}

Controls create_controls(Settings& settings, RateLimit& write_rate) {
    const auto get_state = [&] { return RemoteState{{}, program.tool, settings.name, settings.size, write_rate}; };
    const auto prepare_change = [&](const std::vector<std::string>& options) {
        return [&, tuning = apply_tuning(settings, options)] {
            static_cast<Tuning&>(settings) = tuning;
            write_rate = tuning.write_rate;
        };
    };
    return {get_state, prepare_change};
}

// Nothing for an output that is to get the bytes as they come.
std::optional<size_t> get_record_size(const Settings& settings, const OutputFiles::Output& output) {
    const bool is_device = S_ISCHR(output.status.st_mode) && !output.file->is_null_device();
    if (is_device && !output.file->is_terminal())
        return settings.uses_device_block_size ? output.status.st_blksize : get_block_size(settings);
    return is_device || S_ISFIFO(output.status.st_mode) ? settings.block_size : std::nullopt;
}

// A hash that was chosen as in mbuffer is printed as in mbuffer.
std::string format_checksum_line(const Invocation& invocation, const Settings& settings) {
    const std::optional<std::string> checksum = invocation.checksum();
    if (!checksum) return {};
    if (!settings.computes_md5 && !invocation.get_chosen_algorithm()) return *checksum + '\n';
    std::string name = hash_choices.get_name(*invocation.get_checksum_algorithm());
    for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
    return fmt::format("{} hash: {}\n", name, *checksum);
}

int run(Invocation& invocation) {
    Settings settings;
    parse_settings(invocation, settings);
    FallbackLog& log = invocation.log();
    invocation.set_report([&] {
        Report report = invocation.begin_report(log.input_method());
        report.add("output_method", log.output_method());
        describe_queue(report, invocation.get_result());
        return report;
    });
    const QueueSettings queue_settings = get_queue_settings(settings, log);

    Status status(settings);
    std::atomic<bool> has_failed = false;
    std::atomic<bool> has_input_failed = false;
    const auto on_error = [&](const Error& error) {
        status.print_error(error);
        has_failed = true;
    };
    const auto socket_buffer_size = static_cast<int>(settings.socket_buffer_size);
    std::optional<TcpListener> listener;
    if (settings.listen_address) listener.emplace(*settings.listen_address, socket_buffer_size);
    const Selection selection({settings.input});
    OutputFiles outputs(invocation, settings.outputs, selection, on_error);
    if (has_failed &&
        (settings.stops_at_first_error || (outputs.get_outputs().empty() && settings.destinations.empty())))
        return 1;
    outputs.require_space(get_reported_sizes(selection).total);

    SourceSettings source_settings{.hooks = outputs.create_input_hooks([&](const Error& error) {
                                       has_input_failed = true;
                                       on_error(error);
                                   }),
                                   .buffers = {.locked = settings.locks}};
    const auto on_rejected = [&](const std::string& host) {
        status.print_error({settings.input, "rejected a connection from " + host});
    };
    if (listener) source_settings.hooks.open = [&](const std::string&) { return listener->accept_peer(on_rejected); };
    // A tape fails a read that is shorter than its record.
    const std::optional<struct stat> input_status = stat_operand(settings.input);
    if (input_status && S_ISCHR(input_status->st_mode) && get_block_size(settings) > default_chunk_size)
        source_settings.buffers.size = get_block_size(settings);
    FileSource file_source(selection, source_settings, log);
    TrackedSource source(file_source);

    std::vector<NamedSink> sinks = outputs.create_sinks({.disk = {.syncs = settings.syncs}}, log);
    std::deque<RecordSink> record_sinks;
    for (size_t index = 0; index < sinks.size(); ++index) {
        const OutputFiles::Output& output = outputs.get_outputs()[index];
        if (const std::optional<size_t> size = get_record_size(settings, output))
            sinks[index].sink =
                &record_sinks.emplace_back(*output.sink, output.get_name(), *size, S_ISFIFO(output.status.st_mode));
    }
    std::deque<TcpSink> connections;
    for (const TcpAddress& address : settings.destinations)
        sinks.push_back(
            {address.name, &connections.emplace_back(connect_to(address, socket_buffer_size, settings.watchdog), source,
                                                     has_input_failed, log)});
    for (NamedSink& sink : sinks) sink.is_required = true;

    const RateLimit read_rate = settings.read_rate;
    RateLimit write_rate = settings.write_rate;
    std::optional<Supervisor> supervisor;
    FanOutSettings relay_settings{queue_settings, {.rate = &read_rate}, {.rate = &write_rate}};
    relay_settings.on_output_error = [&](const Error& error) {
        on_error(error);
        if (settings.stops_at_first_error) supervisor->request_stop(StopReason::failure);
    };
    invocation.observe(relay_settings.reading);
    const std::unique_ptr<Job> relay = create_relay(source, sinks, relay_settings);

    const auto finalize = [&](const TransferResult& result) {
        outputs.finish();
        invocation.record(result, result.is_complete() && !has_failed);
        const std::optional<std::string> input_name = listener ? std::nullopt : selection.get_whole_file();
        invocation.write_checksum_file(outputs.list_checksum_names(result.bytes, input_name.value_or("-")));
        invocation.print_report(status.finish(result) + format_checksum_line(invocation, settings));
        if (result.failure) on_error(*result.failure);
        if (get_stop_signal() != 0) terminate_with_signal(get_stop_signal());
        return has_failed ? 1 : 0;
    };
    return supervisor
        .emplace(*relay, SupervisorSettings{.finalize = finalize,
                                            .stall_timeout = settings.watchdog,
                                            .on_tick = [&](const Progress& progress) { status.tick(progress); },
                                            .controls = create_controls(settings, write_rate)})
        .run();
}

} // namespace
} // namespace pipe_buffer

const Program program{"pipe-buffer", "[OPTION]...",
                      "Copy standard input to standard output through a large buffer in memory.", pipe_buffer::run};

} // namespace penstock
