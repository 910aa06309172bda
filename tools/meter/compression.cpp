#include "compression.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/signals.hpp"
#include "source/operands.hpp"

#include <algorithm>
#include <array>

namespace penstock::meter {
namespace {

const std::vector<Compression>& get_compressions() {
    using namespace std::string_view_literals;
    static const std::vector<Compression> compressions{
        {"gzip", {"\x1f\x8b\x08"}, {{"pigz", "-dc"}, {"gzip", "-dc"}}},
        {"xz",
         {"\xfd"
          "7zXZ\0"sv},
         {{"xz", "-dc", "-T0"}}},
        // pzstd starts its files with a skippable frame.
        {"zstd", {"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}, {{"zstd", "-dcq", "--long=31"}}},
        // "BZh" alone could be text, so the first block's or the end's marker counts too.
        {"bzip2", {"BZh?1AY&SY", "BZh?\x17\x72\x45\x38\x50\x90"}, {{"lbzip2", "-dc"}, {"bzip2", "-dc"}}},
        {"lz4", {"\x04\x22\x4d\x18", "\x02\x21\x4c\x18"}, {{"lz4", "-dcq"}}},
    };
    return compressions;
}

// As far as the shorter of the two goes.
bool matches_signature(std::string_view header, std::string_view signature) {
    const auto matches_byte = [](char actual, char expected) { return expected == '?' || actual == expected; };
    return std::ranges::equal(header.substr(0, signature.size()), signature.substr(0, header.size()), matches_byte);
}

bool has_compressed_image_name(const std::string& operand) {
    constexpr std::array<std::string_view, 10> image_suffixes{"img", "iso",   "raw",   "wic",    "dd",
                                                              "bin", "image", "sdimg", "hddimg", "sdcard"};
    constexpr std::array<std::string_view, 8> compression_suffixes{"gz",  "xz",  "zst",  "zstd",
                                                                   "bz2", "lz4", "gzip", "bzip2"};
    const std::string name = lower_case(operand);
    const std::vector<std::string_view> parts = split(name, '.');
    return parts.size() >= 3 && std::ranges::contains(compression_suffixes, parts.back()) &&
           std::ranges::contains(image_suffixes, parts[parts.size() - 2]);
}

} // namespace

const Compression* detect_compression(std::string_view header) {
    for (const Compression& compression : get_compressions())
        for (const std::string_view signature : compression.signatures)
            if (header.size() >= signature.size() && matches_signature(header, signature)) return &compression;
    return nullptr;
}

bool is_signature_prefix(std::string_view header) {
    for (const Compression& compression : get_compressions())
        for (const std::string_view signature : compression.signatures)
            if (header.size() < signature.size() && matches_signature(header, signature)) return true;
    return false;
}

const Compression* detect_file_compression(const std::string& operand) {
    const Compression* compression = nullptr;
    for_each_stored_file(Selection({operand}), [&](const File& file) {
        std::array<char, 16> header{};
        const IoResult size =
            to_io_result(::pread(file.fd(), header.data(), header.size(), static_cast<off_t>(file.offset())));
        compression = detect_compression({header.data(), size.value_or(0)});
    });
    return compression;
}

std::vector<std::string> find_decompressor(const Compression& compression, std::string_view input_name) {
    for (const std::vector<std::string>& command : compression.commands)
        if (is_on_path(command[0])) return command;
    throw Error(input_name, fmt::format("is compressed with {0}, but {0} is not installed", compression.name), ENOENT);
}

void refuse_compressed_images(const std::vector<std::string>& operands) {
    for (const std::string& operand : operands)
        if (const Compression* compression =
                has_compressed_image_name(operand) ? detect_file_compression(operand) : nullptr)
            throw Error(operand,
                        fmt::format("is a disk image compressed with {}; give --decompress to write it to a device. "
                                    "A redirected standard input is written as it is",
                                    compression->name));
}

} // namespace penstock::meter
