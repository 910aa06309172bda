#pragma once

// The compression formats that --decompress knows.
#include "base/units.hpp"

#include <string>
#include <vector>

namespace penstock::meter {

struct Compression {
    std::string_view name;
    // '?' matches any byte.
    std::vector<std::string_view> signatures;
    // The first that is installed is used.
    std::vector<std::vector<std::string>> commands;
};

// The format whose signature `header` starts with, or null.
const Compression* detect_compression(std::string_view header);
// Whether more bytes could complete a signature.
bool is_signature_prefix(std::string_view header);
// For an operand that is a regular file or block device, without consuming anything; otherwise null.
const Compression* detect_file_compression(const std::string& operand);
// Throws, naming `input_name`, if no decompressor is installed.
std::vector<std::string> find_decompressor(const Compression& compression, std::string_view input_name);
// Throws if an operand is a compressed disk image, by both its name and its signature.
void refuse_compressed_images(const std::vector<std::string>& operands);

} // namespace penstock::meter
