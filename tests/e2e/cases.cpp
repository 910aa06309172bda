// The failures that users of cat, pv and their fast rewrites have met, for each program that prints what cat prints.
#include "endpoint.hpp"

#include <sys/prctl.h>

#include <csignal>

namespace {

FOR_EACH_CAT("a file overwritten after the program has ended arrives as it was") {
    // The larger file is long enough for the vmsplice path, and its end is still in the pipes.
    CHECK(box.run_and_capture(R"(for size in 49152 20000000; do
        head -c $size /dev/zero | tr '\0' A >f; rm -f done
        { $PROG f; tr A B <f | dd of=f conv=notrunc status=none; touch done; } |
            { head -c $((size - 49152)); wait_until '[[ -e done ]]'; cat; } | tr -d A | wc -c
    done)") == "0\n0\n");
}

FOR_EACH_CAT("every byte is right through splicing relays and a slow reader") {
    box.run_and_capture(R"(./write --random --seed 7 --bytes 64M >f
        $PROG f | ./meter -q --zero-copy | ./pipe_peer hold |
            { head -c 20M; wait_until_full; head -c 42M; wait_until_full; cat; } | cmp - f)");
}

FOR_EACH_CAT("appending and sharing a log overwrite nothing") {
    CHECK(box.run_and_capture("echo old >log; echo new >f; $PROG f >>log; cat f | $PROG >>log; cat log") ==
          "old\nnew\nnew\n");
    CHECK(box.run_and_capture(R"(head -c 20M /dev/zero | tr '\0' A >a; tr A B <a >b
        { $PROG a & cat b | $PROG & cat a | $PROG; wait; } >log; tr -cd A <log | wc -c; tr -cd B <log | wc -c)") ==
          "41943040\n20971520\n");
}

FOR_EACH_CAT("a file is not copied onto itself") {
    box.write_file("f", "content");
    for (const char* script : {"$PROG f >>f", "$PROG <f >>f", "ln -f f g; $PROG g 1<>f"})
        box.expect_failure(script, is_meter ? 4 : 1, "input file is output file");
    CHECK(box.read_file("f") == "content");
    box.expect_failure("$PROG f empty >empty", is_meter ? 4 : 1, "empty: input file is output file");
    CHECK(box.read_file("empty") == "content");
}

FOR_EACH_CAT("virtual files come out as cat prints them") {
    box.write_file("f", random_bytes(300'000));
    box.run_and_capture(R"(system=$(ls /sys/kernel/mm/transparent_hugepage/enabled /sys/devices/system/cpu/online)
        files="/proc/version f /proc/filesystems $system /proc/cpuinfo"
        cmp <($PROG $files | grep -aiv mhz) <(cat $files | grep -aiv mhz))");
}

FOR_EACH_CAT("boundary sizes") {
    box.write_file("all", random_bytes(3'000'000));
    box.run_and_capture(R"(for size in 0 1 511 4095 4097 2097151 2097152 2097153; do
        head -c $size all >f$size; $PROG f$size | cmp - f$size; $PROG f$size >copy; cmp copy f$size
    done; $PROG f* f* | cmp - <(cat f* f*))");
}

FOR_EACH_CAT("a sparse file past 4 GiB, in flat memory") {
    SKIP_UNLESS(is_sampled(), not_sampled);
    box.run_and_capture(R"(echo start >f; truncate -s 4294967301 f; echo end >>f
        $PROG --json f 2>report | cmp - f; rm f)");
    if (!sanitized)
        box.run_and_capture(is_meter ? "get_field max_rss_bytes <report | require_below 33554432"
                                     : "get_field max_rss_bytes <report | require_below 67108864");
}

FOR_EACH_CAT("a shared input is read from its offset and left at its end") {
    const std::string content = random_bytes(1'000'000);
    box.write_file("f", content);
    CHECK((box.run_and_capture("{ dd bs=5 count=1 status=none >/dev/null; $PROG - f -; cat; } <f") ==
           content.substr(5) + content));
}

FOR_EACH_CAT("bad inputs are named and the rest is printed") {
    box.write_file("f", "content");
    const Result result = box.run_script("mkdir dir; $PROG missing dir f");
    CHECK(result.status == (is_meter ? 2 + 16 : 1));
    CHECK(result.out == "content");
    CHECK(contains(result.err, "missing: No such file or directory\n"));
    CHECK(contains(result.err, "dir: read error: Is a directory\n"));
}

FOR_EACH_CAT("a bad output is a write error") {
    box.write_file("f", "content");
    box.expect_failure("$PROG f >/dev/full", is_meter ? 16 : 1,
                       "standard output: write error: No space left on device");
    box.expect_failure("$PROG f >&-", is_meter ? 16 : 1, "standard output: write error: Bad file descriptor");
    box.expect_failure("echo | $PROG f 1<&0", is_meter ? 16 : 1, "Bad file descriptor");
    box.expect_failure("$PROG <&-", is_meter ? 16 : 1, "standard input: read error: Bad file descriptor");
}

FOR_EACH_CAT("the program ends when its reader closes the pipe") {
    // As cat and pv do.
    CHECK(box.run_and_capture("save_status $PROG /dev/zero | head -c 10M >/dev/null; cat status") ==
          (is_meter ? "0\n" : "141\n"));
    box.run_and_capture("mkfifo idle; exec 3<>idle; echo line >&3; timeout 20 $PROG <idle | head -n 1");
}

FOR_EACH_CAT("one short line is passed on at once, and waiting for more is not busy") {
    CHECK(box.run_and_capture(
              R"({ echo one; wait_until '[[ -e seen ]]' && sleep .5 && echo two; } | $PROG --json 2>report |
        { read -r line; echo $line; touch seen; cat; } && get_cpu_seconds <report | require_below 0.2 >/dev/null)") ==
          "one\ntwo\n");
}

FOR_EACH_CAT("a FIFO is not opened before the preceding operands are copied") {
    CHECK(box.run_and_capture(R"(echo one >f; mkfifo later
        $PROG f later | { read -r line; echo $line; echo two >later; cat; })") == "one\ntwo\n");
}

FOR_EACH_CAT("a file that grows or shrinks meanwhile gives only bytes that it held") {
    const std::string content = random_bytes(60'000'000);
    box.write_file("f", content);
    CHECK((box.run_and_capture("$PROG f | { head -c 100000; echo more >>f; cat; }") == content + "more\n"));
    for (const char* size : {"40000123", "1000", "0"}) {
        box.write_file("f", content);
        const std::string received =
            box.run_and_capture("$PROG f | { head -c 100000; truncate -s " + std::string(size) + " f; cat; }");
        CHECK(content.starts_with(received));
        CHECK(received.size() >= std::stoul(size));
        CHECK(received.size() < content.size());
    }
}

FOR_EACH_CAT("tight limits only slow it down") {
    box.write_file("f", random_bytes(40'000'000));
    // AddressSanitizer reserves terabytes of address space.
    box.run_and_capture(std::string(sanitized ? "" : "ulimit -v 262144; ") + R"(ulimit -l 64; ulimit -n 20
        cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
        $PROG f f | cmp - <(cat f f); taskset -c $cpu $PROG f | taskset -c $cpu cmp - f)");
}

FOR_EACH_CAT("little address space only slows it down") {
    if (sanitized) return;
    box.write_file("f", random_bytes(40'000'000));
    box.run_and_capture("(ulimit -v 20000; exec $PROG f f) | cmp - <(cat f f)");
    box.run_and_capture("cat f | (ulimit -v 6000; exec $PROG) | cmp - f");
}

FOR_EACH_CAT("the caller's alarm and choice about SIGPIPE are kept") {
    box.run_and_capture("mkfifo idle");
    CHECK(box.run_script("perl -e 'alarm 1; exec @ARGV' $PROG <>idle").status == 128 + SIGALRM);
    if (is_meter) return;
    box.expect_failure("trap '' PIPE; $PROG /dev/zero | true", 1, "standard output: write error: Broken pipe");
}

FOR_EACH_CAT("the report gives no hash of a part") {
    box.write_file("f", "content");
    const std::string fields = " 2>&1 >/dev/null | tail -n 1 | jq -c '[.complete, (.checksum | type)]'";
    CHECK(box.run_and_capture("$PROG --json --checksum f" + fields) == "[true,\"string\"]\n");
    CHECK(box.run_script("$PROG --json --checksum f missing" + fields).out == "[false,\"null\"]\n");
    if (!is_meter) return;
    box.run_and_capture("$PROG --json --checksum /dev/zero 2>report | head -c 1M >/dev/null");
    CHECK(box.run_and_capture("jq -c '[.complete, .checksum]' report") == "[false,null]\n");
}

FOR_EACH_CAT("huge pages that are refused only slow it down") {
    box.write_file("f", random_bytes(20'000'000));
    // Children inherit this.
    REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    box.run_and_capture("$PROG f | cmp - f && ./write --random --bytes 30M | $PROG | ./read --verify --bytes 30M");
    CHECK(box.run_and_capture("./write --pages huge --bytes 4M --json 2>&1 >/dev/null | get_field huge_pages") ==
          "false\n");
    prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
}

FOR_EACH_CAT("stopping and continuing loses nothing") {
    box.write_file("f", random_bytes(30'000'000));
    box.run_and_capture(R"(mkfifo fifo; $PROG f - <<<end >fifo & pid=$!
        { for _ in {1..10}; do
            head -c 2000000; kill -STOP $pid; wait_until "has_state $pid T"; kill -CONT $pid
        done; cat; } <fifo | cmp - <(cat f; echo end) && wait $pid)");
}

FOR_EACH_CAT("control characters in a file name are escaped") {
    const Result result = box.run_script(R"(name=$'a"b,c\nd\e[31m\xff'; mkdir "$name"; ln -s /proc/version "$name/v"
        $PROG --json "$name/v" 2>json >/dev/null; $PROG --csv --csv-header "$name/v" 2>csv >/dev/null
        $PROG "$name/none" && exit 1
        jq -e .bytes json && [[ $(wc -l <csv) == 2 ]] && ! grep -q $'\e' json csv)");
    CHECK(result.status == 0);
    CHECK(contains(result.err, R"(a"b,c\x0ad\x1b[31m\xff/none: No such file)"));
}

} // namespace
