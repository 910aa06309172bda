// pipe-buffer's TCP ends, on loopback.
#include "sandbox.hpp"

#include <unistd.h>

namespace {

struct Tcp : Sandbox {
    Tcp() { write_file("f", random_bytes(5'000'001)); }

    // $port and $port + 1 are below the kernel's ephemeral ports, and differ between tests that run at once.
    std::string run_with_port(const std::string& script) const {
        return run_and_capture("port=" + std::to_string(10'000 + getpid() % 10'000 * 2) + R"sh(
            wait_for_port() {
                wait_until "grep -qs ':$(printf %04X ${1:-$port}) [0:]* 0A' /proc/net/tcp /proc/net/tcp6"
            }
        )sh" + script);
    }
};

} // namespace

TEST_CASE_FIXTURE(Tcp, "pipe-buffer sends to several receivers beside a file") {
    run_with_port(R"sh(./pipe-buffer -q -4 -I localhost:$port -o a & first=$!
        ./pipe-buffer -q --tcpbuffer 1M --tcptimeo 5s -I $((port + 1)) >b & second=$!
        wait_for_port; wait_for_port $((port + 1))
        ./pipe-buffer -q -O localhost:$port -o c -O 127.0.0.1:$((port + 1)) <f >unused
        wait $first; wait $second; for copy in a b c; do cmp f $copy; done; [[ ! -s unused ]])sh");
}

TEST_CASE_FIXTURE(Tcp, "pipe-buffer works with mbuffer at the other end") {
    SKIP_UNLESS(run_and_check("command -v mbuffer"), "mbuffer is not installed");
    run_with_port(R"sh(mbuffer -q -m 4M -I $port >a & wait_for_port
        ./pipe-buffer -q -O 127.0.0.1:$port <f; wait $!; cmp f a
        ./pipe-buffer -q -I 127.0.0.1:$port >b & wait_for_port
        mbuffer -q -m 4M -O 127.0.0.1:$port <f; wait $!; cmp f b)sh");
    SKIP_UNLESS(run_and_check("grep -q '^0*1 ' /proc/net/if_inet6"), "there is no IPv6 loopback address");
    run_with_port(R"sh(./pipe-buffer -q -I [::1]:$port >c & wait_for_port
        ./pipe-buffer -q -O ::1:$port <f; wait $!; cmp f c
        ./pipe-buffer -q -6 -I $port >d & wait_for_port
        mbuffer -q -m 4M -O [::1]:$port <f; wait $!; cmp f d)sh");
    SKIP_UNLESS(run_and_check("getent ahostsv6 ::1"), "mbuffer -6 needs an IPv6 address beside the loopback one");
    run_with_port(R"sh(mbuffer -q -m 4M -6 -I $port >e & wait_for_port
        ./pipe-buffer -q -O [::1]:$port <f; wait $!; cmp f e)sh");
}

TEST_CASE_FIXTURE(Tcp, "-I HOST admits only that host") {
    run_with_port(R"sh(./pipe-buffer -q -I 127.0.0.2:$port >out 2>log & wait_for_port
        require_status 1 ./pipe-buffer -q -O 127.0.0.1:$port </dev/zero
        wait_until "grep -q 'rejected a connection from 127.0.0.1' log"
        perl -MIO::Socket::INET -e 'print {IO::Socket::INET->new(LocalAddr => "127.0.0.2", PeerAddr => shift)} "ok"' \
            127.0.0.1:$port
        wait $!)sh");
    CHECK(read_file("out") == "ok");
}

TEST_CASE_FIXTURE(Tcp, "a receiver fails if its sender is killed or cannot read") {
    run_with_port(R"sh(mkfifo input; exec 3<>input
        for signal in KILL TERM; do
            rm -f out; ./pipe-buffer -q -I $port >out 2>log & receiver=$!; wait_for_port
            ./pipe-buffer -q -O 127.0.0.1:$port <input & echo line >&3
            wait_until '[[ -s out ]]'; kill -$signal $!
            require_status 1 wait $receiver; grep -q reset log
        done
        ./pipe-buffer -q -I $port & wait_for_port
        require_status 1 ./pipe-buffer -q -i . -O 127.0.0.1:$port; require_status 1 wait $!)sh");
}

TEST_CASE_FIXTURE(Tcp, "a sender does not succeed before its peer has acknowledged every byte") {
    run_with_port(R"sh(./pipe-buffer -q --tcpbuffer 4k -I $port >out & receiver=$!; wait_for_port; kill -STOP $receiver
        head -c 100K f >small; ./pipe-buffer -q --tcpbuffer 200k -O 127.0.0.1:$port <small & sender=$!
        wait_until "./meter -Q $sender --json | grep -q '\"bytes\":102400'"
        kill -KILL $receiver; require_status 1 wait $sender)sh");
}

TEST_CASE_FIXTURE(Tcp, "a connection that cannot be made is an error with no input consumed") {
    const std::string messages = run_with_port(R"sh({
        require_status 1 ./pipe-buffer -q -o new -O 127.0.0.1:$port
        require_status 1 ./pipe-buffer -q -4 -O [::1]:$port
        require_status 1 ./pipe-buffer -q -W 0.2 -I $port -o new
        ./pipe-buffer -q -I $port & wait_for_port
        require_status 1 ./pipe-buffer -q -I $port -o new
        cmp - f; [[ ! -e new ]]; } <f 2>&1)sh");
    for (const char* message : {"Connection refused", "cannot resolve", "stalled", "Address already in use"})
        CHECK(contains(messages, message));
    expect_failure("./pipe-buffer -I 70000", 2, "at most 65535");
    expect_failure("./pipe-buffer -O 8000", 2, "HOST:PORT");
}
