#include "cli/cat.hpp"

#include "os/page_cache.hpp"
#include "sink/sinks.hpp"
#include "source/file_source.hpp"
#include "source/operands.hpp"
#include "source/range_list.hpp"

#include <algorithm>

namespace penstock {
namespace {

Selection read_range_list(const std::string& path) {
    RangeListParser parser;
    return with_context(path == "-" ? "standard input" : path, [&] {
        read_text_file(path, [&](std::string_view text) { parser.feed(text); });
        Selection selection = parser.finish();
        if (path == "-" && std::ranges::contains(selection.paths(), std::string_view("-")))
            throw UsageError("cannot be both the list and a file in it");
        return selection;
    });
}

} // namespace

Cat::Cat(Invocation& invocation, Options options, const std::function<void(Report&)>& describe)
    : invocation_(invocation) {
    std::vector<Range> ranges;
    std::optional<std::string> list;
    const auto add_range = [&](std::string_view text) { ranges.push_back(parse_range(text)); };
    const auto set_list = [&](std::string_view path) {
        if (list) throw UsageError("only one list can be given");
        list = path;
    };
    options.insert(options.begin(),
                   {
                       {"range", 0, "START:[LENGTH]", "print only this part of each file; repeatable", add_range},
                       {"ranges", 0, "LIST", "read START LENGTH PATH lines from the file LIST", set_list},
                       flag("evict", 0, "drop these files from the page cache first", evicts_),
                   });
    std::vector<std::string> paths = invocation.parse(std::move(options));
    if (list && !(paths.empty() && ranges.empty()))
        throw UsageError("--ranges: the list names the files and ranges; give no others");
    invocation.set_report([this, describe] {
        Report whole = create_report();
        describe(whole);
        return whole;
    });
    selection_ = list ? read_range_list(*list) : Selection(std::move(paths), std::move(ranges));
}

int Cat::run(std::shared_ptr<FileReader> reader, SmallFiles small_files, const SinkSettings& sink_settings) {
    FallbackLog& log = invocation_.log();
    File output = File::standard_output();
    const bool prints_bytes = !invocation_.has_checksum();
    if (output.is_block_device() && prints_bytes) require_space(output, get_reported_sizes(selection_).total);
    std::optional<DeviceClaim> claim;
    if (prints_bytes) claim = invocation_.claim_device(output);
    invocation_.check_checksum_file(selection_.paths());
    if (evicts_) evict_inputs();
    if (invocation_.has_report()) cached_before_ = count_cached_bytes();

    InputHooks hooks;
    hooks.on_error = [this](const InputError& error) {
        print_error(error.what());
        has_input_failed_ = true;
    };
    if (prints_bytes) hooks.is_output = [&](const struct stat& input) { return output.is_same_stored_file(input); };
    FileSource source(selection_,
                      {.hooks = hooks,
                       .small_files = log.strict() ? SmallFiles::one_by_one : small_files,
                       .fast_reader = std::move(reader)},
                      log);
    const std::unique_ptr<Sink> sink =
        prints_bytes ? create_sink(output, sink_settings, log) : create_discard_sink(log);
    TransferSettings settings;
    invocation_.observe(settings);
    Transfer transfer(source, *sink, settings);
    const auto finalize_run = [&](const TransferResult& result) {
        if (claim) claim->release(result.bytes > 0);
        return finalize(result, output);
    };
    return Supervisor(transfer, {.finalize = finalize_run}).run();
}

int Cat::finalize(const TransferResult& result, File& output) {
    invocation_.record(result, result.is_complete() && !has_input_failed_);
    if (invocation_.has_report()) cached_after_ = count_cached_bytes();
    if (const std::optional<std::string> checksum = invocation_.checksum()) {
        invocation_.write_checksum_file({selection_.get_whole_file().value_or("-")});
        print(*checksum + '\n');
        output.close();
    }
    invocation_.finalize_report();
    if (result.stop_reason == StopReason::broken_pipe) terminate_with_broken_pipe(output.name());
    return has_input_failed_ ? 1 : 0;
}

Report Cat::create_report() const {
    const FallbackLog& log = invocation_.log();
    Report report = invocation_.begin_report(log.input_method());
    report.add("output_method", log.output_method());
    report.add("files", uint64_t{selection_.paths().size()});
    report.add("ranges", uint64_t{selection_.size()});
    report.add("cached_before_bytes", cached_before_);
    report.add("cached_after_bytes", cached_after_);
    return report;
}

void Cat::evict_inputs() const {
    for_each_stored_file(selection_, [this](const File& file) {
        if (!evict(file)) invocation_.log().fall_back(file.name(), "cannot be evicted from the page cache");
    });
}

std::optional<uint64_t> Cat::count_cached_bytes() const {
    std::optional<uint64_t> total = 0;
    for_each_stored_file(selection_, [&](const File& file) {
        const std::optional<uint64_t> cached = cached_bytes(file);
        total = total && cached ? std::optional(*total + *cached) : std::nullopt;
    });
    return total;
}

} // namespace penstock
