// Signals, scheduling, timeouts and control requests act on a transfer that is blocked or busy.
#include "sandbox.hpp"

namespace {

// `require_exit PID` allows 3 s: the 1 s that a program may take, and a margin for a loaded machine.
constexpr const char* signal_functions = R"sh(require_exit() { timeout 3 sh -c "
    while grep -qs '^State:.[^Z]' /proc/$1/status; do sleep .01; done"; }
terminate_when_blocked() { wait_until_started $1; wait_until "has_state $1 S"; kill $1; require_exit $1; }
# For a program that may also avoid the blocking call, and exit.
terminate_if_blocked() { wait_until "has_exited $1 || has_state $1 S"; kill $1 || true; require_exit $1; }
rm -f idle full; mkfifo idle full
)sh";

struct Supervision : Sandbox {
    std::string run_with_signal_functions(const std::string& script) const {
        return run_and_capture(signal_functions + script);
    }
};

} // namespace

TEST_CASE_FIXTURE(Supervision, "SIGTERM ends a write to a pipe that has free bytes but no free slot") {
    write_file("small", random_bytes(20'000));
    for (const char* command : {"./meter -q small", "./uringcat small", "./mmapcat small", "./pipe-buffer -q -i small",
                                "./write --bytes 20000"}) {
        program = command;
        run_with_signal_functions(R"(exec 3<>full
            dd if=/dev/zero bs=$(($(getconf PAGESIZE) / 2 + 1)) count=16 status=none >&3
            $PROG >&3 & terminate_when_blocked $!)");
    }
}

TEST_CASE_FIXTURE(Supervision, "SIGTERM ends a program whose PID file or log is a blocked FIFO") {
    run_with_signal_functions("./meter -q -P full <>idle & terminate_if_blocked $!");
    run_with_signal_functions("./pipe-buffer -q -l full <>idle & terminate_when_blocked $!");
    run_with_signal_functions(R"(exec 3<>full; head -c $((16 * $(getconf PAGESIZE))) /dev/zero >&3
        ./pipe-buffer -q -l full -i missing & terminate_if_blocked $!)");
    run_with_signal_functions(R"(exec 3<>full; head -c $((16 * $(getconf PAGESIZE))) /dev/zero >&3
        ./pipe-buffer -q -l full <>idle & wait_until_started $!
        sleep 1.5 # The status is logged once a second.
        terminate_when_blocked $!)");
}

TEST_CASE_FIXTURE(Supervision, "SIGTERM to meter -M ends the command and the second meter") {
    for (const char* side : {"in", "out", "both"}) {
        program = std::string("./meter -q -M ") + side;
        run_with_signal_functions(R"(rm -f command; $PROG -- sh -c 'echo $$ >command; exec sleep 60' <>idle >copy &
            wait_until '[[ -s command ]]'; children=$(pgrep -P $!); kill $!
            for pid in $! $children $(<command); do require_exit $pid; done)");
    }
}

TEST_CASE_FIXTURE(Supervision, "taskset, renice and ionice act on the thread that copies, and are not undone") {
    SKIP_UNLESS(!sanitized, "the sanitizers are too slow for a fast relay");
    SKIP_UNLESS(run_and_check("(($(nproc) > 1)) && [[ -r /proc/self/io ]]"), "needs two CPUs and I/O accounting");
    for (const std::string& command : cats) {
        INFO(command);
        program = command;
        run_and_capture(R"sh(rm -f out; mkfifo out; ./write --pipe-size 1M | $PROG >out & pid=$!; exec <out
            get_cpu_list() { sed -n 's/^Cpus_allowed_list:\s*//p' "$@"; }
            get_main_thread_bytes() { sed -n 's/^rchar: //p' /proc/$pid/task/$pid/io; }
            ./read --bytes 500M >/dev/null
            get_cpu_list /proc/self/status | grep -o '[0-9]*$' >cpu
            taskset -acp $(<cpu) $pid; renice -n 19 -p $pid; ionice -c 2 -n 6 -p $pid
            before=$(get_main_thread_bytes); ./read --bytes 100M >/dev/null
            echo $(($(get_main_thread_bytes) - before)) >copied
            get_cpu_list /proc/$pid/task/*/status | sort -u >cpus
            cut -d ' ' -f 19 /proc/$pid/stat >nice; ionice -p $pid >io-priority)sh");
        // These commands act on the main thread, whose ID is the PID.
        CHECK(std::stoll(read_file("copied")) > 90 << 20);
        CHECK(read_file("cpus") == read_file("cpu"));
        CHECK(read_file("nice") == "19\n");
        CHECK(read_file("io-priority") == "best-effort: prio 6\n");
    }
}

TEST_CASE_FIXTURE(Supervision, "a socket whose reader takes 4 KiB 20 times a second is not stalled") {
    write_file("f", random_bytes(3'000'000));
    write_file("slow_reader.pl", R"(use Socket;
        socketpair my $reader, my $writer, AF_UNIX, SOCK_STREAM, 0 or die;
        if (!fork) { open STDOUT, ">&", $writer; exec @ARGV }
        close $writer;
        for (1 .. 60) { sysread $reader, $_, 4096; print; select undef, undef, undef, .05 }
        print while sysread $reader, $_, 1 << 20;
        wait; exit $? >> 8;)");
    for (const char* command : {"./meter -q --stall-timeout 1 f", "./pipe-buffer -q -W 1 -i f"}) {
        program = command;
        run_and_capture("perl slow_reader.pl $PROG | cmp - f");
    }
}

TEST_CASE_FIXTURE(Supervision, "a stall among several outputs names the output") {
    run_and_capture("mkfifo unread");
    const std::string arguments = " -o /dev/null -o unread </dev/zero 3<>unread";
    expect_failure("./meter -q --stall-timeout 1" + arguments, 16, "unread: stalled");
    expect_failure("./pipe-buffer -q -m 1M -W 1" + arguments, 1, "unread: stalled");
}

TEST_CASE_FIXTURE(Supervision, "meter stops waiting for a reader that takes nothing") {
    CHECK(run_and_capture(R"(echo text >small; save_status timeout -s KILL 8 ./meter -f small |
        { wait_until '[[ -s status ]]'; cat; })") == "text\n");
    CHECK(read_file("status") == "0\n");
}

TEST_CASE_FIXTURE(Supervision, "the status of -R to a stopped process says whether the change is applied") {
    for (const char* command : {"./meter -q -L 1000", "./pipe-buffer -q -R 1000"}) {
        program = command;
        INFO(program);
        const std::string rate_limit = run_with_signal_functions(R"($PROG <>idle & pid=$!; wait_until_listening $pid
            kill -STOP $pid; wait_until "has_state $pid T"
            save_status ./meter -R $pid -L 2000; kill -CONT $pid
            wait_until_listening $pid; ./meter -Q $pid --json | get_field rate_limit)");
        CHECK(rate_limit == (read_file("status") == "0\n" ? "2000\n" : "1000\n"));
    }
}

TEST_CASE_FIXTURE(Supervision, EXCLUSIVE_TEST("100 simultaneous -Q requests are all answered")) {
    SKIP_UNLESS(run_and_check("strace -o trace true") && !sanitized, "strace is missing, or disturbs a sanitizer");
    for (const char* command : {"./meter -q", "./pipe-buffer -q"}) {
        program = command;
        INFO(program);
        // The delay lets all clients connect before the first sends its request.
        CHECK(run_with_signal_functions(R"($PROG <>idle & pid=$!; wait_until_listening $pid
            for _ in {1..100}; do
                strace -o /dev/null -e inject=sendto,sendmsg:delay_enter=300000 ./meter -Q $pid --json &
            done | grep -c '"bytes"')") == "100\n");
    }
}
