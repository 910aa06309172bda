// A libFuzzer harness for each parser of the project. PARSER picks one: size, range, list, format or hashes.
#include "base/text.hpp"
#include "cli/invocation.hpp"
#include "meter/expected_hash.hpp"
#include "meter/format/colours.hpp"
#include "meter/format/layout.hpp"
#include "offread/sweep.hpp"
#include "source/range_list.hpp"

#include <cstdlib>
#include <map>

namespace {

using namespace penstock;

void require(bool condition) {
    if (!condition) std::abort();
}

// Refusing an input is fine; crashing is not.
bool is_accepted(const std::function<void()>& parse) {
    try {
        parse();
        return true;
    } catch (const UsageError&) {
        return false;
    }
}

void fuzz_size(std::string_view text) {
    require(printable(printable(text)) == printable(text));
    is_accepted([&] { require(parse_duration(text) >= 0s); });
    const uint64_t size = parse_size(text);
    require(size <= max_size && parse_size(std::to_string(size)) == size);
}

void fuzz_range(std::string_view text) {
    is_accepted([&] { require(offread::sweep_offsets(text).back() <= offread::max_sweep_offset); });
    const Range range = parse_range(text);
    require(range.start <= max_size && (range.length <= max_size || range.length == unlimited));
}

// Where the blocks of a list end must not matter.
void fuzz_list(std::string_view text) {
    RangeListParser whole;
    RangeListParser bytewise;
    whole.feed(text);
    const Selection one = whole.finish();
    for (const char& byte : text) bytewise.feed({&byte, 1});
    const Selection other = bytewise.finish();
    require(one.size() == other.size() && one.paths() == other.paths());
    for (size_t index = 0; index < one.size(); ++index)
        require(one[index].range == other[index].range && one[index].path < one.paths().size());
}

void fuzz_format(std::string_view text) {
    if (text.size() < 4) return;
    const auto byte = [&](size_t index) { return static_cast<unsigned char>(text[index]); };
    DisplaySettings settings;
    settings.fields.format = settings.name = text.substr(4);
    settings.numeric = (byte(0) & 1) != 0;
    settings.bits = (byte(0) & 2) != 0;
    settings.lines = (byte(0) & 4) != 0;
    settings.colours = (byte(0) & 8) != 0;
    Progress progress;
    progress.units = max_size >> byte(1) % 64;
    progress.elapsed = Duration(int64_t{1} << byte(1) / 5);
    const uint64_t size = max_size >> byte(2) % 64;
    const std::string lines = render_line({settings, RateEstimator().read(progress, size), text, text}, {byte(3)});
    for (const std::string_view line : split(lines, '\n')) {
        require(settings.numeric || count_columns(line) <= byte(3));
        for (const std::string_view part : split(line, '\t'))
            require(printable_with_colours(part, settings.colours) == part);
    }
}

void fuzz_hashes(std::string_view text) {
    const std::string list = TextDecoder().decode(text);
    const meter::ExpectedHash hash = meter::find_expected_hash(list, {"a"}, std::nullopt);
    require(lower_case(list).contains(hash.digest));
    require(meter::parse_expected_hash(hash.digest, hash.algorithm) == hash);
}

} // namespace

// The library refers to it.
const penstock::Program penstock::program{"fuzz", "", "", nullptr};

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    static const std::map<std::string, void (*)(std::string_view)> parsers{{"size", fuzz_size},
                                                                           {"range", fuzz_range},
                                                                           {"list", fuzz_list},
                                                                           {"format", fuzz_format},
                                                                           {"hashes", fuzz_hashes}};
    static const char* const name = std::getenv("PARSER");
    is_accepted([&] { parsers.at(name != nullptr ? name : "size")({data, size}); });
    return 0;
}
