// -R, -Q and SIGUSR1.
#include "os/local_socket.hpp"
#include "sandbox.hpp"

#include <sys/stat.h>

#include <future>

using namespace penstock;

namespace {

constexpr const char* helpers = R"(get_state() { ./meter -Q $pid --json; }
trap 'kill $pid 2>/dev/null || true' EXIT
)";

std::string get_socket_name(const std::string& pid) {
    struct stat pid_namespace{};
    stat("/proc/self/ns/pid", &pid_namespace);
    return "penstock/" + std::to_string(pid_namespace.st_ino) + '/' + pid.substr(0, pid.find('\n'));
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, "-R reconfigures a running meter or pipe-buffer, and -Q shows it") {
    run_and_capture("head -c 5M /dev/zero >f");
    for (const std::string command : {"./meter -L 1 f", "./meter -L 1 -B 1M f", "./pipe-buffer -q -R 1 -i f"}) {
        INFO(command);
        CHECK(run_and_capture(helpers + command + R"( >copy & pid=$!; wait_until_listening $pid
            ./meter -R $pid -N job -s @f -L 2
            get_state | jq -c '[.name, .size, .rate_limit, .bytes < 100]'
            rm -f followed; ./meter -Q $pid -n -i .05 2>followed & wait_until '[[ -s followed ]]'
            ./meter -R $pid -L 0; wait; cmp f copy; tail -n 1 followed)") == "[\"job\",5242880,2,true]\n100\n");
    }
}

TEST_CASE_FIXTURE(Sandbox, "-R changes the display of a meter that is blocked, and nothing that it was not given") {
    run_and_capture(helpers + std::string(R"(mkfifo full; ./meter -f -i .05 -N old -L 1G /dev/zero 1<>full 2>log &
        pid=$!; wait_until_listening $pid
        ./meter -R $pid -F 'new format %N'; wait_until "grep -q 'new format *old:' log"
        get_state | jq -e '.rate_limit == 1073741824'
        ./meter -Q $pid 2>line; grep -q 'old:' line)"));
    expect_failure("./meter -R 1 -o file", 64, "--output: cannot be changed while it runs");
    expect_failure("mkfifo idle; ./pipe-buffer -q <>idle & wait_until_listening $!; ./meter -R $! -g", 1,
                   "refuses --gauge");
}

TEST_CASE_FIXTURE(Sandbox, "a process that is not ours gets no signal") {
    run_and_capture(R"(sleep 60 & pid=$!
        for mode in -R -Q; do require_status 1 ./meter $mode $pid 2>>log; done; kill -0 $pid)");
    CHECK(contains(read_file("log"), "is no running meter or pipe-buffer"));
    expect_failure("./meter -Q 2000000000", 1, "No such process");

    const std::string pid = run_and_capture("sleep 30 >/dev/null 2>&1 & echo $!");
    const OwnedFd foreign_listener = listen_locally(get_socket_name(pid));
    expect_failure("./meter -Q " + pid, 1, "another process answers in its name");
}

TEST_CASE_FIXTURE(Sandbox, "another user's control request is refused") {
    SKIP_UNLESS(run_and_check("[[ $EUID == 0 ]] && command -v setpriv"), "changing the user needs root");
    run_and_capture(helpers + std::string(R"sh(chmod 755 .; cp meter copy; mkfifo idle
        as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
        ./meter -L 7 <>idle & pid=$!; wait_until_listening $pid
        as_nobody ./copy -R $pid -L 9 2>log && exit 1
        # A client that does not check for itself.
        as_nobody perl -MSocket -e '$SIG{PIPE} = "IGNORE"; socket S, AF_UNIX, SOCK_SEQPACKET, 0;
            connect S, pack_sockaddr_un("\0$ARGV[0]") or die;
            send S, "retune\0--rate-limit=9\0", 0; recv S, $answer, 99, 0; exit length $answer' \
            "$(grep -o "penstock/.*/$pid" /proc/net/unix | head -n 1)"
        get_state | jq -e '.rate_limit == 7')sh"));
    CHECK(contains(read_file("log"), "belongs to another user"));
}

TEST_CASE_FIXTURE(Sandbox, "silent and malformed clients change and delay nothing") {
    const std::string pid =
        run_and_capture("./meter -n -i .05 -L 1M -X /dev/zero 2>log >/dev/null & wait_until_listening $!; echo $!");
    using namespace std::string_literals;
    std::vector<OwnedFd> clients(40);
    for (OwnedFd& client : clients) client = connect_locally(get_socket_name(pid));
    REQUIRE(clients.back().get() >= 0);
    for (const std::string& message : {"junk"s, "retune\0--output=file\0"s, "retune\0--rate-limit=5\0--size=@/\0"s,
                                       "retune\0\0"s, std::string(100'000, '\0')}) {
        clients.push_back(connect_locally(get_socket_name(pid)));
        send_message(clients.back().get(), message);
    }
    run_and_capture("./meter --json -Q " + pid.substr(0, pid.size() - 1) +
                    " | jq -e '.rate_limit == 1048576' && [[ ! -e file ]]");
    run_and_capture(R"(lines=$(wc -l <log); wait_until '(($(wc -l <log) > lines + 2))')");
}

TEST_CASE_FIXTURE(Sandbox, "SIGUSR1 prints a line and the transfer carries on") {
    for (const char* command :
         {"./meter -q", "./uringcat", "./mmapcat", "./pipe-buffer -q", "./read --all", "./write --bytes 1M"}) {
        program = command;
        run_and_capture(R"sh(rm -f in out log; mkfifo in out; $PROG <in >out 2>log & pid=$!
            exec 3>in 4<out
            wait_until_started $pid; kill -USR1 $pid
            wait_until "grep -q 'bytes (.*) in .*s, .*/s' log"
            [[ $PROG != *meter* ]] || kill -USR2 $pid
            exec 3>&-; cat <&4 >/dev/null; wait $pid)sh");
    }
}
