#include "pid_file.hpp"

#include "settings.hpp"

#include <fcntl.h>

namespace penstock::meter {
namespace {

File create_pid_file(const std::string& path, const std::function<bool(const struct stat&)>& is_input_or_output) {
    if (const std::optional<int> fd = path == "-" ? std::nullopt : parse_descriptor_path(path)) return {path, *fd};
    struct stat status{};
    const bool exists = ::lstat(path.c_str(), &status) == 0;
    // A link is replaced, so that it cannot lead the write to another file.
    const bool is_replaced = exists && (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode));
    if (is_replaced && ::stat(path.c_str(), &status) == 0 && (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) &&
        is_input_or_output(status))
        throw Error(path, "the pid file is also an input or the output");
    if (exists && S_ISBLK(status.st_mode) && !is_replaced) throw Error(path, "the pid file is a block device");
    // Where the directory is not writable, the file is truncated instead.
    if (is_replaced) ::unlink(path.c_str());
    return File::open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
}

class ModeJob final : public Job {
  public:
    explicit ModeJob(const std::function<int()>& mode) : mode_(mode) {}

    TransferResult run(const std::stop_token& /*stop*/) override {
        status = run_and_report_errors(mode_);
        return {};
    }
    Progress get_progress() const override { return {}; }

    std::atomic<int> status = 0;

  private:
    const std::function<int()>& mode_;
};

} // namespace

PidFile::PidFile(const std::string& path, const std::function<bool(const struct stat&)>& is_input_or_output)
    : file_(create_pid_file(path, is_input_or_output)) {
    if (const int error = write_text(file_.fd(), fmt::format("{}\n", ::getpid()))) throw write_error(path, error);
}

PidFile::~PidFile() {
    // Not /dev/null or /dev/stderr, and not a file that has taken the name since.
    struct stat status{};
    if (::lstat(file_.name().c_str(), &status) == 0 && file_.is_regular() && file_.is_same_stored_file(status))
        ::unlink(file_.name().c_str());
}

int run_with_pid_file(const std::optional<std::string>& path, const std::function<int()>& mode) {
    if (!path) return mode();
    ModeJob job(mode);
    std::optional<PidFile> pid_file;
    const auto finalize = [&](const TransferResult&) {
        pid_file.reset();
        if (get_stop_signal() != 0) terminate_with_signal(get_stop_signal());
        return job.status.load();
    };
    Supervisor supervisor(job, {.finalize = finalize});
    try {
        pid_file.emplace(*path, [](const struct stat&) { return false; });
    } catch (const Error& error) {
        print_error(error.what());
        return other_failure;
    }
    return supervisor.run();
}

} // namespace penstock::meter
