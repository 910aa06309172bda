#include "cli/report.hpp"
#include "base/fallback_log.hpp"
#include "sandbox.hpp"

using namespace penstock;

TEST_CASE("one record gives JSON, CSV and text in which users' text stays text") {
    Report report;
    report.add("name", "=a,\"b\"\n\x1b\xff")
        .add("bytes", uint64_t{2048})
        .add("none", Report::Value())
        .add("seconds", 0.00005);
    CHECK(report.json() == R"({"name":"=a,\"b\"\n\u001b\ufffd","bytes":2048,"none":null,"seconds":5e-05})"
                           "\n");
    CHECK(report.csv_header() == "name,bytes,none,seconds\n");
    CHECK(report.csv_row() == R"("'=a,""b""\x0a\x1b\xff",2048,,0.000050000)"
                              "\n");
    CHECK(contains(report.text(), "2048 (2KiB)\n"));
    CHECK(!contains(report.text(), "\x1b"));
}

TEST_CASE("the fallback log names each cause once, and is an error when strict") {
    FallbackLog log;
    for (const char* file : {"a", "b"}) log.fall_back(file, "refused");
    log.fall_back("c", "other");
    CHECK(log.fallback() == "a: refused; c: other");
    log.forbid_fallbacks("not allowed");
    CHECK_THROWS_WITH(log.fall_back("a", "refused"), "a: refused (not allowed)");
}
