// meter --resume, --skip, --seek and --append.
#include "sandbox.hpp"

#include <random>

TEST_CASE_FIXTURE(Sandbox, LONG_TEST("--resume gives what a fresh copy gives, whatever the output held")) {
    const std::vector<std::string> commands{
        "./meter --resume -o out f", "cat f | ./meter --resume -o out", "./meter --resume -K --verify -o out f",
        "./meter --resume -O -o out -o second f", "gzip -1 <f | ./meter --resume --decompress -o out"};
    for (unsigned seed = 0; seed < 40; ++seed) {
        if (!is_sampled()) continue;
        std::mt19937 generator(seed);
        std::string input = random_bytes(1 + generator() % 900'000, seed);
        input.insert(generator() % input.size(), generator() % 50'000, '\0');
        std::string old_content = input + random_bytes(200'000, seed + 100);
        old_content.resize(generator() % old_content.size());
        for (auto count = static_cast<unsigned>(generator() % 6); count > 0 && !old_content.empty(); --count) {
            const size_t size = std::min<size_t>(old_content.size(), 1 + generator() % 20'000);
            old_content.replace(generator() % (old_content.size() - size + 1), size, random_bytes(size, count));
        }
        write_file("f", input);
        write_file("out", old_content);
        INFO("seed ", seed);
        run_and_capture(commands[seed % commands.size()] +
                        "; cmp f out; [[ ! -e second ]] || { cmp f second; rm second; }");
    }
}

TEST_CASE_FIXTURE(Sandbox, "--resume writes only the blocks that differ, and hashes the whole stream") {
    write_file("f", random_bytes(3'000'000));
    program = "./meter --resume --json -o out";
    CHECK(run_and_capture("$PROG f 2>&1 | get_field written_bytes") == "3000000\n");
    CHECK(run_and_capture("$PROG f 2>&1 | jq -c '[.bytes, .written_bytes]'") == "[3000000,0]\n");
    run_and_capture("printf changed | dd of=out bs=1 seek=1000000 conv=notrunc status=none; truncate -s 2998272 out");
    CHECK(run_and_capture("$PROG --hash md5 --verify f 2>&1 | jq -r '.written_bytes, .verified, .checksum'") ==
          "5824\ntrue\n" + run_and_capture("md5sum <f | cut -c1-32"));
}

TEST_CASE_FIXTURE(Sandbox, "--resume completes a copy that was killed at any moment") {
    write_file("f", random_bytes(12'000'000));
    run_and_capture(R"sh(RANDOM=7
        for option in -q -K -O -B4M; do
            rm -f out
            for _ in 1 2 3; do
                ./meter --resume $option -L 300M -o out f &
                sleep 0.0$((RANDOM % 4))$((RANDOM % 10))
                kill -KILL $! || true
                wait $! || true
            done
            ./meter --resume $option -o out f
            cmp f out
        done)sh");
}

TEST_CASE_FIXTURE(Sandbox, "--resume cuts nothing off after a failed or interrupted input") {
    write_file("f", "short");
    write_file("out", "a longer content");
    expect_failure("./meter --resume -o out f missing", 2, "missing");
    CHECK(read_file("out") == "shortger content");
    run_and_capture(R"sh(mkfifo input; ./meter --resume -o out input & exec 3>input; printf other >&3
        wait_until 'grep -q ^other out'; kill $!; require_status 32 wait $!)sh");
    CHECK(read_file("out") == "otherger content");
    // As after Ctrl-C, the input has ended by the time the signal is seen.
    run_and_capture(R"sh(./meter --resume -o out input & exec 3>input; printf again >&3
        wait_until 'grep -q ^again out'; kill -STOP $!; wait_until "has_state $! T"
        exec 3>&-; kill $!; kill -CONT $!; require_status 32 wait $!)sh");
    CHECK(read_file("out") == "againger content");
    expect_failure("./meter --resume f | cat", 16, "cannot be read back for --resume");
    expect_failure("./meter --resume f >>out", 16, "open for appending");
    expect_failure("./meter --resume -o new -o /dev/null f", 16, "/dev/null: cannot be read back");
    run_and_capture("[[ ! -e new ]]");
}

TEST_CASE_FIXTURE(Sandbox, "--skip starts that far into files, pipes and decompressed input") {
    write_file("f", random_bytes(700'000));
    run_and_capture("gzip -k f; cat f f | tail -c +800001 >expected");
    for (const std::string command : {"$PROG f f", "cat f f | $PROG", "$PROG - f <f", "$PROG --decompress f.gz f",
                                      "$PROG -E f f", "$PROG -U - f f"}) {
        program = "./meter --skip 800000";
        run_and_capture(command + " | cmp - expected");
    }
    CHECK(run_and_capture("truncate -s 1T sparse; echo end >>sparse; ./meter --skip 1T sparse") == "end\n");
    CHECK(run_and_capture("printf 0123456789 >digits; { ./meter --skip 2 -Ss3; cat; } <digits") == "23456789");
    CHECK(run_and_capture("./meter --skip 10 digits").empty());
    expect_failure("./meter --skip 700001 -o digits f", 16, "the input ends after 700000");
    expect_failure("cat f | ./meter --skip 1M -o digits", 16, "the input ends after 700000");
    CHECK(read_file("digits") == "0123456789");
}

TEST_CASE_FIXTURE(Sandbox, "--seek writes at an offset and truncates nothing") {
    for (const std::string options : {"", "--verify", "--resume", "-K", "-O"}) {
        write_file("out", "0123456789");
        run_and_capture("printf abc | ./meter --seek 2 -o out " + options);
        CHECK(read_file("out") == "01abc56789");
    }
    run_and_capture("printf x >f; ./meter --seek 0 -o out f; ./meter --seek 12 f 1<>out");
    CHECK(read_file("out") == std::string("x1abc56789\0\0x", 13));
    expect_failure("./meter --seek 1 f | cat", 16, "--seek");
}

TEST_CASE_FIXTURE(Sandbox, "--append and --ignore-interrupts work as in tee") {
    write_file("log", "old\n");
    CHECK(run_and_capture("echo new | ./meter -q --append -o log -o fresh -o -") == "new\n");
    CHECK(run_and_capture("echo last | ./meter --append --verify -o log; cat log fresh") == "old\nnew\nlast\nnew\n");
    run_and_capture(R"sh(set -m; mkfifo input; ./meter --ignore-interrupts -o out input & exec 3>input
        wait_until_listening $!; kill -INT $!; echo after >&3; exec 3>&-; wait $!)sh");
    CHECK(read_file("out") == "after\n");
    for (const std::string options : {"--append --resume", "--append --seek 1", "--resume -E", "--skip 1 -Q 1"})
        expect_failure("./meter -o created " + options, 64, "--");
    expect_failure("./meter --append", 64, "needs a file");
    run_and_capture("[[ ! -e created ]]");
}
