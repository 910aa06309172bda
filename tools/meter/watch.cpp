#include "display.hpp"
#include "modes.hpp"
#include "os/fd.hpp"
#include "os/process.hpp"
#include "terminal/screen.hpp"
#include "watch_targets.hpp"

#include <algorithm>
#include <list>
#include <thread>

namespace penstock::meter {
namespace {

// A file that another process has open, and its row.
struct Row {
    Row(pid_t process, Descriptor file, Settings shown)
        : pid(process), descriptor(std::move(file)), settings(std::move(shown)) {}

    pid_t pid;
    Descriptor descriptor;
    Settings settings;
    Time start = now();
    Progress progress{};
    std::optional<Display> display{};
};

class Watcher {
  public:
    Watcher(const Settings& settings, std::vector<WatchTarget> targets)
        : settings_(settings), targets_(std::move(targets)) {}

    // Returns false once there is nothing left to watch.
    bool update(bool shows);

  private:
    void drop_closed_files();
    void show();
    // Returns whether the target is still there.
    bool add_rows(const WatchTarget& target);
    void add_row(pid_t pid, const Descriptor& descriptor);

    const Settings& settings_;
    std::vector<WatchTarget> targets_;
    bool names_processes_ = std::ranges::any_of(targets_, [this](auto& one) { return one.pid != targets_[0].pid; });
    std::list<Row> rows_;
    Screen screen_{STDERR_FILENO};
};

// Returns false if the file has been closed.
bool read_offset(Row& row) {
    const std::optional<uint64_t> offset = get_descriptor_offset(row.pid, row.descriptor.number);
    if (!offset || !is_still_open(row.pid, row.descriptor)) return false;
    row.progress = {.bytes = *offset, .units = *offset, .elapsed = now() - row.start, .started = true};
    return true;
}

bool Watcher::update(bool shows) {
    drop_closed_files();
    if (shows) show();
    std::erase_if(targets_, [this](const WatchTarget& target) { return !add_rows(target); });
    return !targets_.empty();
}

// A target that names a descriptor ends with its file, even if another has taken the number since.
void Watcher::drop_closed_files() {
    for (auto row = rows_.begin(); row != rows_.end();) {
        if (read_offset(*row)) {
            ++row;
            continue;
        }
        std::erase_if(targets_, [&](const WatchTarget& target) {
            return target.pid == row->pid && target.descriptor == row->descriptor.number;
        });
        row = rows_.erase(row);
    }
}

void Watcher::show() {
    std::vector<std::string> lines;
    for (Row& row : rows_)
        if (std::optional<std::string> line = row.display->tick_for_table(row.progress))
            lines.push_back(std::move(*line));
    if (!lines.empty()) screen_.draw_table(lines);
}

bool Watcher::add_rows(const WatchTarget& target) {
    const std::optional<std::vector<Descriptor>> descriptors = list_descriptors(target.pid);
    if (!descriptors || !get_process_status(target.pid)) return false;
    bool has_any = false;
    for (const Descriptor& one : *descriptors) {
        if (one.kind != Descriptor::Kind::stored_file || target.descriptor.value_or(one.number) != one.number) continue;
        has_any = true;
        const auto is_its_row = [&](const Row& row) {
            return row.pid == target.pid && row.descriptor.number == one.number;
        };
        if (std::ranges::none_of(rows_, is_its_row)) add_row(target.pid, one);
    }
    return has_any || !target.descriptor;
}

void Watcher::add_row(pid_t pid, const Descriptor& descriptor) {
    constexpr size_t name_columns = 20;
    Row& row = rows_.emplace_back(pid, descriptor, settings_);
    const std::string file = printable(descriptor.path.substr(descriptor.path.rfind('/') + 1));
    const std::string name =
        fmt::format("{}{}:{}", names_processes_ ? fmt::format("{}:", pid) : "", descriptor.number, file);
    const std::string cut = truncate_to_columns(name, name_columns);
    row.settings.display.name =
        settings_.logs || settings_.json_progress ? name : std::string(name_columns - count_columns(cut), ' ') + cut;
    // A file that is being written ends wherever the writer has got to.
    if (settings_.size == 0 && (descriptor.is_device || !descriptor.writes)) row.settings.size = descriptor.size;
    if (row.settings.display.fields == FieldChoice{} && !settings_.display.numeric)
        row.settings.display.fields = {.progress = true, .timer = true, .eta = true, .rate = true, .amount = true};
    row.settings.titles = {};
    read_offset(row);
    row.display.emplace(row.settings, std::span<char*>()).begin_at(row.progress);
}

void require_watchable(const WatchTarget& target) {
    const std::string object = fmt::format("process {}", target.pid);
    if (!get_process_status(target.pid)) throw Error(object, ESRCH);
    const std::optional<std::vector<Descriptor>> descriptors = list_descriptors(target.pid);
    if (!descriptors) throw Error(object, EACCES);
    const auto is_target = [&](const Descriptor& one) {
        return one.number == target.descriptor && one.kind == Descriptor::Kind::stored_file;
    };
    if (target.descriptor && std::ranges::none_of(*descriptors, is_target))
        throw Error(object, fmt::format("descriptor {} is no open regular file or block device", *target.descriptor));
}

} // namespace

int watch(const Settings& settings, const std::vector<std::string>& operands) {
    if (settings.display.lines) throw UsageError("-d/--watchfd: sees only offsets, so it cannot count lines");
    std::vector<std::string> words = get_option_values(settings, "watchfd");
    words.insert(words.end(), operands.begin(), operands.end());
    std::vector<WatchTarget> targets;
    try {
        targets = parse_watch_targets(words);
        for (const WatchTarget& target : targets) require_watchable(target);
    } catch (const Error& error) {
        print_error(error.what());
        return other_failure;
    }

    // The end is noticed sooner than a long interval would allow.
    constexpr Duration max_sleep = 250ms;
    Watcher watcher(settings, std::move(targets));
    for (Time next_update = now() + settings.update_interval();;) {
        const bool is_due = now() >= next_update;
        if (!watcher.update(is_due)) return 0;
        if (is_due) next_update = std::max(next_update + settings.update_interval(), now());
        std::this_thread::sleep_for(std::min<Duration>(next_update - now(), max_sleep));
    }
}

} // namespace penstock::meter
