#pragma once

#include "os/file.hpp"

namespace penstock::offread {

// `size` random bytes in a file that lives in memory and has no name, so that nothing is left behind.
File create_test_file(uint64_t size);
// A file that holds exactly size() bytes from offset 0. A stream or virtual file is copied into memory to get one.
File open_test_file(const std::string& path, uint64_t max_bytes);

} // namespace penstock::offread
