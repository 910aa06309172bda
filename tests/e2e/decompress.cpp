// meter --decompress, with the installed decompressors.
#include "sandbox.hpp"

namespace {

const std::vector<std::string> compressors{"gzip -1", "xz -0", "zstd -q", "bzip2 -1", "lz4 -q"};
constexpr const char* no_compressors = "gzip, xz, zstd, bzip2 or lz4 is not installed";

struct Decompress : Sandbox {
    Decompress() { run_and_capture("seq 400000 >plain"); }
    bool has_compressors() const {
        return run_and_check("for name in gzip xz zstd bzip2 lz4; do command -v $name; done");
    }
};

} // namespace

TEST_CASE_FIXTURE(Decompress, "each format is recognized in a file or a pipe, and other input passes unchanged") {
    SKIP_UNLESS(has_compressors(), no_compressors);
    for (const std::string& compressor : compressors) {
        program = compressor;
        run_and_capture(R"($PROG <plain >packed
            ./meter --decompress packed | cmp - plain
            cat packed packed | ./meter --decompress | cmp - <(cat plain plain)
            { head -c 1 packed; wait_until_drained; tail -c +2 packed; } | ./meter --decompress | cmp - plain
            ./meter --decompress plain packed - packed <plain | cmp - <(cat plain plain plain plain))");
    }
    for (const std::string text : {"", "B", "BZh9 is text", "\x1f"}) {
        write_file("text", text);
        CHECK(run_and_capture("cat text | ./meter --decompress") == text);
    }
    CHECK(run_and_capture(
              "{ echo a; wait_until '[[ -e seen ]]'; } | ./meter --decompress | { head -n 1; touch seen; }") == "a\n");
}

TEST_CASE_FIXTURE(Decompress, "a truncated or corrupt input is a read error, and is not verified") {
    SKIP_UNLESS(has_compressors(), no_compressors);
    for (const std::string& compressor : compressors) {
        program = compressor;
        run_and_capture(R"($PROG <plain >corrupt; head -c -9 corrupt >truncated
            printf 'wrong bytes' | dd of=corrupt bs=1 seek=20000 conv=notrunc status=none)");
        for (const std::string name : {"truncated", "corrupt"}) {
            run_and_capture("require_status 16 ./meter --decompress --verify --json -o copy " + name + " 2>log");
            CHECK(contains(read_file("log"), name + ": read error: truncated or corrupt"));
            CHECK(run_and_capture("tail -n 1 log | jq -c '[.verified, .complete]'") == "[false,false]\n");
        }
    }
}

TEST_CASE_FIXTURE(Decompress, "a missing decompressor is named before any output is touched") {
    write_file("old", "content");
    run_and_capture("gzip <plain >packed");
    for (const std::string input : {"plain packed", "< <(cat packed)"})
        expect_failure("PATH=/nonexistent ./meter --decompress -o old -o new " + input, 16, "gzip is not installed");
    CHECK(read_file("old") == "content");
    CHECK(!run_and_check("[[ -e new ]]"));
}

TEST_CASE_FIXTURE(Decompress, "the percentage follows the compressed input, and the amount the output") {
    // Nearly all of the compressed bytes are in the first tenth of the output.
    run_and_capture("{ ./write --random --bytes 10M; ./write --zero --bytes 90M; } | gzip -1 >packed");
    run_and_capture("./meter --decompress -n -F '%p %b' -i .02 -L 100M -X packed 2>log");
    CHECK(run_and_capture("tail -n 1 log") == "100 104857600\n");
    run_and_capture("awk '$2 > 12e6 && $1 < 90 || $2 < 100e6 && $1 > 99 { exit 1 }' log");
    CHECK(contains(run_script("./meter --decompress --log -X packed").err, " 100MiB 100% in "));
    run_and_capture(
        "./meter --decompress -O --verify -o copy -o second packed; zcat packed | cmp - copy; cmp copy second");
    run_and_capture("stat -c %b copy | require_below 25000");
}

TEST_CASE_FIXTURE(Decompress, "the decompressor ends whenever meter does") {
    for (const std::string signal : {"TERM", "KILL"}) {
        run_and_capture(R"sh(rm -f input; mkfifo input; exec 3<>input; echo text | gzip >&3
            ./meter --decompress -X input & pid=$!
            wait_until 'child=$(pgrep -P $pid)'; kill -)sh" +
                        signal + R"( $pid; wait_until 'has_exited $child')");
    }
    CHECK(run_and_capture("./meter --decompress < <(yes | gzip -1) | head -n 1") == "y\n");
}
