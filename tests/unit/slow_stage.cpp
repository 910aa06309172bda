// pipe-top's verdict, on samples that are made up.
#include "base/text.hpp"
#include "pipe-top/parallel_form.hpp"
#include "pipe-top/summary.hpp"
#include "pipe-top/view.hpp"
#include "sandbox.hpp"
#include "terminal/columns.hpp"

using namespace penstock;
using namespace penstock::top;
using ThreadActivity = top::Activity;

namespace {

// One stage more than there are `fills`, each waiting as its pipes suggest, but `slow`, which does `activity`.
Window chain(const std::vector<double>& fills, size_t slow, ThreadActivity activity = ThreadActivity::running) {
    Window window{.pipeline = {{}, std::vector<Link>(fills.size())}, .length = 1s, .idle_cpus = 3};
    Sample sample{{fills.begin(), fills.end()}, {}};
    for (size_t index = 0; index <= fills.size(); ++index) {
        Stage stage{{static_cast<pid_t>(100 + index)}, "/bin/stage " + std::to_string(index)};
        if (index > 0) stage.inputs = {index - 1};
        if (index < fills.size()) stage.outputs = {index};
        window.pipeline.stages.push_back(stage);
        const ThreadActivity waiting = index < slow ? ThreadActivity::writing_pipe : ThreadActivity::reading_pipe;
        sample.activities.push_back(index == slow ? activity : waiting);
        window.usage.push_back(
            {.cpu = index == slow && activity == ThreadActivity::running ? 1 : 0.01, .read = 1e6, .written = 1e6});
    }
    window.samples.assign(20, sample);
    return window;
}

// Stage 1 runs `arguments` and is the bottleneck. The others keep `other_cpus` busy each.
Assessment assess_command(const std::vector<std::string>& arguments, double idle_cpus = 7, double other_cpus = 0.01) {
    Window window = chain({1, 0}, 1);
    window.idle_cpus = idle_cpus;
    window.pipeline.stages[1].arguments = arguments;
    for (size_t index = 0; index < 3; ++index) {
        window.pipeline.stages[index].allowed_cpu_count = 16;
        window.usage[index].last = {1s, from_seconds(index == 1 ? 1 : other_cpus)};
    }
    for (size_t index = 0; static_cast<double>(index) < 20 * other_cpus; ++index)
        window.samples[index].activities[0] = ThreadActivity::running;
    Profile profile;
    profile.add(window);
    return assess_profile(profile);
}

} // namespace

TEST_CASE("the slow stage has a full pipe before it and an empty one after it, wherever it stands") {
    CHECK(analyze_samples(chain({0, 0}, 0)).slow_stage == 0);
    CHECK(analyze_samples(chain({1, 0}, 1)).slow_stage == 1);
    CHECK(analyze_samples(chain({1, 0.9}, 2)).slow_stage == 2);
    SUBCASE("a pipe whose slots are full of small writes") {
        CHECK(analyze_samples(chain({0.1, 0}, 1)).slow_stage == 1);
    }
    SUBCASE("a buffer that is still filling hides nothing") {
        Window window = chain({0, 1}, 2);
        for (Sample& sample : window.samples) sample.activities[0] = ThreadActivity::running;
        CHECK(analyze_samples(window).slow_stage == 2);
    }
}

TEST_CASE("the reason follows what the slow stage does") {
    CHECK(analyze_samples(chain({1}, 1)).reason == Reason::cpu);
    CHECK(analyze_samples(chain({1}, 1, ThreadActivity::disk)).reason == Reason::disk);
    CHECK(analyze_samples(chain({1}, 1, ThreadActivity::socket)).reason == Reason::socket);
    CHECK(analyze_samples(chain({1}, 1, ThreadActivity::timer)).reason == Reason::asleep);
    Window window = chain({1}, 1, ThreadActivity::polling);
    CHECK(analyze_samples(window).reason == Reason::asleep);
    window.usage[1].has_socket = true;
    CHECK(analyze_samples(window).reason == Reason::socket);
    window.usage[1] = {.cpu = 0.3, .waiting_for_cpu = 0.7};
    CHECK(analyze_samples(window).reason == Reason::waiting_for_cpu);
    window.usage[1] = {.cpu = 1.9, .waiting_for_cpu = 2};
    CHECK(analyze_samples(window).reason == Reason::cpu);
}

TEST_CASE("a slow branch is found behind a tee, and a slow source before a join") {
    Window window = chain({1, 1, 0}, 2);
    std::vector<Stage>& stages = window.pipeline.stages;
    stages[1].outputs = {1, 2};
    stages[2].outputs = {};
    CHECK(analyze_samples(window).slow_stage == 2);

    window = chain({1, 0}, 1);
    window.pipeline.stages[1].inputs = {};
    window.pipeline.stages[2].inputs = {0, 1};
    CHECK(analyze_samples(window).slow_stage == 1);
}

TEST_CASE("no stage is named where they take turns, or all are stuck") {
    Window window = chain({1}, 1);
    for (size_t index = 0; index < 10; ++index) window.samples[index] = chain({0}, 0).samples[0];
    CHECK(!analyze_samples(window).slow_stage);
    CHECK(analyze_samples(window).reason == Reason::unclear);

    window = chain({1, 1}, 3);
    window.pipeline.stages[2].outputs = {0};
    for (Usage& usage : window.usage) usage = {.cpu = 0, .read = 0, .written = 0};
    CHECK(analyze_samples(window).reason == Reason::stuck);
    CHECK(format_table(window, 100).back().starts_with("All stages are stuck"));
}

TEST_CASE("bytes that the kernel did not count are unknown, not zero") {
    Window window = chain({1, 0}, 1, ThreadActivity::timer);
    window.usage[1].read = window.usage[1].written = 0;
    CHECK(!get_rates(window, 1).in);
    CHECK(!get_rates(window, 1).out);
    CHECK(get_rates(window, 0).out == 1e6);
    for (Usage& usage : window.usage) usage = {.cpu = 0.5, .read = 0, .written = 80};
    CHECK(!get_rates(window, 1).out);
    for (Usage& usage : window.usage) usage = {.cpu = 0, .read = 0, .written = 0};
    CHECK(get_rates(window, 1).out == 0);
}

TEST_CASE("the table fits the terminal, and other processes' text stays text") {
    Window window = chain({1, 0}, 1);
    CHECK(format_table(window, 100).back() ==
          "stage 1 is the slow stage: it keeps one CPU busy, and 3 others are idle.");
    window.pipeline.stages[1].command = "evil \x1b[2J\n\xff" + std::string(300, 'x');
    window.usage[0].file = {"/a\x1b]0;b", 1, 2, 1};
    for (size_t columns = 40; columns <= 200; ++columns) {
        for (const std::string& line : format_table(window, columns)) {
            CHECK(count_columns(line) <= columns);
            CHECK(printable(line) == line);
        }
    }
    CHECK(printable(format_json_line(window)) == format_json_line(window));
}

TEST_CASE("the summary lists a stage that started late above the one that it feeds") {
    Window early = chain({0}, 0);
    early.pipeline.stages[0].pids = {101};
    early.pipeline.stages[1].pids = {102};
    Profile profile;
    profile.add(early);
    profile.add(chain({0, 0}, 0));
    const std::string text = joined(Summary(profile, {}).format_lines(100), "\n");
    CHECK(text.find("stage 0") < text.find("stage 1"));
    CHECK(text.find("stage 1") < text.find("stage 2"));
}

TEST_CASE("the advice is a command to paste, and none for a command that needs its whole input") {
    CHECK(assess_command({"xz", "-6"}).advice.at(0).command == "xz -T0 -6");
    CHECK(assess_command({"sed", "s/'/ $x/"}).advice.at(0).command == R"(pipe-parallel -- sed 's/'\''/ $x/')");
    CHECK(assess_command({"grep", "-i", "x"}).advice.at(0).command == "pipe-parallel --accept-status 1 -- grep -i x");
    CHECK(quote_command({"a\x1b'\\", ""}) == R"($'a\x1b\'\\' '')");
    const std::vector<std::vector<std::string>> whole_input_commands{{"/usr/bin/sort"},
                                                                     {"uniq", "-c"},
                                                                     {"sha256sum"},
                                                                     {"gzip", "-cd"},
                                                                     {"grep", "-vc", "x"},
                                                                     {"jq", "--slurp", "."},
                                                                     {"awk", "END { print NR }"}};
    for (const std::vector<std::string>& command : whole_input_commands) CHECK(assess_command(command).advice.empty());
}

TEST_CASE("the prediction is capped by the idle CPUs and by the next slowest stage") {
    CHECK(assess_command({"sed", "p"}, 3).advice.at(0).predicted_speedup == doctest::Approx(3.7).epsilon(0.05));
    CHECK(assess_command({"sed", "p"}, 7, 0.5).advice.at(0).predicted_speedup == doctest::Approx(2));
    CHECK(assess_command({"sed", "p"}, 0.05).advice.empty());
    CHECK(assess_command({"sed", "p"}, 0.05).limit.value_or("").starts_with("All CPUs are busy"));
}

TEST_CASE("a profile of days, with ever new stages, stays small") {
    Profile profile;
    Window window = chain({1}, 1);
    window.samples.resize(1);
    for (int index = 0; index < 1000; ++index) {
        window.start = index * 10min;
        window.pipeline.stages[1].pids = {1000 + index};
        profile.add(window);
    }
    CHECK(profile.get_stages().size() <= 140);
    CHECK(profile.find_stage(100)->timeline.size() <= 512);
    CHECK(profile.find_stage(100)->links.size() <= 140);
}
