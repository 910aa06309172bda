// What uringcat and mmapcat add to cat.
#include "endpoint.hpp"

#include <random>

namespace {

const std::vector<std::string> programs{"./uringcat", "./mmapcat"};

} // namespace

TEST_CASE("ranges apply to each file in the order given") {
    Sandbox box;
    box.write_file("a", "0123456789");
    box.write_file("b", "abcdefghij");
    for (const std::string& program : programs) {
        box.program = program;
        CHECK(box.run_and_capture("$PROG --range 7: --range 1:2 --range 10: --range 3:0 a b") == "78912hijbc");
        CHECK(box.run_and_capture("cat a | { $PROG --range 1:2 --range 5:1; cat; }") == "1256789");
        CHECK(box.run_and_capture("{ head -c 2 >/dev/null; $PROG --range 1:2; cat; } <a") == "3456789");
        CHECK(box.run_and_capture("$PROG --range 0:5 /proc/version") == "Linux");
        CHECK(box.run_and_capture(R"(printf '# list\r\n8,2,b\r\n\r\n0\t1\ta\n1 1 b' | $PROG --ranges -)") == "ij0b");
        box.expect_failure("$PROG --range 5:6 a", 1, "a: range 5:6 runs past the end");
        box.expect_failure("$PROG --range 11: a", 1, "range 11: runs past the end");
        box.expect_failure("$PROG --range 7E:7E a", 1, "past the end");
        box.expect_failure("cat a | $PROG --range 5:6", 1, "past the end");
        box.expect_failure("cat a | $PROG --range 5:1 --range 0:1", 1, "must ascend");
        box.expect_failure("$PROG --ranges missing", 1, "missing: No such file");
        box.expect_failure("$PROG --ranges /dev/zero", 2, "line 1: longer than");
        const Result bad = box.run_script(R"(printf '0 1 a\n0 x a\n' >list; $PROG --ranges list)");
        CHECK(bad.status == 2);
        CHECK(bad.out.empty());
        CHECK(contains(bad.err, "list: line 2: LENGTH 'x'"));
        const Result missing = box.run_script(R"(printf '0 1 none\n0 1 a\n1 1 none\n' >list; $PROG --ranges list)");
        CHECK(missing.out == "0");
        CHECK(missing.err == program.substr(2) + ": none: No such file or directory\n");
    }
}

TEST_CASE("random files, ranges, settings and outputs give what a plain read gives") {
    const Sandbox box;
    for (unsigned seed = 0; seed < 120; ++seed) {
        if (!is_sampled()) continue;
        std::mt19937 random(seed);
        const auto draw_up_to = [&](size_t maximum) { return random() % (maximum + 1); };
        const auto draw_any_scale = [&](size_t bits) { return draw_up_to(size_t{1} << draw_up_to(bits)); };
        const auto draw_option = [&](const std::string& option) {
            return draw_up_to(2) == 0 ? ' ' + option : std::string();
        };
        std::vector<std::string> files(1 + draw_up_to(3));
        for (size_t index = 0; index < files.size(); ++index)
            box.write_file(std::to_string(index),
                           files[index] = random_bytes(draw_any_scale(7) << draw_up_to(15) | draw_up_to(4999),
                                                       seed + 1000 * static_cast<unsigned>(index)));
        std::string list;
        std::string expected;
        for (size_t count = draw_up_to(12); count > 0; --count) {
            const size_t index = draw_up_to(files.size() - 1);
            const size_t start = draw_up_to(files[index].size());
            const size_t length = draw_up_to(files[index].size() - start);
            list += std::to_string(start) + ' ' + std::to_string(length) + ' ' + std::to_string(index) + '\n';
            expected += files[index].substr(start, length);
        }
        box.write_file("list", list);
        std::string command = programs[seed % 2];
        const std::vector<std::string> options =
            seed % 2 == 0 ? std::vector<std::string>{"--depth " + std::to_string(1 + draw_any_scale(6)),
                                                     "--block-size " + std::to_string(1000 + draw_any_scale(21)),
                                                     "--buffered",
                                                     "--sqpoll",
                                                     "--pages small",
                                                     "--whole-ranges",
                                                     "--fresh-memory",
                                                     "--extra-copy"}
                          : std::vector<std::string>{"--window " + std::to_string(1 + draw_any_scale(22)),
                                                     "--no-populate", "--zero-copy", "--advice random", "--strict"};
        for (const std::string& option : options) command += draw_option(option);
        if (seed % 3 == 0) expected = files.back() + files[0];
        command += seed % 3 == 0 ? ' ' + std::to_string(files.size() - 1) + " 0" : " --ranges list";
        Endpoint output = Endpoint::output(box, kinds.at(draw_up_to(kinds.size() - 2)), draw_up_to(1) == 0);
        const Result result = box.run_script(command, -1, output.fd());
        INFO("seed ", seed, ": ", command, "\n", result.err);
        CHECK(result.status == 0);
        CHECK((output.finish() == expected));
    }
}

TEST_CASE("many ranges of many files need few descriptors and little memory") {
    SKIP_UNLESS(is_sampled(), not_sampled);
    Sandbox box;
    box.run_and_capture(R"(for i in {100..399}; do echo $i >f$i; done
        awk 'BEGIN { for (n = 0; n < 30000; n++) {
            i = 100 + n % 300; print n % 3, 1, "f" i; printf "%s", substr(i, n % 3 + 1, 1) >"expected" } }' >list)");
    for (const std::string& program : programs) {
        box.program = program;
        box.run_and_capture(
            "ulimit -n 64; $PROG --json --ranges list 2>report | cmp - expected && [[ $(get_field ranges <report) == "
            "30000 ]]");
        if (!sanitized) box.run_and_capture("get_field max_rss_bytes <report | require_below 40000000");
        box.run_and_capture(R"(ulimit -n 1024; for _ in {1..850}; do exec {inherited}</dev/null; done
            $PROG --ranges list | cmp - expected)");
    }
}

TEST_CASE("--checksum prints the hash instead of the bytes, and only of a whole stream") {
    Sandbox box;
    box.write_file("f", random_bytes(40'000'003));
    for (const std::string& program : programs) {
        box.program = program;
        CHECK(box.run_and_capture("$PROG --checksum f /proc/version f") ==
              box.run_and_capture("cat f /proc/version f | xxh128sum | cut -c1-32"));
        CHECK(box.run_and_capture("$PROG --checksum </dev/null") ==
              box.run_and_capture("xxh128sum </dev/null | cut -c1-32"));
        const Result partial = box.run_script("$PROG --checksum f missing");
        CHECK(partial.status == 1);
        CHECK(partial.out.empty());
    }
}

TEST_CASE_FIXTURE(Sandbox, "a file truncated under a mapped checksum gives an error and no hash") {
    run_and_capture("./write --random --bytes 200M >f");
    // Stopping it makes sure that the file is truncated while a part of it is mapped.
    const Result result = run_script(R"(./mmapcat --no-populate --window 64K --checksum $(yes f | head -n 1000) & pid=$!
        until kill -STOP $pid && wait_until "grep -q 'State:.T' /proc/$pid/status" && grep -q '/f$' /proc/$pid/maps; do
            kill -CONT $pid || exit 99
        done
        truncate -s 0 f; kill -CONT $pid; wait $pid)");
    CHECK(result.status == 1);
    CHECK(result.out.empty());
    CHECK(contains(result.err, "f: read error: changed, truncated or unreadable while it was mapped"));
}

TEST_CASE_FIXTURE(Sandbox, "the report on a range of a huge sparse file takes no time") {
    SKIP_UNLESS(run_and_check("echo text >f; truncate -s 15T f"), "this file system has no files of 15 TiB");
    CHECK(run_and_capture("./uringcat --json --range 0:3 f 2>report") == "tex");
    run_and_capture("get_cpu_seconds <report | require_below 0.5");
}

TEST_CASE("--evict makes a run cold, and uringcat leaves the page cache as it was") {
    const Sandbox box;
    box.write_file("f", random_bytes(8'388'608));
    SKIP_UNLESS(box.run_and_check("./uringcat --strict f && [[ $(stat -fc %T .) != tmpfs ]]"),
                "no io_uring or O_DIRECT here");
    const std::string cached =
        " --json f 2>&1 >/dev/null | jq -c '[.method, .cached_before_bytes, .cached_after_bytes]'";
    CHECK(box.run_and_capture("./uringcat --evict" + cached) == "[\"io_uring\",0,0]\n");
    CHECK(box.run_and_capture("./mmapcat --evict" + cached) == "[\"mmap\",0,8388608]\n");
    CHECK(box.run_and_capture("./uringcat" + cached) == "[\"io_uring\",8388608,8388608]\n");
}

TEST_CASE("a setting that needs more memory than there is is refused") {
    const Sandbox box;
    box.run_and_capture("truncate -s 8T f");
    for (const std::string options :
         {"--whole-ranges", "--depth 4096 --block-size 1G", "--fresh-memory --depth 4096 --block-size 1G"})
        box.expect_failure("./uringcat f " + options, 1, "of memory, but");
}
