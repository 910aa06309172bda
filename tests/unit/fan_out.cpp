#include "stream/fan_out.hpp"
#include "fakes.hpp"
#include "sandbox.hpp"

#include <array>
#include <thread>

using namespace penstock;

namespace {

struct FanOutFixture {
    FanOutFixture() { fast.step = slow.step = 7000; }

    TransferResult run_fan_out() {
        return fan_out
            .emplace(source, std::vector<NamedSink>{{"fast", &fast}, {"slow", &slow, is_slow_required}}, settings)
            .run({});
    }

    FakeSource source{random_bytes(1'000'000), 10'000};
    FakeSink fast;
    FakeSink slow;
    bool is_slow_required = false;
    FanOutSettings settings{.queue = {100'000}};
    std::optional<FanOut> fan_out;
};

struct SingleConsumerQueue {
    explicit SingleConsumerQueue(QueueSettings settings) : queue(settings, 1) { poller.set_timeout(0s); }

    uint64_t push(uint64_t size) { return queue.push(Chunk::hole(size), poller); }
    uint64_t pop() { return queue.pop(0, poller).chunk.size; }

    Queue queue;
    Poller poller;
};

} // namespace

TEST_CASE_FIXTURE(FanOutFixture, "the input runs ahead of a blocked output by the capacity, and no further") {
    size_t read_while_blocked = 0;
    slow.before_write = [&] {
        if (slow.write_count > 0) return;
        while (fan_out->get_progress().queue->time_full < 200ms) std::this_thread::yield();
        read_while_blocked = source.position;
    };
    const TransferResult result = run_fan_out();
    CHECK(read_while_blocked == 110'000);
    CHECK((fast.received == source.text));
    CHECK((slow.received == source.text));
    CHECK(result.is_complete());
    CHECK(result.slowest_output == "slow");
    CHECK(result.queue->highest_fill == 100'000);
}

TEST_CASE_FIXTURE(FanOutFixture, "an output that fails or whose pipe breaks is dropped, and the other finishes") {
    bool has_write_error = false;
    SUBCASE("a write error") { has_write_error = true; }
    SUBCASE("a broken pipe") {}
    SUBCASE("a broken pipe of a required output") { is_slow_required = true; }
    int error_count = 0;
    settings.on_output_error = [&](const Error&) { ++error_count; };
    slow.before_write = [&] {
        if (slow.write_count < 9) return;
        if (has_write_error) throw Error("slow", "broken");
        throw BrokenPipe{};
    };
    const TransferResult result = run_fan_out();
    const bool is_failure = has_write_error || is_slow_required;
    CHECK((fast.received == source.text));
    CHECK(result.bytes == source.text.size());
    CHECK(error_count == (is_failure ? 1 : 0));
    CHECK(result.stop_reason == (is_failure ? StopReason::failure : StopReason::broken_pipe));
}

TEST_CASE_FIXTURE(FanOutFixture, "what is queued is delivered after an error of the input") {
    source.fails_at_end = true;
    settings.queue.capacity = 2 * source.text.size();
    slow.before_write = [&] {
        while (source.position < source.text.size()) std::this_thread::yield();
    };
    CHECK(run_fan_out().failure.has_value());
    CHECK((slow.received == source.text));
}

TEST_CASE("a queue holds its output back until the high watermark, each time it has run empty") {
    SingleConsumerQueue queue({.capacity = 100, .high_watermark = 50});
    for (int round = 0; round < 2; ++round) {
        queue.push(49);
        CHECK(queue.pop() == 0);
        queue.push(1);
        CHECK(queue.pop() == 50);
        CHECK(queue.pop() == 0);
    }
    queue.push(1);
    queue.queue.close();
    CHECK(queue.pop() == 1);
}

TEST_CASE("a queue that has run full holds its input back until the low watermark") {
    SingleConsumerQueue queue({.capacity = 100, .low_watermark = 30});
    queue.push(60);
    CHECK(queue.pop() == 60);
    CHECK(queue.push(60) == 40);
    CHECK(queue.pop() == 40);
    CHECK(queue.push(1) == 0);
    CHECK(queue.pop() == 0);
    CHECK(queue.push(1) == 1);
}

TEST_CASE("memory that the source skips counts against the queue") {
    const std::array<std::byte, 4 * KiB> bytes{};
    const auto fill_queue = [&](uint64_t padding) {
        SingleConsumerQueue single({.capacity = 16 * MiB});
        Chunk data = Chunk::in_memory(bytes, false);
        data.padding = padding;
        while (single.queue.push(data, single.poller) > 0) {
        }
        return single.queue.get_levels().fill;
    };
    CHECK(fill_queue(0) == 16 * MiB);
    CHECK(fill_queue(1 * MiB) < 1 * MiB);
}
