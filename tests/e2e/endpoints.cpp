// Every program that moves data, with every kind of input and output.
#include "endpoint.hpp"

#include <functional>

namespace {

// Lines that a terminal passes unchanged. Long enough to reach the vmsplice path, except for a terminal, which is slow.
const std::string& get_text(bool for_terminal) {
    static const std::string all = [] {
        std::string lines = random_bytes(2'500'000);
        for (size_t at = 0; at < lines.size(); ++at)
            lines[at] = at % 100 == 99 ? '\n' : static_cast<char>('0' + (lines[at] & 63));
        return lines;
    }();
    static const std::string part = all.substr(0, 100'000);
    return for_terminal ? part : all;
}

void for_each_kind(const std::function<void(Kind, bool)>& check) {
    for (const Kind kind : kinds) {
        for (const bool nonblocking : {false, true}) {
            INFO(format_kind(kind, nonblocking));
            check(kind, nonblocking);
        }
    }
}

void check_output(const Sandbox& box, const std::string& command, int input, Kind kind, bool nonblocking,
                  const std::string& expected) {
    Endpoint output = Endpoint::output(box, kind, nonblocking);
    const Result result = box.run_script("exec " + command, input, output.fd());
    INFO(command, ": ", result.err);
    CHECK(result.status == 0);
    CHECK((output.finish() == expected));
}

} // namespace

TEST_CASE(LONG_TEST("each cat copies every kind of input to every kind of output")) {
    const Sandbox box;
    std::vector<std::string> programs = cats;
    programs.emplace_back("./pipe-buffer -q -m 1M -o - -o /dev/null");
    for (const std::string& program : programs) {
        for_each_kind([&](Kind from, bool from_nonblocking) {
            for_each_kind([&](Kind to, bool to_nonblocking) {
                if (!is_sampled()) return;
                const std::string& content = get_text(from == Kind::terminal || to == Kind::terminal);
                Endpoint input = Endpoint::input(box, from, from_nonblocking, content);
                check_output(box, program, input.fd(), to, to_nonblocking, content);
                input.finish();
            });
        });
    }
}

TEST_CASE("the other ways of writing reach every kind of output") {
    const Sandbox box;
    box.write_file("f", get_text(false));
    const std::string lines = box.run_and_capture("head -c 2500000 <(yes abcd)");
    const std::string random = box.run_and_capture("./write --random --bytes 2500000");
    for_each_kind([&](Kind to, bool nonblocking) {
        for (const char* method : {"auto", "write", "vmsplice", "tee"})
            check_output(box, "./write --text abcd --bytes 2500000 --method " + std::string(method), -1, to,
                         nonblocking, lines);
        check_output(box, "./write --random --bytes 2500000", -1, to, nonblocking, random);
        for (const char* command : {"./meter -q --zero-copy f", "./meter -qKO f", "./mmapcat --zero-copy f"})
            check_output(box, command, -1, to, nonblocking, get_text(false));
    });
}

TEST_CASE("read and offread take every kind of input") {
    const Sandbox box;
    for_each_kind([&](Kind from, bool nonblocking) {
        const std::string& content = get_text(from == Kind::terminal);
        box.write_file("f", content);
        const std::string size = std::to_string(content.size()) + '\n';
        const std::string hash = box.run_and_capture("xxh128sum <f | cut -c1-32");
        for (const auto& [command, expected] : std::vector<std::pair<std::string, std::string>>{
                 {"./read --all --json | get_field bytes", size},
                 {"./read --method=splice --all --json | get_field bytes", size},
                 {"./read --checksum --json | get_field checksum", hash},
                 {"./offread --checksum --json - | get_field checksum", hash}}) {
            Endpoint input = Endpoint::input(box, from, nonblocking, content);
            const Result result = box.run_script(command, input.fd());
            CHECK_MESSAGE(result.out == expected, result.err);
            input.finish();
        }
    });
}

TEST_CASE("a non-blocking descriptor causes no busy wait") {
    const Sandbox box;
    for (const std::string& program : cats) {
        for (const Kind kind : {Kind::terminal, Kind::unix_socket}) {
            // These can be read from as well, and nothing is ever sent.
            Endpoint idle = Endpoint::output(box, kind, true);
            const Result result = box.run_script("run_and_terminate_after .4 " + program +
                                                     " --json 2>report; get_cpu_seconds <report | require_below 0.15",
                                                 idle.fd());
            CHECK_MESSAGE(result.status == 0, program, result.out);
            idle.finish();
        }
        box.run_and_capture("{ dd oflag=nonblock count=0 status=none; run_and_terminate_after .4 " + program +
                            " --json /dev/zero 2>report; touch ended; } | wait_until 'rm ended 2>/dev/null'; "
                            "get_cpu_seconds <report | require_below 0.15");
    }
}
