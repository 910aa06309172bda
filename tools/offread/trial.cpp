#include "trial.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "os/fd.hpp"
#include "os/machine.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <future>
#include <vector>

namespace penstock::offread {
namespace {

uint64_t faults_so_far() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return static_cast<uint64_t>(usage.ru_minflt + usage.ru_majflt);
}

void rep_movsb([[maybe_unused]] std::byte* to, [[maybe_unused]] const std::byte* from, [[maybe_unused]] size_t count) {
#ifdef __x86_64__
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
#endif
}

} // namespace

Trial::Trial(const File& file, size_t size, size_t max_offset, TrialSettings settings)
    : file_(file), size_(size), storage_(max_offset), settings_(settings) {
    const bool copies_memory = settings.method != Method::read;
    require_memory(file.name(), size + max_offset + (copies_memory ? size + settings.source_offset : 0));
    if (!copies_memory) return;
    source_ = Mapping(settings.source_offset + size, settings.pages);
    read_file(source_.bytes().subspan(settings.source_offset), 0);
}

Sample Trial::run(size_t offset, size_t passes) {
    if (memory_.data() == nullptr || !settings_.prefaults) allocate();
    destination_ = memory_.subspan(offset, size_);
    const uint64_t faults = faults_so_far();
    const Time start = now();
    for (size_t pass = 0; pass < passes; ++pass) {
        if (settings_.threads > 1) copy_in_parallel();
        else copy(0, size_);
    }
    const Duration elapsed = now() - start;
    return {elapsed, faults_so_far() - faults};
}

void Trial::allocate() {
    mapped_ = {};
    allocated_.reset();
    if (settings_.allocator == Allocator::mmap) {
        mapped_ = Mapping(size_ + storage_, settings_.pages);
        memory_ = mapped_.bytes();
    } else {
        allocated_.reset(static_cast<std::byte*>(std::malloc(std::max<size_t>(size_ + storage_, 1))));
        if (!allocated_) throw Error("malloc", ENOMEM);
        memory_ = {allocated_.get(), size_ + storage_};
        const size_t into_page = reinterpret_cast<uintptr_t>(memory_.data()) % page_size();
        ::madvise(memory_.data() - into_page, memory_.size() + into_page,
                  settings_.pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    }
    if (settings_.prefaults) touch(memory_);
}

// Threads take a huge page of the destination at a time: no two fault on the same one, and a late starter costs little.
void Trial::copy_in_parallel() {
    const size_t lead = reinterpret_cast<uintptr_t>(destination_.data()) % huge_page_size;
    std::atomic<size_t> next{0};
    const auto work = [&] {
        for (size_t at = 0; (at = next.fetch_add(huge_page_size)) < lead + size_;)
            copy(std::max(at, lead) - lead, std::min(at + huge_page_size - lead, size_));
    };
    std::vector<std::future<void>> helpers;
    // With both policies given, a helper for which no thread can be had runs last, and finds nothing left to do.
    while (helpers.size() + 1 < settings_.threads)
        helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
    work();
    for (std::future<void>& helper : helpers) helper.get();
}

void Trial::copy(size_t begin, size_t end) {
    for (size_t count = 0; begin < end; begin += count) {
        count = std::min<uint64_t>(end - begin, settings_.chunk);
        std::byte* to = destination_.data() + begin;
        if (settings_.method == Method::read) read_file({to, count}, begin);
        else if (settings_.method == Method::memcpy)
            std::memcpy(to, source_.data() + settings_.source_offset + begin, count);
        else rep_movsb(to, source_.data() + settings_.source_offset + begin, count);
    }
}

void Trial::read_file(std::span<std::byte> into, uint64_t position) const {
    while (!into.empty()) {
        const IoResult result =
            to_io_result(::pread(file_.fd(), into.data(), into.size(), static_cast<off_t>(position)));
        if (result == std::unexpected(EINTR)) continue;
        if (!result) throw read_error(file_.name(), result.error(), position);
        if (*result == 0) throw Error(file_.name(), fmt::format("shrank to {} bytes while it was read", position));
        into = into.subspan(*result);
        position += *result;
    }
}

} // namespace penstock::offread
