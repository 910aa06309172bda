#include "expected_hash.hpp"

namespace penstock::meter {
namespace {

constexpr std::string_view hexadecimal_digits = "0123456789abcdefABCDEF";

struct ListEntry {
    // The algorithm's name, if the line has one.
    std::string tag;
    std::string digest;
    // Empty for a bare hash.
    std::string name;
};

bool is_digest(std::string_view text) {
    return text.size() >= 32 && text.find_first_not_of(hexadecimal_digits) == std::string_view::npos;
}

std::string unescape_name(std::string_view name) {
    std::string result;
    for (size_t index = 0; index < name.size(); ++index) {
        const bool is_escape = name[index] == '\\' && index + 1 < name.size();
        char character = name[is_escape ? ++index : index];
        if (is_escape && character == 'n') character = '\n';
        if (is_escape && character == 'r') character = '\r';
        result += character;
    }
    return result;
}

// "SHA256 (name) = digest", or with OpenSSL's spacing.
std::optional<ListEntry> parse_tagged_line(std::string_view line) {
    const size_t open = line.find('(');
    const size_t equals = line.rfind('=');
    const size_t close = line.rfind(')', equals);
    if (equals == std::string_view::npos || close == std::string_view::npos || open > close) return std::nullopt;
    const std::string_view digest = trimmed(line.substr(equals + 1));
    if (!is_digest(digest)) return std::nullopt;
    return ListEntry{lower_case(trimmed(line.substr(0, open))), lower_case(digest),
                     std::string(line.substr(open + 1, close - open - 1))};
}

// "digest  name", "digest *name", "digest" or "sha256:digest"
std::optional<ListEntry> parse_untagged_line(std::string_view line) {
    std::string_view digest = line.substr(0, line.find_first_of(" \t"));
    std::string_view name = trimmed(line.substr(digest.size()));
    const size_t colon = digest.find(':');
    const std::string_view tag = colon == std::string_view::npos ? "" : digest.substr(0, colon);
    digest.remove_prefix(colon + 1);
    if (!is_digest(digest)) return std::nullopt;
    if (name.starts_with('*')) name.remove_prefix(1);
    return ListEntry{lower_case(tag), lower_case(digest), std::string(name)};
}

std::optional<ListEntry> parse_list_line(std::string_view line) {
    line = trimmed(without_byte_order_mark(line));
    if (line.starts_with('#')) return std::nullopt;
    // A clear-signed text may escape any line so.
    if (line.starts_with("- ")) line.remove_prefix(2);
    const bool is_escaped = line.starts_with('\\');
    if (is_escaped) line.remove_prefix(1);
    std::optional<ListEntry> entry = parse_untagged_line(line).or_else([&] { return parse_tagged_line(line); });
    if (entry && is_escaped) entry->name = unescape_name(entry->name);
    return entry;
}

std::optional<HashAlgorithm> find_algorithm(const ListEntry& entry, std::optional<HashAlgorithm> preferred) {
    using enum HashAlgorithm;
    const auto is_tagged = [&](std::string_view tag, std::string_view other_tag) {
        return entry.tag.empty() || entry.tag == tag || entry.tag == other_tag;
    };
    if (entry.digest.size() == 64 && is_tagged("sha256", "sha2-256")) return sha256;
    if (entry.digest.size() == 128 && is_tagged("sha512", "sha2-512")) return sha512;
    if (entry.digest.size() != 32) return std::nullopt;
    if (entry.tag.empty()) return preferred == md5 ? md5 : xxh128;
    if (entry.tag == "md5") return md5;
    return entry.tag == "xxh128" ? std::optional(xxh128) : std::nullopt;
}

// `entries` are for one file, and not empty.
ExpectedHash choose_hash(const std::vector<ListEntry>& entries, std::optional<HashAlgorithm> preferred) {
    std::vector<ExpectedHash> hashes;
    for (const ListEntry& entry : entries)
        if (const std::optional<HashAlgorithm> algorithm = find_algorithm(entry, preferred))
            hashes.push_back({*algorithm, entry.digest});
    if (hashes.empty())
        throw UsageError(fmt::format("the {}hash of {} digits is none of xxh128, md5, sha256 and sha512",
                                     entries[0].tag.empty() ? "" : entries[0].tag + ' ', entries[0].digest.size()));
    const ExpectedHash best = std::ranges::max(
        hashes, {}, [&](const ExpectedHash& hash) { return std::pair(hash.algorithm == preferred, hash.algorithm); });
    if (std::ranges::any_of(hashes,
                            [&](const ExpectedHash& hash) { return hash.algorithm == best.algorithm && hash != best; }))
        throw UsageError(
            fmt::format("has different hashes for {}", entries[0].name.empty() ? "no file name" : entries[0].name));
    return best;
}

std::string_view normalize_path(std::string_view path) { return path.starts_with("./") ? path.substr(2) : path; }
std::string_view get_base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

} // namespace

ExpectedHash parse_expected_hash(std::string_view text, std::optional<HashAlgorithm> preferred) {
    const std::optional<ListEntry> entry = parse_list_line(text);
    if (!entry) throw UsageError("expected @FILE, or 32 hexadecimal digits (xxh128, md5), 64 (sha256) or 128 (sha512)");
    return choose_hash({*entry}, preferred);
}

ExpectedHash find_expected_hash(std::string_view list, const std::vector<std::string>& names,
                                std::optional<HashAlgorithm> preferred) {
    std::vector<ListEntry> entries;
    const char line_end = list.contains('\n') ? '\n' : '\r';
    for (const std::string_view line : split(list, line_end))
        if (std::optional<ListEntry> entry = parse_list_line(line)) entries.push_back(std::move(*entry));
    if (entries.empty()) throw UsageError("holds no hashes");

    std::vector<std::string> candidates = names;
    candidates.emplace_back();
    for (const std::string& name : candidates) {
        for (const auto get_key : {normalize_path, get_base_name}) {
            std::vector<ListEntry> matches;
            std::ranges::copy_if(entries, std::back_inserter(matches),
                                 [&](const ListEntry& entry) { return get_key(entry.name) == get_key(name); });
            if (!matches.empty()) return choose_hash(matches, preferred);
        }
    }
    // What `sha256sum <file` prints.
    if (entries.size() == 1 && entries[0].name == "-") return choose_hash(entries, preferred);
    throw UsageError(names.empty() ? "standard input has no name to look up; give one with -N"
                                   : "has no line for " + joined(names, " or "));
}

} // namespace penstock::meter
