#include "meter/format/colours.hpp"
#include "meter/format/layout.hpp"
#include "meter/format/recent_bytes.hpp"
#include "sandbox.hpp"

#include <set>

using namespace penstock;

namespace {

Progress after(Duration elapsed, uint64_t bytes, Duration output_wait = {}) {
    return {.bytes = bytes, .units = bytes, .elapsed = elapsed, .output_wait = output_wait};
}

std::string line(const DisplaySettings& settings, size_t columns = 80, uint64_t size = 3'000'000) {
    const Reading reading = RateEstimator().read(after(1s, 1'228'800, 940ms), size);
    return render_line({settings, reading, "ab\ncd", "a line\x1b", 2.7371}, {columns});
}

std::string formatted(const std::string& text, DisplaySettings settings = {}, size_t columns = 80) {
    settings.fields.format = text;
    return line(settings, columns);
}

} // namespace

TEST_CASE("display flags give pv's line") {
    DisplaySettings settings;
    settings.fields = {.progress = true, .timer = true, .eta = true, .rate = true, .amount = true};
    CHECK(line(settings) == "1.17MiB 0:00:01 [1.17MiB/s] [============>                    ]  40% ETA 0:00:01");
    CHECK(line(settings, 40, 0) == "1.17MiB 0:00:01 [1.17MiB/s] [<=>       ]");
    settings.gauges_rate = true;
    CHECK(line(settings, 50, 0) == "1.17MiB 0:00:01 [1.17MiB/s] [==========>]1.17MiB/s");
    CHECK(formatted("%I").starts_with("FIN "));
}

TEST_CASE("the usual line keeps the slow side at any width, and gives the rest to what says most") {
    CHECK(line({}) == "1.17MiB 0:00:01 [1.17MiB/s] [========>               ]  40% ETA 0:00:01 wait out");
    CHECK(line({}, 60) == "1.17MiB 0:00:01 [1.17MiB/s] [>   ]  40% ETA 0:00:01 wait out");
    CHECK(line({}, 60, 0) == "1.17MiB 0:00:01 [1.17MiB/s] [<=>                  ] wait out");
    CHECK(line({}, 40) == "[1.17MiB/s]     40% ETA 0:00:01 wait out");
    for (size_t columns = 40; columns <= 200; ++columns) {
        for (const uint64_t size : {0, 3'000'000}) CHECK(line({.name = "name"}, columns, size).ends_with("wait out"));
    }
}

TEST_CASE("a line keeps its length as the units change, and its mark moves in every frame") {
    DisplaySettings settings;
    settings.fields.format = "%b %r %a %{progress-amount-only} %{bottleneck}";
    std::set<size_t> lengths;
    for (uint64_t bytes = 1; bytes < GiB * 1000; bytes += bytes / 3 + 1)
        lengths.insert(render_line({settings, RateEstimator().read(after(1s, bytes), GiB * 1000)}, {80}).size());
    CHECK(lengths.size() == 1);

    settings.fields.format = "%8p";
    RateEstimator gauge;
    std::string frames;
    for (int second = 1; second <= 4; ++second)
        frames += render_line({settings, gauge.read(after(second * 1s, 0), 0)}, {80});
    frames += render_line({settings, gauge.read_final(after(4s, 0), 0)}, {80});
    CHECK(frames == "[<=>   ][ <=>  ][  <=> ][   <=>][  <=> ]");
}

TEST_CASE("no line is wider than the terminal") {
    const DisplaySettings settings{.name = "日本語\x1b[31m\x1b[2J", .colours = true};
    for (size_t columns = 0; columns < 210; ++columns) {
        CHECK(count_columns(line(settings, columns)) <= columns);
        CHECK(count_columns(formatted("%p %N%p%L%30b %99999999999999999999999p", settings, columns)) <= columns);
    }
}

TEST_CASE("colour codes reach only a terminal, take no columns and are reset; other controls are spelled out") {
    DisplaySettings settings{.name = "\x1b[1;31mred\x1b[2J"};
    CHECK(formatted("%{sgr:green,bold}%12N", settings) == "  red\\x1b[2J:");
    settings.colours = true;
    CHECK(formatted("%12N", settings) == "  \x1b[1;31mred\\x1b[2J:\x1b[0m");
    CHECK(formatted("%{sgr:Green,bg-blue,no-bold,4}a\nb", settings) == "\x1b[32;44;22;4ma\x1b[0m\nb");
    CHECK(formatted("%{sgr:pink}\x1b]0;x\a", settings) == "%{sgr:pink}\\x1b]0;x\\x07");
    CHECK(count_columns("\x1b[31mab\x1b[0m") == 2);
}

TEST_CASE("a character of unknown width does not change the width of its neighbours") {
    const std::string unassigned = "\xf1\xa4\xa4\xa4";
    CHECK(count_columns("é" + unassigned) == count_columns("é") + count_columns(unassigned));
}

TEST_CASE("format sequences") {
    DisplaySettings settings{.name = "n"};
    CHECK(formatted("%N|%3N|%10b|%{rate}|%a|%t|%e|%T", settings) ==
          "        n:|  n:|   1.17MiB|[1.17MiB/s]|(1.17MiB/s)|0:00:01|ETA 0:00:01|{----}");
    CHECK(formatted("%17p|%5{progress-bar-only}|%{progress-amount-only}|%4A|%7A") ==
          "[===>      ]  40%|=>   | 40%|b.cd|..ab.cd");
    CHECK(formatted("%%|%z|%{nope}|%5|\x1b|%") == "%|%z|%{nope}|%5|\\x1b|%");
    CHECK(formatted("%{bottleneck}\t%{ratio}\n%4L|%L|", {}, 24) == "wait out\t2.737:1\na li|a line\\x1b        |");
    settings.bits = true;
    CHECK(formatted("%b", settings) == "9.38Mib");
    settings.powers_of_1000 = true;
    CHECK(formatted("%b %r", settings) == "9.83Mb [9.83Mb/s]");
    settings.lines = true;
    CHECK(formatted("%b", settings) == "1.23M");
}

TEST_CASE("numeric lines") {
    DisplaySettings settings{.numeric = true};
    CHECK(line(settings) == "40");
    CHECK(line(settings, 80, 1000) == "100");
    CHECK(formatted("%t,%b,%{progress-amount-only},%{bottleneck}\nx", settings) == "1.0000,1228800,40,output\nx");
    settings.fields.timer = true;
    CHECK(line(settings) == "1.0000 40");
    settings.fields.amount = settings.fields.rate = true;
    CHECK(line(settings) == "1.0000 1228800 1228800.0000");
}

TEST_CASE("the previous line is the last whole one, wherever the chunks end") {
    const std::string text = "first\nsecond line\r\nthird";
    for (size_t step = 1; step <= text.size(); ++step) {
        RecentBytes recent('\n');
        for (size_t at = 0; at < text.size(); at += step)
            recent.add(std::as_bytes(std::span(text)).subspan(at, std::min(step, text.size() - at)));
        CHECK(recent.view().previous_line == "second line");
        CHECK(recent.view().last_written == text);
    }
}

TEST_CASE("the gauge follows a change of rate") {
    RateEstimator gauge;
    gauge.read(after(1s, 100), 10'000, 2s);
    gauge.read(after(2s, 200), 10'000, 2s);
    gauge.read(after(3s, 500), 10'000, 2s);
    const Reading reading = gauge.read(after(4s, 800, 400ms), 10'000, 2s);
    CHECK(reading.rate == 300);
    CHECK(reading.average_rate == 300);
    CHECK(reading.time_left.value_or(0s) / 1s == 30);
    CHECK(std::string(reading.bottleneck) == "none");
    CHECK(gauge.read_final(after(4001ms, 800), 10'000).rate == doctest::Approx(200).epsilon(0.001));
    const auto [least, mean, most, deviation] = gauge.statistics();
    CHECK(std::vector{least, mean, most, deviation} == std::vector<double>{100, 200, 300, 100});
}
