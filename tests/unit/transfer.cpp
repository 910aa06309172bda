#include "fakes.hpp"
#include "sandbox.hpp"

using namespace penstock;

namespace {

struct TransferFixture {
    TransferResult run_transfer() { return Transfer(source, sink, settings).run(stop.get_token()); }

    FakeSource source{"one\ntwo\nthree\n", 5};
    FakeSink sink;
    TransferSettings settings;
    std::stop_source stop;
};

std::string get_failure_message(const TransferResult& result) {
    return result.failure ? result.failure->what() : "none";
}

// The plan after a peer has transferred `step_size` bytes per wait at this rate, for 10 ms.
BatchingRule::Plan plan_after_steps(BatchingRule& rule, Time& time, size_t step_size, double bytes_per_second) {
    BatchingRule::Plan plan;
    for (const Time end = time + 10ms; time < end;) {
        time += from_seconds(static_cast<double>(step_size) / bytes_per_second);
        rule.record_transfer(step_size, time);
        plan = rule.plan_wait(64 * KiB, time);
    }
    return plan;
}

} // namespace

TEST_CASE_FIXTURE(TransferFixture, "a transfer delivers and counts every byte through short writes") {
    std::string observed;
    settings.observers.emplace_back([&](Bytes bytes) { observed += as_text(bytes); });
    const TransferResult result = run_transfer();
    CHECK(result.stop_reason == StopReason::end_of_input);
    CHECK(sink.received == source.text);
    CHECK(observed == source.text);
    CHECK(result.bytes == 14);
    CHECK(result.chunks == 3);
    CHECK(sink.close_count == 1);
}

TEST_CASE_FIXTURE(TransferFixture, "a transfer reads nothing beyond its limit") {
    settings.limit = 2;
    std::string expected = "on";
    SUBCASE("in bytes") {}
    SUBCASE("in lines") {
        settings.unit.line_end = std::byte{'\n'};
        expected = "one\ntwo\n";
    }
    const TransferResult result = run_transfer();
    CHECK(result.stop_reason == StopReason::limit);
    CHECK(result.units == 2);
    CHECK(sink.received == expected);
    CHECK(source.position == expected.size());
}

TEST_CASE_FIXTURE(TransferFixture, "a source is offered only memory once anything inspects the bytes") {
    sink.capabilities = {.pipe_slots = true, .file_ranges = true, .holes = true, .is_discarded = true};
    SinkCapabilities expected;
    SUBCASE("nothing does") { expected = sink.capabilities; }
    SUBCASE("an observer") {
        settings.observers.emplace_back([](Bytes) {});
    }
    SUBCASE("a count of lines") { settings.unit.line_end = std::byte{}; }
    run_transfer();
    CHECK(source.capabilities == expected);
}

TEST_CASE_FIXTURE(TransferFixture, "the first failure is the one reported, and the sink is closed all the same") {
    sink.fails_to_close = true;
    std::string expected = "sink: cannot close";
    SUBCASE("the sink's alone") {}
    SUBCASE("the source's first") {
        source.fails_at_end = true;
        expected = "source: broken";
    }
    const TransferResult result = run_transfer();
    CHECK(result.stop_reason == StopReason::failure);
    CHECK(get_failure_message(result) == expected);
    CHECK(sink.received == source.text);
    CHECK(sink.close_count == 1);
}

TEST_CASE_FIXTURE(TransferFixture, "a transfer ends when its pipe breaks or it is stopped") {
    StopReason expected = StopReason::broken_pipe;
    sink.before_write = [] { throw BrokenPipe{}; };
    SUBCASE("the pipe breaks") {}
    SUBCASE("the pipe of a required output breaks") {
        settings.required_output = "name";
        expected = StopReason::failure;
    }
    SUBCASE("stopped") {
        sink.before_write = [&] { stop.request_stop(); };
        expected = StopReason::stopped;
    }
    const TransferResult result = run_transfer();
    CHECK(result.stop_reason == expected);
    CHECK(result.bytes == sink.received.size());
    CHECK(source.position == 5);
}

TEST_CASE_FIXTURE(TransferFixture, "lack of memory fails a transfer whose sink holds none") {
    source.before_read = [] { throw OutOfMemory("buffer"); };
    CHECK(get_failure_message(run_transfer()) == "buffer: Cannot allocate memory");
}

TEST_CASE("a rate limiter keeps its rate, forgets a long pause and follows a new rate") {
    uint64_t rate = 1000;
    RateLimiter limiter({});
    const Time start = Time() + 1h;
    const auto release_portion = [&](Time time) {
        const RateLimiter::Allowance allowance = limiter.get_allowance(rate, Chunk::hole(MiB), time);
        limiter.record_write(allowance.bytes);
        return std::pair(allowance.bytes, allowance.delay / 1ms);
    };
    CHECK(release_portion(start) == std::pair(uint64_t{50}, int64_t{50}));
    CHECK(release_portion(start + 60ms).second == 40);
    for (int portion = 0; portion < 5; ++portion) CHECK(release_portion(start + 100s).second == 0);
    CHECK(release_portion(start + 100s).second == 50);
    rate = 0;
    CHECK(release_portion(start + 100s) == std::pair(uint64_t{MiB}, int64_t{0}));
}

TEST_CASE("the batching delay is the time that the peer takes for a quarter of the pipe") {
    BatchingRule rule;
    Time time = Time() + 1h;
    SUBCASE("small writes") {
        const BatchingRule::Plan plan = plan_after_steps(rule, time, 4 * KiB, 16 * KiB / 100e-6);
        CHECK(std::chrono::round<std::chrono::microseconds>(plan.delay) == 175us);
        CHECK(!plan.spins);
    }
    SUBCASE("a wait shorter than a sleep spins") { CHECK(plan_after_steps(rule, time, 4 * KiB, 4.0 * GiB).spins); }
    SUBCASE("a write that is a batch already") { CHECK(plan_after_steps(rule, time, 32 * KiB, 100 * MiB).delay == 0s); }
    SUBCASE("a slow peer") { CHECK(plan_after_steps(rule, time, 100, 1 * MiB).delay == 0s); }
    SUBCASE("a peer that the delay has slowed gets none for a while") {
        REQUIRE(plan_after_steps(rule, time, 100, 100 * MiB).delay > 0s);
        for (int window = 0; window < 2; ++window) rule.record_transfer(1600, time += 2ms);
        CHECK(plan_after_steps(rule, time, 100, 100 * MiB).delay == 0s);
        CHECK(plan_after_steps(rule, time, 100, 100 * MiB).delay > 0s);
    }
}
