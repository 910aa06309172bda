// --hash, --checksum-file and meter --expect.
#include "sandbox.hpp"

TEST_CASE_FIXTURE(Sandbox, "each program's --hash and --checksum-file agree with coreutils") {
    write_file("f", random_bytes(1'000'003));
    for (const std::string algorithm : {"xxh128", "sha256", "sha512", "md5"}) {
        const std::string options = " --hash " + algorithm + " --checksum-file sums";
        for (const std::string command :
             {"./meter f", "./uringcat f", "./mmapcat f", "./offread f", "./pipe-buffer -i f", "./read <f"})
            run_and_capture("rm -f sums; " + command + options + " >/dev/null; " + algorithm +
                            "sum -c <(sed 's/-$/f/' sums)");
        run_and_capture("./write --random --bytes 1M" + options + " >g; " + algorithm + "sum -c <(sed 's/-$/g/' sums)");
        CHECK(run_and_capture("./meter -X --json f" + options + " 2>&1 | get_field checksum_algorithm") ==
              algorithm + '\n');
    }
}

TEST_CASE_FIXTURE(Sandbox, "--checksum-file names what can be checked, and appears only for a complete stream") {
    write_file("f", "content");
    program = "./meter --checksum-file SHA256SUMS";
    const auto get_names = [&](const std::string& command) {
        return run_and_capture(command + " >/dev/null; cut -c67- SHA256SUMS");
    };
    CHECK(get_names("$PROG -o a -o b -o - f") == "a\nb\n");
    CHECK(get_names("$PROG --append -o a f") == "f\n");
    CHECK(get_names("$PROG --skip 1 -N part f") == "part\n");
    CHECK(get_names("$PROG f f") == "-\n");
    run_and_capture(R"sh($PROG -o $'odd\\\nname' f; sha256sum -c SHA256SUMS; rm SHA256SUMS)sh");
    expect_failure("$PROG f missing", 2, "missing");
    expect_failure("$PROG f --expect $(sha256sum </dev/null | cut -c1-64)", 16, "checksum is");
    run_and_capture("[[ ! -e SHA256SUMS ]]");
    expect_failure("./meter --checksum-file f f", 4, "also an input");
    expect_failure("./meter --checksum-file new -o new f", 4, "also an output");
    expect_failure("./meter --checksum-file missing/sums -o new f", 16, "missing/sums");
    run_and_capture("[[ ! -e new && $(<f) == content ]]");
}

TEST_CASE_FIXTURE(Sandbox, "--expect takes hashes and lists as they are published") {
    write_file("f.iso", random_bytes(5000));
    write_file("other", "other");
    for (const std::string algorithm : {"sha256", "sha512"})
        run_and_capture("./meter -X f.iso --expect \"$(" + algorithm + "sum f.iso)\"");
    run_and_capture("./meter -X f.iso --hash md5 --expect $(md5sum <f.iso | cut -c1-32)");
    expect_failure("./meter -X f.iso --expect $(md5sum <f.iso | cut -c1-32)", 16, "add --hash md5");
    for (const std::string listing :
         {"sha256sum other f.iso", "sha256sum -b ./other ./f.iso | sed 's/$/\\r/'", "sha512sum --tag other f.iso",
          "md5sum --tag f.iso; sha1sum --tag f.iso", "sha256sum <f.iso | cut -c1-64 | tr a-f A-F",
          "sha256sum f.iso | iconv -t UTF-16",
          "echo -----BEGIN PGP SIGNED MESSAGE-----; echo Hash: SHA256; echo; sha256sum --tag f.iso"}) {
        run_and_capture("{ " + listing + "; } >sums; ./meter -X --expect @sums $PWD/f.iso");
        run_and_capture("mkdir -p copy; cat f.iso | ./meter --expect @sums -o copy/f.iso");
        expect_failure("./meter -X --expect @sums -N f.iso <other", 16, "checksum is");
    }
    expect_failure("sha256sum f.iso >sums; ./meter --expect @sums -o new other", 64, "has no line for other");
    expect_failure("sha256sum other | sed s/other/f.iso/ >>sums; ./meter --expect @sums -o new f.iso", 64,
                   "different hashes");
    expect_failure("sha1sum f.iso >sums; ./meter --expect @sums -o new f.iso", 64, "40 digits");
    run_and_capture("[[ ! -e new ]]");
}

TEST_CASE_FIXTURE(Sandbox, "under --decompress, --expect covers the input and --hash the output") {
    write_file("f", random_bytes(500'000));
    run_and_capture("gzip -k f; sha256sum f.gz >published");
    run_and_capture(
        "./meter --decompress --expect @published --checksum-file SHA256SUMS -o out f.gz; sha256sum -c SHA256SUMS");
    run_and_capture("./meter --decompress --expect @published -U - f.gz | cmp - f");
    expect_failure("./meter -X --decompress --expect $(sha256sum <f | cut -c1-64) f.gz", 16, "checksum is");
}
