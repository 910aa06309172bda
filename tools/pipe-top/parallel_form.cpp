#include "parallel_form.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/signals.hpp"

#include <algorithm>

namespace penstock::top {
namespace {

using Arguments = std::vector<std::string>;

// Each of these would give a different result for blocks, or is no filter.
constexpr std::string_view whole_input_programs =
    "sort uniq wc head tail tac nl shuf tsort comm join paste diff cmp split csplit column fmt pr datamash mlr xsv qsv "
    "od xxd hexdump base32 base64 basenc openssl gpg age tar cpio zip unzip 7z brotli dd cat tee pv meter mbuffer "
    "zcat gunzip bzcat bunzip2 xzcat unxz lzma zstdcat unzstd lz4cat unlz4 pigz unpigz pbzip2 lbzip2 zstdmt "
    "psql pg_restore mysql mariadb sqlite3 ssh nc socat curl zfs btrfs ffmpeg xargs parallel less more";

bool is_listed(std::string_view list, std::string_view word) { return std::ranges::contains(split(list, ' '), word); }

bool has_option(const Arguments& arguments, std::string_view letters, std::string_view long_names) {
    return std::ranges::any_of(arguments, [&](std::string_view word) {
        if (word.starts_with("--")) return word.size() > 2 && is_listed(long_names, word.substr(2, word.find('=') - 2));
        return word.starts_with('-') && word.find_first_of(letters) != std::string_view::npos;
    });
}

bool has_text(const Arguments& arguments, std::string_view texts) {
    return std::ranges::any_of(arguments, [&](const std::string& word) {
        return std::ranges::any_of(split(texts, ' '), [&](std::string_view text) { return word.contains(text); });
    });
}

bool needs_whole_input(std::string_view name, const Arguments& arguments) {
    if (name.ends_with("grep") || name == "rg")
        return has_option(
            arguments, "cnmbqlLABC",
            "count line-number max-count byte-offset quiet files-with-matches context after-context before-context");
    if (name == "jq") return has_option(arguments, "sn", "slurp null-input stream") || has_text(arguments, "input");
    if (name.ends_with("awk") || name == "perl") return has_text(arguments, "BEGIN{print END NR $. ++ += getline");
    return name.ends_with("sum") || name.starts_with("pipe-") || is_listed(whole_input_programs, name);
}

std::string quote_word(const std::string& word) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || std::string_view("%+,-./:=@_").contains(static_cast<char>(letter));
    };
    if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
    const bool needs_escapes = printable(word) != word;
    std::string text;
    for (const char letter : word) {
        if (letter == '\'') text += needs_escapes ? "\\'" : "'\\''";
        else text.append(letter == '\\' && needs_escapes ? 2 : 1, letter);
    }
    return needs_escapes ? fmt::format("$'{}'", printable(text)) : fmt::format("'{}'", text);
}

std::optional<ParallelForm> find_threaded_form(std::string_view name, Arguments arguments) {
    if (name == "xz" || name == "zstd") {
        std::erase_if(arguments,
                      [](const std::string& word) { return is_listed("-T1 --threads=1 --single-thread", word); });
        if (has_option(arguments, "T", "threads")) return std::nullopt;
        // Their blocks grow with the level.
        const bool is_fast_level =
            name == "xz" ? has_option(arguments, "012", "fast") : !has_text(arguments, "-17 -18 -19 -2");
        arguments.insert(arguments.begin() + 1, "-T0");
        return ParallelForm{.command = quote_command(arguments), .block_size = is_fast_level ? 4 * MiB : 24 * MiB};
    }
    arguments[0] = name == "gzip" ? "pigz" : "lbzip2";
    if (name == "lz4" || !is_on_path(arguments[0])) return std::nullopt;
    return ParallelForm{.command = quote_command(arguments), .block_size = 1 * MiB};
}

std::string_view get_file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

} // namespace

std::string quote_command(const Arguments& arguments) {
    Arguments words(arguments.size());
    std::ranges::transform(arguments, words.begin(), quote_word);
    return joined(words, " ");
}

std::optional<ParallelForm> find_parallel_form(const Stage& stage, const std::optional<FileProgress>& file) {
    Arguments arguments = stage.arguments;
    if (arguments.empty() || stage.pids.size() > 1) return std::nullopt;
    const std::string name(get_file_name(arguments[0]));
    const bool is_compressor = is_listed("gzip bzip2 xz zstd lz4", name);
    if (is_compressor ? has_option(arguments, "dt", "decompress uncompress test") : needs_whole_input(name, arguments))
        return std::nullopt;
    if (std::optional<ParallelForm> form = is_compressor ? find_threaded_form(name, arguments) : std::nullopt)
        return form;

    std::string redirection;
    if (stage.inputs.empty()) {
        const bool is_operand =
            file && arguments.size() > 1 && get_file_name(arguments.back()) == get_file_name(file->path);
        if (!file || !(is_operand || file->is_standard_input) || file->is_one_of_several) return std::nullopt;
        if (!file->is_standard_input) redirection = " < " + quote_word(arguments.back());
        if (!file->is_standard_input) arguments.pop_back();
    }
    const char* option = name.ends_with("grep") || name == "rg" ? "--accept-status 1 " : "";
    return ParallelForm{fmt::format("pipe-parallel {}-- {}{}", is_compressor ? "--bytes " : option,
                                    quote_command(arguments), redirection),
                        is_compressor ? "" : "its lines are independent records"};
}

} // namespace penstock::top
