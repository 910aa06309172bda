// Producers that vmsplice pages, packets, messages and TCP's quirks: a plain cat gets them all right.
#include "endpoint.hpp"

#include <poll.h>
#include <sys/socket.h>

using penstock::OwnedFd;

namespace {

constexpr const char* packets = "packets() { dd if=f bs=4096 oflag=direct status=none; }\n";

// What `command` prints when its standard input is a socket that delivers `content` in messages of `size`.
std::string run_with_message_input(const Sandbox& box, const std::string& command, const std::string& content,
                                   size_t size) {
    const std::array<int, 2> ends = create_connected_pair("", Kind::message_socket, true);
    OwnedFd near(ends[0]);
    [[maybe_unused]] const auto sender = std::async(std::launch::async, [&, far = OwnedFd(ends[1])]() mutable {
        for (size_t at = 0; at < content.size(); at += size)
            send(far.get(), &content[at], std::min(size, content.size() - at), MSG_NOSIGNAL);
        far = {};
    });
    const Result result = box.run_script(command, near.get());
    near = {};
    CHECK_MESSAGE(result.status == 0, command, result.err);
    return result.out;
}

FOR_EACH_CAT("a producer that refills the pages it vmspliced gets its bytes through") {
    box.write_file("f", random_bytes(30'000'000));
    for (const std::string size : {"65536", "131072"})
        box.run_and_capture("./pipe_peer vmsplice " + size + " <f | $PROG | ./pipe_peer hold | cmp - f");
}

FOR_EACH_CAT("packets are not passed on as packets, which a short read would cut") {
    box.write_file("f", random_bytes(40'960));
    for (const std::string start : {"true", "printf ab; wait_until_drained", "printf a | ./pipe_peer packets"})
        box.run_and_capture(packets + ("{ " + start + "; packets; } | $PROG | dd bs=100 status=none >copy\n") +
                            "cmp copy <({ " + start + "; } | cat; cat f)");
}

FOR_EACH_CAT("messages are read whole") {
    const std::string content = random_bytes(2'000'000);
    CHECK((run_with_message_input(box, box.program, content, 200'000) == content));
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, "whatever inspects the bytes of a vmsplicing producer reads the right ones") {
    run_and_capture("./write --random --bytes 30M >f");
    const std::string hash = run_and_capture("xxh128sum <f | cut -c1-32");
    for (const std::string size : {"65536", "131072"}) {
        const std::string producer = "./pipe_peer vmsplice " + size + " <f | ";
        CHECK(run_and_capture(producer + "./read --checksum --json | get_field checksum") == hash);
        CHECK(run_and_capture(producer + "./read --checksum --json | get_field pipe_size") == size + '\n');
        CHECK(run_and_capture(producer + "./meter -X --checksum 2>&1") == hash);
        run_and_capture(producer + "./read --verify --bytes 30M");
        run_and_capture(producer + "./meter -qC | cmp - f");
        run_and_capture(producer + "{ ./meter -qSs 20000001; cat; } | cmp - f");
    }
}

TEST_CASE_FIXTURE(Sandbox, "packets that wait together go out in one write, unless the output keeps them apart") {
    write_file("f", random_bytes(1000));
    const std::string waiting = "{ dd if=f bs=100 oflag=direct status=none; touch sent; } | "
                                "{ wait_until 'rm sent 2>/dev/null'; ";
    CHECK((run_and_capture(waiting + "./meter -q; } | dd bs=1000 count=1 status=none") == read_file("f")));
    // The pipe stays in packet mode, where this reader would cut a longer packet short.
    CHECK((run_and_capture(waiting + "./pipe_peer packets </dev/null; ./meter -q; } | dd bs=100 status=none") ==
           read_file("f")));
}

TEST_CASE_FIXTURE(Sandbox, "a limit or a range does not cut a packet short") {
    write_file("f", random_bytes(40'960));
    run_and_capture(packets + std::string("packets | ./meter -qL 400K | cmp - f"));
    run_and_capture(packets + std::string("packets | { ./meter -qlSs 50; cat; } | cmp - f"));
    run_and_capture(packets + std::string("packets | { ./meter -qSs 5000; cat; } | cmp - f"));
    run_and_capture(packets + std::string("packets | { ./uringcat --range 100:20000; cat >rest; } | "
                                          "cmp - <(tail -c +101 f | head -c 20000)"));
}

TEST_CASE_FIXTURE(Sandbox, "a limit, a range or splice does not cut a message short") {
    const std::string content = random_bytes(1'000'000);
    CHECK((run_with_message_input(*this, "./meter -qL 10M", content, 200'000) == content));
    CHECK((run_with_message_input(*this, "./meter -q --zero-copy | cat", content, 200'000) == content));
    CHECK((run_with_message_input(*this, "./mmapcat --range 100:20000 --range 30000:", content, 4096) ==
           content.substr(100, 20'000) + content.substr(30'000)));
    CHECK(run_with_message_input(*this, "./read --method=splice --all --json | get_field bytes", content, 200'000) ==
          "1000000\n");
}

TEST_CASE_FIXTURE(Sandbox, "a socket that keeps message boundaries gets every byte") {
    const std::string content(4 << 20, 'X');
    write_file("f", content);
    for (const char* command : {"./write --bytes 4M", "./meter -q f", "./meter -q --zero-copy f", "./uringcat f",
                                "./mmapcat f", "./mmapcat --zero-copy f"}) {
        Endpoint output = Endpoint::output(*this, Kind::message_socket, false);
        INFO(command);
        CHECK(run_script(command, -1, output.fd()).status == 0);
        CHECK((output.finish() == content));
    }
}

TEST_CASE_FIXTURE(Sandbox, "urgent data does not end a TCP stream") {
    for (const char* command : {"cat | wc -c", "./meter -q | wc -c", "./meter -q --zero-copy | wc -c",
                                "./read --method=splice --all --json | get_field bytes"}) {
        const std::array<int, 2> ends = create_connected_pair("", Kind::tcp_socket, true);
        const OwnedFd near(ends[0]);
        REQUIRE(send(ends[1], "before", 6, 0) == 6);
        REQUIRE(send(ends[1], "!", 1, MSG_OOB) == 1);
        REQUIRE(send(ends[1], "after", 5, 0) == 5);
        close(ends[1]);
        INFO(command);
        CHECK(run_script(command, near.get()).out == "11\n");
    }
}

TEST_CASE_FIXTURE(Sandbox, "a TCP reset is a write error") {
    run_and_capture("./write --random --bytes 100M >f");
    for (const char* command : {"./write --bytes 100M", "./meter -q --zero-copy f", "./meter -q f", "./mmapcat f"}) {
        const std::array<int, 2> ends = create_connected_pair("", Kind::tcp_socket, false);
        const OwnedFd near(ends[1]);
        // Closing with bytes unread resets the connection.
        [[maybe_unused]] const auto peer = std::async(std::launch::async, [far = ends[0], sender = ends[1]] {
            penstock::is_ready(far, POLLIN, 20'000);
            // Until the send buffer is full.
            for (int attempt = 0; attempt < 10'000 && penstock::is_ready(sender, POLLOUT, 0); ++attempt) usleep(1000);
            close(far);
        });
        const Result result = run_script(command, -1, near.get());
        INFO(command, ": ", result.err);
        CHECK(result.status == (contains(command, "meter") ? 16 : 1));
        CHECK(contains(result.err, "write error: Connection reset by peer"));
    }
}

TEST_CASE_FIXTURE(Sandbox, "only --zero-copy, -J and discarding change the size of the producer's pipe") {
    const auto get_pipe_size_after = [this](const std::string& consumer) {
        return run_and_capture("./write --bytes 200M --method write --pipe-size 64K --json 2>report | " + consumer +
                               "; get_field pipe_size <report");
    };
    SKIP_UNLESS(sysconf(_SC_PAGESIZE) == 4096, "the default pipe size differs with larger pages");
    for (const char* copier : {"./meter -q | wc -c >count", "./uringcat | wc -c >count", "./meter -qlX"})
        CHECK(get_pipe_size_after(copier) == "65536\n");
    for (const char* grower : {"./meter -q --zero-copy | cat >/dev/null", "./meter -qX", "./mmapcat >/dev/null"})
        CHECK(get_pipe_size_after(grower) == "1048576\n");
    // After the first byte, so that the writer has set its size already.
    CHECK(get_pipe_size_after("{ head -c 1 >first; ./meter -qJ 256K; } | ./read --checksum --json >second") ==
          "262144\n");
    CHECK(run_and_capture("get_field pipe_size <second") == "262144\n");
}
