#include "sandbox.hpp"

#include <algorithm>
#include <regex>

namespace {

bool matches_regex(const std::string& text, const char* pattern) {
    return std::regex_search(text, std::regex(pattern));
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, "lines from public scripts work as with pv") {
    write_file("f", random_bytes(123'456));
    CHECK(matches_regex(run_and_capture("cat f | ./meter -f -p -t -e -r -b -s 123456 2>&1 >copy && cmp f copy"),
                        R"(^ 120KiB 0:00:00 \[.*/s\] \[=+>\] 100% +\r\n$)"));
    CHECK(matches_regex(
        run_and_capture(
            "./meter -f -w 120 -i 10 -N joiner -F '%N => Rate:%r Avg:%a Elapsed:%t %e Bytes: %b %p' -s 1G f "
            "2>&1 >/dev/null"),
        R"(^   joiner: => Rate:\[.*\] Avg:\(.*\) Elapsed:0:00:00 +Bytes:  120KiB \[> +\]   0%)"));
    CHECK(run_and_capture("./meter -q -L 10m f 2>&1 | cmp - f; (./meter -n f | dd of=copy status=none) 2>&1") ==
          "100\n");
    CHECK(run_and_capture("./meter -cN in f | gzip | ./meter -cN out >f.gz && zcat f.gz | cmp - f").empty());
    run_and_capture("./meter --help | grep -- -F | grep FORMAT");
}

TEST_CASE_FIXTURE(Sandbox, "the closing line is the one that pv prints") {
    SKIP_UNLESS(run_and_check("command -v pv"), "pv is not installed");
    run_and_capture(R"(for size in 0 3 999 1023 1024 10239 1040000; do
        head -c $size <(yes) >f
        for flags in -fb -fbl -nb -nbl '-fbt -N name' '-n -s 2000000' '-nl -s 900000'; do
            # Debian's pv does not yet keep its fields at one width.
            diff -b <(./meter $flags f 2>&1 >/dev/null) <(pv $flags f 2>&1 >/dev/null) || exit
        done
    done)");
}

TEST_CASE_FIXTURE(Sandbox, "-S consumes no more than asked") {
    CHECK(run_and_capture("printf 0123456789 | { ./meter -qSs5; echo; cat; }") == "01234\n56789");
    CHECK(run_and_capture(
              "printf 0123456789 >f; for flag in -C -K --zero-copy; do { ./meter -qSs5 $flag; echo; cat; } <f | cat; "
              "done") == "01234\n5678901234\n5678901234\n56789");
    CHECK(run_and_capture("seq 9 12 | { ./meter -qlSs2; echo -; cat; }") == "9\n10\n-\n11\n12\n");
    CHECK(run_and_capture("printf 'a\\0b\\0c\\n' | ./meter -0nb 2>&1 >/dev/null") == "2\n");
}

TEST_CASE_FIXTURE(Sandbox, "the size comes from files, a redirected input or a path") {
    run_and_capture("mkdir -p d/e; printf 12345 >d/a; printf 123 >d/e/b; ln -s a d/link");
    const std::string size = " --json 2>&1 >/dev/null | get_field size";
    CHECK(run_and_capture("./meter d/a d/e/b" + size) == "8\n");
    CHECK(run_and_capture("{ head -c 2 >/dev/null; ./meter" + size + "; } <d/a") == "3\n");
    CHECK(run_and_capture("echo | ./meter d/a -" + size) == "null\n");
    CHECK(run_and_capture("./meter -s @d" + size) == "8\n");
    CHECK(run_and_capture("./meter -k -s 2k" + size) == "2000\n");
    expect_failure("./meter -s @none", 2, "none: No such file");
}

TEST_CASE_FIXTURE(Sandbox, "the bottleneck is named") {
    const std::string side = " --json 2>report";
    CHECK(run_and_capture("{ echo; wait_until_drained; sleep .4; } | ./meter" + side +
                          " | cat >/dev/null; get_field bottleneck <report") == "input\n");
    CHECK(run_and_capture("./write --bytes 9M | ./meter" + side +
                          " | { wait_until_full; sleep .4; cat >/dev/null; }; get_field bottleneck <report") ==
          "output\n");
    CHECK(run_and_capture("./meter -L 100K -Ss 40K /dev/zero" + side +
                          " >/dev/null; jq -r '.bottleneck, .seconds >= 0.39' report") == "limit\ntrue\n");
    CHECK(run_and_capture("seq 20 | ./meter -l -L 50" + side + " | wc -l; jq '.seconds >= 0.39' report") ==
          "20\ntrue\n");
}

TEST_CASE_FIXTURE(Sandbox, "the display keeps updating while either side stalls") {
    for (const std::string flags : {"", "-C"}) {
        run_and_capture("rm -f log; ./meter -f -i .05 " + flags +
                        R"( /dev/zero 2>log | wait_until '(($(tr -cd "\r" <log | wc -c) > 4))')");
        CHECK(contains(read_file("log"), "wait out"));
        run_and_capture("rm -f log; wait_until '(($(wc -l <log) > 4))' 2>/dev/null | ./meter --json-progress -i .05 " +
                        flags + " 2>log");
        CHECK(run_and_capture("jq -rs '.[2].bottleneck, .[-1].final' log") == "input\ntrue\n");
    }
}

TEST_CASE_FIXTURE(Sandbox, "-W and -D delay the display") {
    CHECK(run_and_capture("./meter -fW </dev/null 2>&1; echo | ./meter -f -D 30 2>&1") == "\n");
    CHECK(matches_regex(run_and_capture("{ sleep .5; echo; } | ./meter -W -ntb -i .2 2>&1 >/dev/null"),
                        R"(^0\.[01]\d+ 1\n$)"));
    CHECK(matches_regex(run_and_capture("echo | ./meter -qv 2>&1 >/dev/null"),
                        R"(^rate min/avg/max/mdev = [\d.]+/[\d.]+/[\d.]+/[\d.]+ B/s\n$)"));
}

TEST_CASE_FIXTURE(Sandbox, "--stall-timeout names the side") {
    expect_failure("mkfifo idle; ./meter --stall-timeout .2 <>idle", 16, "input: stalled");
    expect_failure("./meter --stall-timeout .2 idle", 16, "input: stalled");
    expect_failure("./meter --stall-timeout .2 -o idle /dev/zero", 16, "output: stalled");
    // A reader that takes a little at a time is slow, not stalled.
    run_and_capture(
        "head -c 200K /dev/zero >f; ./meter --stall-timeout .5 f | { for _ in {1..15}; do head -c 4K; sleep .05; done; "
        "cat; } | cmp - f");
    expect_failure("./meter --stall-timeout .2 /dev/zero 1<>idle", 16, "output: stalled");
    CHECK(run_and_capture(R"({ echo a; wait_until '[[ -e continued ]]'; echo b; } | ./meter --stall-timeout 1 -P pid |
        { read -r; kill -STOP $(<pid); sleep 1.2; kill -CONT $(<pid); touch continued; cat; })") == "b\n");
    CHECK(run_and_capture("printf abc | ./meter -L 4 --stall-timeout .2") == "abc");
}

TEST_CASE_FIXTURE(Sandbox, "outputs") {
    write_file("f", std::string(1'000'000, '\0') + random_bytes(5000) + std::string(2'000'001, '\0'));
    run_and_capture(R"(head -c 4M /dev/urandom >copy; ./meter -Y -o copy f; cmp f copy
        ./meter -O f >copy; cmp f copy; (($(stat -c %b copy) < 1000))
        head -c 3005001 /dev/urandom >copy; ./meter -O f 1<>copy; cmp f copy
        ./meter -O f >>copy; cmp copy <(cat f f); ./meter -B 1000 f | cmp - f
        ./meter -f -o copy f 2>&-; cmp f copy)");
    CHECK(run_and_capture("./meter -X --checksum f 2>&1") == run_and_capture("xxh128sum <f | cut -c1-32"));
    CHECK(run_and_capture("{ ./meter --checksum f | head -c 1 >/dev/null; } 2>&1").empty());
    expect_failure("./meter -o f f", 4, "input file is output file");
    expect_failure("./meter -o f <f", 4, "input file is output file");
    CHECK(read_file("f").size() == 3'005'001);
    expect_failure("./meter typo -o f", 2, "typo: No such file");
    expect_failure("mkdir dir; ./meter dir -o f", 16, "dir: read error");
    CHECK(read_file("f").size() == 3'005'001);
    expect_failure("./meter -o no/where f", 2, "no/where: No such file");
}

TEST_CASE_FIXTURE(Sandbox, "signals and the pid file") {
    const Result result =
        run_script(R"sh(mkfifo idle; ./meter -f -P pid <>idle & wait_until '[[ $(cat pid) == $! ]]' 2>/dev/null
        kill $!; wait $! || echo $?; ls pid 2>/dev/null)sh");
    CHECK(result.out == "32\n");
    CHECK(result.err.ends_with("\r\n"));
    write_file("f", "content");
    for (const char* script : {"./meter -P f f", "./meter -P f -o f", "./meter -P f >>f"})
        expect_failure(script, 1, "also an input or the output");
    CHECK(read_file("f") == "content");
    expect_failure("./meter -P no/where", 1, "no/where: No such file");
}

TEST_CASE_FIXTURE(Sandbox, "what is shown leaves out what the reader has not read") {
    run_and_capture("seq 1000 >f");
    for (const std::string flags : {"", "-l", "-B 1M"}) {
        run_and_capture("rm -f log; ./meter -n -i .05 f " + flags +
                        " 2>log | { wait_until '(($(wc -l <log) > 2))'; cat; } | cmp - f");
        CHECK(run_and_capture("head -n 2 log; tail -n 1 log") == "0\n0\n100\n");
    }
    CHECK(run_and_capture("{ ./meter -nb f | head -c 10 >/dev/null; } 2>&1") == "10\n");
    // A meter that shows nothing does not wait for its reader.
    run_and_capture("{ ./meter f; touch ended; } | wait_until '[[ -e ended ]]'");
}

TEST_CASE_FIXTURE(Sandbox, "-l counts files first") {
    const std::string size = " 2>&1 >copy | jq .size";
    CHECK(run_and_capture("seq 500000 >f; ./meter -l --json-progress f f" + size) == "1000000\n");
    CHECK(run_and_capture("{ read -r; ./meter -l --json-progress" + size + "; } <f; wc -l <copy") ==
          "499999\n499999\n");
    CHECK(run_and_capture("seq 5 | ./meter -l --json-progress f -" + size) == "null\n");
}

TEST_CASE_FIXTURE(Sandbox, "formats off a terminal, and bar styles") {
    write_file("f", "one\ntwo\n");
    CHECK(run_and_capture("./meter -fX -F $'%b\\t%3L\\n' f 2>&1") == "8.00  B\ttwo\n");
    CHECK(run_and_capture("./meter -fX -F '%100b%b' f 2>&1").size() == 109);
    CHECK(run_and_capture("./meter -fX -w 100 -F '%100b%b' f 2>&1").size() == 102);
    const std::string bars = " ./meter -fX -s 17 -u block -F '%11p|%4{bar-granular}|%4{bar-shaded}\n' f 2>&1";
    CHECK(run_and_capture("LC_ALL=C.UTF-8" + bars) == "[█   ]  47%|█▉  |█▓░░\n");
    CHECK(run_and_capture("LC_ALL=C" + bars) == "[>   ]  47%|>   |>   \n");
    CHECK(run_and_capture("./meter -X -N name --checksum f 2>&1") ==
          run_and_capture("xxh128sum <f | cut -c1-32 | sed 's/$/  name/'"));
}

TEST_CASE_FIXTURE(Sandbox, "--log prints dated lines and closes with the outcome") {
    const std::string date = R"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d )";
    const std::string log = run_and_capture("./meter --log -i .2 -N job -L 100K -Ss 50K -X /dev/zero 2>&1");
    CHECK_MESSAGE(matches_regex(log, ("^(" + date + R"(job: .{4}KiB +\d+% \[.*/s\] ETA 0:00:00 wait lim\n)+)" + date +
                                      R"(job: 50.0KiB 100% in 0:00:00 \[.*/s\] wait lim: done\n$)")
                                         .c_str()),
                  log);
    CHECK(contains(run_script("./meter --log missing").err, ": failed\n"));
    CHECK(run_script("run_and_terminate_after .1 ./meter --log -X /dev/zero").err.ends_with(": interrupted\n"));
}

TEST_CASE_FIXTURE(Sandbox, "-x repeats the line in the process title and the window title") {
    run_and_capture(R"(mkfifo idle; ./meter -q -i .05 -N $'a\e[2J' -x 'process:%1N %b so far' <>idle & echo text >idle
        wait_until "grep -qaF 'meter: a\x1b[2J: 5.00  B so far' /proc/$!/cmdline")");
    CHECK(contains(run_and_capture("script -qec './meter -X -x window:%b /proc/version' /dev/null"), "  B\x1b\\"));
    expect_failure("./meter -x wall", 64, "expected window, process");
}

TEST_CASE_FIXTURE(Sandbox, "-U stores all the input before it forwards any") {
    write_file("f", random_bytes(3'000'000));
    run_and_capture("mkdir tmp; cat f | TMPDIR=tmp ./meter -f -U - --json 2>log | cmp - f && rmdir tmp");
    CHECK(contains(read_file("log"), "(input): 2.86MiB"));
    CHECK(run_and_capture("tail -n 1 log | get_field size") == "3000000\n");
    CHECK(run_and_capture("seq 3 >g; sort -r g | ./meter -U kept -o g; cat g kept") == "3\n2\n1\n3\n2\n1\n");
    expect_failure("./meter -U f f", 4, "input file is output file");
    expect_failure("./meter -U - -o g f missing", 2, "nothing is forwarded");
    CHECK(read_file("g") == "3\n2\n1\n");
    expect_failure("./meter -U /dev/null f", 2, "not a regular file");
}

TEST_CASE_FIXTURE(Sandbox, "-M meters the sides of a command") {
    run_and_capture("seq 100000 >f; head -c 4000 f >part");
    for (const std::string side : {"in", "out", "both", "2"})
        run_and_capture("./meter -M " + side + " -- gzip -1 <f | zcat | cmp - f");
    run_and_capture(
        "./meter -f -M both -N a -N b -F $'%1N %b\\n' -F $'%1N %b %{ratio}\\n' -- head -c 1000 <part 2>log >copy");
    CHECK(run_and_capture("sort log | tail -n 1") == "b: 1000  B 4.000:1\n");
    CHECK(contains(run_script("./meter -f -M both -- cat <part").err, "1.000:1"));
    expect_failure("./meter -M in -- sh -c 'exit 3' <f", 1, "sh: ended with status 3");
    expect_failure("./meter -M out -- missing", 1, "missing: No such file");
    CHECK(run_and_capture("./meter -M out -- yes | head -n 1") == "y\n");
    CHECK(run_and_capture("./meter -M out -- grep SigBlk /proc/self/status") ==
          run_and_capture("grep SigBlk /proc/self/status"));
}

TEST_CASE_FIXTURE(Sandbox, "a hash or a message from one stacked meter leaves the others' rows alone") {
    SKIP_UNLESS(run_and_check("command -v tmux"), "tmux is not installed");
    cleanup_script = "tmux -S socket kill-server";
    write_file(
        "job",
        R"(seq 20; echo a >f; { cat; until [ -e go ]; do sleep .02; done; } </dev/null | ./meter -cbN idle -i .05 &
        until [ -e drawn ]; do sleep .02; done
        ./meter -cbN quick --checksum -X f; ./meter -cq a-file-with-a-long-name-that-is-not-there
        sleep 60)");
    const std::string screen = run_and_capture(R"(capture_screen() { tmux -S socket capture-pane -p; }
        tmux -S socket -f /dev/null new-session -d -x 50 -y 8 'sh job'
        wait_until 'capture_screen | grep -q idle:'; touch drawn
        wait_until 'capture_screen | grep -A 1 directory | grep -q "idle: 0.00  B"'
        capture_screen | grep . | tail -n 5)");
    CHECK(screen ==
          "    quick: 2.00  B\n" + run_and_capture("echo a | xxh128sum | cut -c1-32 | sed 's/$/  quick/'") +
              "meter: a-file-with-a-long-name-that-is-not-there:\nNo such file or directory\n     idle: 0.00  B\n");
}

TEST_CASE_FIXTURE(Sandbox, "stacked meters each keep a row, also at the bottom of the screen") {
    SKIP_UNLESS(run_and_check("command -v tmux"), "tmux is not installed");
    cleanup_script = "tmux -S socket kill-server";
    write_file("job",
               R"(seq 20; { echo a; until [ -e go ]; do sleep .02; done; } | ./meter -cbN one -i .05 |
            ./meter -cbN two -i .05 |
        { cat; echo more; } | ./meter -cbN three -i .05 >/dev/null; echo finished; sleep 60)");
    const std::string screens = run_and_capture(R"(capture_screen() { tmux -S socket capture-pane -p; }
        tmux -S socket -f /dev/null new-session -d -x 60 -y 8 'sh job'
        wait_until '[[ $(capture_screen | grep -c "2.00  B") == 3 ]]' && capture_screen | tail -n 4 && touch go &&
            wait_until 'capture_screen | grep -q finished' && capture_screen | tail -n 6)");
    CHECK(screens == "20\n      one: 2.00  B\n      two: 2.00  B\n    three: 2.00  B\n"
                     "20\n      one: 2.00  B\n      two: 2.00  B\n    three: 7.00  B\nfinished\n\n");
}
