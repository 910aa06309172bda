// How a copy ends: its last line, its hashes, its report and its exit status.
#include "copy.hpp"
#include "format/colours.hpp"

namespace penstock::meter {

int Copy::finalize(const TransferResult& result) {
    pid_file_.reset();
    truncate_resumed_outputs(result);
    outputs_->finish();
    if (rescue_reader_) rescue_reader_->close_bad_range();
    if (rescue_reader_ && rescue_reader_->get_bad_bytes() > 0) status_ |= transfer_failed;
    const bool is_short = sizing_.is_limit_required && result.stop_reason != StopReason::limit;
    const bool is_complete = status_ == 0 && result.is_complete() && !is_short;
    invocation_.record(result, is_complete);
    const std::optional<Error> hash_error = finalize_hashes(result, is_complete);
    if (result.failure || hash_error) status_ |= transfer_failed;
    TransferResult shown = result;
    if (has_input_failed_ && shown.is_complete()) shown.stop_reason = StopReason::failure;
    display_->finish(shown, describe_result(result));
    if (settings_.rate_statistics || invocation_.has_text_report()) print_message(display_->format_rate_statistics());
    invocation_.print_report(format_checksum_line());
    if (result.failure) print_error(result.failure->what());
    if (hash_error) print_error(hash_error->what());
    return status_ | (get_stop_signal() != 0 ? signalled : 0);
}

// Not before the supervisor has ended, which knows whether Ctrl-C was the cause of the input's end.
void Copy::truncate_resumed_outputs(const TransferResult& result) {
    if (get_stop_signal() != 0 || result.failure || has_input_failed_ || settings_.seek_size) return;
    for (ResumeSink* sink : resume_sinks_) {
        try {
            sink->truncate(result.queue ? result.queue->bytes_read : result.bytes);
        } catch (const Error& error) {
            fail(transfer_failed, error);
        }
    }
}

std::string_view Copy::describe_result(const TransferResult& result) const {
    if (status_ != 0) return "failed";
    if (result.stop_reason == StopReason::signal) return "interrupted";
    return result.is_complete() ? "done" : "the reader left";
}

// Checks --expect, and unless that fails writes --checksum-file.
std::optional<Error> Copy::finalize_hashes(const TransferResult& result, bool is_complete) const {
    const bool has_input_ended = result.stop_reason == StopReason::end_of_input;
    if (hash_check_)
        if (auto mismatch = hash_check_->find_mismatch(is_complete && (has_input_ended || !settings_.decompresses)))
            return mismatch;
    if (!settings_.writes_checksum_file) return std::nullopt;
    const bool is_input_unchanged =
        has_input_ended && !settings_.decompresses && settings_.skip_size == 0 && !settings_.store;
    const std::optional<std::string> input_name = is_input_unchanged ? selection_.get_whole_file() : std::nullopt;
    const std::string name = input_name.value_or(unless_empty(settings_.display.name).value_or("-"));
    try {
        invocation_.write_checksum_file(settings_.seek_size ? std::vector{name}
                                                            : outputs_->list_checksum_names(result.bytes, name));
    } catch (const Error& error) {
        return error;
    }
    return std::nullopt;
}

std::string Copy::format_checksum_line() const {
    const std::optional<std::string> checksum = invocation_.checksum();
    if (!settings_.prints_checksum || !checksum) return {};
    const std::string name = printable_with_colours(settings_.display.name, false);
    return name.empty() ? *checksum + '\n' : fmt::format("{}  {}\n", *checksum, name);
}

Report Copy::create_report() const {
    using Value = Report::Value;
    const TransferResult& result = invocation_.get_result();
    Report report = invocation_.begin_report(invocation_.log().input_method());
    report.add("output_method", invocation_.log().output_method());
    describe_stream(report, settings_.display, result, settings_.size, find_bottleneck({}, result));
    describe_queue(report, result);
    report.add("bad_bytes", rescue_reader_ ? Value(rescue_reader_->get_bad_bytes()) : Value());
    report.add("bad_ranges", rescue_reader_ ? Value(rescue_reader_->get_bad_ranges()) : Value());
    report.add("verified", verification_ ? Value(verification_->has_passed()) : Value());
    uint64_t written_size = 0;
    for (const ResumeSink* sink : resume_sinks_) written_size += sink->get_written_size();
    report.add_trailing("written_bytes", settings_.resumes ? Value(written_size) : Value());
    return report;
}

} // namespace penstock::meter
