// Outputs are validated before anything is consumed or created, and a failed one is reported.
#include "sandbox.hpp"

TEST_CASE_FIXTURE(Sandbox, "an output named with -o fails when its reader exits, and the others finish") {
    write_file("f", random_bytes(20 << 20));
    for (const char* command : {"./meter -q", "./meter -q -B 1M", "./pipe-buffer -q"}) {
        program = command;
        const int status = contains(program, "meter") ? 16 : 1;
        const std::string message = "/dev/fd/7: write error: Broken pipe";
        expect_failure("rm -f copy; cat f | $PROG -o /dev/fd/7 -o copy 7> >(exit 1)", status, message);
        run_and_capture("cmp f copy");
        expect_failure("rm -f fifo; mkfifo fifo; head -c 1 fifo & $PROG -o fifo <f", status,
                       "fifo: write error: Broken pipe");
    }
}

TEST_CASE_FIXTURE(Sandbox, "pipe-buffer's standard output fails when its reader exits, and meter's does not") {
    write_file("f", random_bytes(20 << 20));
    const std::string message = "standard output: write error: Broken pipe";
    expect_failure("./pipe-buffer -q <f | head -c 1", 1, message);
    expect_failure("./pipe-buffer -q -o - -o copy <f | head -c 1", 1, message);
    run_and_capture("cmp f copy");
    for (const std::string name : {"-", "/dev/stdout"})
        run_and_capture("rm copy; ./meter -q -o " + name + " -o copy f | head -c 1; cmp f copy");
}

TEST_CASE_FIXTURE(Sandbox, "pipe-buffer -e ends although nobody opens another output") {
    run_and_capture("mkfifo fifo");
    for (const std::string outputs : {"-o /dev/full -o fifo", "-o fifo -o /dev/full"})
        expect_failure("timeout -s KILL 5 ./pipe-buffer -q -e -m 1M " + outputs + " </dev/zero", 1,
                       "/dev/full: write error: No space left on device");
}

TEST_CASE_FIXTURE(Sandbox, "-U refuses a bad output with the input unread") {
    for (const std::string store : {"-", "stored"}) {
        for (const auto& [options, message] : {std::pair{"-o missing/x", "missing/x: No such file"},
                                               {"--verify", "cannot be read back"},
                                               {"-o twice -o twice", "named twice"}}) {
            program = "./meter -q -U " + store + ' ' + options;
            INFO(program);
            const Result result = run_script("echo input | { save_status $PROG | cat; cat >rest; }");
            CHECK(read_file("status") != "0\n");
            CHECK(contains(result.err, message));
            CHECK(read_file("rest") == "input\n");
        }
    }
}

TEST_CASE_FIXTURE(Sandbox, "no output file is left if no input can be opened") {
    for (const char* command : {"./pipe-buffer -q -i missing -o new", "./pipe-buffer -q -i missing -o new -o second",
                                "./meter -q missing -o new", "./meter -q missing absent -o new -o second"}) {
        program = command;
        INFO(program);
        expect_failure("rm -f new second; $PROG", contains(program, "meter") ? 2 : 1, "missing: No such file");
        CHECK(run_and_check("[[ ! -e new ]]"));
        CHECK(run_and_check("[[ ! -e second ]]"));
    }
}

TEST_CASE_FIXTURE(Sandbox, "-P replaces a symbolic link, and leaves its target alone") {
    write_file("target", "content");
    for (const std::string target : {"target", "dangling"}) {
        INFO(target);
        run_and_capture("rm -f p in out; mkfifo in out; ln -s " + target + R"( p
            ./meter -q -P p <in >out & echo $! >expected; exec 3>in 4<out; echo >&3; read -r <&4
            stat -c %F p >type; cat p >actual; exec 3>&-; wait $!)");
        CHECK(read_file("type") == "regular file\n");
        CHECK(read_file("actual") == read_file("expected"));
    }
    CHECK(read_file("target") == "content");
    CHECK(run_and_check("[[ ! -e dangling ]]"));
}

TEST_CASE_FIXTURE(Sandbox, "/dev/stdout, /dev/stderr and /dev/fd/N mean that descriptor") {
    for (const char* command : {"./meter -q", "./pipe-buffer -q"}) {
        program = command;
        INFO(program);
        for (const std::string output :
             {"/dev/stderr -o - 2>>log", "/dev/stdout >>log", "/dev/fd/5 5>>log", "/dev/fd/2 2>>log"}) {
            INFO(output);
            run_and_capture("echo old >log; echo line | $PROG -o " + output);
            CHECK(read_file("log") == "old\nline\n");
        }
        // The descriptor's offset is shared.
        CHECK(run_and_capture("{ echo a >&5; echo b | $PROG -o /dev/fd/5; echo c >&5; } 5>log; cat log") ==
              "a\nb\nc\n");
        CHECK(run_and_capture("echo line | $PROG -o /dev/stderr -o - 2>&1 | cat") == "line\nline\n");
        CHECK(run_and_capture("echo line | $PROG -o /dev/stderr -o - >log 2>&1; cat log") == "line\nline\n");
    }
}

TEST_CASE_FIXTURE(Sandbox, "an empty file may be copied onto itself, as with cat") {
    for (const std::string& command : cats) {
        program = command;
        run_and_capture(": >e; $PROG e >e");
        run_and_capture("$PROG <e >>e");
    }
}

TEST_CASE_FIXTURE(Sandbox, "--strict refuses --fsync and -O into a pipe") {
    write_file("f", "content");
    for (const char* options : {"--fsync -O", "--fsync", "-O"}) {
        program = std::string("./meter -q ") + options;
        expect_failure("$PROG --strict f | cat", 16, "--strict");
        CHECK(run_and_capture("$PROG f | cat") == "content");
    }
}
