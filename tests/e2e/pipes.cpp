// write and read.
#include "sandbox.hpp"

TEST_CASE_FIXTURE(Sandbox, "write | read takes the tuned path and says what it measured") {
    run_and_capture("./write --json 2>written | ./read --seconds .2 --json >report");
    CHECK(run_and_capture("get_field method <written") == "tee\n");
    CHECK(run_and_capture("jq -c '[.ended_by, .fallback]' report") == "[\"time limit\",null]\n");
    CHECK(run_and_capture("get_field method <report") == "splice\n");
    CHECK(contains(run_and_capture("./write | ./read --strict"),
                   "piped), splice (pages passed, not read), sampled for 2"));
    CHECK(contains(run_and_capture("./write --bytes 1M | ./read --method read --buffer-size 4K"),
                   "/s, 4KiB buffer, 256 iterations (1MiB piped), read, end of input"));
}

TEST_CASE_FIXTURE(Sandbox, "write's contents") {
    CHECK(run_and_capture(
              "./write --bytes 3; ./write --text 'a b' --bytes 9; ./write --text '' --bytes 2; ./write --bytes 0") ==
          "XXXa b\na b\na\n\n");
    CHECK(run_and_capture("./write --zero --bytes 2") == std::string(2, '\0'));
    // Stored streams depend on these.
    CHECK(run_and_capture("./write --random --bytes 16 | od -An -tx1") ==
          " af cd 1d 7b 39 a8 20 e2 f4 65 b9 a1 6a 9e 78 6e\n");
    CHECK(run_and_capture("./write --random --seed 7 --bytes 1M | xxh128sum | cut -c1-32") ==
          "3a9d458575b39acb1bbf6ce5640c6928\n");
    const std::string hash = run_and_capture("./write --text y --bytes 5M --checksum 2>&1 >f");
    CHECK(hash == run_and_capture("xxh128sum <f | cut -c1-32"));
}

TEST_CASE_FIXTURE(Sandbox, "no combination of write's switches corrupts the stream") {
    run_and_capture(R"(for length in 0 2 4095 20000 100000; do
            text=$(seq -s '' 30000); text=${text:0:length}
            yes "$text" | head -c 30000001 >expected || true
            for options in '' --method=write '--method=vmsplice --buffer-size 1000' \
                '--gift --buffers 1 --pages huge' '--lock --wait poll' '--slot-size 5000 --wait block' \
                '--method=tee --pipe-size 4K' '--method=tee --pipe-size 1M --wait spin'; do
                echo "$length $options"
                ./write --text "$text" --bytes 30000001 $options | cmp - expected
            done
        done
        for options in --method=write '--gift --buffer-size 12345' '--lock --pages small' \
            '--method vmsplice --buffer-size 5M'; do
            ./write --random --bytes 30M $options | ./pipe_peer hold | ./read --verify --bytes 30M
        done
        ./write --zero --untouched --bytes 9M | cmp - <(head -c 9M /dev/zero))");
    expect_failure("./write --untouched", 2, "needs --zero");
    expect_failure("./write --random --method tee", 2, "never repeats");
    expect_failure("./write --method tee --strict --bytes 1 >f", 1, "tee needs a pipe");
}

TEST_CASE_FIXTURE(Sandbox, "a random stream stays right behind splicing relays after its writer has exited") {
    CHECK(contains(run_and_capture(R"({ ./write --random --seed 7 --bytes 1G; touch done; } | ./meter -q --zero-copy |
        ./meter -q --zero-copy |
        { ./meter -q --zero-copy -Ss 1073700000; wait_until '[[ -e done ]]'; cat; } |
        ./read --verify --seed 7 --bytes 1G)"),
                   "All 1073741824 bytes (1GiB) are correct."));
}

TEST_CASE_FIXTURE(Sandbox, "the report says what was granted") {
    CHECK(run_and_capture(
              "./write --bytes 1M --pipe-size 100K --pages small --json 2>report | cat >/dev/null; jq -c '[.pipe_size, "
              ".huge_pages]' report") == "[131072,false]\n");
    CHECK(run_and_capture("./write --pipe-size 128K | ./read --seconds .1 --json | get_field pipe_size") == "131072\n");
    CHECK(run_and_capture("./write --json 2>report | ./meter -qL 1M -Ss 200K | ./read --json | get_field pipe_size; "
                          "get_field pipe_size "
                          "<report") == run_and_capture("for _ in 1 2; do echo $((16 * $(getconf PAGESIZE))); done"));
}

TEST_CASE_FIXTURE(Sandbox, "write does not flood a terminal") {
    CHECK(contains(run_and_capture("require_status 2 script -qec ./write /dev/null"), "is a terminal"));
    CHECK(run_and_capture("script -qec './write --bytes 3' /dev/null") == "XXX");
}

TEST_CASE_FIXTURE(Sandbox, "read consumes exactly what it is asked to") {
    for (const std::string method : {"", "--method read", "--unstaged"})
        CHECK(run_and_capture("printf 0123456789 | { ./read --bytes 4 " + method + " >/dev/null; cat; }") == "456789");
    expect_failure("printf 012 | ./read --bytes 4", 1, "ended after 3 of the 4 bytes");
    expect_failure("./read </", 1, "Is a directory");
}

TEST_CASE_FIXTURE(Sandbox, "read --verify names the first wrong byte and a wrong length") {
    run_and_capture(
        "./write --random --seed 3 --bytes 5M >f; cp f g; printf wrong | dd of=g bs=1 seek=4000001 conv=notrunc "
        "status=none");
    CHECK(run_and_capture("./read --verify --seed 3 --json <f | get_field verified") == "true\n");
    expect_failure("cat g | ./read --verify --seed 3", 1, "wrong byte at offset 4000001");
    expect_failure("./read --verify <f", 1, "wrong byte at offset 0");
    expect_failure("./read --verify --seed 3 --bytes 5242879 <f", 1, "longer than");
    expect_failure("./read --verify --seed 3 --bytes 5242881 <f", 1, "ended after");
    expect_failure("./read --verify", 1, "nothing to verify");
    CHECK(run_script("./read --verify --seed 3 --json <g | get_field verified").out == "false\n");
}

TEST_CASE_FIXTURE(Sandbox, "read's clock starts at the first byte, and its sample ends even if the writer is idle") {
    run_and_capture("{ sleep 1; echo; } | ./read --json | get_field seconds | require_below 0.5");
    CHECK(run_and_capture("mkfifo idle; exec 3<>idle; echo >&3; ./read --seconds .3 --method read --json <idle | "
                          "get_field ended_by") == "time limit\n");
}

TEST_CASE_FIXTURE(Sandbox, "Ctrl-C prints the report so far") {
    const Result result = run_script("./write | timeout --preserve-status -s INT 1 ./read --strict --all");
    CHECK(result.status == 130);
    CHECK(contains(result.out, "piped), splice (pages passed, not read), interrupted"));
}

TEST_CASE_FIXTURE(Sandbox, "a program that cannot print its report still ends when asked to") {
    CHECK(run_and_capture("mkfifo full; timeout --preserve-status .2 ./write --json 1<>full 2>&1 || echo $?") ==
          "143\n");
}

TEST_CASE_FIXTURE(Sandbox, "neither end spins on an idle peer") {
    run_and_capture("./write --json 2>report | sleep .5 && get_cpu_seconds <report | require_below 0.15 && { echo; "
                    "sleep .5; } | ./read --json | get_cpu_seconds | "
                    "require_below 0.15");
}
