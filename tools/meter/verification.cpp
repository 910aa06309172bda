#include "verification.hpp"

#include "base/format.hpp"
#include "os/page_cache.hpp"
#include "output_checks.hpp"
#include "source/file_source.hpp"
#include "source/uring_reader.hpp"

#include <fcntl.h>

namespace penstock::meter {

Verification::Verification(const OutputFiles& outputs, std::function<void(const Error&)> on_error)
    : on_error_(std::move(on_error)) {
    for (const OutputFiles::Output& output : outputs.get_outputs()) {
        File reader = reopen_for_reading(output, "--verify");
        const File& file = *output.file;
        const bool appends = file.is_regular() && (file.flags() & O_APPEND) != 0;
        targets_.push_back({&output, std::move(reader), appends ? file.size() : file.offset()});
    }
}

Observer Verification::create_observer() {
    return [this](Bytes bytes) { digests_.add(bytes); };
}

bool Verification::verify_outputs(const std::stop_token& stop) {
    // A producer that failed before its first byte must not pass for a written image.
    if (digests_.size() == 0) {
        on_error_(Error("--verify", "the input is empty, so there is nothing to verify"));
        return true;
    }
    // An output that failed has been reported, and would only fail again.
    std::vector<const Target*> written;
    for (const Target& target : targets_)
        if (target.output->sink->get_status().delivered == digests_.size()) written.push_back(&target);
    bool are_all_equal = written.size() == targets_.size();
    if (!written.empty()) {
        const std::lock_guard lock(mutex_);
        completed_ = ReadBack{.size = digests_.size() * written.size(), .has_output_failed = !are_all_equal};
    }
    for (const Target* target : written) {
        const TransferResult reading = read_back(*target, stop);
        if (reading.failure) on_error_(*reading.failure);
        if (reading.stop_reason == StopReason::stopped) return false;
        are_all_equal = are_all_equal && reading.is_complete();
    }
    has_passed_ = are_all_equal;
    return true;
}

TransferResult Verification::read_back(const Target& target, const std::stop_token& stop) {
    const std::string& name = target.reader.name();
    const auto open_uncached = [&](const std::string&) {
        File file(name, target.reader.reopen(O_RDONLY));
        // For the case that O_DIRECT is refused, or is not honoured.
        drop_clean_pages(file);
        return file;
    };
    // Falling back here says nothing about the copy.
    FallbackLog log;
    const Selection selection({name}, {{target.start, digests_.size()}});
    FileSource source(
        selection,
        {.hooks = {.open = open_uncached}, .fast_reader = std::make_shared<UringReader>(UringSettings{}, log)}, log);
    BlockDigests::Comparison comparison(digests_);
    uint64_t remaining_size = digests_.size();
    const Observer compare = [&](Bytes bytes) {
        comparison.add(bytes);
        remaining_size -= bytes.size();
        if (remaining_size == 0) comparison.finish();
        if (const std::optional<BlockDigests::Block> block = comparison.first_difference())
            throw Error(name, fmt::format("verification failed: it first differs in the {} bytes at offset {}",
                                          block->size, target.start + block->offset));
    };
    const std::unique_ptr<Sink> sink = create_discard_sink(log);
    Transfer reading(source, *sink, {.observers = {compare}});
    set_current_reading(&reading);
    TransferResult result = reading.run(stop);
    set_current_reading(nullptr);
    return result;
}

void Verification::set_current_reading(const Job* reading) {
    const std::lock_guard lock(mutex_);
    if (current_reading_ != nullptr) {
        const Progress last = current_reading_->get_progress();
        completed_->bytes += last.bytes;
        completed_->elapsed += last.elapsed;
    }
    current_reading_ = reading;
}

void Verification::add_progress(Progress& progress) const {
    const std::lock_guard lock(mutex_);
    progress.read_back = completed_;
    if (!progress.read_back) return;
    if (current_reading_ != nullptr) {
        const Progress current = current_reading_->get_progress();
        progress.read_back->bytes += current.bytes;
        progress.read_back->elapsed += current.elapsed;
    }
    progress.elapsed += progress.read_back->elapsed;
}

} // namespace penstock::meter
