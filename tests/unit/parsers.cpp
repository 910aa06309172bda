#include "cli/options.hpp"
#include "sandbox.hpp"
#include "source/range_list.hpp"

#include <random>

using namespace penstock;

namespace {

std::string listed(std::string_view text, size_t block = 1000) {
    RangeListParser parser;
    for (size_t at = 0; at < text.size(); at += block) parser.feed(text.substr(at, block));
    const Selection selection = parser.finish();
    std::string entries;
    for (size_t index = 0; index < selection.size(); ++index) {
        const auto [path, range] = selection[index];
        entries += fmt::format("{}+{} {};", range.start, range.length, selection.paths()[path]);
    }
    return entries;
}

template <typename Parse> std::string capture_usage_error(Parse parse) {
    try {
        parse();
    } catch (const UsageError& error) {
        return error.what();
    }
    return "accepted";
}

} // namespace

TEST_CASE("sizes") {
    const std::vector<std::pair<const char*, uint64_t>> good{{"0", 0},
                                                             {"4096", 4096},
                                                             {"010", 10},
                                                             {"0x20", 32},
                                                             {"0X1f", 31},
                                                             {"64k", 65536},
                                                             {"64K", 65536},
                                                             {"64KiB", 65536},
                                                             {"64kib", 65536},
                                                             {"64KB", 64000},
                                                             {"64kB", 64000},
                                                             {" 64 K\r", 65536},
                                                             {"1.5G", 3 * GiB / 2},
                                                             {".5k", 512},
                                                             {"12B", 12},
                                                             {"2T", 2048 * GiB},
                                                             {"7.5E", uint64_t{15} << 59},
                                                             {"9223372036854775807", max_size},
                                                             {"0.1k", 102}};
    for (const auto& entry : good) CHECK(parse_size(entry.first) == entry.second);
    CHECK(parse_size("2k", 1000) == 2000);
    CHECK(parse_size("2KiB", 1000) == 2048);
    for (const char* bad : {"", "k", ".", "-1", "1.5", "1,500G", "1e3", "0x", "0x1k", "12x", "1kk", "1 2"})
        CHECK_THROWS_AS(parse_size(bad), UsageError);
    for (const char* large :
         {"8E", "9223372036854775808", "99999999999999999999999", "0xffffffffffffffff", "17179869184G"})
        CHECK(capture_usage_error([&] { parse_size(large); }) == "too large");
}

TEST_CASE("a size is its number times its unit") {
    std::mt19937_64 random(3);
    for (int turn = 0; turn < 1000; ++turn) {
        const uint64_t number = random() % 8000;
        const uint64_t power = random() % 5;
        CHECK(parse_size(fmt::format("{}.25{}", number, "KMGTP"[power])) == (4 * number + 1) << (10 * power + 8));
    }
}

TEST_CASE("durations and their text") {
    CHECK(parse_duration(".25") == 250ms);
    CHECK(parse_duration("500MS") == 500ms);
    CHECK(parse_duration("2m") == 120s);
    for (const char* bad : {"", "-1", "nan", "1,500", "1e9", "999999999h"})
        CHECK_THROWS_AS(parse_duration(bad), UsageError);
    CHECK(format_duration(1500us) == "1.5ms");
    CHECK(format_size(256 * KiB) == "256KiB");
    CHECK(format_size(3.7 * GiB) == "3.7GiB");
}

TEST_CASE("ranges") {
    CHECK(parse_range("1k:0x10") == Range{1024, 16});
    CHECK(parse_range("5:") == Range{5, unlimited});
    for (const char* bad : {"", "5", ":5", "1:2:3", "1-2", "1:-2"}) CHECK_THROWS_AS(parse_range(bad), UsageError);
}

TEST_CASE("a list of ranges means the same however it was saved") {
    for (const char* text :
         {"0 10 a\n1k 5 b c\n", "0\t10\ta\r\n\r\n1k\t5\tb c", "0,10,a\r1k, 5, b c\r",
          "offset;size;file\n0;10;a;;\n;;\n1K;5;b c\n", "\xef\xbb\xbf# note\n  0  10  a  # first\n\n0x400 5 \"b c\"\n",
          "Columns of 2026,,\n\nstart,length,path\n0,10,a\n1k,5,b c", "##########\n#TODO, later\n0 10 a\n1k 5 b c",
          "file,length,offset\na,10,0\nb c,5,1k", "id;Start;Length;Path;note\n1;0;10;a;x\n2;1k;5;\"b c\"\n",
          "\tsize\tstart\tfile name\n\t10\t0\ta\n\t5\t1k\tb c", "0E+00,1.0E+01,a\n1.024E+03,5,b c",
          "length start path\n10 0 a\nlength start path\n5 1k b c",
          "Start,Length,Path\n\"0\",\"10\",\"a\"\n1024,5,b c\n"})
        for (const size_t block : {1, 1000}) CHECK(listed(text, block) == "0+10 a;1024+5 b c;");
    CHECK(listed("1,2,\"a, \"\"b\"\" #c\"\n3 4 d#e,f") == "1+2 a, \"b\" #c;3+4 d#e,f;");
    CHECK(listed("# nothing\n").empty());
}

TEST_CASE("a bad line of a list is named by number") {
    const std::vector<std::pair<std::string, std::string>> bad{{"0 1", "expected START"},
                                                               {"#REF!,1,f", "START"},
                                                               {"#SPILL!,1,f", "START"},
                                                               {"#####,1,f", "START"},
                                                               {"#NV;#NV;f", "START"},
                                                               {"1.000;1;f", "ambiguous"},
                                                               {"1.23E+09 1 f", "rounded"},
                                                               {"x 1 f", "START 'x'"},
                                                               {"0 -1 f", "LENGTH '-1'"},
                                                               {"0,,1,f", "LENGTH ''"},
                                                               {"0 1 \"f", "closing quote"},
                                                               {"4,096 100 f", "ambiguous"},
                                                               {"0 4,096 f", "ambiguous"},
                                                               {std::string("0\0 1 f", 6), "NUL"},
                                                               {std::string(9000, 'x'), "longer than"}};
    for (const auto& entry : bad) {
        const std::string message = capture_usage_error([&] { listed("0 1 f\r\n\r\n" + entry.first + "\n"); });
        CHECK_MESSAGE((message.starts_with("line 3: ") && contains(message, entry.second)), message);
    }
}

TEST_CASE("a bad first line is a title only if a header follows") {
    CHECK(capture_usage_error([] { listed("x 1 f\n0 1 f\n"); }).starts_with("line 1: "));
    CHECK(capture_usage_error([] { listed("title\n"); }).starts_with("line 1: "));
    CHECK(capture_usage_error([] { listed("title\nstart,length,path\nx,1,f\n"); }).starts_with("line 3: "));
}

TEST_CASE("text for a terminal keeps letters and spells out the rest") {
    CHECK(printable("naïve 日本 \xf0\x9f\x98\x80") == "naïve 日本 \xf0\x9f\x98\x80");
    CHECK(printable("a\x1b[2J\n\x7f") == "a\\x1b[2J\\x0a\\x7f");
    CHECK(printable("\xc2\x9b|\xff|\xe2\x82|\xc0\xaf|\xed\xa0\x80") ==
          "\\xc2\\x9b|\\xff|\\xe2\\x82|\\xc0\\xaf|\\xed\\xa0\\x80");
}
