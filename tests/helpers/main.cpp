// Runs each test case in a process of its own, several at a time, and takes doctest's filter options.
//   PENSTOCK_JOBS=N         test cases to run at once (default: twice the CPUs, since most of them wait)
//   PENSTOCK_SAMPLE_SEED=N  repeats the sample that a sanitizer build took of the large matrices
#define DOCTEST_CONFIG_IMPLEMENT
#include "os/file.hpp"
#include "os/machine.hpp"
#include "sandbox.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <iostream>
#include <map>
#include <random>
#include <sstream>

namespace {

constexpr int skipped_status = 77;
constexpr unsigned timeout_seconds = 600;
constexpr unsigned sample_stride = 8;

struct TestCase {
    std::string name;
    std::string suite;
    // As doctest's --first and --last count.
    int number;
};

std::vector<TestCase> listed_tests;
bool was_skipped = false;
std::mt19937 sample_generator;

struct ListingReporter : doctest::ConsoleReporter {
    using ConsoleReporter::ConsoleReporter;

    void report_query(const doctest::QueryData& query) override {
        for (const doctest::TestCaseData* test : std::span(query.data, query.num_data))
            listed_tests.push_back({test->m_name, test->m_test_suite, static_cast<int>(listed_tests.size()) + 1});
    }
    void test_run_start() override {}
    void test_run_end(const doctest::TestRunStats& /*stats*/) override {}
};

DOCTEST_REGISTER_REPORTER("listing", 1, ListingReporter);

unsigned get_environment_number(const char* name, unsigned default_value) {
    const char* text = std::getenv(name);
    return text != nullptr ? static_cast<unsigned>(std::stoul(text)) : default_value;
}

class TestRunner {
  public:
    explicit TestRunner(std::span<char*> arguments) : arguments_(arguments) {}

    void list_tests() const { run_doctest({"--list-test-cases"}); }
    void run_suite(std::string_view suite, unsigned job_count);
    void wait_for_jobs(size_t max_running);
    // Returns the exit status.
    int print_summary() const;

  private:
    struct Job {
        const TestCase* test;
        penstock::OwnedFd output;
        std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    };

    int run_doctest(const std::vector<std::string>& options) const;
    void start_job(const TestCase& test);

    std::span<char*> arguments_;
    std::map<pid_t, Job> jobs_;
    unsigned passed_count_ = 0;
    std::vector<std::string> failed_lines_;
    std::vector<std::string> skipped_lines_;
};

int TestRunner::run_doctest(const std::vector<std::string>& options) const {
    std::vector<const char*> words(arguments_.begin(), arguments_.end());
    words.push_back("--reporters=listing");
    for (const std::string& option : options) words.push_back(option.c_str());
    return doctest::Context(static_cast<int>(words.size()), words.data()).run();
}

void TestRunner::run_suite(std::string_view suite, unsigned job_count) {
    for (const TestCase& test : listed_tests) {
        if (test.suite != suite) continue;
        wait_for_jobs(job_count - 1);
        start_job(test);
    }
}

void TestRunner::start_job(const TestCase& test) {
    Job job{&test, penstock::OwnedFd(memfd_create("output", MFD_CLOEXEC))};
    std::cout.flush();
    // Each test draws a sample of its own.
    sample_generator.seed(sample_generator());
    const pid_t child = fork();
    if (child < 0 || !job.output) throw std::system_error(errno, std::generic_category(), test.name);
    if (child == 0) {
        dup2(job.output.get(), STDOUT_FILENO);
        dup2(job.output.get(), STDERR_FILENO);
        alarm(timeout_seconds);
        const std::string number = std::to_string(test.number);
        const int status = run_doctest({"--first=" + number, "--last=" + number});
        std::exit(status == 0 && was_skipped ? skipped_status : status);
    }
    jobs_.emplace(child, std::move(job));
}

void TestRunner::wait_for_jobs(size_t max_running) {
    while (jobs_.size() > max_running) {
        int status = 0;
        const Job job = std::move(jobs_.extract(wait(&status)).mapped());
        const std::string output = penstock::read_small_file("/proc/self/fd/" + std::to_string(job.output.get()));
        if (status == 0) {
            ++passed_count_;
        } else if (WIFEXITED(status) && WEXITSTATUS(status) == skipped_status) {
            skipped_lines_.push_back(job.test->name + ": " + output.substr(0, output.find('\n')));
        } else {
            failed_lines_.push_back(job.test->name);
            std::cout << output;
        }
        const auto duration = (std::chrono::steady_clock::now() - job.start) / std::chrono::seconds(1);
        if (duration >= 10) std::cout << duration << " s: " << job.test->name << '\n';
    }
}

int TestRunner::print_summary() const {
    for (const std::string& line : failed_lines_) std::cout << "failed: " << line << '\n';
    for (const std::string& line : skipped_lines_) std::cout << "skipped: " << line << '\n';
    std::cout << passed_count_ << " passed, " << failed_lines_.size() << " failed, " << skipped_lines_.size()
              << " skipped\n";
    const bool all_ran = passed_count_ + skipped_lines_.size() == listed_tests.size();
    return all_ran && !listed_tests.empty() ? 0 : 1;
}

} // namespace

void record_skip(const std::string& reason) {
    was_skipped = true;
    std::cout << reason << '\n';
}

bool is_sampled() { return !sanitized || sample_generator() % sample_stride == 0; }

int main(int argc, char** argv) try {
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    const unsigned sample_seed = get_environment_number("PENSTOCK_SAMPLE_SEED", std::random_device()());
    sample_generator.seed(sample_seed);
    if (sanitized) std::cout << "PENSTOCK_SAMPLE_SEED=" << sample_seed << '\n';

    TestRunner runner({argv, static_cast<size_t>(argc)});
    runner.list_tests();
    const unsigned job_count = std::max(get_environment_number("PENSTOCK_JOBS", 2 * penstock::count_usable_cpus()), 1U);
    runner.run_suite(long_suite, job_count);
    runner.run_suite("", job_count);
    runner.run_suite(exclusive_suite, 1);
    runner.wait_for_jobs(0);
    return runner.print_summary();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
