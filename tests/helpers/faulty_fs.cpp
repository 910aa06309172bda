// faulty_fs CONTENT MOUNTPOINT: a FUSE file system whose files all hold what the file CONTENT does, each with a fault.
// A file's name says how:
//   less, more, zero  reports a smaller size, a larger one, or none
//   cached...         the same as "more", but through the page cache, which learns the real size at the first read
//   dribble           returns short reads in mid-file
//   broken, again     fails halfway, with EIO or EAGAIN
//   streamed          ignores offsets
//   unseekable        cannot seek
//   hangs             answers no read of its second half until that is interrupted
//   restarts          takes a while to open, read and sync, and starts over when interrupted
//   over-quota        takes a while to close and then fails, unless that is interrupted
//   epipe, reset      fails writes with EPIPE or ECONNRESET
// What is written to any of them is dropped.
#define FUSE_USE_VERSION 31
#include <fcntl.h>
#include <fuse.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <string>

namespace {

int content = -1;
off_t content_size = 0;
std::atomic<off_t> stream_position = 0;

// Returns false if the request was interrupted meanwhile.
bool sleep_interruptibly(int milliseconds) {
    for (int waited = 0; waited < milliseconds; waited += 5) {
        if (fuse_interrupted() != 0) return false;
        usleep(5000);
    }
    return true;
}

off_t get_reported_size(const std::string& name) {
    if (name == "/less") return content_size / 3;
    if (name == "/more" || name.starts_with("/cached")) return 3 * content_size;
    return name == "/zero" ? 0 : content_size;
}

// With several reads under way, the kernel now and then pads a cached file whose reported size is too large, for cat
// too.
void* start(fuse_conn_info* connection, fuse_config* /*config*/) {
    connection->want &= ~FUSE_CAP_ASYNC_READ;
    return nullptr;
}

int get_attributes(const char* path, struct stat* status, fuse_file_info* /*file*/) {
    const std::string name = path;
    *status = {};
    status->st_mode = name == "/" ? S_IFDIR | 0555 : S_IFREG | 0666;
    status->st_size = get_reported_size(name);
    return 0;
}

int open_file(const char* path, fuse_file_info* file) {
    const std::string name = path;
    file->direct_io = name.starts_with("/cached") ? 0 : 1;
    file->nonseekable = name == "/unseekable" ? 1 : 0;
    if (name == "/streamed") stream_position = 0;
    return name == "/restarts" && !sleep_interruptibly(200) ? -EINTR : 0;
}

int read_file(const char* path, char* buffer, size_t size, off_t offset, fuse_file_info* /*file*/) {
    const std::string name = path;
    const off_t half = content_size / 2;
    if (name == "/broken" && offset >= half) return -EIO;
    if (name == "/again" && offset >= half) return -EAGAIN;
    if (name == "/hangs" && offset >= half) return sleep_interruptibly(60'000) ? -EIO : -EINTR;
    if (name == "/restarts" && offset == 0 && !sleep_interruptibly(200)) return -EINTR;
    if (name == "/dribble" || name == "/broken" || name == "/again") size = std::min<size_t>(size, 20'001);
    if (name == "/hangs") size = std::min<size_t>(size, half - offset);
    const ssize_t count = pread(content, buffer, size, name == "/streamed" ? stream_position.load() : offset);
    if (name == "/streamed") stream_position += count;
    return static_cast<int>(count);
}

int write_file(const char* path, const char* /*buffer*/, size_t size, off_t /*offset*/, fuse_file_info* /*file*/) {
    const std::string name = path;
    if (name == "/epipe") return -EPIPE;
    return name == "/reset" ? -ECONNRESET : static_cast<int>(size);
}

int truncate_file(const char* /*path*/, off_t /*size*/, fuse_file_info* /*file*/) { return 0; }

int sync_file(const char* path, int /*data_only*/, fuse_file_info* /*file*/) {
    return std::string(path) == "/restarts" && !sleep_interruptibly(200) ? -EINTR : 0;
}

int close_file(const char* path, fuse_file_info* /*file*/) {
    if (std::string(path) != "/over-quota") return 0;
    return sleep_interruptibly(200) ? -EDQUOT : -EINTR;
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    content = open(argv[1], O_RDONLY);
    if (content < 0) return 1;
    content_size = lseek(content, 0, SEEK_END);
    fuse_operations operations{};
    operations.init = start;
    operations.getattr = get_attributes;
    operations.open = open_file;
    operations.read = read_file;
    operations.write = write_file;
    operations.truncate = truncate_file;
    operations.fsync = sync_file;
    operations.flush = close_file;
    // Asking for the size again in mid-read would also make the kernel pad a cached file.
    std::string options = "-oattr_timeout=3600,entry_timeout=3600";
    std::array arguments{argv[0], options.data(), argv[2]};
    return fuse_main(arguments.size(), arguments.data(), &operations, nullptr);
}
