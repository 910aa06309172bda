#include "settings.hpp"

#include "cli/relay.hpp"
#include "os/machine.hpp"

#include <bit>

namespace penstock::pipe_buffer {
namespace {

struct Refusal {
    std::string_view name;
    char letter;
    const char* advice;
};

constexpr const char* no_volumes = "pipe-buffer changes no tape volumes; use tar --multi-volume, or mbuffer itself";
constexpr const char* no_files = "pipe-buffer buffers only in memory; use meter -U FILE to go through a file";

// The names of those that mbuffer knows only by letter are ours.
const std::vector<Refusal> refusals{
    {"volume-size", 'D', no_volumes}, {"autoload-time", 'a', no_volumes}, {"tapeaware", 0, no_volumes},
    {"temporary", 't', no_files},     {"temporary-file", 'T', no_files},
};

// mbuffer's kB is 1024 bytes.
std::string_view remove_byte_suffix(std::string_view text) {
    text = trimmed(text);
    const std::string lower = lower_case(text);
    const bool has_suffix =
        lower.size() > 2 && lower.ends_with('b') && std::string_view("kmgt").contains(lower[lower.size() - 2]);
    return has_suffix ? text.substr(0, text.size() - 1) : text;
}

template <typename T>
Option binary_size_option(std::string_view name, char letter, const char* help, T& set, Bounds bounds = {}) {
    return {name, letter, "SIZE", help,
            [&set, bounds](std::string_view text) { set = bounds.check(parse_size(remove_byte_suffix(text))); }};
}

Option share_option(std::string_view name, char letter, const char* help, double& share) {
    return {name, letter, "PERCENT", help, [&share](std::string_view text) { share = parse_percentage(text); }};
}

uint64_t parse_buffer_size(std::string_view text) {
    constexpr uint64_t max_suspicious_size = 100;
    const uint64_t size = Bounds{1}.check(parse_memory_size(remove_byte_suffix(text)));
    const bool has_suffix = trimmed(text).find_first_not_of("0123456789") != std::string_view::npos;
    if (size <= max_suspicious_size && !has_suffix)
        throw UsageError(fmt::format("is only {} bytes; add the missing suffix, such as M", size));
    return size;
}

bool parse_verbosity(std::string_view text) {
    const std::string word = lower_case(trimmed(text));
    for (const std::string_view level : {"0", "none", "silent"})
        if (word == level) return false;
    for (const std::string_view level :
         {"1", "2", "3", "4", "5", "6", "fatal", "error", "warning", "info", "io", "debug"})
        if (word == level) return true;
    throw UsageError("expected 0 to 6, none, silent, fatal, error, warning, info, io or debug");
}

Options create_buffer_options(Settings& settings) {
    return {
        {"memory", 'm', "SIZE", "hold this much, or a percentage of memory (default 2%)",
         [&](std::string_view text) { settings.memory = parse_buffer_size(text); }},
        binary_size_option("block-size", 's', "write to devices and pipes in blocks of this size", settings.block_size,
                           {1, GiB}),
        number_option("blocks", 'b', "without -m, hold this many blocks", settings.blocks, {1, 1ULL << 32}),
        flag("device-block-size", 'd', "write to a device in the blocks that it prefers",
             settings.uses_device_block_size),
        flag("lock", 'L', "keep the buffer out of swap", settings.locks),
        share_option("start-at", 'P', "when empty, write only once it is this full", settings.start_share),
        share_option("resume-at", 'p', "when full, read only once it has sunk to this", settings.resume_share),
        binary_size_option("read-rate", 'r', "read at most this much per second", settings.read_rate),
        binary_size_option("write-rate", 'R', "write at most this much per second", settings.write_rate),
        duration_option("watchdog", 'W', "fail if nothing moves for this long", settings.watchdog, 0s),
    };
}

Options create_file_options(Settings& settings) {
    using IfExists = OutputRequest::IfExists;
    const auto add_output = [&](std::string_view path) {
        settings.outputs.push_back({std::string(path), settings.next_output});
        settings.next_output = IfExists::refuse;
    };
    const auto overwrite = [&](std::string_view) {
        if (settings.next_output != IfExists::append) settings.next_output = IfExists::overwrite;
    };
    return {
        text_option("input", 'i', "FILE", "read FILE instead of standard input", settings.input),
        {"output", 'o', "FILE", "write to FILE instead of standard output; repeatable", add_output},
        {"force", 'f', "", "let the next -o overwrite a file", overwrite},
        {"truncate", 0, "", "the same as -f", overwrite},
        {"append", 0, "", "let the next -o append to a file",
         [&](std::string_view) { settings.next_output = IfExists::append; }},
        flag("sync", 'c', "flush each write to the device", settings.syncs),
        flag("stop-on-error", 'e', "stop as soon as any output fails", settings.stops_at_first_error),
    };
}

Options create_tcp_options(Settings& settings) {
    const auto set_listen_address = [&](std::string_view text) {
        if (settings.listen_address) throw UsageError("there can be only one input");
        settings.listen_address = parse_tcp_address(text, settings.next_family);
    };
    const auto add_destination = [&](std::string_view text) {
        settings.destinations.push_back(parse_tcp_address(text, settings.next_family));
        if (settings.destinations.back().host.empty()) throw UsageError("expected HOST:PORT");
    };
    const auto set_family = [&](int family) {
        return [&settings, family](std::string_view) { settings.next_family = family; };
    };
    return {
        {"listen", 'I', "[HOST:]PORT", "read from one TCP connection, made by HOST if given", set_listen_address},
        {"connect", 'O', "HOST:PORT", "write to a TCP connection; repeatable", add_destination},
        {"ipv4", '4', "", "use IPv4 for the -I and -O that follow", set_family(AF_INET)},
        {"ipv6", '6', "", "use IPv6 for them", set_family(AF_INET6)},
        {"any-ip", '0', "", "use either (the default)", set_family(AF_UNSPEC)},
        binary_size_option("tcpbuffer", 0, "the size of the sockets' buffers", settings.socket_buffer_size, {0, GiB}),
    };
}

Options create_message_options(Settings& settings) {
    return {
        flag("quiet", 'q', "show no status", settings.quiet),
        text_option("log", 'l', "FILE", "append messages and the status to FILE", settings.log_file),
        flag("quiet-log", 'Q', "leave the status out of that file", settings.quiet_in_log),
        {"verbose", 'v', "LEVEL", "0 or none prints no errors; all other levels do",
         [&](std::string_view text) { settings.prints_errors = parse_verbosity(text); }},
        flag("md5", 'H', "the same as --hash md5", settings.computes_md5),
        flag("pid", 0, "print the process ID", settings.prints_pid),
    };
}

// Those of mbuffer's options that cannot change the result, and those that are refused.
Options create_inert_options() {
    const auto ignore = [](std::string_view) {};
    const auto require_one_volume = [](std::string_view count) {
        if (parse_integer(count) != 1) throw UsageError(no_volumes);
    };
    const auto require_failing_command = [](std::string_view command) {
        if (command.substr(command.rfind('/') + 1) != "false") throw UsageError(no_volumes);
    };
    Options options{{"direct", 0, "", "", ignore},
                    {"no-direct", 0, "", "", ignore},
                    {"tcptimeo", 0, "TIME", "", ignore},
                    {"pause", 'u', "N", "", parse_integer},
                    {"volumes", 'n', "N", "", require_one_volume},
                    {"autoload-command", 'A', "COMMAND", "", require_failing_command}};
    for (const Refusal& refusal : refusals)
        options.push_back(
            {refusal.name, refusal.letter, "[VALUE]", "", [&](std::string_view) { throw UsageError(refusal.advice); }});
    return options;
}

} // namespace

Options option_table(Settings& settings) {
    Options options = create_buffer_options(settings);
    append(options, create_file_options(settings));
    append(options, create_tcp_options(settings));
    append(options, create_message_options(settings));
    append(options, create_inert_options());
    return options;
}

Tuning apply_tuning(Tuning tuning, const std::vector<std::string>& options) {
    apply_options({size_option("rate-limit", 0, "", tuning.write_rate), size_option("size", 0, "", tuning.size),
                   text_option("name", 0, "", "", tuning.name), flag("quiet", 0, "", tuning.quiet)},
                  options);
    return tuning;
}

// These are the sizes that mbuffer reports under -v 4.
uint64_t get_block_size(const Settings& settings) {
    if (settings.block_size) return *settings.block_size;
    if (settings.memory && settings.blocks) return std::clamp<uint64_t>(*settings.memory / *settings.blocks, 1, GiB);
    if (settings.memory) return std::max<uint64_t>(std::bit_floor(*settings.memory / 1024), 4 * KiB);
    constexpr uint64_t max_block_count = 200;
    return std::max<uint64_t>(std::bit_ceil(parse_memory_size("2%") / max_block_count), 4 * KiB);
}

QueueSettings get_queue_settings(const Settings& settings, FallbackLog& log) {
    uint64_t capacity = 0;
    if (settings.memory) capacity = *settings.memory;
    else if (settings.blocks) capacity = *settings.blocks * get_block_size(settings);
    else capacity = parse_memory_size("2%");
    // The rest is for the pipes, the partly used blocks and the other stages of the pipeline.
    const uint64_t available = get_available_memory();
    const uint64_t usable = std::max<uint64_t>(available / 4 * 3 - std::min<uint64_t>(available / 2, 16 * MiB), MiB);
    if (capacity > usable) {
        log.fall_back("the buffer", fmt::format("capped from {} to {}, because {} of memory is available",
                                                format_size(capacity), format_size(usable), format_size(available)));
        capacity = usable;
    }
    const auto get_part = [&](double share) { return static_cast<uint64_t>(share * static_cast<double>(capacity)); };
    return {capacity, get_part(settings.start_share), get_part(settings.resume_share)};
}

} // namespace penstock::pipe_buffer
