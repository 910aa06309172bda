#pragma once

#include "cli/invocation.hpp"
#include "sink/sinks.hpp"
#include "source/inputs.hpp"
#include "stream/fan_out.hpp"

#include <deque>

namespace penstock {

struct OutputRequest {
    // What to do with a regular file that exists.
    enum class IfExists { overwrite, keep, append, refuse };

    // "-" is standard output.
    std::string path = "-";
    IfExists if_exists = IfExists::overwrite;
    // For messages, where the path would mean nothing to the user.
    std::optional<std::string> name{};
};

// An output that is named twice or is also an input. Nothing has been changed.
class OutputConflict : public Error {
  public:
    using Error::Error;
};

// The inherited descriptor that "-", /dev/stdout, /dev/stderr or /dev/fd/N stands for.
std::optional<int> parse_descriptor_path(std::string_view path);

// The outputs that a user named: opened and checked against each other and the inputs, but not yet truncated.
class OutputFiles {
  public:
    struct Output {
        const std::string& get_name() const { return file ? file->name() : request.path; }

        OutputRequest request;
        std::optional<int> inherited_fd{};
        struct stat status{};
        // Empty for a FIFO, which is not opened before the transfer starts.
        std::optional<File> file{};
        bool was_created = false;
        std::optional<DeviceClaim> claim{};
        std::unique_ptr<Sink> sink{};
    };

    // One that cannot be opened or claimed goes to `on_error`, and is left out.
    OutputFiles(Invocation& invocation, const std::vector<OutputRequest>& requests, const Selection& inputs,
                const std::function<void(const Error&)>& on_error);
    OutputFiles(const OutputFiles&) = delete;
    OutputFiles& operator=(const OutputFiles&) = delete;
    ~OutputFiles() { finish(); }

    const std::deque<Output>& get_outputs() const { return outputs_; }
    bool has_block_device() const;
    bool contains_file(const struct stat& status) const;
    // Throws if a block device among them is too small for this much.
    void require_space(uint64_t size) const;
    // Hooks that keep the outputs from being read, and commit them once an input has opened.
    InputHooks create_input_hooks(std::function<void(const InputError&)> on_error);
    using SinkFactory = std::function<std::unique_ptr<Sink>(File&, const SinkSettings&, FallbackLog&)>;
    std::vector<NamedSink> create_sinks(SinkSettings settings, FallbackLog& log,
                                        const SinkFactory& create = create_sink);
    // The names for --checksum-file: those of the outputs that hold just the stream; else `fallback_name`.
    std::vector<std::string> list_checksum_names(uint64_t stream_size, const std::string& fallback_name) const;

    // Truncates the files that are to be overwritten.
    void commit();
    // Releases the devices. Without a commit, it removes the files that were created.
    void finish();

  private:
    enum class State { undecided, committed, rolled_back };

    static Output open_output(const OutputRequest& request);
    void check_conflicts(const Output& output, const Selection& inputs, bool is_only_output) const;

    std::deque<Output> outputs_;
    std::atomic<State> state_ = State::undecided;
};

} // namespace penstock
