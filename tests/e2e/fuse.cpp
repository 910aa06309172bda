// Files whose server misreports sizes, ignores offsets, hangs or fails. tests/helpers/faulty_fs.cpp lists them.
#include "sandbox.hpp"

namespace {

constexpr const char* no_fuse = "FUSE is not available";

struct Fuse : Sandbox {
    Fuse() {
        write_file("f", random_bytes(3'000'001));
        cleanup_script = "fusermount3 -uz mnt || umount -l mnt";
        mounted = run_and_check("mkdir mnt && ./faulty_fs f mnt");
    }

    int get_failure_status() const { return contains(program, "meter") ? 16 : 1; }

    bool mounted = false;
};

const std::vector<std::string> readers{
    "./meter -q", "./meter -qK", "./meter -q --zero-copy", "./uringcat", "./uringcat --buffered --depth 1",
    "./mmapcat"};

} // namespace

TEST_CASE_FIXTURE(Fuse, "FUSE files come out as cat prints them") {
    SKIP_UNLESS(mounted, no_fuse);
    for (const std::string name : {"less", "more", "zero", "cached", "dribble", "streamed", "unseekable"}) {
        for (const std::string& reader : readers) {
            program = reader;
            const std::string file = " mnt/" + name + (name == "cached" ? "$$" : "");
            run_and_capture("$PROG" + file + " | cmp - f");
            run_and_capture("$PROG" + file + " >copy && cmp copy f");
        }
        CHECK(run_and_capture("./read --method=splice --all --json <mnt/" + name + " | get_field bytes") ==
              "3000001\n");
        CHECK(run_and_capture("./offread --json mnt/" + name + " | get_field bytes") == "3000001\n");
    }
    for (const std::string name : {"less", "unseekable"})
        run_and_capture("./uringcat --range 2000000:10 mnt/" + name + " | cmp - <(tail -c +2000001 f | head -c 10)");
    expect_failure("./mmapcat --range 4000000: mnt/more", 1, "runs past the end");
}

TEST_CASE_FIXTURE(Fuse, "io_uring asks again for the rest of a short read") {
    SKIP_UNLESS(mounted && run_and_check("./uringcat --strict --buffered f"), "FUSE or io_uring is not available");
    run_and_capture("./uringcat --strict --buffered --depth 1 --json mnt/dribble 2>report | cmp - f");
    CHECK(run_and_capture("get_field method <report") == "io_uring\n");
}

TEST_CASE_FIXTURE(Fuse, "a failed read of a file is an error, after a true prefix") {
    SKIP_UNLESS(mounted, no_fuse);
    for (const std::string& reader : readers) {
        program = reader;
        expect_failure("$PROG mnt/broken >copy", get_failure_status(),
                       "mnt/broken: read error: Input/output error (at offset 15");
        CHECK(read_file("f").starts_with(read_file("copy")));
        expect_failure("$PROG mnt/again >copy", get_failure_status(),
                       "mnt/again: read error: Resource temporarily unavailable");
    }
}

TEST_CASE_FIXTURE(Fuse, "a failed write or close of a file is an error, whatever its code") {
    SKIP_UNLESS(mounted, no_fuse);
    for (const char* writer : {"./meter -f -i .01 f", "./uringcat f", "./mmapcat f", "./write --bytes 1M"}) {
        program = writer;
        expect_failure("$PROG >mnt/epipe", get_failure_status(), "write error: Broken pipe");
        expect_failure("$PROG >mnt/reset", get_failure_status(), "write error: Connection reset by peer");
        expect_failure("$PROG >mnt/over-quota", get_failure_status(), "write error: Disk quota exceeded");
    }
    expect_failure("./write >mnt/reset", 1, "write error: Connection reset by peer");
}

TEST_CASE_FIXTURE(Fuse, "the display interrupts no request") {
    SKIP_UNLESS(mounted, no_fuse);
    run_and_capture("timeout 20 ./meter -f -i .01 mnt/restarts | cmp - f");
    run_and_capture("echo text | timeout 20 ./meter -fY -i .01 -o mnt/restarts");
}

TEST_CASE_FIXTURE(Fuse, "a read that hangs delays neither the bytes before it, the display nor a stop") {
    SKIP_UNLESS(mounted, no_fuse);
    for (const std::string& reader : cats) {
        program = reader;
        run_and_capture(R"sh($PROG mnt/hangs >copy & wait_until '(($(stat -c %s copy) == 1500000))' || exit
            SECONDS=0; kill $!; wait $! || true; ((SECONDS < 10)))sh");
    }
    expect_failure(
        "timeout -s KILL 10 ./meter -n -i .05 --stall-timeout .5 mnt/hangs >copy 2>log || { s=$?; cat log >&2; exit "
        "$s; }",
        16, "input: stalled");
    run_and_capture("(($(grep -c '^49$' log) > 3))");
}
