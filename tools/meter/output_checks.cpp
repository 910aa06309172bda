#include "output_checks.hpp"

#include <fcntl.h>

namespace penstock::meter {

File reopen_for_reading(const OutputFiles::Output& output, std::string_view option) {
    const std::string cause = fmt::format("cannot be read back for {}", option);
    if (!output.file || !output.file->is_stored())
        throw Error(output.get_name(), cause + ": it is no file or block device");
    OwnedFd reader = output.file->reopen(O_RDONLY);
    if (!reader) throw Error(output.get_name(), format_errno(cause, errno));
    return {output.get_name(), std::move(reader)};
}

void prepare_outputs(const OutputFiles& outputs, const Settings& settings) {
    for (const OutputFiles::Output& output : outputs.get_outputs()) {
        const std::string& name = output.get_name();
        if (settings.appends && S_ISBLK(output.status.st_mode))
            throw Error(name, "--append: a block device cannot grow");
        if (settings.resumes) reopen_for_reading(output, "--resume");
        if (!settings.resumes && !settings.seek_size) continue;
        const char* option = settings.resumes ? "--resume" : "--seek";
        if (!output.file || ::lseek(output.file->fd(), 0, SEEK_CUR) < 0)
            throw Error(name, format_errno(option, ESPIPE));
        if ((output.file->flags() & O_APPEND) != 0)
            throw Error(name, fmt::format("{}: it is open for appending; use -o, or 1<> in place of >>", option));
    }
    if (!settings.seek_size) return;
    for (const OutputFiles::Output& output : outputs.get_outputs())
        if (::lseek(output.file->fd(), static_cast<off_t>(*settings.seek_size), SEEK_CUR) < 0)
            throw Error(output.get_name(),
                        fmt::format("--seek: offset {} is past the largest that it allows", *settings.seek_size));
}

} // namespace penstock::meter
