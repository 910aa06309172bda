#include "sandbox.hpp"

namespace {

constexpr const char* read_every_way = R"(cp f mnt/f; ./uringcat --evict --range 0:0 mnt/f
    for reader in ./uringcat './uringcat --block-size 1000 --depth 3' ./mmapcat './meter -qK'; do
        $reader mnt/f | cmp - f
    done
    for reader in ./uringcat ./mmapcat; do
        $reader --range 511:1000003 --range 4999990: mnt/f | cmp - <(head -c 1000514 f | tail -c +512; tail -c 11 f)
    done
    { printf abc; cat f | ./meter -qKO; } >mnt/copy; cmp mnt/copy <(printf abc; cat f))";

bool attach_loop_device(Sandbox& box, const std::string& size, int sector) {
    box.cleanup_script = "umount mnt; losetup -d $(<device)";
    box.write_file("f", random_bytes(5'000'001));
    return box.run_and_check("truncate -s " + size + " image && losetup -f --show -b " + std::to_string(sector) +
                             " image >device");
}

void check_file_system(const std::string& type) {
    for (const int sector : {512, 4096}) {
        Sandbox box;
        SKIP_UNLESS(attach_loop_device(box, "320M", sector), "loop devices need root");
        SKIP_UNLESS(
            box.run_and_check("PATH=$PATH:/sbin; mkdir mnt && mkfs." + type + " -q $(<device) && mount $(<device) mnt"),
            "cannot make or mount " + type);
        box.run_and_capture(read_every_way);
        // A file system that can share blocks has space for more copies than would fit.
        if (type != "ext4")
            box.run_and_capture("for n in {1..100}; do ./meter -o mnt/$n mnt/f || exit; done; cmp mnt/100 f");
        CHECK(box.run_and_capture("./uringcat --evict --json mnt/f 2>&1 >/dev/null | get_field cached_after_bytes") ==
              "0\n");
    }
}

} // namespace

TEST_CASE("ext4 with both sector sizes") { check_file_system("ext4"); }
TEST_CASE("XFS with both sector sizes") {
    SKIP_UNLESS(is_sampled(), not_sampled);
    check_file_system("xfs");
}
TEST_CASE("btrfs with both sector sizes") {
    SKIP_UNLESS(is_sampled(), not_sampled);
    check_file_system("btrfs");
}

TEST_CASE_FIXTURE(Sandbox, "a copy that is renamed over a file is written out at once by ext4, as cat's is") {
    SKIP_UNLESS(attach_loop_device(*this, "64M", 512), "loop devices need root");
    SKIP_UNLESS(run_and_check("PATH=$PATH:/sbin; mkdir mnt && mkfs.ext4 -q $(<device) && mount $(<device) mnt"),
                "cannot make or mount ext4");
    run_and_capture("head -c 4M f >mnt/f; echo old >mnt/old; ./meter -o mnt/new mnt/f && mv mnt/new mnt/old");
    // Left alone, the kernel would wait for half a minute.
    run_and_capture(R"(PATH=$PATH:/sbin
        wait_until 'extents=$(filefrag -v mnt/old) && [[ ! $extents =~ unwritten|delalloc ]]')");
}

TEST_CASE_FIXTURE(Sandbox, "a copy that fails on ext4 keeps no blocks past its end") {
    SKIP_UNLESS(attach_loop_device(*this, "64M", 512), "loop devices need root");
    SKIP_UNLESS(run_and_check("PATH=$PATH:/sbin; mkdir mnt && mkfs.ext4 -q $(<device) && mount $(<device) mnt"),
                "cannot make or mount ext4");
    SKIP_UNLESS(run_and_check("./inject read 1 short true"), "injecting faults needs ptrace");
    run_and_capture("./write --random --bytes 8M >mnt/f");
    expect_failure("./inject copy_file_range 1 5 ./meter -o mnt/copy mnt/f", 16, "Input/output error");
    CHECK(run_and_capture("stat -c '%s %b' mnt/copy") == "0 0\n");
}

TEST_CASE("tmpfs, and ramfs, which refuses O_DIRECT") {
    for (const std::string type : {"tmpfs", "ramfs"}) {
        Sandbox box;
        box.cleanup_script = "umount mnt";
        SKIP_UNLESS(box.run_and_check("mkdir mnt && mount -t " + type + " none mnt"), "mounting needs root");
        box.write_file("f", random_bytes(5'000'001));
        box.run_and_capture(read_every_way);
        if (type == "tmpfs") {
            CHECK(box.run_and_capture("truncate -s 64M mnt/holes; ./mmapcat mnt/holes | wc -c; stat -c %b mnt/holes") ==
                  "67108864\n0\n");
            continue;
        }
        CHECK(contains(box.run_and_capture("./uringcat --json mnt/f 2>&1 >/dev/null | get_field fallback"),
                       "mnt/f: O_DIRECT"));
        box.expect_failure("./uringcat --strict mnt/f", 1, "no fallback under --strict");
    }
}

TEST_CASE("block devices") {
    for (const int sector : {512, 4096}) {
        Sandbox box;
        SKIP_UNLESS(attach_loop_device(box, "4M", sector), "loop devices need root");
        // Filling a device ends when it is full, but an image that does not fit must not pass for written.
        CHECK(box.run_and_capture("./meter -n /dev/zero 2>&1 >$(<device)") == "100\n");
        for (const char* flags : {"", "-K"})
            box.expect_failure("cat f | ./meter -o $(<device) " + std::string(flags), 16, "No space left on device");
        box.run_and_capture(R"sh(head -c 4M f >part; device=$(<device)
            for reader in ./uringcat ./mmapcat './meter -q'; do $reader $device | cmp - part; done
            ./uringcat --range 7:5000 $device | cmp - <(tail -c +8 f | head -c 5000)
            [[ $(./meter -X --json $device 2>&1 | get_field size) == 4194304 &&
                $(./offread --json $device | get_field bytes) == 4194304 ]]
            head -c 8K /dev/zero | ./meter -qO >$device; cmp -n 8K $device /dev/zero)sh");
    }
}

TEST_CASE_FIXTURE(Sandbox, "--evict evicts a freshly written file on overlayfs, and says so where it cannot") {
    cleanup_script = "umount merged memory";
    SKIP_UNLESS(run_and_check(R"(mkdir lower upper work merged memory && mount -t tmpfs none memory &&
        mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged)"),
                "mounting overlayfs needs root, and another file system below it");
    const std::string fields = " 2>&1 >/dev/null | jq -c '[.cached_before_bytes, .fallback]'";
    CHECK(run_and_capture("head -c 4M /dev/urandom >merged/f; ./mmapcat --evict --json merged/f" + fields) ==
          "[0,null]\n");
    CHECK(run_and_capture("head -c 4M /dev/urandom >memory/f; ./mmapcat --evict --json memory/f" + fields) ==
          "[4194304,\"memory/f: cannot be evicted from the page cache\"]\n");
}
