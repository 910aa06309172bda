#pragma once

#include "cli/options.hpp"
#include "cli/output_files.hpp"
#include "tcp.hpp"

namespace penstock::pipe_buffer {

// What meter -R can change. Only it sets the name and the size.
struct Tuning {
    uint64_t write_rate = 0;
    std::string name;
    uint64_t size = 0;
    bool quiet = false;
};

struct Settings : Tuning {
    std::optional<uint64_t> memory;
    std::optional<uint64_t> block_size;
    std::optional<uint64_t> blocks;
    bool uses_device_block_size = false;
    bool locks = false;
    // Shares of the buffer, from 0 to 1.
    double start_share = 0;
    double resume_share = 1;
    uint64_t read_rate = 0;
    std::optional<Duration> watchdog;

    std::string input = "-";
    std::vector<OutputRequest> outputs;
    // As in mbuffer, -f and --append apply to the next -o.
    OutputRequest::IfExists next_output = OutputRequest::IfExists::refuse;
    bool syncs = false;
    bool stops_at_first_error = false;

    std::optional<TcpAddress> listen_address;
    std::vector<TcpAddress> destinations;
    int next_family = AF_UNSPEC;
    uint64_t socket_buffer_size = 0;

    bool computes_md5 = false;
    bool prints_pid = false;
    bool quiet_in_log = false;
    // Set by -v.
    std::optional<bool> prints_errors;
    std::optional<std::string> log_file;
};

Options option_table(Settings& settings);
// `tuning` as changed by the options that meter -R has sent. Throws a UsageError unless it can apply all.
Tuning apply_tuning(Tuning tuning, const std::vector<std::string>& options);
// That of -s, or the one that mbuffer would choose.
uint64_t get_block_size(const Settings& settings);
// A buffer that would not fit in memory is capped, which is a fallback.
QueueSettings get_queue_settings(const Settings& settings, FallbackLog& log);

} // namespace penstock::pipe_buffer
