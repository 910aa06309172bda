// pipe-top and meter -d, on real programs.
#include "sandbox.hpp"

#include <random>

namespace {

// `sample_pipeline PID [SECONDS]` prints one JSON sample. `get_bottleneck` extracts the slow stage and the reason.
constexpr const char* top_helpers = R"sh(sample_pipeline() { ./pipe-top --json -i "${2:-.3}" "$1"; }
get_bottleneck() {
    jq -r '.bottleneck_pid as $slow | [(.stages[] | select(.pid == $slow) | .command), .reason] | join(": ")'
}
stop_pipeline() { touch stop; wait; }
# By then every stage has started, and the pipes before the slow one are full.
wait_until_steady() { wait_until '(($(stat -c %s copy) >= 65536))'; }
trap 'touch stop' EXIT
)sh";

// Each passes its input on, or as a source writes lines, slowly until the file "stop" exists.
constexpr const char* slow_stage = R"perl(
    use threads; use Socket;
    my ($kind, $is_source) = @ARGV; $| = 1;
    sub spin { my $x; $x++ for 1 .. 60000 }
    socketpair my $near, my $far, AF_UNIX, SOCK_STREAM, 0 if $kind eq "socket";
    if ($near && !fork) { close STDIN; close STDOUT; close $near; exit if fork;
        while (sysread $far, $_, 1) { select undef, undef, undef, .01; syswrite $far, "x" } exit }
    threads->create(sub { spin until -e "stop" })->detach if $kind eq "threaded";
    open my $input, $is_source ? "<data" : "<&STDIN";
    while (sysread $input, $block, 4096) {
        unless (-e "stop") {
            spin if $kind eq "busy";
            select undef, undef, undef, .01 if $kind eq "asleep" || $kind eq "threaded";
            syswrite $near, "x" and sysread $near, $_, 1 if $near;
        }
        print $block;
    })perl";

struct Top : Sandbox {
    Top() {
        write_file("slow.pl", slow_stage);
        run_and_capture("seq 700000 >data");
    }
    std::string run_with_helpers(const std::string& script) const {
        return run_and_capture(top_helpers + ("rm -f stop status log; : >copy; " + script));
    }
};

} // namespace

TEST_CASE_FIXTURE(Top, EXCLUSIVE_TEST("the inserted slow stage is found, and the pipeline is not disturbed")) {
    SKIP_UNLESS(run_and_check("perl -Mthreads -MSocket -e 1"), "perl with threads is not installed");
    const std::vector<std::pair<std::string, std::string>> slow_kinds{
        {"busy", "cpu"}, {"threaded", "cpu"}, {"asleep", "asleep"}, {"socket", "socket"}, {"limited", "asleep"}};
    const std::vector<std::string> relays{"cat",        "tr x x", "dd bs=8k status=none", "grep ''",
                                          "./meter -q", "tee",    "sh -c 'cat; true'"};
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 random(seed);
        const size_t length = 2 + seed % 7;
        const size_t position = seed < 15 ? (length - 1) * (seed / 5) / 2 : random() % length;
        const auto& [kind, reason] = slow_kinds[seed % slow_kinds.size()];
        const std::string slow_command =
            kind == "limited" ? std::string("./meter -P limited -qL 300K") + (position == 0 ? " data" : "")
                              : "perl slow.pl " + kind + (position == 0 ? " 1" : "");
        std::string pipeline = position == 0 ? slow_command : "cat data";
        for (size_t index = 1; index < length; ++index)
            pipeline += " | " + (index == position ? slow_command : relays[random() % relays.size()]);
        const std::string diagnosis = run_with_helpers(
            "{ " + pipeline + " >copy; echo $? >status; } & wait_until_steady; sample_pipeline $! | get_bottleneck\n" +
            "[[ ! -e limited ]] || ./meter -R $(<limited) -L 0; stop_pipeline; cmp data copy >&2");
        INFO(pipeline, ": ", diagnosis);
        CHECK(read_file("status") == "0\n");
        CHECK(diagnosis.starts_with(slow_command + ": "));
        // On a busy machine a stage that would keep a CPU busy is waiting for one.
        const bool is_waiting_for_cpu = reason == "cpu" && diagnosis.ends_with(": waiting for cpu\n");
        if (!is_waiting_for_cpu) CHECK(diagnosis.ends_with(": " + reason + '\n'));
    }
}

TEST_CASE_FIXTURE(Top, "branches, FIFOs and scripts are followed from any member") {
    CHECK(run_with_helpers(R"(cat data | tee >(exec perl slow.pl asleep >copy) | wc -l >/dev/null & wait_until_steady
        sample_pipeline $! >seen; stop_pipeline; get_bottleneck <seen; jq '.stages | length' seen)") ==
          "perl slow.pl asleep: asleep\n4\n");
    CHECK(run_with_helpers(R"(mkfifo fifo; cat data >fifo & first=$!; perl slow.pl asleep <fifo | cat >copy &
        wait_until_steady; sample_pipeline $first >seen
        stop_pipeline; jq -r '[.stages[].command] | join(",")' seen)") == "cat data,perl slow.pl asleep,cat\n");
    write_file("script", "while [ ! -e stop ]; do head -c 4096 | cat; sleep .02; done; cat");
    CHECK(run_with_helpers("cat data | sh script | cat >copy & wait_until_steady; sample_pipeline $! | get_bottleneck; "
                           "stop_pipeline") == "sh script: asleep\n");
}

TEST_CASE_FIXTURE(Top, "a stage that reads a file shows how far it is, and spliced bytes are unknown") {
    run_with_helpers(R"(cat data | ./meter -q --zero-copy | perl slow.pl asleep >copy & wait_until_steady
        sample_pipeline $! .8 >seen; ./pipe-top -i .2 >all; stop_pipeline)");
    run_and_capture(
        "jq -e '.stages[0].file | (.path | endswith(\"/data\")) and .percent > 0 and .percent < 100 and .eta_seconds > "
        "0' seen");
    CHECK(run_and_capture("jq -c '.stages[1] | [.in_bytes_per_second, .out_bytes_per_second]' seen") ==
          "[null,null]\n");
    CHECK(contains(read_file("all"), "perl slow.pl asleep is the slow stage: it is asleep"));
    CHECK(contains(read_file("all"), "% of 4.6MiB, ETA "));
}

TEST_CASE_FIXTURE(Top, "another user's stage is shown with what cannot be known left unknown") {
    SKIP_UNLESS(run_and_check("[[ $EUID == 0 ]] && command -v setpriv"), "changing the user needs root");
    run_with_helpers(R"sh(chmod 755 .; cp pipe-top top; as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
        "${as_nobody[@]}" cat data | perl slow.pl asleep | "${as_nobody[@]}" cat >copy & wait_until_steady
        chown 65534 /proc/$!/fd/0 $(pgrep -P $$ -f '^cat data' | sed 's|.*|/proc/&/fd/1|')
        "${as_nobody[@]}" ./top --json -i .3 $! >seen; stop_pipeline)sh");
    run_and_capture(
        "jq -e '.stages[] | select(.command | startswith(\"perl\")) | .out_bytes_per_second == null and .cpus != null' "
        "seen");
}

TEST_CASE_FIXTURE(Top, "watching wakes no process that is blocked opening a FIFO, and ends with the pipeline") {
    run_with_helpers(R"(mkfifo fifo; { exec 3>fifo; touch opened; exec sleep 60; } | cat & watched=$!
        (exec 4<fifo); wait_until '[[ -e opened ]]'
        { echo x >fifo; touch woken; } & wait_until "has_state $! S"
        sample_pipeline $watched .5 >/dev/null; [[ ! -e woken ]])");
    CHECK(run_with_helpers(R"(sleep 60 | cat & watched=$!; wait_until 'sleeper=$(pgrep -xP $$ sleep)'
        wait_until '[[ $(</proc/$watched/comm) == cat ]]'; : >log
        timeout 20 ./pipe-top --follow --json -i .2 $watched >log & wait_until '(($(wc -l <log) > 1))'
        kill $sleeper; wait $!; jq -s '.[0].stuck' log)") == "true\n");
    expect_failure("./pipe-top 2000000000", 1, "No such process");
    expect_failure("sleep 60 & ./pipe-top -i .1 $!", 1, "is in no pipeline");
    expect_failure("./pipe-top gzip", 2, "PID 'gzip'");
}

TEST_CASE_FIXTURE(Top, "-c runs a pipeline, gives each stage's share, and exits with its status") {
    const Result result = run_script("./pipe-top -c 'cat data | ./meter -qL 6M | { cmp - data; echo same; exit 7; }'");
    CHECK(result.status == 7);
    CHECK(result.out == "same\n");
    CHECK(contains(result.err, "meter -qL 6M was the slow stage for most of the time"));
    run_and_capture(
        "./pipe-top --json -c 'sleep .5 | cat' 2>log; jq -se '.[-1] | .status == 0 and .stages[0].slow_share > 0.8' "
        "log");
    CHECK(run_and_capture("echo text | ./pipe-top -c 'cat | cat'") == "text\n");
}

TEST_CASE_FIXTURE(Top, "meter -d shows another process's offsets until its files close") {
    const std::string reader =
        "ln -sf $(command -v perl) reader$$; ./reader$$ slow.pl asleep <data >copy & wait_until_steady; ";
    for (const std::string target : {"$pid", "$pid:0", "=reader$$", "@list"}) {
        INFO(target);
        run_with_helpers(reader + R"(pid=$!; printf '# jobs\r\n\r\n%s\r\n' $pid >list
            { wait_until 'grep -qs "% ETA 0:00:" log' || true; touch stop; } &
            ./meter -f -i .1 2>log -d )" +
                         target);
        CHECK(contains(read_file("log"), " 0:data: "));
        CHECK(contains(read_file("log"), "% ETA 0:00:"));
        CHECK(contains(read_file("log"), " 1:copy: ") == !target.ends_with(":0"));
    }
    expect_failure("./meter -d $$:99", 1, "descriptor 99 is no open regular file");
    expect_failure("./meter -d =no-such-name", 1, "no process of yours has this name");
    expect_failure("echo x >list; ./meter -d @list", 64, "line 1: expected a whole number");
}

TEST_CASE_FIXTURE(Top, "with no PID, a pipeline is shown even if it runs below a stage of another") {
    write_file("server", "(exec >copy; cat data | perl slow.pl asleep & echo $! >inner; wait); true");
    CHECK(run_with_helpers(R"sh(bash server | cat &
        wait_until '[[ -s inner ]]'; wait_until_steady
        ./pipe-top --json -i .5 | jq "select(.bottleneck_pid == $(<inner))" | get_bottleneck; stop_pipeline)sh") ==
          "perl slow.pl asleep: asleep\n");
}
