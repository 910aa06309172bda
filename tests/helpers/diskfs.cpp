// diskfs MOUNTPOINT: a FUSE file system of 16 MiB files to put loop devices on. They share one memory.
//   sound     keeps what is written
//   slow      takes 4 MiB a second
//   fails     fails writes past 4 MiB
//   forgets   drops writes past 4 MiB, and says nothing
//   wraps     holds only 4 MiB, and takes each offset modulo that
//   scratched fails reads that touch sector 2051, or sectors 9000 to 9019
#define FUSE_USE_VERSION 31
#include <fuse.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string>

namespace {

constexpr off_t disk_size = 16 << 20;
constexpr off_t good_size = 4 << 20;
constexpr off_t sector = 512;
std::array<char, disk_size> memory;

int get_attributes(const char* path, struct stat* status, fuse_file_info* /*file*/) {
    *status = {};
    status->st_mode = std::string(path) == "/" ? S_IFDIR | 0555 : S_IFREG | 0666;
    status->st_size = disk_size;
    return 0;
}

int open_file(const char* /*path*/, fuse_file_info* file) {
    file->direct_io = 1;
    return 0;
}

char& get_byte(const std::string& name, off_t offset) {
    return memory.at(name == "/wraps" ? offset % good_size : offset);
}

int read_file(const char* path, char* buffer, size_t size, off_t offset, fuse_file_info* /*file*/) {
    const std::string name = path;
    const off_t end = std::clamp<off_t>(offset + static_cast<off_t>(size), offset, std::max(offset, disk_size));
    const auto touches = [&](off_t first, off_t last) { return offset < (last + 1) * sector && end > first * sector; };
    if (name == "/scratched" && (touches(2051, 2051) || touches(9000, 9019))) return -EIO;
    for (off_t at = offset, step = 0; at < end; at += step) {
        step = std::min(end - at, good_size - at % good_size);
        std::memcpy(buffer + (at - offset), &get_byte(name, at), step);
    }
    return static_cast<int>(end - offset);
}

int write_file(const char* path, const char* buffer, size_t size, off_t offset, fuse_file_info* /*file*/) {
    const std::string name = path;
    const off_t end = offset + static_cast<off_t>(size);
    if (end > disk_size || (name == "/fails" && end > good_size)) return -EIO;
    if (name == "/slow") usleep(static_cast<useconds_t>(size * 1'000'000 / good_size));
    for (off_t at = offset, step = 0; at < end; at += step) {
        step = std::min(end - at, good_size - at % good_size);
        if (name != "/forgets" || at < good_size) std::memcpy(&get_byte(name, at), buffer + (at - offset), step);
    }
    return static_cast<int>(size);
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    fuse_operations operations{};
    operations.getattr = get_attributes;
    operations.open = open_file;
    operations.read = read_file;
    operations.write = write_file;
    std::string single_threaded = "-s";
    std::array arguments{argv[0], single_threaded.data(), argv[1]};
    return fuse_main(arguments.size(), arguments.data(), &operations, nullptr);
}
