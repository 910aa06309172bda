// Pipeline stages that are correct in front of cat, or behind it, and expose a relay that passes references.
//   pipe_peer vmsplice SIZE  sets its output pipe to SIZE, and vmsplices standard input from two buffers of that size,
//                            refilling each as soon as the other is in the pipe, as the pipes article's writer does
//   pipe_peer packets        writes standard input to its output pipe in packet mode
//   pipe_peer hold           holds references to 8 MiB of its input's pages before it copies them out
// And conditions on a pipe, which transfer nothing:
//   pipe_peer is-full        succeeds if the pipe on standard input has no free slot, or no writer
//   pipe_peer is-drained     succeeds if the pipe on standard output has no unread byte
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>
#include <vector>

namespace {

template <typename T> T check_result(T result) {
    if (result >= 0) return result;
    std::perror("pipe_peer");
    std::exit(1);
}

size_t read_fully(int fd, char* buffer, size_t size) {
    size_t done = 0;
    while (done < size) {
        const size_t count = check_result(read(fd, buffer + done, size - done));
        if (count == 0) break;
        done += count;
    }
    return done;
}

void vmsplice_input(size_t size) {
    check_result(fcntl(STDOUT_FILENO, F_SETPIPE_SZ, size));
    void* memory = mmap(nullptr, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t index = 0;; index ^= 1) {
        char* buffer = static_cast<char*>(memory) + index * size;
        iovec rest{buffer, read_fully(STDIN_FILENO, buffer, size)};
        if (rest.iov_len == 0) return;
        while (rest.iov_len > 0) {
            const size_t count = check_result(vmsplice(STDOUT_FILENO, &rest, 1, 0));
            rest = {static_cast<char*>(rest.iov_base) + count, rest.iov_len - count};
        }
    }
}

void write_packets() {
    check_result(fcntl(STDOUT_FILENO, F_SETFL, O_DIRECT));
    std::array<char, 10'000> block{};
    while (const size_t count = read_fully(STDIN_FILENO, block.data(), block.size()))
        check_result(write(STDOUT_FILENO, block.data(), count));
}

struct Held {
    int pipe;
    size_t size;
};

void copy_out(const Held& held) {
    std::vector<char> bytes(held.size);
    read_fully(held.pipe, bytes.data(), bytes.size());
    close(held.pipe);
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size()) std::exit(1);
}

void hold_pages() {
    // At 64 KiB each, these span more than a relay's buffers do.
    constexpr size_t pipes_to_hold = 128;
    std::deque<Held> held;
    while (true) {
        std::array<int, 2> ends{};
        check_result(pipe(ends.data()));
        const size_t count = check_result(splice(STDIN_FILENO, nullptr, ends[1], nullptr, 1 << 20, 0));
        close(ends[1]);
        if (count == 0) break;
        held.push_back({ends[0], count});
        if (held.size() < pipes_to_hold) continue;
        copy_out(held.front());
        held.pop_front();
    }
    for (const Held& rest : held) copy_out(rest);
}

bool is_input_full() {
    pollfd read_end{STDIN_FILENO, 0, 0};
    if (check_result(poll(&read_end, 1, 0)) == 1) return true;
    // Capacity is counted in slots, so only a write end can tell.
    pollfd write_end{check_result(open("/proc/self/fd/0", O_WRONLY | O_NONBLOCK)), POLLOUT, 0};
    return check_result(poll(&write_end, 1, 0)) == 0;
}

bool is_output_drained() {
    int unread_bytes = 0;
    check_result(ioctl(STDOUT_FILENO, FIONREAD, &unread_bytes));
    return unread_bytes == 0;
}

} // namespace

int main(int argc, char** argv) {
    const std::string role = argc > 1 ? argv[1] : "";
    if (role == "vmsplice" && argc == 3) vmsplice_input(std::strtoul(argv[2], nullptr, 10));
    else if (role == "packets") write_packets();
    else if (role == "hold") hold_pages();
    else if (role == "is-full") return is_input_full() ? 0 : 1;
    else if (role == "is-drained") return is_output_drained() ? 0 : 1;
    else return 2;
    return std::fflush(stdout) == 0 ? 0 : 1;
}
