#include "decompressing_source.hpp"

#include "base/format.hpp"
#include "cli/signals.hpp"
#include "os/thread.hpp"
#include "sink/sinks.hpp"
#include "stream/transfer.hpp"

#include <sys/wait.h>

namespace penstock::meter {

// One operand's bytes as they are, of which the first can be inspected before they are yielded.
class DecompressingSource::Operand final : public Source {
  public:
    Operand(const std::string& path, SourceSettings settings, Observer observer, FallbackLog& log)
        : name(path == "-" ? "standard input" : path), selection_({path}), observer_(std::move(observer)),
          source_(selection_, with_own_hooks(std::move(settings)), log) {}

    // Makes one attempt to read more of the header. Returns false once that is long enough to detect a format.
    bool read_header(Poller& poller) {
        if (is_header_complete_) return false;
        const ReadResult read = source_.read_chunk(unlimited, poller);
        header_->append(as_text(read.chunk.bytes()));
        is_header_complete_ = read.is_end || !is_signature_prefix(*header_);
        unread_header_ = Chunk::in_memory(std::as_bytes(std::span(*header_)), false, header_);
        return true;
    }
    std::string_view get_header() const { return *header_; }

    void configure(const SinkCapabilities& sink) override {
        source_.configure({.vmsplice = sink.vmsplice,
                           .large_chunk_size = sink.large_chunk_size,
                           .large_buffers = sink.large_buffers});
    }
    ReadResult read_chunk(uint64_t max_bytes, Poller& poller) override {
        ReadResult read{unread_header_.get_prefix(max_bytes)};
        if (read.chunk.size > 0) unread_header_.remove_prefix(read.chunk.size);
        else read = source_.read_chunk(max_bytes, poller);
        if (read.chunk.size > 0) observer_(read.chunk.bytes());
        return read;
    }

    const std::string name;
    bool has_started = false;
    std::optional<InputError> error;

  private:
    SourceSettings with_own_hooks(SourceSettings settings) {
        // A reader serves one selection. Plain reads keep up with any decompressor.
        settings.fast_reader = nullptr;
        settings.hooks.on_open = [] {};
        settings.hooks.on_error = [this](const InputError& input_error) { error = input_error; };
        return settings;
    }

    Selection selection_;
    Observer observer_;
    FileSource source_;
    std::shared_ptr<std::string> header_ = std::make_shared<std::string>();
    bool is_header_complete_ = false;
    Chunk unread_header_;
};

// The child process, the thread that feeds it, and its output as a source.
class DecompressingSource::Decompressor {
  public:
    Decompressor(const std::vector<std::string>& command, Source& compressed, FallbackLog& log) : name_(command[0]) {
        PipeEnds input;
        PipeEnds output;
        // The decompressor has yet to see the pipes, so it cannot depend on their size.
        grow_pipe(output.reading.get());
        child_ = spawn(command, {input.reading.get(), output.writing.get(), SIGKILL});
        input_.emplace(name_, std::move(input.writing));
        output_fd_ = std::move(output.reading);
        const auto open_output = [this](const std::string&) { return File(name_, output_fd_.get()); };
        output_.emplace(selection_, SourceSettings{.hooks = {.open = open_output}}, log);
        const int error = feeder_.start([this, &compressed] { feed_child(compressed); });
        if (error == 0) return;
        kill_child();
        throw Error("creating a thread for --decompress", error);
    }
    Decompressor(const Decompressor&) = delete;
    Decompressor& operator=(const Decompressor&) = delete;
    ~Decompressor() { kill_child(); }

    Source& get_output() { return *output_; }

    // After the end of its output. Returns what went wrong, if anything.
    std::optional<std::string> finish() {
        const int status = wait_for_child(std::exchange(child_, 0));
        if (status != 0) stop_.request_stop();
        feeder_.join();
        if (feed_result_.failure) return feed_result_.failure->what();
        if (status != 0) return fmt::format("truncated or corrupt: {} ended with status {}", name_, status);
        if (feed_result_.stop_reason == StopReason::broken_pipe) return name_ + " did not read all of it";
        return std::nullopt;
    }

  private:
    void feed_child(Source& compressed) {
        FallbackLog unreported_log;
        const std::unique_ptr<Sink> sink = create_sink(*input_, {.pipe = {.closes = true}}, unreported_log);
        feed_result_ = Transfer(compressed, *sink, {}).run(stop_.get_token());
    }

    void kill_child() {
        stop_.request_stop();
        if (child_ == 0) return;
        ::kill(child_, SIGKILL);
        ::waitpid(child_, nullptr, 0);
    }

    std::string name_;
    pid_t child_ = 0;
    std::optional<File> input_;
    OwnedFd output_fd_;
    Selection selection_;
    std::optional<FileSource> output_;
    std::stop_source stop_;
    TransferResult feed_result_;
    Thread feeder_;
};

DecompressingSource::DecompressingSource(std::vector<std::string> operands, SourceSettings settings, Observer observer,
                                         FallbackLog& log)
    : operands_(std::move(operands)), settings_(std::move(settings)), observer_(std::move(observer)), log_(log) {}

DecompressingSource::~DecompressingSource() = default;

void DecompressingSource::configure(const SinkCapabilities& capabilities) {
    sink_ = capabilities;
    if (decompressor_) decompressor_->get_output().configure(sink_);
    else if (operand_) operand_->configure(sink_);
}

ReadResult DecompressingSource::read_chunk(uint64_t max_bytes, Poller& poller) {
    if (!operand_) {
        if (next_index_ == operands_.size()) return ReadResult::end();
        const auto observe_input = [this](Bytes bytes) {
            input_position_ += bytes.size();
            if (observer_) observer_(bytes);
        };
        operand_ = std::make_unique<Operand>(operands_[next_index_++], settings_, observe_input, log_);
    }
    if (operand_->read_header(poller)) return {};
    if (!std::exchange(operand_->has_started, true)) {
        const bool has_opened = !operand_->error;
        if (const Compression* compression = detect_compression(operand_->get_header()))
            start_decompressor(*compression);
        configure(sink_);
        if (has_opened) settings_.hooks.on_open();
    }

    ReadResult read = (decompressor_ ? decompressor_->get_output() : *operand_).read_chunk(max_bytes, poller);
    if (!read.is_end) return read;
    const std::optional<std::string> failure = decompressor_ ? decompressor_->finish() : std::nullopt;
    decompressor_.reset();
    const std::unique_ptr<Operand> ended = std::move(operand_);
    if (ended->error) settings_.hooks.on_error(*ended->error);
    else if (failure) settings_.hooks.on_error({InputError::Kind::read, ended->name, "read error: " + *failure});
    return {};
}

void DecompressingSource::start_decompressor(const Compression& compression) {
    decompressor_ = std::make_unique<Decompressor>(find_decompressor(compression, operand_->name), *operand_, log_);
}

} // namespace penstock::meter
