#include "cli/output_files.hpp"

#include "base/text.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <climits>

namespace penstock {
namespace {

// What is written to a socket or a terminal is not what is read from it.
bool reads_back_what_is_written(const struct stat& status) {
    return S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) || S_ISFIFO(status.st_mode);
}

// Whether creating or opening `path` gives a file on the file system that is mounted at /dev.
bool is_on_dev_filesystem(std::string path) {
    constexpr int max_link_count = 40;
    std::array<char, PATH_MAX> target{};
    for (int link_count = 0; link_count < max_link_count; ++link_count) {
        const IoResult length = to_io_result(::readlink(path.c_str(), target.data(), target.size()));
        if (!length) break;
        path = (target[0] == '/' ? "" : path.substr(0, path.rfind('/') + 1)) + std::string(target.data(), *length);
    }
    const std::optional<struct stat> directory = stat_operand(path.substr(0, path.rfind('/') + 1) + '.');
    const std::optional<struct stat> dev = stat_operand("/dev");
    const std::optional<struct stat> root = stat_operand("/");
    return directory && dev && root && directory->st_dev == dev->st_dev && dev->st_dev != root->st_dev;
}

File borrow_descriptor(const std::string& path, int fd) {
    if (path == "-") return File::standard_output();
    // All of our own descriptors have this flag, and no inherited one can.
    if ((::fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0) throw Error(path, EBADF);
    // A sink closes its descriptor, and messages still need this one.
    return fd == STDERR_FILENO ? File(path, fd).duplicate() : File(path, fd);
}

} // namespace

std::optional<int> parse_descriptor_path(std::string_view path) {
    if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
    if (path == "/dev/stderr") return STDERR_FILENO;
    for (const std::string_view directory : {"/dev/fd/", "/proc/self/fd/"}) {
        if (!path.starts_with(directory)) continue;
        const std::string_view number = path.substr(directory.size());
        const uint64_t fd = leading_number(number, unlimited);
        if (fd <= INT32_MAX && number == std::to_string(fd)) return static_cast<int>(fd);
    }
    return std::nullopt;
}

OutputFiles::OutputFiles(Invocation& invocation, const std::vector<OutputRequest>& requests, const Selection& inputs,
                         const std::function<void(const Error&)>& on_error) {
    const std::optional<ChecksumFile>& checksum_file = invocation.get_checksum_file();
    invocation.check_checksum_file(inputs.paths());
    for (const OutputRequest& request : requests) {
        try {
            outputs_.push_back(open_output(request));
            check_conflicts(outputs_.back(), inputs, requests.size() == 1);
            if (checksum_file) checksum_file->check_output(outputs_.back().status);
        } catch (const OutputConflict&) {
            finish();
            throw;
        } catch (const Error& error) {
            on_error(error);
        }
    }
    // Only now, so that an output named twice is called that, and not one that exists or is in use.
    for (auto output = outputs_.begin(); output != outputs_.end();) {
        const bool is_protected = output->request.if_exists == OutputRequest::IfExists::refuse &&
                                  !output->inherited_fd && S_ISREG(output->status.st_mode) && !output->was_created;
        try {
            if (is_protected) throw Error(output->request.path, EEXIST);
            if (output->file) output->claim = invocation.claim_device(*output->file);
            ++output;
        } catch (const Error& error) {
            on_error(error);
            output = outputs_.erase(output);
        }
    }
}

OutputFiles::Output OutputFiles::open_output(const OutputRequest& request) {
    Output output{request, parse_descriptor_path(request.path)};
    if (output.inherited_fd) {
        output.file = borrow_descriptor(request.path, *output.inherited_fd);
    } else {
        const bool exists = ::stat(request.path.c_str(), &output.status) == 0;
        if (exists && S_ISFIFO(output.status.st_mode)) return output;
        if ((!exists || S_ISREG(output.status.st_mode)) && is_on_dev_filesystem(request.path))
            throw Error(request.path, "no such device, and a regular file in /dev is not written", ENODEV);
        // A dangling link is not ours to remove, and O_EXCL would not follow it.
        struct stat link{};
        output.was_created = !exists && ::lstat(request.path.c_str(), &link) != 0;
        const int append_flag = request.if_exists == OutputRequest::IfExists::append ? O_APPEND : 0;
        const bool must_be_new = output.was_created && request.if_exists == OutputRequest::IfExists::refuse;
        output.file = File::open(request.path, O_WRONLY | O_CREAT | append_flag | (must_be_new ? O_EXCL : 0));
    }
    if (request.name) output.file->rename(*request.name);
    output.status = output.file->get_stat();
    return output;
}

void OutputFiles::check_conflicts(const Output& output, const Selection& inputs, bool is_only_output) const {
    // Two inherited descriptors are two outputs, wherever the caller has sent them.
    const auto is_duplicate = [&](const Output& other) {
        if (&other == &output) return false;
        if (other.inherited_fd && output.inherited_fd) return other.inherited_fd == output.inherited_fd;
        return is_same_file(other.status, output.status) && !(output.file && output.file->is_null_device());
    };
    if (std::ranges::any_of(outputs_, is_duplicate)) throw OutputConflict(output.get_name(), "output is named twice");

    // As cat does, a program that only writes to standard output skips such an input and goes on with the others.
    if (is_only_output && output.inherited_fd == STDOUT_FILENO) return;
    if (reads_back_what_is_written(output.status) && is_among(output.status, inputs))
        throw OutputConflict(output.get_name(), "input file is output file");
}

bool OutputFiles::has_block_device() const {
    return std::ranges::any_of(outputs_, [](const Output& output) { return S_ISBLK(output.status.st_mode); });
}

bool OutputFiles::contains_file(const struct stat& status) const {
    return std::ranges::any_of(outputs_, [&](const Output& output) { return is_same_file(output.status, status); });
}

void OutputFiles::require_space(uint64_t size) const {
    for (const Output& output : outputs_)
        if (output.file) penstock::require_space(*output.file, size);
}

InputHooks OutputFiles::create_input_hooks(std::function<void(const InputError&)> on_error) {
    return {std::move(on_error), [this](const struct stat& status) { return contains_file(status); },
            [this] { commit(); }};
}

std::vector<NamedSink> OutputFiles::create_sinks(SinkSettings settings, FallbackLog& log, const SinkFactory& create) {
    // One reader must not wait for its end of file until the others have theirs.
    settings.pipe.closes = outputs_.size() > 1;
    std::vector<NamedSink> sinks;
    for (Output& output : outputs_) {
        output.sink =
            output.file ? create(*output.file, settings, log) : create_fifo_sink(output.request.path, settings, log);
        sinks.push_back({output.get_name(), output.sink.get(), output.inherited_fd != STDOUT_FILENO});
    }
    return sinks;
}

std::vector<std::string> OutputFiles::list_checksum_names(uint64_t stream_size,
                                                          const std::string& fallback_name) const {
    std::vector<std::string> names;
    for (const Output& output : outputs_) {
        if (output.inherited_fd || !output.file) continue;
        const bool is_appended = output.request.if_exists == OutputRequest::IfExists::append && output.file->size() > 0;
        if (output.file->is_regular() ? !is_appended
                                      : output.file->is_block_device() && output.file->size() == stream_size)
            names.push_back(output.request.path);
    }
    return names.empty() ? std::vector{fallback_name} : names;
}

void OutputFiles::commit() {
    if (State expected = State::undecided; !state_.compare_exchange_strong(expected, State::committed)) return;
    for (Output& output : outputs_) {
        const bool overwrites = output.request.if_exists == OutputRequest::IfExists::overwrite && !output.inherited_fd;
        if (overwrites && S_ISREG(output.status.st_mode) && output.file->size() > 0) output.file->truncate();
    }
}

void OutputFiles::finish() {
    State old_state = State::undecided;
    const bool rolls_back = state_.compare_exchange_strong(old_state, State::rolled_back);
    for (Output& output : outputs_)
        if (output.claim) output.claim->release(old_state == State::committed);
    if (!rolls_back) return;
    for (const Output& output : outputs_) {
        // Another process may have written to it or replaced it meanwhile.
        const std::optional<struct stat> current =
            output.was_created ? stat_operand(output.request.path) : std::nullopt;
        if (current && is_same_file(*current, output.status) && current->st_size == 0)
            ::unlink(output.request.path.c_str());
    }
}

} // namespace penstock
