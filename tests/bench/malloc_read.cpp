// The C reader of the offset experiment: malloc, then one read. It links nothing but the C library.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

int main(int argc, char** argv) {
    struct stat status{};
    const int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0 || fstat(fd, &status) != 0) return 1;
    void* buffer = malloc(status.st_size);
    const bool whole = read(fd, buffer, status.st_size) == status.st_size;
    free(buffer);
    return whole ? 0 : 1;
}
