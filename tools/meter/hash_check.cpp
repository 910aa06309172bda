#include "hash_check.hpp"

#include "source/file_source.hpp"

#include <climits>

namespace penstock::meter {
namespace {

// The names under which a published list may have the input. A pipe has none, but its destination may.
std::vector<std::string> list_input_names(const Settings& settings, const std::vector<std::string>& operands) {
    if (operands.size() > 1) throw UsageError("a list applies to one input, but there are several");
    if (operands.size() == 1 && operands[0] != "-" && !operands[0].starts_with("/dev/fd/")) return operands;
    std::vector<std::string> names;
    if (!settings.display.name.empty()) names.push_back(settings.display.name);
    if (std::array<char, PATH_MAX> path{};
        names_stored_file("-") && ::realpath("/proc/self/fd/0", path.data()) != nullptr)
        names.emplace_back(path.data());
    for (const OutputRequest& output : settings.outputs)
        if (output.path != "-" && !settings.decompresses) names.push_back(output.path);
    return names;
}

ExpectedHash read_expected_hash(const std::string& path, const std::vector<std::string>& names,
                                std::optional<HashAlgorithm> preferred) {
    std::string list;
    read_text_file(path, [&](std::string_view text) {
        list += text;
        if (list.size() > max_checksum_list_size)
            throw UsageError("longer than " + format_size(max_checksum_list_size));
    });
    return find_expected_hash(list, names, preferred ? preferred : infer_hash_algorithm(path));
}

} // namespace

void resolve_expected_hash(Invocation& invocation, Settings& settings, const std::vector<std::string>& operands) {
    if (!settings.expectation) return;
    const std::string& text = *settings.expectation;
    const std::optional<HashAlgorithm> chosen = invocation.get_chosen_algorithm();
    settings.expected_hash = with_context(fmt::format("--expect '{}'", text), [&] {
        if (!text.starts_with('@')) return parse_expected_hash(text, chosen);
        if (text == "@-" && std::ranges::contains(Selection(operands).paths(), std::string_view("-")))
            throw UsageError("standard input cannot be both the list and the input");
        return read_expected_hash(text.substr(1), list_input_names(settings, operands), chosen);
    });
    if (!chosen && (!settings.decompresses || invocation.has_checksum()))
        invocation.enable_checksum(settings.expected_hash->algorithm);
}

HashCheck::HashCheck(ExpectedHash expected, const Invocation& invocation, bool is_output)
    : expected_(std::move(expected)), invocation_(invocation) {
    if (!is_output || invocation.get_checksum_algorithm() != expected_.algorithm)
        own_checksum_.emplace(expected_.algorithm);
}

Observer HashCheck::create_observer() {
    return own_checksum_ ? Observer([this](Bytes bytes) { own_checksum_->add(bytes); }) : Observer();
}

std::optional<Error> HashCheck::find_mismatch(bool is_complete) const {
    if (!is_complete) return Error("--expect", "the whole stream did not pass, so it could not be checked");
    const std::string actual = own_checksum_ ? own_checksum_->format_digest() : *invocation_.checksum();
    if (actual == expected_.digest) return std::nullopt;
    const char* hint = expected_.algorithm == HashAlgorithm::xxh128 ? " (xxh128; for an MD5 hash, add --hash md5)" : "";
    return Error("--expect", fmt::format("the stream's checksum is {}, not {}{}", actual, expected_.digest, hint));
}

} // namespace penstock::meter
