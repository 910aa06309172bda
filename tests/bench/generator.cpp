// generator writer|write MIB: the same stream of numbered lines, through penstock::Writer or through write(2).
#include "penstock.hpp"

#include <unistd.h>

#include <cstring>

namespace {

constexpr size_t buffer_size = size_t{128} * 1024;
constexpr size_t line_size = 64;

void generate(std::span<std::byte> buffer, uint64_t& number) {
    constexpr std::string_view text = "00000000 is the number of this line of the benchmark's output..\n";
    static_assert(text.size() == line_size);
    for (size_t at = 0; at < buffer.size(); at += line_size, ++number) {
        std::memcpy(&buffer[at], text.data(), line_size);
        std::memcpy(&buffer[at], &number, sizeof number);
    }
}

void through_writer(size_t buffers) {
    penstock::Writer out(STDOUT_FILENO);
    for (uint64_t number = 0; buffers > 0; --buffers) {
        generate(out.reserve(buffer_size).first(buffer_size), number);
        out.commit(buffer_size);
    }
    out.close();
}

bool through_write(size_t buffers) {
    std::vector<std::byte> buffer(buffer_size);
    for (uint64_t number = 0; buffers > 0; --buffers) {
        generate(buffer, number);
        if (write(STDOUT_FILENO, buffer.data(), buffer.size()) != std::ssize(buffer)) return false;
    }
    return true;
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const size_t buffers = std::strtoul(argv[2], nullptr, 10) * 1024 * 1024 / buffer_size;
    if (std::string_view(argv[1]) == "write") return through_write(buffers) ? 0 : 1;
    through_writer(buffers);
    return 0;
}
