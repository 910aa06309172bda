#include "copy.hpp"
#include "modes.hpp"

#include <fcntl.h>

#include <cstdlib>

namespace penstock::meter {
namespace {

// It has no name, so nothing is left behind however the program ends.
File temporary_file() {
    const char* directory = std::getenv("TMPDIR");
    std::string path =
        fmt::format("{}/meter.XXXXXX", directory != nullptr && *directory != '\0' ? directory : "/var/tmp");
    const std::string name = fmt::format("a temporary file in {}", path.substr(0, path.rfind('/')));
    OwnedFd fd(::mkostemp(path.data(), O_CLOEXEC));
    if (!fd) throw Error(name, errno);
    ::unlink(path.c_str());
    return {name, std::move(fd)};
}

Settings for_storing(Settings settings, const OutputRequest& store) {
    settings.display.name = "(input)";
    settings.outputs = {store};
    reset_output_settings(settings);
    settings.rate_limit = 0;
    settings.rate_statistics = false;
    return settings;
}

Settings for_forwarding(Settings settings) {
    // -S has done its work if it had a size, and otherwise still stops at a device's end.
    settings.size = 0;
    settings.size_of.reset();
    settings.skips_errors = 0;
    settings.skip_size = 0;
    settings.expected_hash.reset();
    settings.decompresses = false;
    return settings;
}

} // namespace

int store_and_forward(Invocation& invocation, const Settings& settings, const std::vector<std::string>& inputs) {
    std::optional<File> temporary;
    OutputRequest store{*settings.store};
    if (store.path == "-") {
        temporary = temporary_file();
        store.path = fmt::format("/proc/thread-self/fd/{}", temporary->fd());
        store.name = temporary->name();
    } else if (const std::optional<struct stat> status = stat_operand(store.path);
               status && !S_ISREG(status->st_mode)) {
        print_error(fmt::format("{}: cannot store the input: not a regular file", store.path));
        return cannot_open;
    }
    Copy forward(invocation, for_forwarding(settings), Selection({store.path}));
    invocation.check_checksum_file(Selection(inputs).paths());
    if (!forward.open_outputs()) return forward.get_status();
    if (forward.writes_block_device() && !settings.decompresses) refuse_compressed_images(inputs);

    // The report is on the forwarding alone.
    Invocation unreported(invocation.arguments());
    const int status = Copy(unreported, for_storing(settings, store), Selection(inputs)).supervise();
    if (status == 0) return forward.supervise();
    print_error("the input was not stored whole or failed its check, so nothing is forwarded");
    return status;
}

} // namespace penstock::meter
