#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

namespace penstock {

// The destination of --checksum-file.
class ChecksumFile {
  public:
    // Throws if it cannot be written. Nothing is created yet.
    explicit ChecksumFile(const std::string& path);

    // Throws if writing it would replace one of the input operands, or this output.
    void check_inputs(const std::vector<std::string>& operands) const;
    void check_output(const struct stat& output) const;
    // Writes a line for each name, as sha256sum does. A regular file appears atomically.
    void write(const std::string& digest, const std::vector<std::string>& names) const;

  private:
    std::optional<struct stat> get_stat() const;

    std::string path_;
    std::optional<int> inherited_fd_;
};

} // namespace penstock
