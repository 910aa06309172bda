// What every program does the same way, and that the manual and the installed tree agree with the programs.
#include "sandbox.hpp"

#include <filesystem>
#include <fstream>
#include <map>

namespace {

struct Tool {
    std::string name, page, quick_run;
};

const std::vector<Tool> tools{{"write", "pipe-write", "--bytes 0"},
                              {"read", "pipe-read", ""},
                              {"meter", "meter", ""},
                              {"offread", "offread", "--size 1"},
                              {"uringcat", "uringcat", ""},
                              {"mmapcat", "mmapcat", ""},
                              {"pipe-buffer", "pipe-buffer", ""},
                              {"pipe-parallel", "pipe-parallel", ""}};

} // namespace

TEST_CASE_FIXTURE(Sandbox, "a usage error names the option and the value") {
    for (const Tool& tool : tools) {
        program = "./" + tool.name;
        const int status = tool.name == "meter" ? 64 : 2;
        expect_failure("$PROG --nonsense=1", status, tool.name + ": --nonsense: unknown option");
        expect_failure("$PROG -y", status, "-y: unknown option");
        expect_failure("$PROG --cs", status, "ambiguous; it could be --csv, --csv-header");
        expect_failure("$PROG --json=1", status, "--json: takes no value");
        expect_failure("$PROG --json --csv", status, "choose one");
        CHECK(run_and_capture("$PROG --version").starts_with(tool.name + " (Penstock) "));
        CHECK(run_and_capture("ln -sf $PROG other; ./other --help").starts_with("Usage: other "));
        expect_failure("$PROG --help >/dev/full", tool.name == "meter" ? 16 : 1, "write error");
    }
    expect_failure("./write --bytes 12x", 2, "--bytes '12x': expected a size");
    expect_failure("./write --bytes", 2, "--bytes: needs a value");
    expect_failure("./read --wait=$'\\e[2J'", 2, "--wait '\\x1b[2J': expected one of adaptive, block, poll, spin");
    expect_failure("./uringcat --depth 5000", 2, "must be at most 4096");
    CHECK(run_and_capture("echo text >-x; ./mmapcat --advice=RANDOM -- -x") == "text\n");
}

TEST_CASE_FIXTURE(Sandbox, "the report has the shared fields first, and the same ones as JSON and CSV") {
    for (const Tool& tool : tools) {
        program = "./" + tool.name + ' ' + tool.quick_run;
        const std::string operand = tool.name == "pipe-parallel" ? " cat" : "";
        const std::string stream = operand + (contains(tool.name, "read") ? " 2>/dev/null" : " 2>&1 >/dev/null");
        const std::string header = run_and_capture("$PROG --csv-header" + stream);
        CHECK(header.starts_with(
            "tool,method,fallback,bytes,seconds,bytes_per_second,user_seconds,system_seconds,minor_faults,"
            "major_faults,voluntary_switches,involuntary_switches,max_rss_bytes,checksum,"));
        CHECK(run_and_capture("$PROG --json --checksum" + stream + " | jq -r 'keys_unsorted | join(\",\")'") == header);
        CHECK(run_and_capture("$PROG --json" + stream + " | jq -r '.tool, has(\"checksum\")'") ==
              tool.name + "\nfalse\n");
        CHECK(run_and_capture("$PROG --csv --csv-header" + stream +
                              " | awk -F, '{ print NF }' | uniq -c | awk '{ print $1 }'") == "2\n");
        CHECK(contains(run_and_capture("$PROG --csv --label '=a,b'" + stream), ",\"'=a,b\","));
        CHECK(contains(header, ",complete,cpu_wait_seconds,label,checksum_algorithm"));
        CHECK(contains(run_and_capture("$PROG --stats" + stream), "max_rss_bytes"));
        const std::string pages = "\"$SOURCE\"/man/" + tool.page + ".1 \"$SOURCE\"/man/penstock.7";
        run_and_capture("for name in $($PROG --csv-header" + stream + " | tr , ' '); do grep -qw $name " + pages +
                        " || { echo $name; exit 1; }; done");
    }
}

TEST_CASE_FIXTURE(Sandbox, "each page lists exactly the options of --help") {
    const auto compare = [this](const std::string& help, const std::string& pages) {
        run_and_capture("cd \"$SOURCE/man\"; diff <({ " + help +
                        R"(; } | sed -En 's/^  (-(.),|   ) --([a-z-]+).*/\2 \3/p' | sort -u) )" + "<(cat " + pages +
                        R"( | sed -En 's/^\.It (Fl (.) , )?Fl -([a-z-]+).*/\2 \3/p' | sort -u))");
    };
    for (const Tool& tool : tools) compare(get_path(tool.name) + " --help", tool.page + ".1 penstock.7");
    compare(get_path("pipe-top") + " --help", "pipe-top.1");
    compare("for name in pipes offset mmap-vs-uring; do ../tools/experiments/$name --help; done",
            "penstock-experiments.7");
}

TEST_CASE("a file of the library includes only its own directory and lower ones") {
    const std::map<std::string, int> layers{{"base", 0},   {"os", 1},       {"stream", 2}, {"sink", 3},
                                            {"source", 4}, {"terminal", 5}, {"api", 6},    {"cli", 7}};
    size_t includes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(SOURCE_DIR "/lib")) {
        const std::string own = entry.path().parent_path().filename();
        if (own == "lib" || !entry.is_regular_file()) continue;
        INFO(entry.path().string());
        REQUIRE(layers.contains(own));
        std::ifstream file(entry.path());
        const std::string opening = "#include \"";
        for (std::string line; std::getline(file, line);) {
            if (!line.starts_with(opening) || (own == "api" && line == opening + "penstock.hpp\"")) continue;
            const std::string directory = line.substr(opening.size(), line.find('/') - opening.size());
            REQUIRE_MESSAGE(layers.contains(directory), line);
            CHECK_MESSAGE((directory == own || layers.at(directory) < layers.at(own)), line);
            ++includes;
        }
    }
    CHECK(includes > 0);
}
