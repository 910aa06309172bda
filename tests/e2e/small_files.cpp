// Runs of small files, which are read ahead in batches.
#include "sandbox.hpp"

#include <random>

namespace {

// d/100 to d/399, of which a few are empty or large.
void create_small_files(const Sandbox& box) {
    box.run_and_capture("mkdir d");
    std::mt19937 generator(1);
    for (unsigned index = 100; index < 400; ++index) {
        const size_t max_size = index % 29 == 0 ? 300'000 : 9000;
        box.write_file("d/" + std::to_string(index), random_bytes(index % 17 == 0 ? 0 : generator() % max_size, index));
    }
}

} // namespace

FOR_EACH_CAT("many small files come out as cat prints them, with errors in operand order") {
    create_small_files(box);
    box.run_and_capture(R"sh(operands=(d/1* first d d/2* /proc/version - second d/3* d/1*)
        echo input | require_status 1 cat "${operands[@]}" >expected
        echo input | save_status $PROG "${operands[@]}" 2>errors | cmp - expected
        (($(<status) != 0)); [[ $(cut -d' ' -f2 errors | xargs) == 'first: d: second:' ]]
        cat d/* >expected; $PROG d/* >out; cmp expected out
        (ulimit -n 8; $PROG d/*) | cmp - expected)sh");
    box.expect_failure("$PROG d/* >>d/250", is_meter ? 4 : 1, "d/250: input file is output file");
}

FOR_EACH_CAT("a file after a FIFO is read only once that has ended") {
    create_small_files(box);
    box.run_and_capture(R"sh(mkfifo fifo; $PROG d/1* fifo d/[23]* >out &
        { echo streamed; echo changed >d/205; echo changed >d/330; } >fifo; wait $!
        cat d/1* <(echo streamed) d/[23]* | cmp - out)sh");
}

TEST_CASE_FIXTURE(Sandbox, "small files keep meter's limits, and uringcat --strict still means io_uring") {
    create_small_files(*this);
    run_and_capture("cat d/* >all; ./meter --skip 70001 -Ss 300001 d/* | cmp - <(tail -c +70002 all | head -c 300001)");
    run_and_capture("./meter -lSs 2000 d/* | cmp - <(head -n 2000 all)");
    SKIP_UNLESS(run_and_check("./uringcat --strict d/100 >/dev/null"), "io_uring or O_DIRECT is refused");
    CHECK(run_and_capture("./uringcat --strict --json d/* 2>&1 >/dev/null | get_field method") == "io_uring\n");
}

TEST_CASE_FIXTURE(Sandbox, "-lS reads a seekable file in whole chunks, and leaves it after the last line") {
    write_file("f", std::string(3'000'000, 'x') + "\nrest\n");
    CHECK(run_and_capture("{ ./meter -lSs1 --json 2>report | wc -c; cat; } <f") == "3000001\nrest\n");
    run_and_capture("get_cpu_seconds <report | require_below 1");
}
