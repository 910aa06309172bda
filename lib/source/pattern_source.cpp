#include "source/pattern_source.hpp"

#include "base/error.hpp"
#include "base/random.hpp"
#include "os/machine.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace penstock {
namespace {

// Both ends count references to the pages in the slots. With a single copy they fight over one counter, which costs a
// fifth of the speed; with many more, a reader that copies loses the bytes from its cache.
constexpr size_t units_per_copy = 16;

// `out` holds a whole number of periods.
void repeat_into(std::span<std::byte> out, std::string_view period) {
    std::memcpy(out.data(), period.data(), period.size());
    for (size_t done = period.size(); done < out.size(); done *= 2)
        std::memcpy(out.data() + done, out.data(), std::min(done, out.size() - done));
}

size_t round_to_periods(uint64_t size, size_t period) { return std::max(round_down(size, period), period); }

// A pipe costs per slot, not per byte. write and vmsplice put one page in a slot, but bytes spliced out of a Unix
// socket keep the larger blocks that the socket allocated for them.
void load_large_slots(const Pipe& pipe, Bytes bytes, size_t slot_size) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0)
        throw Error("socketpair", errno);
    const OwnedFd sender(ends[0]);
    const OwnedFd receiver(ends[1]);
    while (!bytes.empty()) {
        const IoResult sent = to_io_result(::send(sender.get(), bytes.data(), std::min(bytes.size(), slot_size), 0));
        if (!sent) throw Error("send", sent.error());
        for (size_t remaining = *sent; remaining > 0;) {
            const IoResult spliced = to_io_result(
                ::splice(receiver.get(), nullptr, pipe.write_end(), nullptr, remaining, SPLICE_F_NONBLOCK));
            if (!spliced) throw Error("splice", spliced.error());
            remaining -= *spliced;
        }
        bytes = bytes.subspan(*sent);
    }
}

} // namespace

ReadResult PatternSource::read_chunk(uint64_t max_bytes, Poller& /*poller*/) {
    Chunk chunk;
    // tee always starts at the template's first byte, so after a short one, memory supplies the rest of the period.
    if (settings_.slot_size && sink_.pipe_slots && position_ % settings_.period.size() == 0) {
        try {
            chunk = read_from_template(max_bytes);
        } catch (const Error& refusal) {
            log_.fall_back("template pipe", refusal.what());
            settings_.slot_size.reset();
        }
    } else {
        chunk = read_from_memory(max_bytes);
    }
    position_ += chunk.size;
    return {chunk};
}

Chunk PatternSource::read_from_memory(uint64_t max_bytes) {
    if (buffers_.empty()) make_buffers(max_bytes);
    const Bytes rest = buffers_[buffer_index_++ % buffers_.size()].subspan(position_ % settings_.period.size());
    return Chunk::in_memory(rest.first(std::min<uint64_t>(rest.size(), max_bytes)), true);
}

void PatternSource::make_buffers(uint64_t max_bytes) {
    const size_t parts = settings_.layout == PatternLayout::one_buffer ? 1 : 2;
    const size_t size = round_to_periods(std::min<uint64_t>(buffer_size() / parts, max_bytes), settings_.period.size());
    const size_t stride = round_up(size, page_size());
    const size_t parts_per_mapping = settings_.layout == PatternLayout::halves_of_one_mapping ? 2 : 1;
    const Pages pages = settings_.buffer.pages.value_or(max_bytes >= 16 * MiB ? Pages::huge : Pages::small);
    require_memory("buffers", parts * stride);
    while (buffers_.size() < parts) {
        const Mapping& memory = mappings_.emplace_back(stride * parts_per_mapping, pages);
        for (size_t part = 0; part < parts_per_mapping; ++part) {
            const std::span<std::byte> buffer = memory.bytes().subspan(part * stride, size);
            if (!settings_.untouched) repeat_into(buffer, settings_.period);
            buffers_.emplace_back(buffer);
        }
        if (const int error = settings_.buffer.locked ? memory.lock() : 0)
            log_.fall_back("buffers", format_errno("mlock", error));
    }
}

Chunk PatternSource::read_from_template(uint64_t max_bytes) {
    if (!template_) {
        template_ = Template{};
        fill_template();
    }
    if (sink_.large_buffers && template_->stage.grow()) {
        template_->repeated.grow();
        fill_template();
    }
    const IoResult teed = to_io_result(::tee(template_->repeated.read_end(), template_->stage.write_end(),
                                             std::min<uint64_t>(template_->size, max_bytes), SPLICE_F_NONBLOCK));
    if (!teed && teed.error() != EINTR) throw Error("tee", teed.error());
    log_.used_for_input("tee");
    return Chunk::in_pipe(template_->stage.read_end(), teed.value_or(0));
}

void PatternSource::fill_template() {
    auto& [repeated, stage, size] = *template_;
    const size_t slot_size = *settings_.slot_size;
    std::vector<std::byte> unit(round_to_periods(slot_size, settings_.period.size()));
    repeat_into(unit, settings_.period);
    const size_t slots = std::min(get_pipe_size(repeated.write_end()), get_pipe_size(stage.write_end())) / page_size();
    if (slots == 0) throw Error("fcntl", errno);
    std::optional<Pipe> loaded;
    // Stops when the pipe is full, or when a part of the unit went in, after which nothing else may follow.
    for (size_t units = size / unit.size(); units < slots && size % unit.size() == 0; ++units) {
        if (!loaded || units % units_per_copy == 0) load_large_slots(loaded.emplace(), unit, slot_size);
        const IoResult teed =
            to_io_result(::tee(loaded->read_end(), repeated.write_end(), unit.size(), SPLICE_F_NONBLOCK));
        if (teed == std::unexpected(EAGAIN) && size > 0) break;
        if (!teed) throw Error("tee", teed.error());
        size += *teed;
    }
    granted_slot_size_ = size / slots;
    if (granted_slot_size_ <= page_size() && std::min(unit.size(), slot_size) >= 4 * page_size())
        log_.fall_back("template pipe", "slots larger than a page were not granted");
}

ReadResult RandomSource::read_chunk(uint64_t max_bytes, Poller& /*poller*/) {
    const WritableBuffer buffer = buffers_.allocate_chunk(max_bytes);
    fill_random(seed_, position_, buffer.bytes);
    position_ += buffer.bytes.size();
    return buffers_.commit(buffer, buffer.bytes.size());
}

} // namespace penstock
