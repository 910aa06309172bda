// Crosses random programs, options, ends, sizes and signals. The bytes must be the ones that went in.
// Compares exit statuses, input offsets and the contents of changing files with those of /bin/cat.
#include "sandbox.hpp"

#include <cstdlib>
#include <random>

namespace {

class RandomGenerator {
  public:
    explicit RandomGenerator(unsigned seed) : generator_(seed) {}

    size_t draw_up_to(size_t maximum) { return generator_() % (maximum + 1); }
    std::string choose_one(const std::vector<std::string>& choices) { return choices[draw_up_to(choices.size() - 1)]; }
    // Sizes of every order of magnitude, half of them near a power of two.
    size_t draw_size() {
        const size_t scale = size_t{1} << (draw_up_to(1) == 0 ? 19 + draw_up_to(5) : draw_up_to(18));
        return draw_up_to(1) == 0 ? draw_up_to(scale) : scale + draw_up_to(2) - 1;
    }

  private:
    std::mt19937 generator_;
};

struct Producer {
    std::string command;
    // The user cannot guarantee that such a source is immutable, so references to its pages must not be passed on.
    bool needs_copying;
    // It depends on its pipe keeping its size.
    bool uses_vmsplice;
};

Producer choose_producer(RandomGenerator& generator) {
    const std::string block = std::to_string(1000 + generator.draw_up_to(200'000));
    const std::vector<Producer> producers{
        {"<f", false, false},
        {"cat f |", false, false},
        {"./uringcat f |", false, false},
        {"dd if=f bs=" + block + " status=none |", false, false},
        {"./pipe_peer packets <f |", true, false},
        {"./pipe_peer vmsplice 65536 <f |", true, true},
        {"./pipe_peer vmsplice 131072 <f |", true, true},
    };
    return producers[generator.draw_up_to(producers.size() - 1)];
}

std::string choose_meter(RandomGenerator& generator, const Producer& producer) {
    std::string command = "./meter " + generator.choose_one({"-q", "-f -i .01", "-n -i .01", "-f -l", "-f -A 9"});
    const bool may_splice = !producer.needs_copying && !contains(command, "-A");
    command += ' ' + generator.choose_one({"", "-C", "-K", "-O", "-B 5000", "-B 3M", may_splice ? "--zero-copy" : ""});
    command += ' ' + generator.choose_one({"", "", "--checksum", "-L 900M", "--stall-timeout 60", "-o second -o -",
                                           "-o - -o >(cat >/dev/null)"});
    return command + (producer.uses_vmsplice ? "" : ' ' + generator.choose_one({"", "", "-J 4K", "-J 1M"}));
}

// Each prints its whole input, some of them in two parts.
std::string choose_relay(RandomGenerator& generator, const Producer& producer, size_t size) {
    const std::string split = std::to_string(1 + generator.draw_up_to(size));
    const std::string cat = generator.choose_one({"./uringcat", "./mmapcat"});
    const std::string buffer =
        generator.choose_one({"-m 5000", "-m 1M -P 70 -p 20", "-m 50M", "-m 3M -f -o second -o -"});
    switch (generator.draw_up_to(6)) {
    case 3: return "run_with_signals ./pipe-buffer -q " + buffer;
    case 0: return "run_with_signals " + cat;
    case 1: return "run_with_signals ./meter -qSs " + split + "; run_with_signals " + choose_meter(generator, producer);
    case 2:
        return size == 0
                   ? cat
                   : "run_with_signals " + cat + " --range 0:" + std::to_string(generator.draw_up_to(size)) + "; cat";
    default: return "run_with_signals " + choose_meter(generator, producer);
    }
}

std::string choose_consumer(RandomGenerator& generator, size_t size) {
    const std::string late_start = size > 4 << 20 ? "wait_until_full" : "wait_until 'read -t 0'";
    return generator.choose_one({">copy", ">>copy", "| cat >copy", "| ./pipe_peer hold >copy",
                                 "| dd bs=1000 status=none >copy", "| { " + late_start + "; cat; } >copy",
                                 "| ./meter -q --zero-copy | ./pipe_peer hold >copy"});
}

// Runs a command and sends it $SIGNALS, none of which may change its result.
constexpr const char* signal_helper = R"(run_with_signals() {
    "$@" <&0 & local pid=$!
    for signal in $SIGNALS; do kill -$signal $pid 2>/dev/null || true; sleep .002; done
    wait $pid || echo "$* ended with $?" >>failures
}
)";

struct CatOutcome {
    int status;
    size_t input_offset;
    std::string output;
};

// Runs `command` with the file "f" as its standard input, of which `consumed_bytes` have been read.
CatOutcome run_on_shared_input(const Sandbox& box, const std::string& command, size_t consumed_bytes) {
    box.run_and_capture(": >copy; exec <f; head -c " + std::to_string(consumed_bytes) + " >/dev/null; save_status " +
                        command + "; sed -n 's/^pos://p' /proc/self/fdinfo/0 >offset");
    return {std::stoi(box.read_file("status")), std::stoul(box.read_file("offset")), box.read_file("copy")};
}

} // namespace

// PENSTOCK_SEEDS=5000 makes a longer search of it.
TEST_CASE_FIXTURE(Sandbox, LONG_TEST("random pipelines deliver the bytes that went in")) {
    const char* requested_seeds = std::getenv("PENSTOCK_SEEDS");
    const unsigned seeds = requested_seeds != nullptr ? static_cast<unsigned>(std::stoul(requested_seeds)) : 200;
    for (unsigned seed = 0; seed < seeds; ++seed) {
        if (!is_sampled()) continue;
        RandomGenerator generator(seed);
        std::string content = random_bytes(generator.draw_size(), seed);
        if (generator.draw_up_to(3) == 0) std::fill_n(content.begin(), generator.draw_up_to(content.size()), '\0');
        write_file("f", content);
        const Producer producer = choose_producer(generator);
        const std::string relay = choose_relay(generator, producer, content.size());
        const std::string signals = generator.choose_one({"", "STOP CONT STOP CONT", "WINCH CONT CHLD STOP URG CONT"});
        const std::string script = "SIGNALS='" + signals + "'; relay() { " + relay + "; }; rm -f copy second; " +
                                   producer.command + " relay " + choose_consumer(generator, content.size());
        const Result result = run_script(signal_helper + script);
        INFO("seed ", seed, ", ", content.size(), " bytes: ", script, "\n", result.err.substr(0, 500));
        CHECK(result.status == 0);
        REQUIRE(read_file("failures") == "");
        CHECK((read_file("copy") == content));
        CHECK(content.ends_with(read_file("second")));
        if (contains(relay, "second") && !contains(relay, "-qSs")) CHECK(read_file("second").size() == content.size());
    }
}

TEST_CASE_FIXTURE(Sandbox, LONG_TEST("the exit status and the shared input's offset are those of /bin/cat")) {
    run_and_capture("mkdir directory; echo text >small; : >empty");
    for (unsigned seed = 0; seed < 60; ++seed) {
        if (!is_sampled()) continue;
        RandomGenerator generator(seed);
        const size_t size = generator.draw_size() / 4;
        write_file("f", random_bytes(size, seed));
        const size_t consumed_bytes = generator.draw_up_to(1) == 0 ? 0 : generator.draw_up_to(size);
        std::string arguments;
        for (size_t count = generator.draw_up_to(4); count > 0; --count)
            arguments += ' ' + generator.choose_one({"-", "-", "f", "small", "empty", "missing", "directory"});
        const bool is_output_full = generator.draw_up_to(3) == 0;
        arguments += is_output_full ? " >/dev/full" : generator.choose_one({" >copy", " | cat >copy"});

        const CatOutcome expected = run_on_shared_input(*this, "/bin/cat" + arguments, consumed_bytes);
        for (const std::string& command : cats) {
            const CatOutcome actual = run_on_shared_input(*this, command + arguments, consumed_bytes);
            INFO("seed ", seed, ", from byte ", consumed_bytes, " of ", size, ": ", command, arguments);
            // meter has pv's failure statuses.
            CHECK((contains(command, "meter") ? std::min(actual.status, 1) : actual.status) == expected.status);
            CHECK((actual.output == expected.output));
            // After a write error, each is ahead of its output by its own block size.
            if (is_output_full) CHECK(actual.input_offset <= consumed_bytes + (1 << 20));
            else CHECK(actual.input_offset == expected.input_offset);
        }
    }
}

TEST_CASE_FIXTURE(Sandbox, LONG_TEST("a file that changes far ahead of the reader gives what /bin/cat gives")) {
    const std::vector<std::string> layouts{
        "cp data f",
        "truncate -s 24M f",
        "head -c 100000 data >f; truncate -s 23M f; head -c 1M data >>f",
    };
    const std::vector<std::string> changes{
        "truncate -s $offset f",
        "head -c $length data >>f",
        "truncate -s +$length f",
        // Overwrites data, or fills a hole.
        "head -c $length data | dd of=f bs=1M seek=$offset oflag=seek_bytes conv=notrunc status=none",
        "truncate -s $offset f; truncate -s 25M f",
    };
    std::vector<std::string> commands = cats;
    commands.insert(commands.end(), {"./meter -qK", "./pipe-buffer -q -m 1M -i"});
    run_and_capture("./write --random --bytes 24M >data");
    RandomGenerator generator(0);
    for (const std::string& layout : layouts) {
        for (const std::string& change : changes) {
            if (!is_sampled()) continue;
            // The reader pauses within the first MiB, at least 16 MiB before the change.
            const size_t pause_offset = 1 + generator.draw_up_to(1 << 20);
            const size_t change_offset = (18 << 20) + generator.draw_up_to(4 << 20);
            const std::string script = "offset=" + std::to_string(change_offset) +
                                       " length=" + std::to_string(1 + generator.draw_up_to(1 << 20)) + "; rm -f f; " +
                                       layout + "; $PROG f | { head -c " + std::to_string(pause_offset) + "; " +
                                       change + "; cat; } | xxh128sum";
            program = "/bin/cat";
            const std::string expected_hash = run_and_capture(script);
            for (const std::string& command : commands) {
                INFO(command, ": ", script);
                program = command;
                CHECK(run_and_capture(script) == expected_hash);
            }
        }
    }
}
