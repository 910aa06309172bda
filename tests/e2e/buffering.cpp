// The queue and the fan-out, through meter and pipe-buffer.
#include "sandbox.hpp"

namespace {

const std::vector<std::string> buffers{"./meter -q -B", "./pipe-buffer -q -m"};

} // namespace

TEST_CASE_FIXTURE(Sandbox, "a buffer stores a whole burst while its reader is busy") {
    run_and_capture("./write --random --bytes 60M >f");
    for (const std::string& buffer : buffers) {
        program = buffer;
        run_and_capture(R"(rm -f sent; { cat f; touch sent; } | $PROG 64M --json 2>report |
            { wait_until '[[ -e sent ]]' && cat; } | cmp - f)");
        run_and_capture("jq -e '.buffer_size == 67108864 and .buffer_peak_bytes > 60e6 and .complete' report");
        run_and_capture("cat f | $PROG 1M --json 2>report | { wait_until_full; sleep .7; cat; } | cmp - f");
        run_and_capture("jq -e '.buffer_peak_bytes == 1048576 and .buffer_full_seconds > 0.2' report");
        run_and_capture("{ echo; wait_until_drained; sleep .7; } | $PROG 1M --json 2>&1 >/dev/null | jq -e "
                        "'.buffer_empty_seconds > 0.2'");
    }
    run_and_capture(R"(./meter -fT -B 1M -i .1 f 2>log | wait_until "grep -qF '{100%}' log")");
}

TEST_CASE_FIXTURE(Sandbox, "a buffer passes a line on at once, and ends when its reader closes the pipe") {
    const std::string send_line = "rm -f idle; mkfifo idle; exec 3<>idle; echo line >&3; ";
    CHECK(run_and_capture(send_line + "timeout 20 ./meter -q -B 1G <idle | head -n 1") == "line\n");
    run_and_capture("./meter -q -B 16M </dev/zero | head -c 50M >/dev/null");

    // For pipe-buffer it is an error, which the next write detects.
    const std::string message = "standard output: write error: Broken pipe";
    expect_failure(send_line + "timeout 20 ./pipe-buffer -q -m 1G <idle | { head -n 1 >first; exec <&-; echo >&3; }", 1,
                   message);
    CHECK(read_file("first") == "line\n");
    expect_failure("./pipe-buffer -q -m 16M </dev/zero | head -c 50M >/dev/null", 1, message);
}

TEST_CASE_FIXTURE(Sandbox, "a buffer allocates memory as it fills, and releases it as it drains") {
    SKIP_UNLESS(!sanitized, "the sanitizers take memory of their own");
    run_and_capture(R"sh(mkfifo in out; ./pipe-buffer -q -m 1G <in >out & pid=$!
        get_rss_mib() { awk '/VmRSS/ { print int($2 / 1024) }' /proc/$pid/status; }
        exec 3>in 4<out
        (($(get_rss_mib) < 8))
        dd if=/dev/zero bs=7001 count=30000 status=none >&3
        (($(get_rss_mib) > 190 && $(get_rss_mib) < 232))
        head -c 210030000 <&4 >/dev/null
        wait_until '(($(get_rss_mib) < 16))')sh");
}

TEST_CASE_FIXTURE(Sandbox, "many small files get no buffer, and an error message keeps its position in the output") {
    run_and_capture("seq 100000 >whole; mkdir parts; split -a 3 -l 100 whole parts/");
    run_and_capture("./meter --json parts/* 2>report | cmp - whole");
    run_and_capture("jq -e '.buffer_size == null' report");
    run_and_capture("./meter -q parts/* -o copy && cmp copy whole");
    if (!sanitized) run_and_capture("(ulimit -v 6000; exec ./meter -q parts/*) | { wait_until_full; cmp - whole; }");
    run_and_capture("require_status 2 ./meter -q parts/* missing parts/aaa >merged 2>&1");
    CHECK(run_and_capture("sed -n '100000,100002p' merged") ==
          "100000\nmeter: missing: No such file or directory\n1\n");
}

TEST_CASE_FIXTURE(Sandbox, "a copy that proves fast in its first millisecond and then stalls is still watched") {
    run_and_capture("truncate -s 1G sparse");
    const std::string stalled = "save_status timeout -s KILL 10 ./meter -q --stall-timeout .1 sparse 2>log | "
                                "{ head -c 1500K >/dev/null; wait_until '[[ -s status ]]'; }";
    for (int attempt = 0; attempt < 10; ++attempt)
        CHECK(run_and_capture("rm -f status; " + stalled + "; cat status") == "16\n");
}

TEST_CASE_FIXTURE(Sandbox, "a long, fast stream arrives whole, is counted right, and gets no buffer or extra thread") {
    SKIP_UNLESS(!sanitized, "the sanitizers are too slow for 6 GiB, and start threads of their own");
    run_and_capture(R"(./write --random --bytes 2G | ./meter -P pid --json 2>report | {
        ./read --verify --bytes 2G < <(./meter -q --zero-copy -Ss 2000M; get_thread_count $(<pid) >threads; cat); })");
    CHECK(read_file("threads") == "2\n");
    CHECK(run_and_capture("get_field bytes <report") == "2147483648\n");
    CHECK(run_and_capture("get_field complete <report") == "true\n");
    CHECK(run_and_capture("get_field buffer_size <report") == "null\n");
    run_and_capture("./meter --json </dev/zero 2>report | ./read --bytes 4G");
    run_and_capture("jq -e '.bytes >= 4294967296 and .bytes <= 4294967296 + 1048576 and .complete == false' report");
}

TEST_CASE_FIXTURE(Sandbox, "a buffer's size may be a percentage, and must fit in memory") {
    write_file("existing", "content");
    for (const std::string& buffer : buffers) {
        program = buffer;
        run_and_capture(R"sh(size=$($PROG 1% --json 2>&1 | get_field buffer_size)
            awk -v size=$size '/MemTotal/ { exit !(size > 0 && size <= $2 * 10.25) }' /proc/meminfo)sh");
        const bool is_meter = contains(buffer, "meter");
        expect_failure(std::string("$PROG 900T ") + (is_meter ? "" : "--strict -f") + " -o existing", is_meter ? 16 : 1,
                       "of memory");
        expect_failure("$PROG 101%", is_meter ? 64 : 2, "a percentage from 0 to 100");
    }
    CHECK(read_file("existing") == "content");
}

TEST_CASE_FIXTURE(Sandbox, "every output gets every byte, and the slowest is named") {
    run_and_capture("./write --random --bytes 30M >f; mkfifo fifo");
    for (const std::string& buffer : buffers) {
        program = buffer;
        run_and_capture(R"(rm -f a b; { wait_until_full; sleep 1; cmp - f; } <fifo & reader=$!
            ./pipe_peer vmsplice 65536 <f | $PROG 4M -o a -o - -o fifo -o b --json 2>report |
                ./pipe_peer hold | cmp - f
            wait $reader; cmp a f; cmp b f)");
        CHECK(run_and_capture("get_field slowest_output <report") == "fifo\n");
    }
    run_and_capture(R"({ wait_until 'grep -qs " fifo " log'; cat; } <fifo >copy &
        ./meter -f -w 120 -i .1 -o a -o fifo f 2>log; wait $!)");
    CHECK(run_and_capture("seq 5 | { ./meter -qlSs 2 -o a -o b; cat - a b; }") == "3\n4\n5\n1\n2\n1\n2\n");
}

TEST_CASE_FIXTURE(Sandbox, "an output that fails is dropped and the others finish") {
    run_and_capture("./write --random --bytes 30M >f");
    expect_failure("./meter -q -o /dev/full -o a f", 16, "/dev/full: write error: No space left on device");
    expect_failure("./meter -q -o no/where -o b f", 2, "no/where: No such file");
    expect_failure("./pipe-buffer -q -i f -o /dev/full -o c", 1, "/dev/full: write error");
    CHECK(run_script("./meter -q --checksum -o - -o d f | head -c 1").err.empty());
    expect_failure("./pipe-buffer -q -i f -o - -o e | head -c 1", 1, "standard output: write error: Broken pipe");
    run_and_capture("for copy in a b c d e; do cmp $copy f || exit; done");
    expect_failure("timeout 20 ./pipe-buffer -q -e -o /dev/full -o /dev/null </dev/zero", 1, "/dev/full: write error");
}

TEST_CASE_FIXTURE(Sandbox, "an output named twice, or that is an input, is refused before anything is truncated") {
    write_file("f", "input");
    write_file("existing", "content");
    run_and_capture("ln existing link");
    expect_failure("./meter -o existing -o new -o ./new f", 4, "./new: output is named twice");
    expect_failure("./meter -o existing -o link f", 4, "link: output is named twice");
    expect_failure("./meter -o - -o /dev/stdout f | cat", 4, "named twice");
    expect_failure("./meter -o existing -o f f", 4, "f: input file is output file");
    expect_failure("./pipe-buffer -f -o existing -f -o f <f", 1, "f: input file is output file");
    expect_failure("./pipe-buffer -l f -i f", 1, "the log is also");
    CHECK(run_and_capture("cat f existing; [[ ! -e new ]]") == "inputcontent");
}

TEST_CASE_FIXTURE(Sandbox, "pipe-buffer serves the command lines of replication tools under mbuffer's name") {
    run_and_capture("./write --random --bytes 3M >f; ln -s pipe-buffer mbuffer");
    for (const char* options : {"-R 100m -q -s 128k -m 16M", "-r 100M -q -s 128k -m 16M", "-v 1 -q -m 1% -r 50m -R 1g",
                                "-q -s 256k -W 600 -m 1G", "-q -s128k -m16M -R100M", "-q -b 10 -s 4k -P 80 -p 20"})
        CHECK(run_and_capture("cat f | ./mbuffer " + std::string(options) + " 2>&1 | cmp - f").empty());
    CHECK(contains(run_script("./mbuffer -i f -o /dev/null").err, "3MiB in "));
    for (const char* rate : {"-r", "-R"})
        run_and_capture("./mbuffer --json -i f -o /dev/null " + std::string(rate) +
                        " 10M 2>&1 | jq -e '.seconds > 0.29'");
    expect_failure("mkfifo idle; ./mbuffer -W 0.2 <>idle", 1, "mbuffer: input: stalled");
    expect_failure("./mbuffer -T file", 2, "meter -U");
    expect_failure("./mbuffer -n 3", 2, "no tape volumes");
}

TEST_CASE_FIXTURE(Sandbox, "pipe-buffer overwrites no file without -f") {
    write_file("a", "old\n");
    write_file("b", "old\n");
    expect_failure("echo new | ./pipe-buffer -q -f -o a -o b", 1,
                   "b: File exists; to overwrite it, put -f before its -o");
    CHECK(run_and_capture("echo more | ./pipe-buffer -q -c --append -o a; cat a b") == "new\nmore\nold\n");
    CHECK(run_script("./pipe-buffer -q -l log -o b").err.empty());
    CHECK(contains(read_file("log"), "b: File exists"));
    CHECK(contains(run_and_capture("echo | ./pipe-buffer -q -l log; cat log"), "1B in "));
    CHECK(run_and_capture("rm log; ./pipe-buffer -qQ -l log; require_status 1 ./pipe-buffer -v 0 -o b 2>&1; cat log")
              .empty());
}

TEST_CASE_FIXTURE(Sandbox, "pipe-buffer writes records of exactly -s to a character device") {
    SKIP_UNLESS(run_and_check("strace -o trace true") && !sanitized,
                "strace is missing, or its ptrace disturbs a sanitizer");
    CHECK(run_and_capture(R"(dd if=/dev/zero bs=777 count=1000 status=none |
        strace -f -e trace=write -P /dev/zero -o trace ./pipe-buffer -q -s 10k -o /dev/zero
        grep -o '= [0-9]*$' trace | uniq -c | awk '{ print $1, $3 }')") == "75 10240\n1 9000\n");
    CHECK(run_and_capture(R"(dd if=/dev/zero bs=777 count=1000 status=none |
        strace -f -e trace=write -P /dev/zero -o trace ./pipe-buffer -q -m 16M -P 80 -o /dev/zero
        grep -o '= [0-9]*$' trace | uniq -c | awk '{ print $1, $3 }')") == "47 16384\n1 6952\n");
}

TEST_CASE_FIXTURE(Sandbox, "btrbk replicates through pipe-buffer") {
    SKIP_UNLESS(run_and_check("command -v btrbk"), "btrbk is not installed");
    cleanup_script = "umount from to";
    SKIP_UNLESS(run_and_check(R"(for name in from to; do
        truncate -s 150M $name.img && mkdir $name && /sbin/mkfs.btrfs -q $name.img &&
            mount -o loop $name.img $name || exit
    done)"),
                "mounting btrfs needs root");
    run_and_capture(R"(mkdir bin; PATH=$PWD/bin:$PATH
        printf '#!/bin/sh\necho "$*" >>%s/calls; exec %s/pipe-buffer "$@"\n' "$PWD" "$PWD" >bin/mbuffer
        chmod +x bin/mbuffer
        btrfs subvolume create from/data; ./write --random --bytes 20M >from/data/file
        printf '%s\n' 'stream_buffer 64m' 'rate_limit 100m' "volume $PWD/from" "target $PWD/to" 'subvolume data' >conf
        btrbk -c conf run; echo more >>from/data/file; btrbk -c conf run
        cmp from/data/file "$(ls -d to/data.* | tail -n 1)/file")");
    CHECK(contains(read_file("calls"), "-m 64m"));
}
