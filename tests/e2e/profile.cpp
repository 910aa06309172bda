// pipe-top's summary, timeline and advice, on real programs.
#include "sandbox.hpp"

TEST_CASE_FIXTURE(Sandbox, "the stages of a script are found although its messages go to a pipe") {
    write_file("script", "head -c 3M /dev/zero | ./meter -qL 5M >out; true");
    CHECK(
        run_and_capture("./pipe-top --json -c 'sh script' 2>&1 | tee ticket | jq -sc '.[-1].stages | map(.command)'") ==
        "[\"head -c 3M /dev/zero\",\"./meter -qL 5M\"]\n");
    write_file("script", "echo $$ >pid; echo started; cat /dev/zero | ./meter -qL 5M >out; true");
    CHECK(run_and_capture("rm out; sh script 2>&1 | sleep 99 & wait_until '[[ -s pid && -s out ]]'; "
                          "./pipe-top --json -i .3 "
                          "$(<pid) | jq -c '.stages | map(.command)'") == "[\"cat /dev/zero\",\"./meter -qL 5M\"]\n");
}

TEST_CASE_FIXTURE(Sandbox, "no stage is named from too few samples") {
    const std::string summary = run_and_capture("./pipe-top --shell bash -c 'zcat missing.gz | wc -l; [[ x ]]' 2>&1");
    CHECK(contains(summary, "stage is named"));
    CHECK(!contains(summary, "slow stage"));
}

TEST_CASE_FIXTURE(Sandbox, "-f into a file has timestamps and a summary, and =NAME finds the pipeline") {
    const std::string log = run_and_capture(R"sh(cp meter limit$$; head -c 8M /dev/zero | ./limit$$ -qL 6M >out &
        wait_until '[[ -s out ]]'; ./pipe-top -f -i .3 --svg timeline =limit$$ | tee log
        (($(grep -c '^20..-..-.. ..:..:..$' log) >= 2)))sh");
    CHECK(contains(log, "s elapsed"));
    CHECK(contains(log, "A rate limit"));
    CHECK(!contains(log, "?           ?"));
    CHECK(contains(read_file("timeline"), "was the slow stage for most of the time (asleep).</title>"));
    expect_failure("./pipe-top =no-such-name", 1, "no process of yours has this name");
}

TEST_CASE_FIXTURE(Sandbox, "the summary counts each stage's bytes, and the timeline keeps commands as text") {
    run_and_capture(
        R"sh(./pipe-top --json --svg timeline -c "{ head -c 5M /dev/zero; sleep .5; } | tr '<b>&' x | cat >out" 2>log
        jq -se '.[-1] | .elapsed_seconds >= 0.5 and .cpu_count >= 1 and (.stages[1] | .out_bytes == 5242880
            and .in_bytes >= 5242880 and .max_rss_bytes > 100000 and .cpu_seconds < 0.4)' log)sh");
    CHECK(contains(read_file("timeline"), ">tr &#60;b&#62;&#38; x<"));
    CHECK(contains(read_file("timeline"), "waiting for output"));
}

TEST_CASE_FIXTURE(Sandbox, EXCLUSIVE_TEST("stages that take turns are advised a buffer that holds a burst")) {
    run_and_capture(R"sh(./pipe-top --json -c 'for n in 1 2 3 4; do sleep .25; head -c 6M /dev/zero; done |
            for n in $(seq 24); do head -c 1M >/dev/null; sleep .05; done' 2>log; tail -n 1 log
        jq -se '.[-1] | .bottleneck_pid == null and .advice[0].kind == "buffer"
            and (.advice[0].command | test("^pipe-buffer -q -m (8|16|32)M$"))' log)sh");
}

TEST_CASE_FIXTURE(Sandbox, "q ends pipe-top, and restores the terminal") {
    SKIP_UNLESS(run_and_check("command -v tmux"), "tmux is not installed");
    cleanup_script = "tmux -S socket kill-server";
    run_and_capture(R"sh(sleep 99 | cat & get_screen() { tmux -S socket capture-pane -p; }
        tmux -S socket new -d "./pipe-top -i .1 $!; echo status \$?; stty; sleep 99"
        wait_until 'get_screen | grep -q STAGE'; tmux -S socket send q
        wait_until 'get_screen | grep -q baud'; get_screen >screen
        grep -q 'status 0' screen; grep -q elapsed screen; require_status 1 grep -e -icanon screen)sh");
}
