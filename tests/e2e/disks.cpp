// The manual's recipes for disks, on loop devices that are slow, fail, drop writes and wrap around.
#include "sandbox.hpp"

namespace {

constexpr const char* no_disk = "loop devices on FUSE need root";

struct Disk : Sandbox {
    // Makes "disk" a link to a loop device on that file of tests/helpers/diskfs.cpp.
    bool attach_disk(const std::string& kind) {
        cleanup_script = "losetup -d $(readlink disk); fusermount3 -uz mnt || umount -l mnt";
        run_and_capture("./write --random --bytes 12M >image");
        return run_and_check("mkdir mnt && ./diskfs mnt && ln -s $(losetup -f --show mnt/" + kind + ") disk");
    }
};

} // namespace

TEST_CASE_FIXTURE(Disk, "flashing and verifying an image") {
    SKIP_UNLESS(attach_disk("sound"), no_disk);
    const std::string hash = run_and_capture("xxh128sum <image");
    for (const char* flags : {"", "-K", "-C", "-Y", "-B 4M -o copy"}) {
        program = std::string("./meter --verify -o disk ") + flags;
        run_and_capture("./meter -q /dev/zero >disk; $PROG image; cmp -n 12M image mnt/sound");
        run_and_capture("./meter -q /dev/zero >disk; dd if=image bs=70001 status=none | $PROG --json --expect '" +
                        hash + "' 2>report && cmp -n 12M image mnt/sound && jq -e '.verified and .complete' report");
    }
    const std::string lines = run_and_capture("./meter -f --verify -o disk image 2>&1");
    CHECK(contains(lines, "12.0MiB"));
    CHECK(contains(lines, "verify: 12.0MiB"));
}

TEST_CASE_FIXTURE(Disk, "a device that fails a write fails every program") {
    SKIP_UNLESS(attach_disk("fails"), no_disk);
    for (const char* writer : {"./meter image", "./meter -C image", "./meter -K image", "cat image | ./meter -L 1G"})
        expect_failure(std::string(writer) + " >disk", 16, "standard output: write error: Input/output error");
    for (const char* writer : {"./uringcat image", "./mmapcat image", "./write --bytes 12M", "./pipe-buffer -q <image",
                               "./write --text ab --bytes 4097K"})
        expect_failure(std::string(writer) + " >disk", 1, "standard output: write error: Input/output error");
    run_and_capture("require_status 16 ./meter --json -o disk image 2>log");
    run_and_capture("head -n 1 log | jq -e '.bytes <= 4194304 and (.complete | not)'");
}

TEST_CASE_FIXTURE(Disk, "progress follows a slow device") {
    SKIP_UNLESS(attach_disk("slow"), no_disk);
    for (const std::string flags : {"", "-C"}) {
        run_and_capture("./meter --json-progress -i .1 -Ss 6M -o disk image " + flags + " 2>log");
        run_and_capture("jq -se 'all(.bytes <= (.seconds + 0.05) * 4194304)' log");
        run_and_capture("jq -se 'any(.bytes > 1e6 and .bytes < 6e6) and .[-1].bytes == 6291456' log");
    }
}

TEST_CASE_FIXTURE(Disk, "a device that drops writes is detected by --verify and by a test of the whole disk") {
    SKIP_UNLESS(attach_disk("forgets"), no_disk);
    expect_failure("cat image | ./meter --verify -o copy -o disk", 16,
                   "disk: verification failed: it first differs in the 4096 bytes at offset 4194304");
    expect_failure("./write --random | ./meter -S -o disk; ./uringcat disk | ./read --verify", 1,
                   "offset 4194304, 12582912 bytes: zeros");
    expect_failure("./uringcat disk | ./read --verify", 1, "the real capacity is 4194304 bytes");
}

TEST_CASE_FIXTURE(Disk, "a fake drive that wraps round is named as one") {
    SKIP_UNLESS(attach_disk("wraps"), no_disk);
    run_and_capture("./write --random | ./meter -S -o disk");
    expect_failure("./uringcat disk | ./read --verify --json >report", 1,
                   "a fake drive that wraps round after 4194304 bytes");
    CHECK(run_and_capture("jq -c '[.bad_bytes, .bad_ranges]' report") == "[12582912,[[0,12582912]]]\n");
    expect_failure("./uringcat disk | ./read --verify", 1, "the real capacity is 4194304 bytes");
}

TEST_CASE_FIXTURE(Disk, "an input that does not fit is refused before the first byte") {
    SKIP_UNLESS(attach_disk("sound"), no_disk);
    expect_failure("./meter image image -o disk", 16, "disk: No space left on device: the input has 25165824 bytes");
    for (const char* writer : {"./uringcat image image", "./mmapcat image image", "./write --bytes 17M"})
        expect_failure(std::string(writer) + " >disk", 1, "nothing was written");
    expect_failure("cat image image >long; ./pipe-buffer -i long -o disk", 1, "nothing was written");
    run_and_capture("cmp -n 16M mnt/sound /dev/zero");
    run_and_capture("./meter -S long -o disk && cmp -n 16M long mnt/sound");
}

TEST_CASE_FIXTURE(Disk, "imaging a failing disk loses only its bad sectors") {
    SKIP_UNLESS(attach_disk("scratched"), no_disk);
    run_and_capture(R"(./write --random --bytes 16M 1<>mnt/sound; cp mnt/sound expected
        dd if=/dev/zero of=expected bs=512 seek=2051 count=1 conv=notrunc status=none
        dd if=/dev/zero of=expected bs=512 seek=9000 count=20 conv=notrunc status=none)");
    for (const char* command : {"-o copy disk", "-K -O -o copy disk", "<disk >copy", "mnt/scratched | cat >copy"}) {
        program = std::string("./meter -E --json 2>log ") + command;
        expect_failure("trap 'cat log >&2' EXIT; (eval \"$PROG\")", 16,
                       "10240 bytes at offset 4608000 are replaced by zeros");
        run_and_capture("cmp copy expected");
        CHECK(run_and_capture("tail -n 1 log | jq -c '[.bad_bytes, .bad_ranges, .complete]'") ==
              "[10752,[[1050112,512],[4608000,10240]],false]\n");
    }
    CHECK(run_script("./meter -EE disk 2>&1 >copy | wc -l").out == "1\n");
    CHECK(run_script("./meter -E -Z 64K --json disk 2>&1 >copy | tail -n 1 | jq -c .bad_ranges").out ==
          "[[1050112,64000],[4608000,45056]]\n");
    expect_failure("trap 'cat log >&2' EXIT; ./meter -E -Ss 1050400 --json disk 2>log >copy", 16,
                   "288 bytes at offset 1050112 are replaced by zeros");
    CHECK(run_and_capture("tail -n 1 log | jq -c '[.bad_bytes, .complete]'") == "[288,false]\n");
    expect_failure("./meter disk >copy", 16, "disk: read error: Input/output error");
}
