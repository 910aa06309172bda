#include "cli/checksum_file.hpp"

#include "cli/output_files.hpp"

#include <fcntl.h>

#include <climits>

namespace penstock {
namespace {

// A line with an escaped name starts with a backslash.
std::string format_checksum_entry(const std::string& digest, std::string_view name) {
    std::string escaped;
    for (const char character : name) {
        if (character == '\\') escaped += "\\\\";
        else if (character == '\n') escaped += "\\n";
        else if (character == '\r') escaped += "\\r";
        else escaped += character;
    }
    return fmt::format("{}{}  {}\n", escaped == name ? "" : "\\", digest, escaped);
}

std::string get_directory_prefix(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

void replace_file(const std::string& path, std::string_view text, const std::optional<struct stat>& old_status) {
    const std::string temporary_path =
        fmt::format("{}.penstock.{}.{}", get_directory_prefix(path), ::getpid(), now().time_since_epoch().count());
    const OwnedFd fd(::open(temporary_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!fd) throw Error(path, errno);
    if (old_status) ::fchmod(fd.get(), old_status->st_mode & 0777);
    int error = write_text(fd.get(), text);
    if (error == 0 && (::fdatasync(fd.get()) != 0 || ::rename(temporary_path.c_str(), path.c_str()) != 0))
        error = errno;
    if (error == 0) return;
    ::unlink(temporary_path.c_str());
    throw write_error(path, error);
}

} // namespace

ChecksumFile::ChecksumFile(const std::string& path) : path_(path), inherited_fd_(parse_descriptor_path(path)) {
    if (inherited_fd_) return;
    if (path.empty()) throw UsageError("--checksum-file: the name is empty");
    const std::optional<struct stat> status = get_stat();
    if (status && S_ISDIR(status->st_mode)) throw Error(path, EISDIR);
    if (status && S_ISBLK(status->st_mode)) throw Error(path, "the checksum file is a block device");
    if (status && ::access(path.c_str(), W_OK) != 0) throw Error(path, errno);
    if (status && !S_ISREG(status->st_mode)) return;
    if (std::array<char, PATH_MAX> resolved{}; ::realpath(path.c_str(), resolved.data()) != nullptr)
        path_ = resolved.data();
    if (::access((get_directory_prefix(path_) + '.').c_str(), W_OK | X_OK) != 0) throw Error(path, errno);
}

std::optional<struct stat> ChecksumFile::get_stat() const {
    return inherited_fd_ ? File(path_, *inherited_fd_).get_stat() : stat_operand(path_);
}

void ChecksumFile::check_inputs(const std::vector<std::string>& operands) const {
    const std::optional<struct stat> status = get_stat();
    if (status && S_ISREG(status->st_mode) && is_among(*status, operands))
        throw OutputConflict(path_, "the checksum file is also an input");
}

void ChecksumFile::check_output(const struct stat& output) const {
    const std::optional<struct stat> status = get_stat();
    if (status && !S_ISCHR(status->st_mode) && is_same_file(*status, output))
        throw OutputConflict(path_, "the checksum file is also an output");
}

void ChecksumFile::write(const std::string& digest, const std::vector<std::string>& names) const {
    std::string text;
    for (const std::string& name : names) text += format_checksum_entry(digest, name);
    const std::optional<struct stat> status = get_stat();
    if (!inherited_fd_ && (!status || S_ISREG(status->st_mode))) {
        replace_file(path_, text, status);
        return;
    }
    const File file = inherited_fd_ ? File(path_, *inherited_fd_) : File::open(path_, O_WRONLY);
    if (const int error = write_text(file.fd(), text)) throw write_error(path_, error);
}

} // namespace penstock
