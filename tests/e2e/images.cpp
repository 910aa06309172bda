// Sparse files, copies between files, and proof of a copy.
#include "sandbox.hpp"

#include <random>

namespace {

constexpr const char* make_sparse = R"(truncate -s 1T sparse
    for at in 0 777 900000; do
        ./write --random --bytes 1M | dd of=sparse bs=1M seek=$at conv=notrunc status=none
    done)";

} // namespace

TEST_CASE_FIXTURE(Sandbox, "holes are not read, count as progress, and stay holes under -O") {
    SKIP_UNLESS(run_and_check(make_sparse), "this file system has no files of 1 TiB");
    for (const char* flags : {"", "-K", "-B 1M -o second", "--fsync"}) {
        program = std::string("./meter -O --json -o copy sparse ") + flags;
        CHECK(run_and_capture("$PROG 2>&1 | get_field bytes; stat -c %s copy") == "1099511627776\n1099511627776\n");
        run_and_capture(
            "(($(stat -c %b copy) < 10000)) && ./uringcat --range 900000M:1M copy | ./read --verify --bytes 1M");
    }
    for (const std::string& reader : cats) {
        program = reader;
        run_and_capture("./uringcat --evict --range 0:0 sparse; save_status $PROG sparse | ./read --bytes 4G");
        run_and_capture("(($(fincore -bno RES sparse) < 100000000))");
    }
}

TEST_CASE_FIXTURE(Sandbox, "files with random holes come out as cat prints them") {
    for (unsigned seed = 0; seed < 12; ++seed) {
        std::mt19937 random(seed);
        std::string script = "rm -f f; truncate -s " + std::to_string(random() % 20'000'000) + " f";
        for (unsigned extent = random() % 8; extent > 0; --extent)
            script += "; head -c " + std::to_string(random() % (1 << random() % 22)) +
                      " /dev/urandom | dd of=f oflag=seek_bytes conv=notrunc status=none bs=1M seek=" +
                      std::to_string(random() % 20'000'000);
        INFO(script);
        run_and_capture(script + R"sh(; size=$(stat -c %s f)
            for reader in './meter -q' './meter -qK' './meter -q --zero-copy' \
                ./uringcat ./mmapcat './mmapcat --strict'; do
                $reader f f | cmp - <(cat f f)
                { head -c 5000 >/dev/null; $reader; cat; } <f | cmp - <(tail -c +5001 f)
            done
            for reader in ./uringcat ./mmapcat; do
                { $reader --range 0:$((size / 2)); cat; } <f | cmp - f
                [[ $($reader --checksum f) == $(xxh128sum <f | cut -c1-32) ]]
            done
            for flags in '' -O -OK '-O --verify'; do ./meter $flags -o copy f f; cmp copy <(cat f f); done)sh");
    }
}

TEST_CASE_FIXTURE(Sandbox, "short holes are read in bulk with their data, and still stay holes under -O") {
    run_and_capture(
        R"(perl -e 'for (0..999) { sysseek STDOUT, $_ * 16384 + ($_ >= 500) * 9e6, 0; syswrite STDOUT, "$_" x 99 }' >f
        truncate -s +5000 f)");
    for (const std::string& reader : cats) {
        program = reader;
        run_and_capture("$PROG f | cmp - f");
    }
    run_and_capture(
        R"(sh -c './meter -q f; sed -n "s/syscr: //p" /proc/$$/io >reads' | cmp - f && require_below 500 <reads)");
    run_and_capture("./meter -qO -o copy f && cmp copy f && (($(stat -c %b copy) <= $(stat -c %b f) * 11 / 10))");
}

TEST_CASE_FIXTURE(Sandbox, "a lone short hole does not make anyone read the long one after it") {
    run_and_capture(
        R"(perl -e 'for (0..99) { sysseek STDOUT, ($_ >> 1 << 20) + $_ % 2 * 8192, 0; syswrite STDOUT, "x" }' >f
        sh -c './meter -q f; sed -n "s/rchar: //p" /proc/$$/io >read-bytes' | cmp - f)");
    // Each of the 50 short holes is read with its two blocks of data and up to 128 KiB after it.
    run_and_capture("require_below $((50 * (12 + 128) * 1024 + 1000000)) <read-bytes");
}

TEST_CASE_FIXTURE(Sandbox, "a file that meter opened itself is filled by copy_file_range, and a shared one is not") {
    write_file("f", random_bytes(5'000'000));
    CHECK(run_and_capture("./meter --json -o copy f 2>&1 | get_field output_method; cmp f copy") ==
          "copy_file_range\n");
    CHECK(run_and_capture("./meter --json f 2>&1 >copy | get_field output_method; cmp f copy") == "write\n");
    run_and_capture("./meter -o copy f /proc/version - f <f && cmp copy <(cat f /proc/version f f)");
    run_and_capture("{ ./meter -Ss 1000001 -o copy; cat >>copy; } <f; cmp f copy");
    // Another file system: the kernel refuses, and the range is read instead.
    run_and_capture("copy=$(mktemp -p /dev/shm); trap 'rm $copy' EXIT; ./meter --strict -o $copy f && cmp f $copy");
}

TEST_CASE_FIXTURE(Sandbox, "meter reads a large file past the cache only if it is not cached") {
    run_and_capture("./write --random --bytes 80M >f");
    SKIP_UNLESS(run_and_check("./uringcat --strict --range 0:1 f && [[ $(stat -fc %T .) != tmpfs ]]"),
                "no O_DIRECT here");
    const std::string method = " --json f 2>report | ./read --verify >/dev/null; get_field method <report";
    CHECK(run_and_capture("./meter" + method) == "read\n");
    CHECK(run_and_capture("./uringcat --evict --range 0:0 f; ./meter" + method) == "io_uring\n");
    CHECK(run_and_capture("./meter -C" + method) == "read\n");
}

TEST_CASE_FIXTURE(Sandbox,
                  "--verify refuses an output that cannot be read back, and --expect checks the whole stream") {
    write_file("f", random_bytes(100'001));
    write_file("existing", "content");
    expect_failure("./meter --verify f | cat", 16, "standard output: cannot be read back");
    expect_failure("./meter --verify -o existing -o /dev/null f", 16, "/dev/null: cannot be read back");
    CHECK(read_file("existing") == "content");
    run_and_capture("./meter --verify f >>existing");

    program = "./meter --expect " + run_and_capture("xxh128sum <f | cut -c1-32 | tr -d '\\n' | tr a-f A-F");
    CHECK(run_and_capture("$PROG -X f 2>&1").empty());
    expect_failure("$PROG -X existing", 16, "--expect: the stream's checksum is ");
    expect_failure("$PROG f /dev/zero | head -c 1", 16, "could not be checked");
    expect_failure("./meter --expect d41d8cd9", 64, "32 hexadecimal digits");
}

TEST_CASE_FIXTURE(Sandbox, "resuming a copy, and a stream from its middle") {
    run_and_capture("./write --random --seed 5 --bytes 3M >f; head -c 1000003 f >copy");
    run_and_capture("./uringcat --range $(stat -c %s copy): f | ./meter --fsync >>copy; cmp f copy");
    run_and_capture("./write --random --seed 5 --start 1000003 --bytes 1M | cmp - <(tail -c +1000004 f | head -c 1M)");
    run_and_capture("./uringcat --range 1000003: f | ./read --verify --seed 5 --start 1000003");
    CHECK(run_and_capture("./write --text abc --start 5 --bytes 5") == "bc\nab");
    expect_failure("./read --verify --seed 5 --start 8 <f", 1, "wrong byte at offset 8");
}
