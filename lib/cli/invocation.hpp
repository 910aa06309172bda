#pragma once

#include "cli/checksum.hpp"
#include "cli/checksum_file.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "cli/report.hpp"
#include "cli/supervisor.hpp"
#include "os/device_claim.hpp"
#include "stream/buffer_pool.hpp"
#include "stream/transfer.hpp"

namespace penstock {

class Invocation;

// The library owns main(); a program defines `program` and nothing else.
struct Program {
    // As the report spells it; messages use the name that the program was called by.
    const char* tool;
    const char* synopsis;
    const char* summary;
    int (*run)(Invocation& invocation);
    int report_fd = 2;
    int failure_status = 1;
    int usage_status = 2;
    // Its operands are a command, whose options are not ours.
    bool runs_command = false;
};

extern const Program program;

// Thrown once --help, --version or --csv-header has been answered.
struct EarlyExit {};

// Runs a part of the program. If that throws, prints the message and returns the status that goes with it.
int run_and_report_errors(const std::function<int()>& part);

extern const Choices<Pages> page_choices;

// One run of a program: its arguments, the options that all programs share, and its report.
class Invocation {
  public:
    explicit Invocation(std::span<char*> arguments) : arguments_(arguments) {}

    // Returns the operands. For --help and --version it prints and exits.
    std::vector<std::string> parse(Options options);
    // The same for a program that moves no data, and so has none of the options about that.
    std::vector<std::string> parse_without_report(Options options);
    // `describe` may be called before the run, for --csv-header on its own, which prints the header and exits.
    void set_report(std::function<Report()> describe);

    std::span<char*> arguments() const { return arguments_; }
    const std::vector<std::string>& options_given() const { return options_given_; }
    FallbackLog& log() { return log_; }
    // Claims `output` if it is a block device, unless --no-exclusive was given.
    DeviceClaim claim_device(const File& output) { return {output, !shares_devices_, log_}; }
    bool has_checksum() const { return checksum_.has_value(); }
    // Computes the checksum whether or not --checksum was given.
    void enable_checksum(HashAlgorithm algorithm) { checksum_.emplace(algorithm); }
    // By --hash, or by the name of --checksum-file.
    std::optional<HashAlgorithm> get_chosen_algorithm() const { return chosen_algorithm_; }
    std::optional<HashAlgorithm> get_checksum_algorithm() const {
        return checksum_.transform(&Checksum::get_algorithm);
    }
    const std::optional<ChecksumFile>& get_checksum_file() const { return checksum_file_; }
    bool has_text_report() const { return style_ == Style::text; }
    bool has_report() const { return style_ != Style::brief; }

    // Lets --checksum see the bytes, if it was given.
    void observe(TransferSettings& copy);
    void add_to_checksum(Bytes bytes);
    // `complete` says whether all that was asked for was delivered.
    void record(const TransferResult& result, bool complete);
    const TransferResult& get_result() const { return result_; }
    // Nothing unless the stream was complete: the hash of a part could be taken for the hash of the whole.
    std::optional<std::string> checksum() const;

    // Throws if --checksum-file would replace one of these operands.
    void check_checksum_file(const std::vector<std::string>& inputs) const {
        if (checksum_file_) checksum_file_->check_inputs(inputs);
    }
    // Writes --checksum-file, if that was given and the stream was complete.
    void write_checksum_file(const std::vector<std::string>& names = {"-"}) const;

    // The fields that every report begins with.
    Report begin_report(const std::string& method) const;
    // Prints the report in the style asked for; `brief` if none was.
    void print_report(std::string_view brief = {});
    void print_record(Report report);
    std::string in_chosen_style(const Report& report);
    // Prints the report, then passes on a failure or a signal that ended the transfer.
    void finalize_report(std::string_view brief = {});

  private:
    enum class Style { brief, text, json, csv };

    Report with_closing_fields(Report report) const;

    std::span<char*> arguments_;
    std::vector<std::string> options_given_;
    Style style_ = Style::brief;
    bool csv_header_ = false;
    bool shares_devices_ = false;
    std::optional<std::string> label_;
    FallbackLog log_;
    std::function<Report()> describe_;
    std::optional<HashAlgorithm> chosen_algorithm_;
    std::optional<Checksum> checksum_;
    std::optional<ChecksumFile> checksum_file_;
    TransferResult result_;
    bool complete_ = false;
};

} // namespace penstock
