// pipe-parallel, against the serial command.
#include "sandbox.hpp"

#include <random>

namespace {

// What each job gets, separated by "|".
constexpr const char* show_blocks = " sh -c 'cat; printf \"|\"'";

std::string generate_lines(std::mt19937& generator, size_t size, size_t max_length, char line_end) {
    std::string text;
    while (text.size() < size)
        text += std::string(generator() % max_length, static_cast<char>('a' + generator() % 26)) + line_end;
    if (generator() % 2 == 0) text += "unterminated";
    return text;
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, LONG_TEST("pipe-parallel gives the serial result for any blocks, jobs and records")) {
    // The delay makes the jobs finish out of order.
    write_file("filter", "sleep 0.00$(($$ * 7 % 10)); exec \"$@\"");
    const std::vector<std::pair<std::string, std::string>> filters{
        {"", "sed 's/^./<&>/'"},
        {"-0", "sed -z 's/.$/&&/'"},
        {"--record-lines 3", "paste - - -"},
        {"--bytes", "tr a-y b-z"},
        {"--header 2 --output-header 2", "awk 'NR == 2 { prefix = length } { print prefix, $0 }'"}};
    for (unsigned seed = 0; seed < 40; ++seed) {
        if (!is_sampled()) continue;
        std::mt19937 generator(seed);
        const auto& [options, filter] = filters[seed % filters.size()];
        const size_t block_size = 1 + generator() % (size_t{4} << generator() % 18);
        const size_t max_length = 1 + generator() % (size_t{4} << generator() % 16);
        write_file(
            "f", generate_lines(generator, block_size * (generator() % 25), max_length, options == "-0" ? '\0' : '\n'));
        const std::string command = "./pipe-parallel -j " + std::to_string(1 + generator() % 9) + " --block " +
                                    std::to_string(block_size) + ' ' + options + " sh filter " + filter;
        INFO("seed ", seed);
        run_and_capture(filter + " <f >expected; " + (seed % 2 == 0 ? "<f " : "cat f | ") + command +
                        " | cmp - expected");
    }
}

TEST_CASE_FIXTURE(Sandbox, "blocks are whole records, however the input arrives") {
    write_file("f", "a\nbb\nc\nlong line\nd\ne");
    for (const std::string input : {"cat f", "dd if=f bs=1 status=none"}) {
        program = "./pipe-parallel --block 6";
        CHECK(run_and_capture(input + " | $PROG" + show_blocks) == "a\nbb\n|c\n|long line\n|d\ne|");
        CHECK(run_and_capture(input + " | $PROG --record-lines 2" + show_blocks) == "a\nbb\n|c\nlong line\n|d\ne|");
        CHECK(run_and_capture(input + " | $PROG --header 1" + show_blocks) == "a\nbb\nc\n|a\nlong line\n|a\nd\ne|");
        CHECK(run_and_capture(input + " | $PROG --bytes" + show_blocks) == "a\nbb\nc|\nlong |line\nd|\ne|");
    }
    CHECK(run_and_capture("$PROG wc -l") == "0\n");
    CHECK(run_and_capture("echo title | $PROG --header 1" + std::string(show_blocks)) == "title\n|");
    CHECK(run_and_capture("{ printf 'a\\nb'; wait_until '[[ -s out ]]'; echo; } | $PROG --block-timeout 0.05" +
                          std::string(show_blocks) + " >out; cat out") == "a\n|b\n|");
}

TEST_CASE_FIXTURE(Sandbox, "a failed job ends the output after its own, and gives the status") {
    program = "./pipe-parallel -j 4 --block 2";
    const Result result = run_script("seq 9 | $PROG sh -c 'read n; echo $n; [ $n != 3 ] || exit 7'");
    CHECK(result.status == 7);
    CHECK(result.out == "1\n2\n3\n");
    CHECK(contains(result.err, "the block at offset 4 ended with status 7"));
    expect_failure("seq 9 | $PROG sh -c 'kill -KILL $$'", 137, "Killed");
    expect_failure("seq 9 | $PROG grep 5", 1, "--accept-status 1");
    CHECK(run_and_capture("seq 9 | $PROG --accept-status 1 grep 5") == "5\n");
    CHECK(run_and_capture("seq 300000 | ./pipe-parallel --block 1M head -n 1 | wc -l") == "2\n");
    CHECK(run_and_capture("echo '#!/missing' >script; echo unread | { require_status 127 $PROG missing; require_status "
                          "126 $PROG ./script; chmod +x script; require_status 127 $PROG ./script; cat; }") ==
          "unread\n");
}

TEST_CASE_FIXTURE(Sandbox, "a signal, a closed output and a failure leave no job running") {
    write_file("job",
               "trap '' TERM; read n; sleep 99 & echo $$ $! >>pids; echo $n\n"
               "if [ $n = $1 ]; then until [ $(wc -l <pids) = 3 ]; do sleep .01; done; exec >&-; exit 3; fi; wait");
    const std::string check = "; for pid in $(<pids); do wait_until \"has_exited $pid\"; done; rm pids";
    program = "./pipe-parallel -j 3 --block 2 sh job";
    run_and_capture(
        "seq 3 >f; : >pids; $PROG 0 <f & wait_until '(($(wc -l <pids) == 3))'; kill $!; require_status 143 wait $!" +
        check);
    run_and_capture(": >pids; save_status $PROG 0 <f | wait_until '(($(wc -l <pids) == 3))'; grep -x 141 status" +
                    check);
    run_and_capture(R"sh(sed -i 's/sleep 99 &/[ $n = 1 ] || sleep 99 \&/' job; require_status 3 $PROG 1 <f)sh" + check);
}

TEST_CASE_FIXTURE(Sandbox, "pipe-parallel's memory is bounded, and it runs with few descriptors") {
    CHECK(run_and_capture("ulimit -n 32; seq 40 | ./pipe-parallel -j 40 --block 1 sh -c 'sleep .02; cat'") ==
          run_and_capture("seq 40"));
    SKIP_UNLESS(!sanitized, "a sanitizer's own memory would be counted");
    CHECK(run_and_capture("seq 3 | ./pipe-parallel --json -j 3 --block 2 head -c 300M /dev/zero 2>report | wc -c") ==
          "943718400\n");
    run_and_capture("get_field max_rss_bytes <report | require_below 100000000");
    expect_failure("./pipe-parallel cat </dev/zero", 1, "the record at offset 0 is longer than 1GiB");
}

TEST_CASE_FIXTURE(Sandbox, "bytes stay right through jobs that splice their input onward") {
    run_and_capture("./write --random --bytes 200M | ./pipe-parallel --bytes -j 3 ./meter -q --zero-copy | ./meter -q "
                    "--zero-copy | ./read --verify --bytes 200M");
}
