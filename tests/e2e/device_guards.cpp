// What keeps a copy from destroying a device that is in use, or from reporting success when nothing was flashed.
#include "sandbox.hpp"

namespace {

constexpr const char* no_loop_device = "loop devices need root";

struct LoopDevice : Sandbox {
    // Makes `name` a link to a new loop device, and "image" a file of 12 MiB.
    bool attach_device(const std::string& name = "disk", const std::string& size = "32M") {
        cleanup_script += "umount 'mount point' || true; losetup -d $(readlink " + name + ");";
        run_and_capture("./write --random --bytes 12M >image");
        return run_and_check("truncate -s " + size + " " + name + ".img; device=$(losetup -fP --show " + name +
                             ".img); ln -s $device " + name);
    }

    // Starts a process that holds the device with O_EXCL, and returns its ID.
    std::string start_holder(const std::string& device) const {
        const std::string pid = run_and_capture(
            "perl -MFcntl -e 'sysopen D, shift, O_RDONLY | O_EXCL or die; open F, \">held\"; sleep 99' " + device +
            " >/dev/null & wait_until '[[ -e held ]]'; printf %s $!");
        return pid;
    }
};

constexpr const char* is_claimed =
    "is_claimed() { perl -MFcntl -e 'exit !!sysopen D, shift, O_RDONLY | O_EXCL' disk; }\n";

} // namespace

TEST_CASE_FIXTURE(LoopDevice, "every program refuses a device that another process holds, unless told otherwise") {
    SKIP_UNLESS(attach_device(), no_loop_device);
    const std::string pid = start_holder("disk");
    expect_failure("./meter --verify -o disk image", 2,
                   "disk: Device or resource busy: is in use: process " + pid + " (perl)");
    expect_failure("./meter image >disk", 2, "standard output: Device or resource busy");
    for (const char* command : {"./uringcat image >disk", "./mmapcat image >disk", "./write --bytes 1M >disk",
                                "./pipe-buffer -i image -o disk"})
        expect_failure(command, 1, "--no-exclusive");
    run_and_capture("cmp -n 32M disk /dev/zero");
    run_and_capture("./meter --no-exclusive --verify -o disk image; cmp -n 12M disk image");
    run_and_capture("./write --no-exclusive --zero --bytes 12M >disk; cmp -n 32M disk /dev/zero; kill " + pid);
}

TEST_CASE_FIXTURE(LoopDevice, "a device is held from before the first byte until verification has ended") {
    SKIP_UNLESS(attach_device(), no_loop_device);
    run_and_capture(is_claimed + std::string(R"(mkfifo input; ./meter --verify -o disk <input & pid=$!
        exec 3>input; wait_until_listening $pid; is_claimed
        require_status 2 ./meter -o disk image
        exec 3>&-; require_status 16 wait $pid; require_status 1 is_claimed)"));
    SKIP_UNLESS(!sanitized && run_and_check("strace -o trace true"),
                "strace is missing, or its ptrace disturbs a sanitizer");
    // The reading back starts with this call.
    run_and_capture(is_claimed + std::string(
                                     R"sh(strace -f -o trace -e trace=fadvise64 -e inject=fadvise64:signal=STOP \
            ./meter -P pid --verify -o disk image &
        wait_until 'grep -qs "stopped by SIGSTOP" trace'; is_claimed; kill -KILL $(<pid))sh"));
}

TEST_CASE_FIXTURE(LoopDevice, "the kernel is asked to reread the partition table of a written disk") {
    SKIP_UNLESS(attach_device(), no_loop_device);
    SKIP_UNLESS(!sanitized && run_and_check("strace -o trace true"),
                "strace is missing, or its ptrace disturbs a sanitizer");
    run_and_capture("strace -f -o trace -e trace=ioctl ./meter -o disk image; grep -q 'BLKRRPART.*= 0' trace");
}

TEST_CASE_FIXTURE(LoopDevice, "a mounted partition is named") {
    SKIP_UNLESS(attach_device(), no_loop_device);
    SKIP_UNLESS(run_and_check("/sbin/addpart disk 1 2048 16384 || addpart disk 1 2048 16384"),
                "cannot add a partition");
    const std::string partition = run_and_capture("printf %s $(readlink disk)p1");
    SKIP_UNLESS(run_and_check("mkdir 'mount point'; /sbin/mkfs.ext4 -q " + partition + "; mount " + partition +
                              " 'mount point'"),
                "cannot make or mount ext4 on a partition");
    for (const std::string& device : {std::string("disk"), partition})
        expect_failure("./meter -o " + device + " table", 2, partition + " is mounted on " + get_path("mount point"));
}

TEST_CASE_FIXTURE(Sandbox, "no regular file is created in /dev") {
    SKIP_UNLESS(run_and_check("[[ $(stat -c %d /dev) != $(stat -c %d /) ]]"), "/dev is no mount point");
    cleanup_script = "rm -f /dev/penstock-test-absent";
    write_file("image", "content");
    run_and_capture("ln -s /dev/penstock-test-absent link");
    expect_failure("./meter --verify -o /dev/penstock-test-absent image", 2, "no such device");
    expect_failure("./meter -o link image", 2, "no such device");
    expect_failure("./pipe-buffer -i image -o /dev/penstock-test-absent", 1, "no such device");
    CHECK(!run_and_check("[[ -e /dev/penstock-test-absent ]]"));
    CHECK(run_and_capture("copy=$(mktemp -up /dev/shm); ./meter -o $copy image; cat $copy; rm $copy") == "content");
}

TEST_CASE_FIXTURE(LoopDevice, "a compressed image is refused for a device, unless it is redirected or decompressed") {
    SKIP_UNLESS(attach_device(), no_loop_device);
    run_and_capture("gzip -1 <image >OS.IMG.GZ; cp OS.IMG.GZ firmware.gz; cp image plain.img.gz");
    expect_failure("./meter --verify -o disk OS.IMG.GZ", 16, "give --decompress");
    expect_failure("./meter -U - OS.IMG.GZ >disk", 16, "A redirected standard input is written as it is");
    run_and_capture("cmp -n 32M disk /dev/zero");
    for (const char* input : {"<OS.IMG.GZ", "firmware.gz"})
        run_and_capture("./meter /dev/zero >disk; ./meter -o disk " + std::string(input) +
                        "; cmp -n 12M disk OS.IMG.GZ");
    run_and_capture("./meter -o disk plain.img.gz; cmp -n 12M disk image");
    run_and_capture("./meter /dev/zero >disk; ./meter --decompress --verify -o disk OS.IMG.GZ; cmp -n 12M disk image");
}

TEST_CASE_FIXTURE(Sandbox, "an empty or failed input is not verified") {
    write_file("old", "content");
    expect_failure("true | ./meter --verify -o copy", 16, "nothing to verify");
    for (const char* inputs : {"missing", "old missing"}) {
        run_and_capture("require_status 2 ./meter --verify --json -o copy " + std::string(inputs) + " 2>log");
        CHECK(run_and_capture("tail -n 1 log | get_field verified") == "false\n");
    }
}

TEST_CASE_FIXTURE(LoopDevice, "the percentage of a stream onto devices ends at 100 and never exceeds it") {
    SKIP_UNLESS(attach_device() && attach_device("small", "8M"), no_loop_device);
    CHECK(run_and_capture("cat image | ./meter -n -o disk 2>&1 | tail -n 1") == "100\n");
    run_and_capture("cat image | require_status 16 ./meter -f -i .01 -L 60M -F $'%{progress-amount-only}\\n' -o disk "
                    "-o small 2>log");
    run_and_capture("grep -o '[0-9]*%' log | tr -d % | sort -n | tail -n 1 | require_below 101");
}

TEST_CASE_FIXTURE(LoopDevice, "a stream that does not fit a device") {
    SKIP_UNLESS(attach_device("disk", "8M"), no_loop_device);
    expect_failure("./meter -s 12M -o disk < <(cat image)", 16, "nothing was written");
    run_and_capture("cmp -n 8M disk /dev/zero");
    for (const std::string flags : {"", "-B 4M"}) {
        const std::string log = run_script("cat image | ./meter --log --verify -o disk " + flags).err;
        CHECK(contains(log, ": failed\n"));
        CHECK(!contains(log, "copied"));
        CHECK(!contains(log, "verify:"));
    }
}

TEST_CASE_FIXTURE(Sandbox, "a stream that ends before the size of -S is not complete") {
    CHECK(run_and_capture("printf 12345 | ./meter -XSs 6 --json 2>&1 | get_field complete") == "false\n");
    CHECK(run_and_capture("printf 12345 | ./meter -XSs 5 --json 2>&1 | get_field complete") == "true\n");
}
