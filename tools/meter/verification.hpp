#pragma once

#include "block_digests.hpp"
#include "cli/output_files.hpp"

#include <mutex>

namespace penstock::meter {

// What --verify adds to a copy: once that has ended, each output is read back from its device and compared with
// digests of what went in.
class Verification {
  public:
    // Throws if an output cannot be read back. `on_error` is called for each that turns out to differ.
    Verification(const OutputFiles& outputs, std::function<void(const Error&)> on_error);

    // The copy must show its stream to this.
    Observer create_observer();
    // Whether every output was read back and found the same.
    bool has_passed() const { return has_passed_; }

    // After a complete copy. Returns false if it was stopped.
    bool verify_outputs(const std::stop_token& stop);
    // Any thread may call this.
    void add_progress(Progress& progress) const;

  private:
    struct Target {
        const OutputFiles::Output* output;
        File reader;
        uint64_t start;
    };

    TransferResult read_back(const Target& target, const std::stop_token& stop);
    void set_current_reading(const Job* reading);

    std::function<void(const Error&)> on_error_;
    std::vector<Target> targets_;
    BlockDigests digests_;
    std::atomic<bool> has_passed_ = false;

    mutable std::mutex mutex_;
    // Of the outputs that are done; and the one that is being read.
    std::optional<ReadBack> completed_;
    const Job* current_reading_ = nullptr;
};

} // namespace penstock::meter
