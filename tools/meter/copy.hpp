#pragma once

#include "cli/invocation.hpp"
#include "cli/relay.hpp"
#include "decompressing_source.hpp"
#include "display.hpp"
#include "hash_check.hpp"
#include "pid_file.hpp"
#include "rescue_reader.hpp"
#include "resume_sink.hpp"
#include "sizing.hpp"
#include "skipping_source.hpp"
#include "source/file_source.hpp"
#include "verification.hpp"

namespace penstock::meter {

// meter's main mode: the inputs go to the outputs, and the display follows.
class Copy final : private Job {
  public:
    Copy(Invocation& invocation, Settings settings, Selection inputs);

    // For a ratio: one copy counts its bytes where the other can see them.
    void count_into(std::atomic<uint64_t>& bytes) { shared_count_ = &bytes; }
    void compare_with(const std::atomic<uint64_t>& bytes) { compared_count_ = &bytes; }
    // Opens and checks the outputs, without changing them. Returns whether there is anywhere to copy to.
    bool open_outputs();
    bool writes_block_device() const { return outputs_->has_block_device(); }
    int get_status() const { return status_; }
    // Returns the exit status.
    int supervise();

  private:
    TransferResult run(const std::stop_token& stop) override;
    Progress get_progress() const override;
    void check_inputs();
    Source& create_source();
    Source& create_unskipped_source();
    SourceSettings create_source_settings();
    std::shared_ptr<FileReader> create_fast_reader() const;
    std::vector<NamedSink> create_sinks();
    FanOutSettings create_relay_settings();
    Controls create_controls();
    void resize_buffer(size_t size);
    std::string_view describe_result(const TransferResult& result) const;
    void truncate_resumed_outputs(const TransferResult& result);
    int finalize(const TransferResult& result);
    std::optional<Error> finalize_hashes(const TransferResult& result, bool is_complete) const;
    std::string format_checksum_line() const;
    Report create_report() const;
    void fail(Status bit, const Error& error);

    Invocation& invocation_;
    Settings settings_;
    Selection selection_;
    std::atomic<int> status_ = 0;
    std::atomic<bool> has_input_failed_ = false;
    Sizing sizing_;
    // What -R changes for the transfer's threads.
    RateLimit rate_;
    std::atomic<size_t> read_size_ = 0;
    std::atomic<bool> shows_content_ = false;
    std::atomic<uint64_t>* shared_count_ = nullptr;
    const std::atomic<uint64_t>* compared_count_ = nullptr;
    std::shared_ptr<RescueReader> rescue_reader_;
    std::optional<OutputFiles> outputs_;
    std::unique_ptr<Sink> discard_sink_;
    std::optional<Verification> verification_;
    std::optional<HashCheck> hash_check_;
    std::vector<ResumeSink*> resume_sinks_;
    std::optional<Display> display_;
    std::optional<FileSource> file_source_;
    std::optional<DecompressingSource> decompressing_source_;
    std::optional<SkippingSource> skipping_source_;
    std::unique_ptr<Job> relay_;
    std::optional<PidFile> pid_file_;
};

} // namespace penstock::meter
