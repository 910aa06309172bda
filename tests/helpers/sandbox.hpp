#pragma once

#include <doctest/doctest.h>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

// Ends a test, saying why this machine cannot run it.
#define SKIP_UNLESS(condition, why)                                                                                    \
    if (const bool can_run = (condition); !can_run) return record_skip(why)
void record_skip(const std::string& reason);

// Decorators for a test's name. Long tests start first; exclusive ones need idle CPUs or the build directory.
constexpr const char* long_suite = "long";
constexpr const char* exclusive_suite = "exclusive";
#define LONG_TEST(name) name* doctest::test_suite(long_suite)
#define EXCLUSIVE_TEST(name) name* doctest::test_suite(exclusive_suite)

// Whether to run this cell of a large matrix: always, but only a seeded sample under the sanitizers.
bool is_sampled();
constexpr const char* not_sampled = "this slow test is not in the sample that the sanitizers run";

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool sanitized = true;
#else
constexpr bool sanitized = false;
#endif

// The programs that must print what cat prints.
inline const std::vector<std::string> cats{"./meter -q", "./uringcat", "./mmapcat"};

// A test that runs for each of them, in a sandbox of its own.
#define FOR_EACH_CAT(name) FOR_EACH_CAT_WITH_BODY(name, DOCTEST_ANONYMOUS(check_cat_))
#define FOR_EACH_CAT_WITH_BODY(name, body)                                                                             \
    void body(Sandbox& box, bool is_meter);                                                                            \
    TEST_CASE(name) {                                                                                                  \
        for (const std::string& program : cats) {                                                                      \
            Sandbox box;                                                                                               \
            box.program = program;                                                                                     \
            body(box, program == cats[0]);                                                                             \
        }                                                                                                              \
    }                                                                                                                  \
    void body(Sandbox& box, [[maybe_unused]] bool is_meter)

struct Result {
    int status;
    std::string out, err;
};

std::string random_bytes(size_t size, unsigned seed = 1);
bool contains(const std::string& text, const std::string& part);

// A directory for one test, with links to the programs, in which bash scripts run.
class Sandbox {
  public:
    Sandbox();
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    ~Sandbox();

    // Runs under `set -euo pipefail` and a time limit. Background processes live until the Sandbox is destroyed.
    // $PROG is `program`, and these functions are defined:
    //   get_field NAME, get_cpu_seconds   print a value of the JSON report on standard input
    //   require_below LIMIT               fails unless standard input is one number below LIMIT
    //   save_status COMMAND...            writes the exit status to the file "status", and succeeds
    //   require_status STATUS COMMAND...  fails unless the exit status is STATUS
    //   has_state PID LETTER, has_exited PID, get_thread_count PID
    //   wait_until CONDITION              polls CONDITION, and fails after 10 s
    //   wait_until_full                   until the pipe on standard input is full or has no writer
    //   wait_until_drained                until the pipe on standard output is empty
    //   wait_until_started PID            until PID blocks SIGUSR1, as every program does at the start of main
    //   wait_until_listening PID          until PID answers `meter -Q`
    //   run_and_terminate_after SECONDS COMMAND...  sends SIGTERM that long after the start, and ignores the status
    Result run_script(const std::string& script, int input = -1, int output = -1) const;
    // The script must succeed. Returns what it printed.
    std::string run_and_capture(const std::string& script) const;
    // The script must end in `status`, with `message` on standard error.
    void expect_failure(const std::string& script, int status, const std::string& message) const;
    bool run_and_check(const std::string& script) const { return run_script(script).status == 0; }

    std::string get_path(const std::string& name) const { return directory_ + '/' + name; }
    void write_file(const std::string& name, const std::string& content) const;
    std::string read_file(const std::string& name) const;

    std::string program;
    // Run before the directory is removed, to unmount what the test mounted.
    std::string cleanup_script;

  private:
    void kill_process_groups();

    std::string directory_;
    // One for each script. They stay zombies until their group is killed, so that its ID cannot be reused.
    mutable std::vector<pid_t> group_leaders_;
};
