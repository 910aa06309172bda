#include "cli/control.hpp"
#include "modes.hpp"
#include "sizing.hpp"

namespace penstock::meter {

int remote(const Settings& settings, const std::vector<std::string>& operands) {
    if (!operands.empty()) throw UsageError(fmt::format("{}: -R/--remote takes no files", operands[0]));
    try {
        std::vector<std::string> options;
        for (const std::string& option : settings.given) {
            // The other process opens nothing on our behalf, so the path is measured here.
            if (option.starts_with("--size=@"))
                options.push_back(fmt::format("--size={}", measure_path(option.substr(8))));
            else if (!option.starts_with("--remote=") && !option.starts_with("--pidfile=")) options.push_back(option);
        }
        with_context("-R/--remote", [&] { apply_tuning({}, options); });
        ControlClient(*settings.remote).reconfigure(options);
        return 0;
    } catch (const Error& error) {
        print_error(error.what());
        return other_failure;
    }
}

} // namespace penstock::meter
