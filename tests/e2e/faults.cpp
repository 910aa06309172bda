// Faults in the system calls that move data. Only two outcomes pass: all the bytes and status 0, or a true prefix, a
// message and a failure status.
#include "sandbox.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <set>

namespace {

constexpr const char* no_ptrace = "this machine does not allow ptrace";
constexpr int short_count = 0;

struct Scenario {
    // "@" stands for the injector.
    std::string pipeline;
    std::vector<std::string> calls;
    std::string expected = "f";
};

const std::vector<Scenario> scenarios{
    {"@ ./write --text abcdef --bytes 6000000 | cat", {"tee", "splice", "send", "socketpair", "pipe2"}, "lines"},
    {"@ ./write --text abcdef --bytes 6000000 --method=vmsplice | cat", {"vmsplice"}, "lines"},
    {"@ ./write --random --bytes 6000000 --method=vmsplice | cat", {"vmsplice", "madvise"}},
    {"@ ./write --random --bytes 6000000", {"write"}},
    {"cat f | @ ./meter -q | cat", {"read", "write"}},
    {"cat f | @ ./meter -q | cat", {"clone3"}},
    {"cat f | @ ./meter -q --zero-copy | cat", {"splice", "pipe2", "fcntl"}},
    {"cat part | @ ./meter -qSs 50 && tail -c +51 part", {"tee", "splice", "read"}, "part"},
    {"cat f | @ ./meter -q -B 1M | cat", {"read", "write", "clone3"}},
    {"cat f | @ ./pipe-buffer -q -m 2M -f -o second -o - | cat && cmp second f >&2", {"read", "write", "clone3"}},
    {"@ ./meter -q f", {"read", "write"}},
    {"@ ./meter -q --zero-copy f | cat", {"splice"}},
    {"@ ./meter -qKY f", {"pwrite", "fdatasync"}},
    {"@ ./meter -qK --fsync f", {"pwrite", "fdatasync"}},
    {"@ ./meter -q -o copy f && cat copy", {"copy_file_range"}},
    {"@ ./uringcat f | cat", {"io_uring_setup", "io_uring_enter", "vmsplice", "read"}},
    {"@ ./uringcat --range 5999901: f", {"pread"}, "tail"},
    {"@ ./mmapcat --window 1M --no-populate f | cat", {"write", "madvise"}},
    {"@ ./mmapcat --zero-copy f | cat", {"vmsplice", "splice"}},
    {"cat f | @ ./read --verify --bytes 6000000 >/dev/null && cat f", {"read"}},
    {"cat f | @ ./read --bytes 6000000 >/dev/null && cat f", {"splice"}},
    {"@ ./offread --threads 1 --chunk 1M --checksum f | grep -q $(xxh128sum <f | cut -c1-32) && cat f", {"pread"}},
};

bool create_fault_inputs(const Sandbox& box) {
    box.run_and_capture(
        "./write --random --bytes 6000000 >f; head -c 100 f | tail -c 99 >part; head -c 6000000 <(yes abcdef) >lines; "
        "tail -c 99 f >tail");
    return box.run_and_check("./inject read 1+ short ./meter -q part");
}

bool has_length_argument(const std::string& call) {
    return contains("read write pread pwrite splice tee vmsplice send copy_file_range", call);
}

enum class Expectation { success, failure, either };

Expectation get_expectation(const Scenario& scenario, const std::string& call, const std::string& nth, int fault) {
    // offread's first pread only probes the file's size.
    if (contains(scenario.pipeline, "offread") && nth == "1") return Expectation::success;
    // Once requests are in flight, they cannot be reaped without this call.
    if (call == "io_uring_enter" && nth != "1") return Expectation::either;
    if (has_length_argument(call) && (fault == EINTR || fault == short_count)) return Expectation::success;
    const bool has_buffer = contains(scenario.pipeline, " -B ") || contains(scenario.pipeline, "pipe-buffer");
    if (call == "clone3") return has_buffer ? Expectation::either : Expectation::success;
    // These only set up an optimization.
    const std::set<std::string> setup_calls{"socketpair", "pipe2", "fcntl", "io_uring_setup"};
    if (setup_calls.contains(call)) return Expectation::success;
    // These have no alternative, and a real error is never retried.
    const std::set<std::string> basic_calls{"read", "write", "pread", "pwrite", "fdatasync"};
    if (basic_calls.contains(call)) return fault == EIO || fault == ENOSPC ? Expectation::failure : Expectation::either;
    const bool is_refusal = fault == ENOSYS || fault == EPERM || fault == EINVAL;
    return is_refusal ? Expectation::success : Expectation::either;
}

// `nth` is as the injector takes it. Returns whether the fault happened.
bool check_fault(const Sandbox& box, const Scenario& scenario, const std::string& call, const std::string& nth,
                 int fault) {
    std::string script = scenario.pipeline;
    script.replace(script.find('@'), 1, "./inject " + call + ' ' + nth + ' ' + std::to_string(fault));
    const Result result = box.run_script(script);
    const bool happened = std::filesystem::remove(box.get_path("injected"));
    const std::string expected = box.read_file(scenario.expected);
    INFO(script, "\n", result.err);
    const Expectation expectation = happened ? get_expectation(scenario, call, nth, fault) : Expectation::success;
    if (expectation == Expectation::success || (expectation == Expectation::either && result.status == 0)) {
        CHECK(result.status == 0);
        CHECK((result.out == expected));
    } else {
        CHECK(result.status == (contains(script, "./meter") ? 16 : 1));
        // pthread_create reports ENOMEM as EAGAIN.
        CHECK(contains(result.err, std::strerror(call == "clone3" && fault == ENOMEM ? EAGAIN : fault)));
        CHECK(expected.starts_with(result.out));
    }
    return happened;
}

void check_call(const Sandbox& box, const Scenario& scenario, const std::string& call) {
    for (const int fault : {EINTR, EAGAIN, ENOSYS, EPERM, EINVAL, ENOMEM, EIO, ENOSPC, short_count}) {
        if ((fault == short_count && !has_length_argument(call)) || !is_sampled()) continue;
        const bool happened = check_fault(box, scenario, call, "1", fault);
        CHECK_MESSAGE(happened, call, " is never made by ", scenario.pipeline);
        check_fault(box, scenario, call, "2", fault);
        check_fault(box, scenario, call, fault == short_count ? "1+" : "5", fault);
    }
}

// The scenarios are divided among tests that run at once.
void check_scenarios(const Sandbox& box, size_t first_index) {
    constexpr size_t test_count = 3;
    SKIP_UNLESS(create_fault_inputs(box), no_ptrace);
    const bool has_io_uring = box.run_and_check("./uringcat --strict f");
    for (size_t index = first_index; index < scenarios.size(); index += test_count) {
        const Scenario& scenario = scenarios[index];
        if (!has_io_uring && (contains(scenario.pipeline, "uringcat") || contains(scenario.pipeline, "-qK"))) continue;
        for (const std::string& call : scenario.calls) check_call(box, scenario, call);
    }
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, LONG_TEST("any fault in any call gives all the bytes, or a prefix and an error (1)")) {
    check_scenarios(*this, 0);
}

TEST_CASE_FIXTURE(Sandbox, LONG_TEST("any fault in any call gives all the bytes, or a prefix and an error (2)")) {
    check_scenarios(*this, 1);
}

TEST_CASE_FIXTURE(Sandbox, LONG_TEST("any fault in any call gives all the bytes, or a prefix and an error (3)")) {
    check_scenarios(*this, 2);
}

TEST_CASE_FIXTURE(Sandbox, "a real error names its side") {
    SKIP_UNLESS(create_fault_inputs(*this), no_ptrace);
    expect_failure("./inject read 3 5 ./meter -q f | cat", 16, "f: read error: Input/output error (at offset 524288)");
    expect_failure("./inject write 3 5 ./mmapcat f | cat", 1, "standard output: write error: Input/output error");
    expect_failure("./inject write 2 5 ./meter -q f >copy", 16, "write error: Input/output error (at offset 262144)");
    expect_failure("./inject read 1 5 ./uringcat < <(echo a) | cat", 1,
                   "standard input: read error: Input/output error");
    expect_failure("./inject splice 1 5 ./meter -q --zero-copy f | cat", 16, "f: read error: Input/output error");
    expect_failure("./inject splice 2 5 ./meter -q --zero-copy f | cat", 16,
                   "standard output: write error: Input/output error");
}

TEST_CASE_FIXTURE(Sandbox, "a refused call falls back, is named in the report, and is an error under --strict") {
    SKIP_UNLESS(create_fault_inputs(*this), no_ptrace);
    const std::vector<std::array<std::string, 3>> refusals{
        {"splice", "./meter -q --zero-copy < <(cat f)", "f"},
        {"vmsplice", "./write --random --bytes 6000000 --method=vmsplice", "f"},
        {"tee", "./write --text abcdef --bytes 6000000", "lines"},
        {"io_uring_setup", "./uringcat f", "f"},
        {"io_uring_enter", "./uringcat f", "f"}};
    for (const auto& [call, command, expected] : refusals) {
        for (const int error : {ENOSYS, EPERM, EINVAL}) {
            const std::string refused = "./inject " + call + " 1+ " + std::to_string(error) + ' ' + command;
            run_and_capture(refused + " --json 2>report | cmp - " + expected);
            CHECK(contains(run_and_capture("get_field fallback <report"), call.substr(0, 8)));
            expect_failure(refused + " --strict | cat", call == "splice" ? 16 : 1, "no fallback under --strict");
        }
    }
}

TEST_CASE_FIXTURE(Sandbox, "without threads a plain copy runs alone, and what needs a thread fails at the start") {
    SKIP_UNLESS(create_fault_inputs(*this) && !sanitized,
                "ptrace is not allowed, or a sanitizer starts threads its own way");
    program = "./inject clone3 1+ " + std::to_string(EAGAIN);
    CHECK(run_and_capture("./write | $PROG ./read --seconds .2 --json | get_field ended_by; rm injected") ==
          "time limit\n");
    CHECK(run_and_capture("$PROG ./meter -n -i .01 -L 20M f 2>log | cmp - f; rm injected; cat log") == "100\n");
    // meter's own status for a signal would be 32.
    CHECK(run_and_capture(R"(mkfifo idle; exec 3<>idle; echo line >&3
        save_status $PROG ./meter -q -P pid <idle | { read -r; kill $(<pid); cat; }; cat status)") == "143\n");
    for (const char* command :
         {"./meter --stall-timeout 9", "./meter -B 1M", "./meter -o a -o b", "./pipe-buffer -q"}) {
        INFO(std::string(command));
        const Result result = run_script("cat part | { save_status $PROG " + std::string(command) + "; cat >rest; }");
        CHECK(read_file("status") == (contains(command, "meter") ? "16\n" : "1\n"));
        CHECK(contains(result.err, std::strerror(EAGAIN)));
        CHECK((read_file("rest") == read_file("part")));
    }
    CHECK(run_and_capture("$PROG ./offread --threads 2 --json f | get_field bytes; rm injected") == "6000000\n");
}

TEST_CASE("refused pipe growth only slows things down") {
    const Sandbox box;
    SKIP_UNLESS(create_fault_inputs(box), no_ptrace);
    box.run_and_capture(
        "./inject fcntl 1+ 1 ./write --text abcdef --bytes 100M | cmp - <(yes abcdef | head -c 100M) && [[ -e "
        "injected ]]");
    CHECK(contains(box.run_and_capture("./inject fcntl 1+ 1 ./write --bytes 1 --pipe-size 1M --json 2>&1 | cat"),
                   "a pipe of 1MiB: Operation not permitted"));
}

TEST_CASE_FIXTURE(Sandbox, "whichever read of a large pipe fails, all that was read before it is passed on") {
    SKIP_UNLESS(create_fault_inputs(*this), no_ptrace);
    run_and_capture("./write --random --bytes 20M >large");
    const std::string whole = read_file("large");
    // From the 17th on, several reads make one chunk.
    for (int nth = 15; nth <= 22; ++nth) {
        const Result result = run_script("./meter -qJ 512K large | { ./inject read " + std::to_string(nth) +
                                         " 5 ./meter -q | cat || status=$?; cat >rest; exit ${status-0}; }");
        CHECK(contains(result.err, "standard input: read error: Input/output error"));
        CHECK(result.status == 16);
        CHECK(whole.starts_with(result.out));
        // The reads before it took what is missing from the pipe.
        CHECK(result.out.size() + read_file("rest").size() == whole.size());
    }
}
