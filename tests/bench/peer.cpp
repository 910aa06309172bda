// Ordinary programs for the other end of a benchmark's pipe. They share no code with Penstock.
#include <arpa/inet.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace {

using Arguments = char**;
constexpr size_t KiB = 1024, MiB = 1024 * KiB;

double get_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <typename T> T check_result(T result) {
    if (result >= 0) return result;
    std::perror("peer");
    std::exit(1);
}

size_t parse_number(const char* text) { return text != nullptr ? std::strtoull(text, nullptr, 10) : 0; }

char* allocate_buffer(size_t size, bool huge = false) {
    size_t mapped_size = size + 2 * MiB;
    void* memory = mmap(nullptr, mapped_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::align(2 * MiB, size, memory, mapped_size);
    madvise(memory, mapped_size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return static_cast<char*>(std::memset(memory, 'X', size));
}

// Prints the bytes per second of `step`, to the end of the input or for `limit` milliseconds if that is not 0.
template <typename Step> void print_rate(size_t limit, Step step) {
    const double start = get_seconds();
    double total = 0;
    for (unsigned calls = 1; limit == 0 || calls % 16 != 0 || get_seconds() - start < static_cast<double>(limit) / 1000;
         ++calls) {
        ssize_t count = 0;
        while ((count = step()) < 0 && errno == EAGAIN) {
        }
        if (check_result(count) == 0) break;
        total += static_cast<double>(count);
    }
    std::printf("%.0f\n", total / (get_seconds() - start));
}

void read_loop(int fd, size_t size, size_t limit) {
    char* into = allocate_buffer(size);
    print_rate(limit, [&] { return read(fd, into, size); });
}

void write_loop(size_t size) {
    const char* from = allocate_buffer(size);
    while (true) check_result(write(STDOUT_FILENO, from, size));
}

// Reads up to `megabytes`, and keeps the CPU busy for as long as each read takes at `megabytes_per_second`.
void read_busily(size_t megabytes_per_second, size_t megabytes) {
    constexpr size_t step = 4 * KiB;
    char* bytes = allocate_buffer(step);
    for (size_t done = 0; done < megabytes * 1'000'000;) {
        const double start = get_seconds();
        const size_t count = check_result(read(STDIN_FILENO, bytes, step));
        if (count == 0) return;
        done += count;
        while (get_seconds() - start < static_cast<double>(count) / 1e6 / static_cast<double>(megabytes_per_second)) {
        }
    }
}

// The last step of the pipes article, from its description: vmsplice and splice of huge pages, in busy loops.
void write_as_article() {
    constexpr size_t half = 128 * KiB;
    check_result(fcntl(STDOUT_FILENO, F_SETPIPE_SZ, half));
    const std::array buffers{allocate_buffer(half, true), allocate_buffer(half, true)};
    for (size_t turn = 0;; turn ^= 1) {
        for (iovec rest{buffers.at(turn), half}; rest.iov_len > 0;) {
            const ssize_t count = vmsplice(STDOUT_FILENO, &rest, 1, SPLICE_F_NONBLOCK);
            if (count < 0 && errno == EAGAIN) continue;
            rest = {static_cast<char*>(rest.iov_base) + check_result(count), rest.iov_len - count};
        }
    }
}

void read_as_article(size_t limit) {
    const int null_device = check_result(open("/dev/null", O_WRONLY));
    constexpr unsigned flags = SPLICE_F_MOVE | SPLICE_F_NONBLOCK;
    print_rate(limit, [&] { return splice(STDIN_FILENO, nullptr, null_device, nullptr, 256 * KiB, flags); });
}

// Writes standard output as a sparse file: `count` extents of `size` random bytes, one every `stride`.
void write_extents(size_t count, size_t size, size_t stride) {
    char* bytes = allocate_buffer(size);
    for (size_t done = 0; done < size;) done += check_result(getrandom(bytes + done, size - done, 0));
    for (size_t index = 0; index < count; ++index)
        check_result(pwrite(STDOUT_FILENO, bytes, size, static_cast<off_t>(index * stride)));
    check_result(ftruncate(STDOUT_FILENO, static_cast<off_t>(count * stride)));
}

// Copies each "START LENGTH PATH" line's range of `path` to standard output.
void pread_loop(const char* path) {
    const int fd = check_result(open(path, O_RDONLY));
    std::array<char, 8 * KiB> line{};
    std::vector<char> block;
    while (std::fgets(line.data(), line.size(), stdin) != nullptr) {
        char* rest = nullptr;
        const off_t start = std::strtoll(line.data(), &rest, 10);
        block.resize(parse_number(rest));
        check_result(write(STDOUT_FILENO, block.data(), check_result(pread(fd, block.data(), block.size(), start))));
    }
}

pid_t spawn(Arguments command, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t child = 0;
    errno = posix_spawnp(&child, command[0], &actions, nullptr, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    return check_result(errno == 0 ? child : -1);
}

// Runs a command with a loopback TCP connection as its standard output, and reads the other end.
void read_over_tcp(size_t limit, Arguments command) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const int listener = check_result(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int sender = check_result(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    check_result(bind(listener, generic, size));
    check_result(listen(listener, 1));
    check_result(getsockname(listener, generic, &size));
    check_result(connect(sender, generic, size));
    spawn(command, sender);
    close(sender);
    read_loop(check_result(accept(listener, nullptr, nullptr)), 128 * KiB, limit);
}

// Runs a command, and writes the CPU seconds that it and its children took to a file.
void time_cpu(const char* path, Arguments command) {
    const pid_t child = spawn(command, STDOUT_FILENO);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    rusage usage{};
    check_result(wait4(child, nullptr, 0, &usage));
    const auto seconds = [](timeval time) { return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec) / 1e6; };
    dprintf(check_result(creat(path, 0666)), "%.6f\n", seconds(usage.ru_utime) + seconds(usage.ru_stime));
}

// Prints the median seconds from starting a command to its exit, its output read through a pipe.
void time_process(size_t runs, Arguments command) {
    std::vector<double> times;
    char* into = allocate_buffer(128 * KiB);
    while (times.size() < runs) {
        std::array<int, 2> ends{};
        check_result(pipe2(ends.data(), O_CLOEXEC));
        const double start = get_seconds();
        const pid_t child = spawn(command, ends[1]);
        close(ends[1]);
        while (check_result(read(ends[0], into, 128 * KiB)) > 0) {
        }
        int status = 0;
        check_result(waitpid(child, &status, 0));
        times.push_back(get_seconds() - start);
        close(ends[0]);
        if (status != 0) std::exit(1);
    }
    std::sort(times.begin(), times.end());
    std::printf("%.9f\n", times[times.size() / 2]);
}

} // namespace

int main(int argc, char** argv) {
    const std::map<std::string, void (*)(Arguments)> roles{
        {"read", [](Arguments rest) { read_loop(STDIN_FILENO, 128 * KiB, parse_number(rest[0])); }},
        {"write", [](Arguments rest) { write_loop(parse_number(rest[0])); }},
        {"busy-read", [](Arguments rest) { read_busily(parse_number(rest[0]), parse_number(rest[1])); }},
        {"touch", [](Arguments rest) { allocate_buffer(parse_number(rest[0]) * MiB, true); }},
        {"cpu", [](Arguments rest) { time_cpu(rest[0], rest + 1); }},
        {"article-write", [](Arguments) { write_as_article(); }},
        {"article-read", [](Arguments rest) { read_as_article(parse_number(rest[0])); }},
        {"extents",
         [](Arguments rest) { write_extents(parse_number(rest[0]), parse_number(rest[1]), parse_number(rest[2])); }},
        {"pread", [](Arguments rest) { pread_loop(rest[0]); }},
        {"tcp", [](Arguments rest) { read_over_tcp(parse_number(rest[0]), rest + 1); }},
        {"time", [](Arguments rest) { time_process(parse_number(rest[0]), rest + 1); }},
    };
    const auto role = roles.find(argc > 1 ? argv[1] : "");
    if (role == roles.end()) return 2;
    role->second(argv + 2);
    return 0;
}
