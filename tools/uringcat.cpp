// cat with O_DIRECT and io_uring.
#include "cli/cat.hpp"
#include "os/machine.hpp"
#include "source/operands.hpp"
#include "source/uring_reader.hpp"

namespace penstock {
namespace {

struct Settings {
    UringSettings reader;
    std::optional<unsigned> depth;
    // Slower on purpose, as the first design of the mmap-vs-uring experiment.
    bool whole_ranges = false;
};

Options option_table(Settings& settings) {
    UringSettings& reader = settings.reader;
    static const std::string block_help = "bytes per read (default " + format_size(reader.block_size) + ")";
    return {
        number_option("depth", 0, "reads in flight (default: up to 128, within 8M)", settings.depth, {1, max_depth}),
        size_option("block-size", 0, block_help.c_str(), reader.block_size, {1, GiB}),
        choice_option("pages", "page size of the buffers (default huge)", page_choices, reader.pages),
        flag("buffered", 0, "read through the page cache", reader.buffered),
        flag("sqpoll", 0, "let a kernel thread poll for submissions", reader.kernel_polls),
        flag("whole-ranges", 0, "slower: ask for every whole range at once", settings.whole_ranges),
        flag("fresh-memory", 0, "slower: map new memory for each read", reader.maps_each_read),
        flag("extra-copy", 0, "slower: copy each read into new memory", reader.copies_each_read),
    };
}

UringSettings get_reader_settings(const Settings& settings) {
    UringSettings reader = settings.reader;
    reader.depth = settings.depth.value_or(settings.whole_ranges ? max_depth : reader.depth);
    reader.maps_each_read |= settings.whole_ranges;
    if (settings.whole_ranges) reader.block_size = max_size / 2;
    if (settings.depth || reader.maps_each_read) reader.window_size = unlimited;
    return reader;
}

// The default window is small, and shrinks if it must. One that the user chose has to fit.
void require_memory_for(const Settings& settings, const Selection& selection) {
    const UringSettings reader = get_reader_settings(settings);
    if (reader.window_size != unlimited && reader.block_size <= reader.window_size) return;
    const ReportedSizes sizes = get_reported_sizes(selection);
    const uint64_t read_size = std::min(sizes.largest, reader.block_size);
    const uint64_t reads = reader.window_size == unlimited ? reader.depth : 2;
    const uint64_t in_flight = read_size > sizes.total / reads ? sizes.total : read_size * reads;
    require_memory("the reads in flight", in_flight + (reader.copies_each_read ? read_size : 0));
}

int run(Invocation& invocation) {
    Settings settings;
    Cat cat(invocation, option_table(settings), [&](Report& report) {
        report.add("depth", uint64_t{get_reader_settings(settings).depth});
        report.add("block_size", settings.whole_ranges ? Report::Value() : settings.reader.block_size);
        report.add("buffered", settings.reader.buffered);
        report.add("sqpoll", settings.reader.kernel_polls);
        report.add("huge_pages", holds_huge_pages());
    });
    require_memory_for(settings, cat.get_selection());
    return cat.run(std::make_shared<UringReader>(get_reader_settings(settings), invocation.log()),
                   settings.reader.buffered ? SmallFiles::in_batches : SmallFiles::in_uncached_batches);
}

} // namespace

const Program program{"uringcat", "[OPTION]... [FILE]...",
                      "Print each FILE, reading past the page cache with io_uring.\n"
                      "With --checksum, print the hash of the bytes instead.",
                      run};

} // namespace penstock
