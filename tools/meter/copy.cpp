#include "copy.hpp"

#include "os/machine.hpp"
#include "output_checks.hpp"
#include "source/uring_reader.hpp"

#include <algorithm>

namespace penstock::meter {
namespace {

Status get_error_status(const InputError& error) {
    if (error.kind == InputError::Kind::open) return cannot_open;
    return error.kind == InputError::Kind::is_output ? input_is_output : transfer_failed;
}

} // namespace

Copy::Copy(Invocation& invocation, Settings settings, Selection inputs)
    : invocation_(invocation), settings_(std::move(settings)), selection_(std::move(inputs)),
      rate_(settings_.rate_limit) {
    if (settings_.skips_errors > 0)
        rescue_reader_ = std::make_shared<RescueReader>(std::max<uint64_t>(settings_.error_block_size, 1),
                                                        settings_.skips_errors > 1);
    invocation.set_report([this] { return create_report(); });
}

bool Copy::open_outputs() {
    try {
        if (settings_.size_of) settings_.size = measure_expected_size(*settings_.size_of, get_unit(settings_));
        outputs_.emplace(invocation_, settings_.outputs, selection_,
                         [this](const Error& error) { fail(cannot_open, error); });
    } catch (const OutputConflict& error) {
        fail(input_is_output, error);
    } catch (const Error& error) {
        fail(cannot_open, error);
    }
    if (!outputs_ || (!settings_.discards && outputs_->get_outputs().empty())) return false;
    prepare_outputs(*outputs_, settings_);
    if (settings_.verifies)
        verification_.emplace(*outputs_, [this](const Error& error) { fail(transfer_failed, error); });
    return true;
}

// What can be told about files without consuming them is checked before any output is touched.
void Copy::check_inputs() {
    if (!settings_.decompresses) {
        if (outputs_->has_block_device()) refuse_compressed_images(selection_.paths());
        return;
    }
    bool may_be_compressed = false;
    for (const std::string& operand : selection_.paths()) {
        const Compression* compression = detect_file_compression(operand);
        if (compression != nullptr) find_decompressor(*compression, operand == "-" ? "standard input" : operand);
        may_be_compressed |= compression != nullptr || !names_stored_file(operand);
    }
    settings_.decompresses = may_be_compressed;
}

int Copy::supervise() {
    if (!outputs_ && !open_outputs()) return status_;
    if (settings_.ignores_interrupts) static_cast<void>(std::signal(SIGINT, SIG_IGN));
    check_inputs();
    if (settings_.expected_hash) hash_check_.emplace(*settings_.expected_hash, invocation_, !settings_.decompresses);
    sizing_ = compute_expected_size(settings_, selection_, *outputs_);
    settings_.size = sizing_.expected;
    settings_.size_basis = sizing_.basis;
    display_.emplace(settings_, invocation_.arguments());
    if (compared_count_ != nullptr) display_->compare_with(*compared_count_);
    const std::vector<NamedSink> sinks = create_sinks();
    relay_ = create_relay(create_source(), sinks, create_relay_settings());

    Supervisor supervisor(*this, {.finalize = [this](const TransferResult& result) { return finalize(result); },
                                  .stall_timeout = settings_.stall_timeout,
                                  .on_tick = [this](const Progress& progress) { display_->tick(progress); },
                                  .get_interval = [this] { return settings_.update_interval(); },
                                  .controls = create_controls()});
    try {
        if (settings_.pid_file)
            pid_file_.emplace(*settings_.pid_file, [&](const struct stat& status) {
                return is_among(status, selection_.paths()) || outputs_->contains_file(status);
            });
    } catch (const Error& error) {
        print_error(error.what());
        return other_failure;
    }
    // A copy that is to consume nothing opens no input.
    if (sizing_.limit == 0) outputs_->commit();
    return supervisor.run();
}

TransferResult Copy::run(const std::stop_token& stop) {
    TransferResult result = relay_->run(stop);
    const bool is_whole_input_read = result.stop_reason != StopReason::stopped && !result.failure && !has_input_failed_;
    if (verification_ && is_whole_input_read && !verification_->verify_outputs(stop))
        result.stop_reason = StopReason::stopped;
    static_cast<Progress&>(result) = get_progress();
    return result;
}

Progress Copy::get_progress() const {
    Progress progress = relay_->get_progress();
    // The decompressor reads ahead, so the last byte counts only once the copy is complete.
    if (sizing_.basis == SizeBasis::compressed_input && sizing_.expected > 0)
        progress.input_position = std::min(decompressing_source_->get_input_position(), sizing_.expected - 1);
    // Skipping is no stall.
    if (skipping_source_) progress.chunks += skipping_source_->get_skipped_size();
    if (verification_) verification_->add_progress(progress);
    return progress;
}

Source& Copy::create_source() {
    Source& source = create_unskipped_source();
    if (settings_.skip_size == 0) return source;
    return skipping_source_.emplace(source, settings_.skip_size, [this] { outputs_->commit(); });
}

Source& Copy::create_unskipped_source() {
    if (!settings_.decompresses) return file_source_.emplace(selection_, create_source_settings(), invocation_.log());
    return decompressing_source_.emplace(selection_.paths(), create_source_settings(),
                                         hash_check_ ? hash_check_->create_observer() : Observer(), invocation_.log());
}

SourceSettings Copy::create_source_settings() {
    const auto on_error = [this](const InputError& error) {
        has_input_failed_ = true;
        fail(get_error_status(error), error);
    };
    SourceSettings source{.hooks = outputs_->create_input_hooks(on_error),
                          .pipe_size = unless_zero(settings_.pipe_size),
                          .grows_pipes = settings_.zero_copy,
                          .fast_reader = create_fast_reader(),
                          .recovery_reader = rescue_reader_};
    if (settings_.buffer_size <= default_chunk_size) source.buffers.size = unless_zero(settings_.buffer_size);
    if (!settings_.disk.direct && !settings_.zero_copy) source.small_files = SmallFiles::in_batches;
    source.limit_unit = get_unit(settings_);
    source.buffers.size_override = &read_size_;
    if (settings_.skip_size > 0) source.hooks.on_open = [] {};
    if (settings_.copies) source.splicing = Splicing::never;
    if (settings_.zero_copy) source.splicing = Splicing::always;
    return source;
}

std::shared_ptr<FileReader> Copy::create_fast_reader() const {
    using Scope = UringSettings::Scope;
    Scope scope = Scope::large_uncached_files;
    if (settings_.disk.direct && std::ranges::any_of(selection_.paths(), names_stored_file)) {
        // Whoever writes an image to a device means the device. Reading a cached image from disk would only slow it.
        scope = outputs_->has_block_device() ? Scope::uncached_files : Scope::all_files;
    } else if (settings_.copies || settings_.zero_copy) {
        return nullptr;
    }
    return std::make_shared<UringReader>(UringSettings{.scope = scope}, invocation_.log());
}

std::vector<NamedSink> Copy::create_sinks() {
    if (settings_.discards) {
        discard_sink_ = create_discard_sink(invocation_.log());
        return {{"", discard_sink_.get()}};
    }
    const auto create_resume_sink = [this](File& file, const SinkSettings& settings, FallbackLog& log) {
        auto sink = std::make_unique<ResumeSink>(file, settings, log);
        resume_sinks_.push_back(sink.get());
        return sink;
    };
    return outputs_->create_sinks({.only_writes = settings_.copies,
                                   .pipe = {.size = unless_zero(settings_.pipe_size)},
                                   .splices_to_socket = settings_.zero_copy,
                                   .disk = settings_.disk},
                                  invocation_.log(),
                                  settings_.resumes ? OutputFiles::SinkFactory(create_resume_sink) : create_sink);
}

FanOutSettings Copy::create_relay_settings() {
    FanOutSettings relay;
    relay.on_output_error = [this](const Error& error) { fail(transfer_failed, error); };
    // A queue no larger than one read would hold nothing more than that read does.
    if (settings_.buffer_size > default_chunk_size) relay.queue.capacity = settings_.buffer_size;
    // Reading the input and the output on two threads is 1.6 times as fast as reading them in turn.
    const bool compares_much = std::ranges::any_of(resume_sinks_, &ResumeSink::has_large_old_content);
    if (settings_.buffer_size == 0 && compares_much && count_usable_cpus() > 1) relay.queue.capacity = 4 * MiB;

    TransferSettings& writing = relay.writing;
    writing.unit = get_unit(settings_);
    writing.rate = &rate_;
    writing.awaits_reader = Display::shows_anything(settings_);
    writing.starts_at_first_byte = settings_.waits;
    shows_content_ = display_->needs_bytes();
    writing.optional_observer = [this](Bytes bytes) { display_->record_written(bytes); };
    writing.is_observer_enabled = &shows_content_;
    if (shared_count_ != nullptr)
        writing.observers.emplace_back([this](Bytes bytes) { *shared_count_ += bytes.size(); });

    TransferSettings& reading = relay.reading;
    reading.limit = sizing_.limit;
    if (sizing_.limit != unlimited) reading.unit = writing.unit;
    invocation_.observe(reading);
    if (Observer observer = hash_check_ && !settings_.decompresses ? hash_check_->create_observer() : Observer())
        reading.observers.push_back(std::move(observer));
    if (verification_) reading.observers.push_back(verification_->create_observer());
    return relay;
}

Controls Copy::create_controls() {
    const auto get_state = [this] {
        return RemoteState{{}, program.tool, settings_.display.name, settings_.size, rate_, settings_.display.lines};
    };
    const auto prepare_change = [this](const std::vector<std::string>& options) {
        const Tuning tuning = apply_tuning(settings_, options);
        if (tuning.buffer_size != settings_.buffer_size && tuning.buffer_size > get_available_memory())
            throw UsageError("--buffer-size: more than the available memory");
        return [this, tuning] {
            if (tuning.buffer_size != settings_.buffer_size) resize_buffer(tuning.buffer_size);
            static_cast<Tuning&>(settings_) = tuning;
            display_->reconfigure();
            shows_content_ = display_->needs_bytes();
            rate_ = settings_.rate_limit;
            with_screen_if_free([this](Screen& screen) {
                screen.reconfigure(settings_.screen);
                if (settings_.quiet) screen.erase();
            });
        };
    };
    return {get_state, prepare_change};
}

// A copy that has no queue cannot get one, so its buffer is what one read fills.
void Copy::resize_buffer(size_t size) {
    auto* fan_out = dynamic_cast<FanOut*>(relay_.get());
    if (fan_out == nullptr) read_size_ = size;
    else if (size > 0) fan_out->set_capacity(size);
}

void Copy::fail(Status bit, const Error& error) {
    print_error(error.what());
    status_ |= bit;
}

} // namespace penstock::meter
