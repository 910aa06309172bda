// The less common options of pv and mbuffer.
#include "sandbox.hpp"

TEST_CASE_FIXTURE(Sandbox, "meter -P writes its file in every mode") {
    run_and_capture(R"sh(mkfifo idle; ./meter <>idle & watched=$!; wait_until_listening $watched
        for mode in -d -nQ; do
            ./meter -P pid $mode $watched & wait_until "grep -qsx $! pid"
            kill $!; wait $! || true; [[ ! -e pid ]]
        done)sh");
}

TEST_CASE_FIXTURE(Sandbox, "meter -R applies -A, -B and -x") {
    run_and_capture("head -c 30M /dev/zero | tr '\\0' x >f");
    for (const std::string options : {"", "-B 1M"}) {
        CHECK(run_and_capture("./meter -f -i 0.02 -L 1M --json -o out f " + options + R"sh( 2>log &
            wait_until_listening $!; ./meter -R $! -A 8 -B 4M -x 'process:title %b'
            wait_until "grep -q xxxxxxxx log && grep -q title /proc/$!/cmdline"
            ./meter -R $! -L 0; wait $!; cmp f out; tail -n 1 log | get_field buffer_size; rm log)sh") ==
              (options.empty() ? "null\n" : "4194304\n"));
    }
}

TEST_CASE_FIXTURE(Sandbox, "meter -M both limits both sides") {
    CHECK(run_and_capture("./meter -M both -S -s 100 -- head -c 2M /dev/zero | wc -c") == "100\n");
    run_and_capture("./meter -M both -L 1M --json -- head -c 300K /dev/zero 2>&1 >/dev/null | jq -se "
                    "'map(.limit_wait_seconds) | max > 0.1'");
}

TEST_CASE_FIXTURE(Sandbox, "meter takes pv's spellings") {
    write_file("f", "a\nb\nc\n");
    CHECK(run_and_capture("./meter -s 1,5M -i 0,5 -m 0 --sparse-output -o out --json f 2>&1 | get_field size") ==
          "1572864\n");
    CHECK(run_and_capture("./meter -l -s @f -X -o out --json 2>&1 | get_field size; cmp f out") == "3\n");
    expect_failure("./meter -s 1,500", 64, "ambiguous");
}

TEST_CASE_FIXTURE(Sandbox, "pipe-buffer's sizes are mbuffer's, and are capped to the available memory") {
    CHECK(run_and_capture("./pipe-buffer -s 256kB -b 10 --json 2>&1 | get_field buffer_size") == "2621440\n");
    expect_failure("./pipe-buffer -m 10", 2, "missing suffix");
    CHECK(run_and_capture("echo passed | ./pipe-buffer -m 1000T --json 2>report") == "passed\n");
    CHECK(contains(run_and_capture("get_field fallback <report"), "capped from 1000TiB"));
    SKIP_UNLESS(run_and_check("command -v mbuffer && [[ $(cat /sys/fs/cgroup/memory.max || echo max) == max ]]"),
                "mbuffer is not installed, or would ignore this control group's limit");
    CHECK(run_and_capture("./pipe-buffer -b 8 --json 2>&1 | get_field buffer_size") ==
          run_and_capture(
              "mbuffer -b 8 -v 4 2>&1 | sed -n 's/.*allocating \\(.*\\)B as.*/\\1/p' | tr k K | numfmt --from=auto"));
}

TEST_CASE_FIXTURE(Sandbox, "pipe-buffer -s gives a pipe's reader whole blocks") {
    for (const std::string producer : {"dd if=/dev/zero bs=7777 count=3000 status=none", "head -c 23331000 /dev/zero"})
        CHECK(run_and_capture(producer + " | ./pipe-buffer -q -s 64k | dd bs=64k of=/dev/null 2>&1 | sed -n 1p") ==
              "356+1 records in\n");
}

TEST_CASE_FIXTURE(Sandbox, "pipe-buffer takes mbuffer's other options") {
    const std::string messages = run_and_capture("echo text | ./pipe-buffer -q -m 1M -L -A /bin/false -n 1 -u 5 -d "
                                                 "--direct --no-direct -4 -v error --pid -H 2>&1");
    CHECK(contains(messages, "pipe-buffer: PID is "));
    CHECK(messages.ends_with("text\nMD5 hash: " + run_and_capture("echo text | md5sum | cut -c1-32")));
    expect_failure("./pipe-buffer -A 'mt eject'", 2, "no tape volumes");
}

TEST_CASE_FIXTURE(Sandbox, "pipe-buffer's status has its own row, and under -v reaches the terminal") {
    SKIP_UNLESS(run_and_check("command -v tmux"), "tmux is not installed");
    cleanup_script = "tmux -S socket kill-server";
    run_and_capture(R"sh(mkfifo idle; get_screen() { tmux -S socket capture-pane -pt $1; }
        tmux -S socket new -ds rows './meter -cN first <>idle | ./pipe-buffer | ./meter -cN last'
        tmux -S socket new -ds captured './pipe-buffer -v 1 <>idle 2>log'
        wait_until '(($(get_screen rows | grep -c "first:\|% full\|last:") == 3))'
        wait_until 'get_screen captured | grep -q "% full"')sh");
}
