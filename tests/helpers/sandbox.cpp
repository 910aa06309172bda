#include "sandbox.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace fs = std::filesystem;

namespace {

constexpr const char* prelude = R"sh(set -euo pipefail
get_field() { jq -r ".$1"; }
get_cpu_seconds() { jq '.user_seconds + .system_seconds'; }
require_below() { awk -v limit="$1" '{ print } END { exit !(NR == 1 && $1 < limit) }'; }
wait_until() {
    local deadline=$((SECONDS + 10))
    until eval "$1"; do
        ((SECONDS <= deadline)) || { echo "wait_until: timeout: $1" >&2; return 1; }
        sleep .01
    done
}
save_status() { local status=0; "$@" || status=$?; echo $status >status; }
require_status() { local status=0; "${@:2}" || status=$?; ((status == $1)); }
has_state() { grep -qs "^State:.$2" /proc/$1/status; }
has_exited() { [[ ! -e /proc/$1 ]] || has_state $1 Z; }
get_thread_count() { ls /proc/$1/task | wc -l; }
wait_until_full() { wait_until './pipe_peer is-full'; }
wait_until_drained() { wait_until './pipe_peer is-drained'; }
wait_until_started() { wait_until "grep -qs '^SigBlk:.*[2367abef]..$' /proc/$1/status"; }
wait_until_listening() { wait_until "./meter -Q $1 --json &>/dev/null"; }
run_and_terminate_after() { "${@:2}" <&0 & wait_until_started $!; sleep $1; kill $!; wait $! || true; }
)sh";

} // namespace

std::string random_bytes(size_t size, unsigned seed) {
    std::mt19937_64 generator(seed);
    std::vector<uint64_t> words(size / 8 + 1);
    for (uint64_t& word : words) word = generator();
    return {reinterpret_cast<const char*>(words.data()), size};
}

bool contains(const std::string& text, const std::string& part) { return text.contains(part); }

// Not /tmp, which is often in memory and so has no O_DIRECT.
Sandbox::Sandbox() : directory_("/var/tmp/penstock-test.XXXXXX") {
    REQUIRE(mkdtemp(directory_.data()) != nullptr);
    for (const char* name : {"meter", "offread", "uringcat", "mmapcat", "pipe-buffer", "pipe-parallel", "pipe-top"})
        fs::create_symlink(fs::path(BUILD_DIR) / name, get_path(name));
    for (const std::string name : {"write", "read"})
        fs::create_symlink(fs::path(BUILD_DIR) / ("pipe-" + name), get_path(name));
    for (const char* name : {"diskfs", "inject", "faulty_fs", "pipe_peer"})
        fs::create_symlink(fs::path(BUILD_DIR) / "tests" / name, get_path(name));
}

Sandbox::~Sandbox() {
    // First, because a leftover process would keep a mount busy.
    kill_process_groups();
    if (!cleanup_script.empty()) run_script("set +e; " + cleanup_script);
    kill_process_groups();
    std::error_code ignored;
    fs::remove_all(directory_, ignored);
}

void Sandbox::kill_process_groups() {
    for (const pid_t leader : group_leaders_) {
        kill(-leader, SIGKILL);
        waitpid(leader, nullptr, 0);
    }
    group_leaders_.clear();
}

Result Sandbox::run_script(const std::string& script, int input, int output) const {
    const std::string whole =
        prelude + ("PROG='" + program + "' SOURCE='" SOURCE_DIR "' BUILD='" BUILD_DIR "'\n") + script;
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        if (chdir(directory_.c_str()) != 0) _exit(99);
        const int out = creat(".out", 0666);
        dup2(input >= 0 ? input : open("/dev/null", O_RDONLY), STDIN_FILENO);
        dup2(output >= 0 ? output : out, STDOUT_FILENO);
        dup2(creat(".err", 0666), STDERR_FILENO);
        closefrom(STDERR_FILENO + 1);
        setsid();
        for (const int number : {SIGPIPE, SIGINT, SIGHUP}) static_cast<void>(std::signal(number, SIG_DFL));
        execlp("timeout", "timeout", "--signal=KILL", "120", "bash", "-c", whole.c_str(), nullptr);
        _exit(99);
    }
    group_leaders_.push_back(child);
    siginfo_t info{};
    waitid(P_PID, child, &info, WEXITED | WNOWAIT);
    Result result{info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status, read_file(".out"),
                  read_file(".err")};
    CHECK_MESSAGE(!(contains(result.err, "Sanitizer") || contains(result.err, "runtime error")), result.err);
    return result;
}

std::string Sandbox::run_and_capture(const std::string& script) const {
    const Result result = run_script(script);
    CHECK_MESSAGE(result.status == 0, "PROG=", program, "\n", script, "\n", result.out.substr(0, 1000), result.err);
    return result.out;
}

void Sandbox::expect_failure(const std::string& script, int status, const std::string& message) const {
    const Result result = run_script(script);
    INFO("PROG=", program, "\n", script, "\n", result.err);
    CHECK(result.status == status);
    CHECK(contains(result.err, message));
}

void Sandbox::write_file(const std::string& name, const std::string& content) const {
    std::ofstream(get_path(name)) << content;
}

std::string Sandbox::read_file(const std::string& name) const {
    std::ostringstream content;
    content << std::ifstream(get_path(name)).rdbuf();
    return content.str();
}
