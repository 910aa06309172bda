#pragma once

#include "cli/options.hpp"
#include "cli/output_files.hpp"
#include "expected_hash.hpp"
#include "format/display_settings.hpp"
#include "terminal/screen.hpp"

namespace penstock::meter {

// pv's exit statuses. All but the first and last are bits.
enum Status {
    // The pid file, or another process: -P, -R, -Q or -M.
    other_failure = 1,
    cannot_open = 2,
    input_is_output = 4,
    transfer_failed = 16,
    signalled = 32,
    usage_error = 64,
};

// Where -x repeats the line.
struct Titles {
    bool window = false;
    bool process = false;
    std::optional<std::string> format{};
};

// What the expected size is the size of.
enum class SizeBasis {
    output,
    compressed_input,
    // An upper bound for a stream of unknown length.
    device,
};

// All that -R can change in a running meter. As in pv, a size, rate, width or height of 0 is the same as none.
struct Tuning {
    DisplaySettings display;
    bool quiet = false;
    std::optional<Duration> interval;
    std::optional<Duration> average_window;
    ScreenSettings screen;
    uint64_t size = 0;
    SizeBasis size_basis = SizeBasis::output;
    uint64_t rate_limit = 0;
    size_t buffer_size = 0;
    Titles titles;
};

enum class Sides { input, output, both };

struct Settings : Tuning {
    Duration update_interval() const;

    bool rate_statistics = false;
    bool json_progress = false;
    bool logs = false;
    bool waits = false;
    bool null_lines = false;
    Duration delay{};
    std::optional<std::string> size_of;
    std::optional<std::string> pid_file;

    std::vector<OutputRequest> outputs;
    size_t pipe_size = 0;
    bool copies = false;
    bool stops_at_size = false;
    bool discards = false;
    bool zero_copy = false;
    std::optional<Duration> stall_timeout;

    DiskSettings disk;
    // How often -E was given.
    unsigned skips_errors = 0;
    uint64_t error_block_size = 0;
    uint64_t skip_size = 0;
    std::optional<uint64_t> seek_size;
    bool resumes = false;
    bool appends = false;
    bool ignores_interrupts = false;
    bool decompresses = false;
    bool verifies = false;
    // As given, and as resolved.
    std::optional<std::string> expectation;
    std::optional<ExpectedHash> expected_hash;
    bool prints_checksum = false;
    bool writes_checksum_file = true;

    // Each of these chooses a mode other than the plain copy.
    bool watches = false;
    std::optional<pid_t> remote;
    std::optional<pid_t> queried;
    std::optional<Sides> monitored;
    std::optional<std::string> store;

    // Every option that was given, as "--name" or "--name=value".
    std::vector<std::string> given;
};

Options option_table(Settings& settings);
// Applies what one option implies for another, and refuses contradictions.
void validate_settings(Settings& settings);
// For a copy that leads to another one: resets what concerns the final outputs.
void reset_output_settings(Settings& settings);
// `current` as changed by these options. Throws a UsageError for any that a running meter cannot take.
Tuning apply_tuning(const Tuning& current, const std::vector<std::string>& options);
// The value of each use of an option, in order.
std::vector<std::string> get_option_values(const Settings& settings, std::string_view name);
Unit get_unit(const Settings& settings);

} // namespace penstock::meter
