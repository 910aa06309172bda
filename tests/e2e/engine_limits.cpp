// A shortage of memory, threads or descriptors for an optimization is not fatal.
#include "sandbox.hpp"

namespace {

// `run_with_process_limit COUNT ARGUMENT...` runs meter as a user that has no other process.
constexpr const char* process_limit_function = R"sh(chmod 777 .; cp meter unprivileged; chmod a+r f
run_with_process_limit() {
    local id=$((1000000 + $$))
    setpriv --reuid $id --regid $id --clear-groups prlimit --nproc=$1 ./unprivileged -q "${@:2}"
}
)sh";

bool can_change_user(const Sandbox& box) {
    return !sanitized && box.run_and_check("setpriv --reuid 1000000 --regid 1000000 --clear-groups prlimit true");
}

constexpr const char* no_user_change = "changing the user needs root, and a sanitizer needs threads of its own";

} // namespace

TEST_CASE_FIXTURE(Sandbox, "a buffer that cannot grow counts as full, and the stream waits") {
    SKIP_UNLESS(!sanitized, "the sanitizers reserve terabytes of address space");
    run_and_capture("./write --random --bytes 220M >f");
    for (const char* command : {"./pipe-buffer -q -m 200M", "./meter -q -B 200M"}) {
        for (const std::string limit : {"300000", "150000"}) {
            program = command;
            // The input is a file, so every thread sleeps only once the buffer is full.
            run_and_capture("rm -f out; mkfifo out; (ulimit -v " + limit + R"sh(; exec $PROG <f >out) & exec <out
                wait_until_full; wait_until "! grep -qs '^State:.[RD]' /proc/$!/task/*/status"
                cmp - f; wait $!)sh");
        }
    }
}

TEST_CASE_FIXTURE(Sandbox, "-K into a file works without threads for io_uring") {
    SKIP_UNLESS(can_change_user(*this), no_user_change);
    write_file("f", random_bytes(20 << 20));
    for (const std::string count : {"1", "2", "3"})
        run_and_capture(process_limit_function + ("rm -f o; run_with_process_limit " + count + " -K -o o f; cmp f o"));
}

TEST_CASE_FIXTURE(Sandbox, "writing a block device works without threads for io_uring") {
    SKIP_UNLESS(can_change_user(*this), no_user_change);
    cleanup_script = "losetup -d $(<device)";
    SKIP_UNLESS(run_and_check("truncate -s 40M image; losetup -f --show image >device"), "loop devices need root");
    unsigned seed = 0;
    for (const std::string arguments : {"1", "2", "3", "1 -K", "2 -K", "3 -K"}) {
        write_file("f", random_bytes(20 << 20, ++seed));
        // A node of its own lets the user reopen the device.
        run_and_capture(process_limit_function + (R"(rm -f node; mknod -m 666 node b $(stat -c '0x%t 0x%T' $(<device))
            run_with_process_limit )" + arguments +
                                                  " f f >node; cat f f | cmp - image"));
    }
}

TEST_CASE_FIXTURE(Sandbox, "1,000 small files need few descriptors") {
    run_and_capture("seq 100000 >whole; mkdir parts; split -a 3 -l 100 whole parts/");
    for (const std::string& command : cats) {
        program = command;
        // The script inherits only the standard descriptors, so this equals a limit of 11 with one more inherited.
        run_and_capture("(ulimit -n 10; exec $PROG parts/*) | cmp - whole");
        run_and_capture("(ulimit -n 10; exec $PROG parts/*) >copy; cmp copy whole");
    }
}

TEST_CASE_FIXTURE(Sandbox, "400 outputs fit in 1,024 descriptors") {
    write_file("f", random_bytes(50'000));
    for (const char* command : {"./meter -q", "./meter -q f", "./pipe-buffer -q", "./pipe-buffer -q -i f"}) {
        program = command;
        run_and_capture(R"(rm -rf copies; mkdir copies
            (ulimit -n 1024; exec $PROG $(printf -- '-o copies/%d ' {1..400}) <f)
            cat copies/* | cmp - <(cat $(printf 'f %.0s' {1..400})))");
    }
}
