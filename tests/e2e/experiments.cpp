// The experiments at a tiny size: their structure and hashes, not their speed.
#include "base/text.hpp"
#include "sandbox.hpp"

namespace {

struct Experiments : Sandbox {
    // Also checks that nothing is left behind.
    std::string run_experiment(const std::string& command) const {
        return run_and_capture(
            R"(mkdir -p 'a dir'; export PENSTOCK_BUILD=$BUILD TMPDIR="$PWD/a dir"
            PATH=$SOURCE/tools/experiments:$PATH; )" +
            command + " && rmdir 'a dir'");
    }
    void check_summary(const std::string& command, const std::vector<std::string>& parts) const {
        const std::string text = run_experiment(command + " --verbose");
        for (const std::string& part : parts) CHECK_MESSAGE(contains(text, part), part, " is not in\n", text);
        for (const char* part :
             {"Machine: ", "published", "###", "\nOther load: ", "\nThe article found: ", "\nWhat to use: "})
            CHECK_MESSAGE(contains(text, part), std::string(part));
        for (const std::string_view line : penstock::split(text, '\n'))
            CHECK_MESSAGE(line.size() <= 100, std::string(line));
        // So few rounds support no claim.
        CHECK(text.starts_with("Not measured: "));
        CHECK(!contains(text, "e+0"));
        CHECK(!contains(text, "x as fast ("));
        CHECK(!contains(text, "x as slow ("));
    }
};

} // namespace

TEST_CASE_FIXTURE(Experiments, "the pipes experiment, also on one CPU") {
    SKIP_UNLESS(is_sampled(), not_sampled);
    check_summary("pipes --rounds 1 --seconds .01", {"./write --strict", "with a busy loop", "62.5", "CPU ms/GiB",
                                                     "references only", "bytes read", "1M pipe, 2M buffer"});
    CHECK(run_experiment(R"(cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
        taskset -c $cpu pipes --rounds 1 --seconds .01 --csv | wc -l)") == "31\n");
}

TEST_CASE_FIXTURE(Experiments, "the default output is a screen, and --article has the five commands") {
    SKIP_UNLESS(is_sampled(), not_sampled);
    run_experiment("pipes --rounds 1 --seconds .005 >out; wc -l <out | require_below 45; ! grep -e --strict out");
    CHECK(run_experiment("pipes --article --rounds 1 --seconds .005 | grep -c 'write --strict'") == "5\n");
}

TEST_CASE_FIXTURE(Experiments, "the offset experiment") {
    SKIP_UNLESS(!sanitized, "the sanitizers cannot run behind the preloaded jemalloc");
    check_summary("offset --rounds 2 --size 1M", {"moved by 0x20", "2113 bytes", "the sweep of all offsets: "});
}

TEST_CASE_FIXTURE(Experiments, "every variant of mmap-vs-uring hashes the bytes that the list names") {
    SKIP_UNLESS(is_sampled(), not_sampled);
    const std::string hash = run_and_capture(R"(for i in {0..7}; do for c in {0..4}; do
        ./write --random --seed $i --bytes $((c * 104857 + 1237 + 94371)) | tail -c 94371; done; done | xxh128sum |
            cut -c1-32)");
    CHECK(contains(run_experiment("mmap-vs-uring --rounds 1 --size 4M --csv"), hash.substr(0, 32)));
    check_summary("mmap-vs-uring --rounds 1 --size 4M", {"Cold, four processes", "Warm, one process", "minor faults",
                                                         "four caches", "p95 ", "waiting for a CPU"});
}

TEST_CASE_FIXTURE(Experiments, "a cold step whose files stay cached is skipped") {
    SKIP_UNLESS(is_sampled(), not_sampled);
    SKIP_UNLESS(run_and_check("[[ $(stat -fc %T /dev/shm) == tmpfs ]]"), "/dev/shm is no tmpfs");
    const std::string rows =
        run_experiment("mmap-vs-uring --rounds 1 --size 1M --dir /dev/shm --csv | grep -E '^(cold|stream)'");
    CHECK(contains(rows, "cold1_mmap"));
    for (const std::string_view row : penstock::split(penstock::trimmed(rows), '\n'))
        CHECK(contains(std::string(row), "not cold: "));
}

TEST_CASE_FIXTURE(Experiments, "a memory limit that systemd accepts and ignores is not relied on") {
    write_file("systemd-run",
               "#!/bin/bash\nuntil [[ $1 == MemoryMax=* ]]; do shift; done; touch asked; exec \"${@:2}\"\n");
    CHECK(run_and_capture(R"(chmod +x systemd-run; PATH=$PWD:$PATH work=$PWD data=$PWD write=./write mmapcat=./mmapcat
        . "$SOURCE"/tools/experiments/parts/steps.sh; . "$SOURCE"/tools/experiments/parts/columns.sh
        find_memory_limit; [[ -e asked ]] && echo "[$scope]")") == "[]\n");
}

TEST_CASE_FIXTURE(Experiments, "a difference is claimed only where the rounds support it") {
    const auto compare_rounds = [this](const std::string& ratios) {
        return run_and_capture("printf '%s\\n' " + ratios +
                               " | awk -f \"$SOURCE\"/tools/experiments/parts/compare.awk");
    };
    CHECK(compare_rounds("2 1.5 3 2.5 1.8") == "faster 2 1.5 3\n");
    SUBCASE("the reverse") { CHECK(compare_rounds(".5 .6 .3 .4 .55") == "slower 0.5 0.3 0.6\n"); }
    SUBCASE("too few rounds") { CHECK(compare_rounds("9 9 9 9").starts_with("open ")); }
    SUBCASE("ties") { CHECK(compare_rounds("1 1 1 1 1 1") == "level 1 1 1\n"); }
    SUBCASE("a steady difference too small to matter") {
        CHECK(compare_rounds("1.03 1.04 1.02 1.03 1.03").starts_with("level "));
    }
    SUBCASE("noise") { CHECK(compare_rounds("5 .3 4 3 .5 6 2").starts_with("open ")); }
    SUBCASE("one reversed round counts until there are enough others") {
        CHECK(compare_rounds("2 2 2 2 2 2 2 .5").starts_with("open "));
        CHECK(compare_rounds("2 2 2 2 2 2 2 2 .5") == "faster 2 2 2\n");
    }
}

TEST_CASE_FIXTURE(Experiments, "the best of each family is compared, and other load withholds the claim") {
    const std::string script = R"(work=$PWD parts=$SOURCE/tools/experiments/parts huge_mode=always columns=(seconds)
        for part in machine steps statistics; do . "$parts/$part.sh"; done
        group times s
        for pair in a:4 b:1 c:2 d:8; do
            step ${pair%:*} name '' command; for round in {1..5}; do echo $round ${pair#*:}; done >samples.${pair%:*}
        done
        question key 'a b' 'c d'; summarize; finding key subject)";
    CHECK(run_and_capture("echo 0 >load; " + script) == "  subject: 2x as fast (2 to 2)\n");
    CHECK(run_and_capture("echo 0.5 >load; " + script) == "  subject: not measured\n");
}

TEST_CASE_FIXTURE(Experiments, "a wrapped command can be pasted") {
    write_file("command",
               "echo " + std::string(250, 'x') + " a\\ b 'c d' | tr x y | " + std::string(60, ' ') + "cat\n");
    CHECK(run_and_capture("awk -f \"$SOURCE\"/tools/experiments/parts/wrap-command.awk command | bash") ==
          run_and_capture("bash command"));
}

TEST_CASE_FIXTURE(Experiments, "each chart has its finding as its title, the machine and the credit") {
    SKIP_UNLESS(run_and_check("command -v gnuplot") && !sanitized,
                "gnuplot is not installed, or a sanitizer owns malloc");
    for (const std::string command : {"pipes --seconds .005", "offset --size 64K", "mmap-vs-uring --size 1M"}) {
        run_experiment(command + " --rounds 1 --csv --svg \"it's.svg\"");
        const std::string chart = read_file("it's.svg");
        const size_t start = chart.find("<title>") + 7;
        const std::string title = chart.substr(start, chart.find("</title>") - start);
        CHECK(contains(chart.substr(start + title.size()), title));
        CHECK(contains(chart, "Linux "));
        CHECK(contains(chart, "After "));
    }
}

TEST_CASE_FIXTURE(Experiments, "an experiment refuses bad input and cleans up after Ctrl-C") {
    const std::string script = "PENSTOCK_BUILD=$BUILD \"$SOURCE\"/tools/experiments/";
    expect_failure(script + "mmap-vs-uring --size 1P", 1, "of free space");
    expect_failure(script + "offset --size 12x", 2, "--size '12x'");
    expect_failure(script + "pipes --cpus 99999", 2, "not available");
    expect_failure(script + "pipes --rounds 0", 2, "--rounds '0'");
    CHECK(run_experiment("timeout -s INT 1 mmap-vs-uring --size 16M --rounds 999 || echo $?") == "124\n");
}
