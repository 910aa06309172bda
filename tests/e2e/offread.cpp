#include "offread/trial.hpp"
#include "sandbox.hpp"

TEST_CASE_FIXTURE(Sandbox, "offread delivers the file's bytes at the offset asked for, every way") {
    write_file("f", random_bytes(9'000'001));
    const std::string hash = run_and_capture("xxh128sum <f | cut -c1-32");
    std::vector<std::string> variants{"", "--pages small --threads 1", "--threads 5 --chunk 100000",
                                      "--prefault --repeat 3", "--method memcpy --chunk 2113 --source-offset 7"};
    if (penstock::offread::has_movsb) variants.emplace_back("--method movsb");
    else expect_failure("./offread --method movsb", 2, "only x86-64");
    for (const std::string& variant : variants)
        CHECK(run_and_capture("./offread f --offset 0x1021 --checksum --json " + variant +
                              " | jq -r '.checksum, .buffer_offset % 4096'") == hash + "33\n");
    CHECK(run_and_capture("./offread f --alloc malloc --checksum --json | get_field checksum") == hash);
    if (!sanitized)
        CHECK(run_and_capture("./offread f --alloc malloc --offset 0x20 --json | get_field buffer_offset") == "48\n");
}

TEST_CASE_FIXTURE(Sandbox, "offread makes its own input and leaves nothing behind") {
    CHECK(run_and_capture("before=$(ls); ./offread --json | get_field bytes; ./offread --size 5 --json | get_field "
                          "bytes; [[ $(ls) == "
                          "$before ]]") == "67108864\n5\n");
    CHECK(run_and_capture(
              ": >empty; ./offread empty --json | get_field bytes; ./offread /proc/version --json | get_field bytes") ==
          run_and_capture("echo 0; wc -c </proc/version"));
    CHECK(contains(run_and_capture("./offread --size 1M --repeat 3"), "median of 3 from"));
}

TEST_CASE_FIXTURE(Sandbox, "offread reads past 2 GiB and refuses what cannot fit") {
    expect_failure("truncate -s 8T huge; ./offread huge", 1, "of memory, but");
    expect_failure("./offread --size 7E", 1, "of memory, but");
    expect_failure("./offread missing", 1, "missing: No such file");
    expect_failure("./offread .", 1, "Is a directory");
    SKIP_UNLESS(run_and_check("awk '/MemAvailable/ { exit $2 < 6e6 }' /proc/meminfo"),
                "less than 6 GB of memory is free");
    run_and_capture("truncate -s 2G f; echo end >>f");
    CHECK(run_and_capture("./offread f --threads 1 --checksum --json | get_field checksum") ==
          run_and_capture("xxh128sum <f | cut -c1-32"));
}

TEST_CASE_FIXTURE(Sandbox, "LD_PRELOAD replaces offread's malloc") {
    SKIP_UNLESS(!sanitized && run_and_check("/sbin/ldconfig -p | grep libjemalloc.so.2"),
                "jemalloc is not installed, or a sanitizer owns malloc");
    CHECK(run_and_capture(
              "LD_PRELOAD=libjemalloc.so.2 ./offread --size 8M --alloc malloc --json | jq '.buffer_offset % 64'") ==
          "0\n");
}

TEST_CASE_FIXTURE(Sandbox, "a sweep ends in a verdict") {
    run_and_capture("./offread --sweep 1:33:16 --size 64K --repeat 3 --json >records");
    CHECK(run_and_capture("jq -sc '[.[:4][].offset]' records") == "[0,1,17,33]\n");
    run_and_capture("jq -se '.[-1].slowdown == ([.[:-1][].relative_time] | max)' records");
    // The verdict must follow from the figures beside it.
    const std::string verdict = run_and_capture("jq -sr '.[-1].verdict' records");
    if (verdict == "affected\n")
        run_and_capture("jq -se '.[-1] | .slowdown >= 1.5 and (.slow_offsets | length > 0)' records");
    else if (verdict == "not affected\n")
        run_and_capture("jq -se '.[-1] | .slowdown < 1.5 and .slow_offsets == []' records");
    else CHECK(verdict == "inconclusive\n");
    const std::string text = run_and_capture("./offread --sweep --size 64K --repeat 3");
    for (const char* part : {"###", "4095", "FSRM", "Verdict: "}) CHECK(contains(text, part));
    CHECK(run_and_capture("timeout --preserve-status .3 ./offread --sweep --repeat 99999 || echo $?") == "143\n");
    expect_failure("./offread --sweep 9:1", 2, "TO is below FROM");
    expect_failure("./offread --sweep=0:9:0", 2, "at least 1");
}
