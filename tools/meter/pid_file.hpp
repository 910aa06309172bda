#pragma once

#include "cli/output_files.hpp"

namespace penstock::meter {

// Holds this process's ID in a file for as long as it lives.
class PidFile {
  public:
    // Refuses a file that is also an input or an output.
    PidFile(const std::string& path, const std::function<bool(const struct stat&)>& is_input_or_output);
    PidFile(const PidFile&) = delete;
    PidFile& operator=(const PidFile&) = delete;
    ~PidFile();

  private:
    File file_;
};

// For a mode that has no supervisor of its own. The file is also removed if a signal ends the process.
int run_with_pid_file(const std::optional<std::string>& path, const std::function<int()>& mode);

} // namespace penstock::meter
