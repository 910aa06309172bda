#include "file_window.hpp"

#include "base/error.hpp"
#include "os/machine.hpp"

namespace penstock {
namespace {

// MADV_POPULATE_READ, which the C library's headers have only since 2.35.
constexpr int populate_read = 22;

// The window that this thread reads, for the handler of SIGBUS.
thread_local FileWindow* window_in_use = nullptr;

// A fault maps at least 64 KiB of cached pages around it, so one page in each such range is enough; populating the
// whole range walks every page and doubled the time of a checksum. It only saves later faults, so if the kernel is
// older than 5.14 or a page is missing, stopping is all there is to do.
void populate(const Mapping& pages) {
    constexpr size_t fault_around = 64 * KiB;
    for (size_t offset = 0; offset < pages.size(); offset += fault_around)
        if (::madvise(pages.data() + offset, 1, populate_read) != 0) return;
}

} // namespace

bool FileWindow::recover(const void* address) {
    if (window_in_use == nullptr) return false;
    const Mapping& pages = window_in_use->current_.pages;
    if (address < pages.data() || address >= pages.data() + pages.size()) return false;
    // Zeros in the window's place let the interrupted copy finish, and the flag makes sure that nobody gets them.
    window_in_use->faulted_ = true;
    return ::mmap(pages.data(), pages.size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

Bytes FileWindow::from(const File& file, uint64_t position, uint64_t end) {
    window_in_use = this;
    if (!current_.pages || position >= current_.end()) slide(file, position, end);
    if (!current_.pages) {
        errno = current_.error;
        return {};
    }
    return current_.pages.bytes().subspan(position - current_.start);
}

void FileWindow::slide(const File& file, uint64_t position, uint64_t end) {
    View spent = std::exchange(current_, next_.valid() ? next_.get() : View{});
    if (!current_.pages || position >= current_.end())
        current_ = map(file.fd(), round_down(position, page_size()), end);
    if (!current_.pages) return;
    faulted_ = false;
    // A kernel built without huge pages rejects that advice, and loses nothing by it.
    if (current_.error != 0 && settings_.advice != MADV_HUGEPAGE)
        log_.fall_back(file.name(), format_errno("madvise", current_.error));
    if (!settings_.populate || current_.end() >= end || count_usable_cpus() == 1) return;
    // Mapping and unmapping cost about as much as reading, so another CPU does both. With both policies given, async
    // does the work later on this thread if it cannot start one.
    next_ = std::async(std::launch::async | std::launch::deferred,
                       [this, old = std::move(spent), fd = file.fd(), start = current_.end(), end]() mutable {
                           old = {};
                           return map(fd, start, end);
                       });
}

void FileWindow::close() {
    window_in_use = nullptr;
    faulted_ = false;
    next_ = {};
    current_ = {};
}

FileWindow::View FileWindow::map(int fd, uint64_t start, uint64_t end) const {
    // Windows end at multiples of their size, so that none cuts a huge page of the cache in two.
    const uint64_t size = round_up(std::min(settings_.size, max_size / 2), page_size());
    View view{Mapping::of_file(fd, start, std::min(round_down(start, size) + size, end) - start), start};
    // On a short range that advice would read several times as much as is needed.
    const int advice =
        settings_.advice == MADV_HUGEPAGE && end - start < huge_page_size ? MADV_NORMAL : settings_.advice;
    if (!view.pages || ::madvise(view.pages.data(), view.pages.size(), advice) != 0) view.error = errno;
    if (settings_.populate) populate(view.pages);
    return view;
}

} // namespace penstock
