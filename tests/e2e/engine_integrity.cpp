// No byte is invented or lost, however the input changes and however the program ends.
#include "sandbox.hpp"

namespace {

constexpr long long max_bytes_in_flight = 1 << 20;
constexpr long long shared_input_size = 20 << 20;
constexpr const char* no_loop_mount = "mounting a loop device needs root, and mkfs";

const std::vector<std::string> sparse_readers{"./meter -q", "./meter -qK", "./meter -q -B 1M",
                                              "./uringcat", "./mmapcat",   "./pipe-buffer -q -m 1M -i"};

struct Integrity : Sandbox {
    Integrity() { run_and_capture("./write --random --bytes 20M >f"); }

    long long run_and_parse(const std::string& script) const { return std::stoll(run_and_capture(script)); }
    long long get_size(const std::string& name) const { return run_and_parse("stat -c %s " + name); }
    long long get_excess_allocation(const std::string& name) const {
        return run_and_parse("echo $(($(stat -c '%b * %B - %s' " + name + ")))");
    }
    bool is_prefix(const std::string& part, const std::string& whole) const {
        return run_and_check("cmp -n $(stat -c %s " + part + ") " + part + ' ' + whole);
    }
    // Mounts a file system on "mnt". Its file "filler" leaves about 9 MiB free.
    bool mount_almost_full(const std::string& type) {
        cleanup_script = "umount mnt";
        program = type;
        return run_and_check(R"sh(PATH=$PATH:/sbin; truncate -s 320M image; mkdir mnt
            if [[ $PROG == ext4 ]]; then mkfs.ext4 -q -b 4096 -m 0 image; else mkfs.$PROG -q image; fi
            mount -o loop image mnt; fallocate -l $(($(stat -fc '%a * %S' mnt) - 9500000)) mnt/filler)sh");
    }
    void check_direct_write_to_full_disk(const std::string& type) {
        SKIP_UNLESS(mount_almost_full(type), no_loop_mount);
        for (int attempt = 0; attempt < 8; ++attempt) {
            expect_failure("rm -f mnt/o; truncate -s -300K mnt/filler; sync -f mnt; ./meter -qK -o mnt/o f", 16,
                           "No space left on device");
            CHECK(is_prefix("mnt/o", "f"));
        }
    }
};

} // namespace

TEST_CASE_FIXTURE(Integrity, "a sparse file that is truncated while it is read ends there") {
    for (const std::string& reader : sparse_readers) {
        INFO(reader);
        program = reader;
        CHECK(run_and_parse("truncate -s 64M s; $PROG s | { head -c 1 >first; : >s; wc -c; }") < 16 << 20);
    }
}

TEST_CASE_FIXTURE(Integrity, "data written into a hole far ahead of the reader is delivered") {
    for (const std::string& reader : sparse_readers) {
        program = reader;
        run_and_capture(R"(rm -f s; truncate -s 64M s; $PROG s | {
            head -c 1; echo data | dd of=s bs=1M seek=40 conv=notrunc status=none; cat; } >copy; cmp copy s)");
    }
}

TEST_CASE_FIXTURE(Integrity, "a signal leaves a shared input at most 1 MiB ahead of an output file") {
    for (const std::string signal : {"TERM", "KILL"}) {
        for (const char* command : {"./meter -qL 1M -o a", "./meter -qKL 1M -o a", "./meter -qL 1M >a"}) {
            program = command;
            INFO(program, ", SIG", signal);
            run_and_capture("rm -f a; { " + program + " <&0 & wait_until '[[ -s a ]]'; kill -" + signal +
                            " $!; wait $! || true; cat >b; } <f");
            CHECK(is_prefix("a", "f"));
            CHECK(shared_input_size - get_size("a") - get_size("b") <= max_bytes_in_flight);
        }
    }
}

TEST_CASE_FIXTURE(Integrity, "a signal leaves a shared input at most 1 MiB ahead of an output pipe") {
    for (const std::string signal : {"TERM", "KILL"}) {
        for (const std::string& command : cats) {
            program = command;
            INFO(program, ", SIG", signal);
            run_and_capture(R"(rm -f fifo; mkfifo fifo; exec 3<f; $PROG <&3 >fifo & exec 4<fifo
                head -c 5M <&4 >a; wait_until_full <&4; kill -)" +
                            signal + " $!; wait $! || true; cat <&4 >>a; cat <&3 >b");
            CHECK(is_prefix("a", "f"));
            CHECK(shared_input_size - get_size("a") - get_size("b") <= max_bytes_in_flight);
        }
    }
}

TEST_CASE_FIXTURE(Integrity, "ENOSPC leaves a shared input at most 1 MiB ahead of the output") {
    SKIP_UNLESS(mount_almost_full("ext4"), no_loop_mount);
    for (const std::string command : {"./meter -q -o mnt/a", "./meter -qK -o mnt/a", "./meter -q >mnt/a",
                                      "./uringcat >mnt/a", "./mmapcat >mnt/a"}) {
        INFO(command);
        const Result result = run_script("rm -f mnt/a; sync -f mnt; { save_status " + command + "; cat >b; } <f");
        CHECK(contains(result.err, "No space left on device"));
        CHECK(shared_input_size - get_size("mnt/a") - get_size("b") <= max_bytes_in_flight);
    }
}

// An idle machine lets the relay reach its highest rate.
TEST_CASE_FIXTURE(Integrity, EXCLUSIVE_TEST("SIGTERM to a fast relay between two pipes loses at most 1 MiB")) {
    SKIP_UNLESS(!sanitized, "the sanitizers are too slow for a fast relay");
    for (const std::string& command : cats) {
        program = command;
        for (int read_mib = 30; read_mib < 400; read_mib += 20) {
            INFO(command, ", stopped after ", read_mib, " MiB");
            const long long lost_bytes = run_and_parse("read_mib=" + std::to_string(read_mib) + R"(
                count_bytes() { ./read --all --json | get_field bytes; }
                rm -f in out; mkfifo in out
                ./write --bytes $((read_mib + 20))M --pipe-size 1M >in & exec 3<in
                $PROG <&3 >out & exec 4<out
                ./read --bytes ${read_mib}M <&4 >/dev/null; wait_until_full <&4; wait_until_full <&3
                kill $!; wait $! || true
                echo $(((20 << 20) - $(count_bytes <&4) - $(count_bytes <&3))))");
            CHECK(lost_bytes >= 0);
            CHECK(lost_bytes <= max_bytes_in_flight);
        }
    }
}

TEST_CASE_FIXTURE(Integrity, "-K leaves a true prefix on a full ext4") { check_direct_write_to_full_disk("ext4"); }
TEST_CASE_FIXTURE(Integrity, "-K leaves a true prefix on a full XFS") { check_direct_write_to_full_disk("xfs"); }

TEST_CASE_FIXTURE(Integrity, "-K leaves a true prefix after SIGKILL") {
    run_and_capture("cat f f f f >large");
    for (int attempt = 0; attempt < 20; ++attempt) {
        // wait_until polls too slowly to stop so short a copy.
        run_and_capture(R"(rm -f o; ./meter -qK -o o large & until [[ -s o ]] || has_exited $!; do :; done
            kill -KILL $! || true; wait $! || true)");
        CHECK(is_prefix("o", "large"));
    }
}

TEST_CASE_FIXTURE(Integrity, "-K shows a true prefix to a reader that follows the output") {
    for (int attempt = 0; attempt < 5; ++attempt) {
        run_and_capture(R"(: >o; { ./meter -qK -o o f f || touch failed; } &
            perl -e 'while ($total < 40 << 20 && !-e "failed") { $total += sysread STDIN, $_, 1 << 20; print }' <o >seen
            wait; cat f f | cmp - seen)");
    }
}

TEST_CASE_FIXTURE(Integrity, "a copy that is ended early has no blocks past its end, and reports its size") {
    // Extent trees take a few blocks.
    constexpr long long max_metadata_bytes = 256 << 10;
    run_and_capture("cat f f f f f f >large");
    run_and_capture("ulimit -c 0 -f 3000; ./meter -q -o o large || true");
    CHECK(get_size("o") == 3000 * 1024);
    CHECK(get_excess_allocation("o") < max_metadata_bytes);
    for (const std::string signal : {"KILL", "TERM"}) {
        INFO("SIG", signal);
        run_and_capture(R"(rm o; ./meter --json -o o $(printf 'large %.0s' {1..40}) 2>report &
            wait_until '[[ -s o ]]'; kill -)" +
                        signal + " $!; wait $! || true");
        CHECK(get_size("o") < 40 * get_size("large"));
        CHECK(get_excess_allocation("o") < max_metadata_bytes);
    }
    CHECK(run_and_parse("get_field bytes <report") == get_size("o"));
}
