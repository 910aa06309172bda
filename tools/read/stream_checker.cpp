#include "stream_checker.hpp"

#include "base/random.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace penstock {
namespace {

// Corruption is judged a window at a time, with enough bytes after it to recognise the stream at any alignment.
constexpr size_t window = 64;
constexpr size_t look_ahead = 24;
// Fewer right bytes than this in a row may be chance.
constexpr size_t convincing_match = 8;
// Every seed's stream is the same sequence from another start, nearly always much further away than this.
constexpr int64_t max_shift = int64_t{1} << 50;
constexpr size_t max_findings = 100'000;
constexpr size_t max_tracks = 1000;

} // namespace

void StreamChecker::add(Bytes bytes) {
    while (!undecided_.empty() && !bytes.empty()) {
        const size_t old_size = undecided_.size();
        const Bytes more = bytes.first(std::min(bytes.size(), 2 * (window + look_ahead)));
        undecided_.insert(undecided_.end(), more.begin(), more.end());
        const size_t done = check(undecided_, false);
        bytes = bytes.subspan(done >= old_size ? done - old_size : more.size());
        undecided_.erase(undecided_.begin(), done >= old_size ? undecided_.end() : undecided_.begin() + done);
    }
    if (bytes.empty()) return;
    bytes = bytes.subspan(check(bytes, false));
    undecided_.assign(bytes.begin(), bytes.end());
}

void StreamChecker::finish() {
    check(undecided_, true);
    undecided_.clear();
    end_corruption();
    end_track();
}

// Returns how many of the bytes it has judged.
size_t StreamChecker::check(Bytes bytes, bool is_last) {
    size_t done = 0;
    while (done < bytes.size()) {
        const Bytes rest = bytes.subspan(done);
        if (corruption_) {
            if (rest.size() < window + look_ahead && !is_last) break;
            done += check_corrupt(rest.first(std::min(rest.size(), window + look_ahead)));
            continue;
        }
        const uint64_t in_stream = position_ + tracks_.back().shift;
        const std::optional<uint64_t> wrong = find_first_mismatch(seed_, in_stream, rest);
        const size_t right = wrong ? *wrong - in_stream : rest.size();
        position_ += right;
        done += right;
        if (wrong) corruption_ = {position_};
    }
    return done;
}

// Takes the bytes up to where the stream can be seen again, here or at another distance, but at most one window.
size_t StreamChecker::check_corrupt(Bytes bytes) {
    std::array<std::byte, window + look_ahead> expected{};
    fill_random(seed_, position_ + tracks_.back().shift, expected);
    const size_t size = std::min(bytes.size(), window);

    std::optional<Match> match = find_elsewhere(bytes, 0);
    if (match && match->shift == tracks_.back().shift) match.reset();
    for (size_t from = 0; from < size && !match; ++from) {
        if (bytes[from] != expected.at(from)) continue;
        const size_t length = std::min(convincing_match, bytes.size() - from);
        if (std::memcmp(&bytes[from], &expected.at(from), length) == 0) match = {from, tracks_.back().shift};
    }
    if (!match) match = find_elsewhere(bytes, window);

    const size_t corrupt = match ? match->from : size;
    for (size_t index = 0; index < corrupt; ++index) {
        if (bytes[index] != std::byte{}) corruption_->all_zero = false;
        corruption_->bits += std::popcount(std::to_integer<unsigned>(bytes[index] ^ expected.at(index)));
    }
    position_ += corrupt;
    if (!match) return corrupt;
    const uint64_t total_corrupt_size = end_corruption();
    if (match->shift != tracks_.back().shift) change_track(match->shift, total_corrupt_size);
    return corrupt;
}

// Looks for two words of the stream just after `probe`, and follows them back as far as the bytes match.
std::optional<StreamChecker::Match> StreamChecker::find_elsewhere(Bytes bytes, size_t probe) const {
    for (size_t at = probe; at < probe + 8 && at + 16 <= bytes.size(); ++at) {
        const std::optional<uint64_t> origin = locate_in_random_stream(seed_, bytes.subspan(at).first<16>());
        if (!origin) continue;
        const auto shift = static_cast<int64_t>(*origin - (position_ + at));
        if (shift >= max_shift || shift <= -max_shift) continue;
        std::array<std::byte, window + look_ahead> there{};
        const size_t before = std::min<uint64_t>(at, *origin);
        fill_random(seed_, *origin - before, std::span(there).subspan(at - before, before));
        size_t from = at;
        while (from > at - before && bytes[from - 1] == there.at(from - 1)) --from;
        return Match{from, shift};
    }
    return std::nullopt;
}

// Returns its size.
uint64_t StreamChecker::end_corruption() {
    if (!corruption_) return 0;
    const uint64_t size = position_ - corruption_->start;
    // Unrelated data differs in four bits of each byte.
    const bool few_bits = corruption_->bits <= std::max<uint64_t>(8, 2 * size);
    Finding::Kind kind = few_bits ? Finding::Kind::flipped_bits : Finding::Kind::other_data;
    if (corruption_->all_zero) kind = Finding::Kind::zeros;
    if (size > 0)
        note({.kind = kind, .start = corruption_->start, .size = size, .bits = corruption_->bits, .bad_bytes = size});
    bad_bytes_ += size;
    corruption_.reset();
    return size;
}

void StreamChecker::end_track() {
    Track& track = tracks_.back();
    track.end = position_;
    track.bad_bytes_at_end = bad_bytes_;
    if (!track.finding) return;
    Finding& finding = findings_[*track.finding];
    if (finding.kind == Finding::Kind::slip) finding.size = position_ - finding.start;
}

void StreamChecker::change_track(int64_t shift, uint64_t preceding_corrupt_size) {
    end_track();
    const auto earlier = std::ranges::find(tracks_, shift, &Track::shift);
    if (earlier != tracks_.end()) {
        // Back on an earlier track: what lay between was no slip, but bytes in the wrong place.
        for (const Track& between : std::span(earlier + 1, tracks_.end())) {
            if (!between.finding) continue;
            Finding& finding = findings_[*between.finding];
            finding.kind = Finding::Kind::misplaced;
            finding.shift = between.shift - shift;
            finding.bad_bytes = finding.size;
        }
        bad_bytes_ = earlier->bad_bytes_at_end + (position_ - earlier->end);
        tracks_.erase(earlier + 1, tracks_.end());
        return;
    }
    const int64_t slip = shift - tracks_.back().shift;
    const uint64_t extra = slip < 0 ? static_cast<uint64_t>(-slip) : 0;
    // Bytes that were inserted have been counted as damage already.
    const uint64_t repeated = extra - std::min(extra, preceding_corrupt_size);
    bad_bytes_ += repeated;
    const std::optional<size_t> finding = note({.kind = Finding::Kind::slip,
                                                .start = position_,
                                                .shift = slip,
                                                .bad_bytes = repeated,
                                                .origin = position_ + shift});
    if (tracks_.size() == max_tracks) tracks_.pop_back();
    tracks_.push_back({shift, position_, finding});
}

std::optional<size_t> StreamChecker::note(const Finding& finding) {
    if (findings_.size() == max_findings) return std::nullopt;
    findings_.push_back(finding);
    return findings_.size() - 1;
}

} // namespace penstock
