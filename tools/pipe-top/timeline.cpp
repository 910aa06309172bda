// The summary as a drawing.
#include "base/format.hpp"
#include "base/text.hpp"
#include "summary.hpp"
#include "text.hpp"

#include <cmath>
#include <numeric>

namespace penstock::top {
namespace {

constexpr double plot_left = 270;
constexpr double plot_width = 700;
constexpr double plot_top = 84;
constexpr double row_pitch = 28;
constexpr double row_height = 22;
// In the order of State. They stay apart for the common kinds of colour blindness.
constexpr std::array<std::pair<const char*, const char*>, state_count> state_styles{{{"running", "#d55e00"},
                                                                                     {"waiting for input", "#56b4e9"},
                                                                                     {"waiting for output", "#f0e442"},
                                                                                     {"other waits", "#777777"}}};

std::string escape_xml(std::string_view text) {
    std::string escaped;
    for (const char letter : text)
        escaped +=
            std::string_view("<>&\"").contains(letter) ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
    // XML forbids these two even as references.
    for (const std::string_view forbidden : {"\xef\xbf\xbe", "\xef\xbf\xbf"})
        for (size_t index = 0; (index = escaped.find(forbidden, index)) != std::string::npos;)
            escaped.replace(index, forbidden.size(), "?");
    return escaped;
}

std::string draw_text(double x, double y, std::string_view text, std::string_view attributes = "") {
    return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\"{}>{}</text>\n", x, y, attributes, escape_xml(text));
}

std::string draw_box(double x, double y, double width, double height, std::string_view colour) {
    return fmt::format("<rect x=\"{:.2f}\" y=\"{:.2f}\" width=\"{:.2f}\" height=\"{:.2f}\" fill=\"{}\"/>\n", x, y,
                       width, height, colour);
}

// Each bucket is divided from top to bottom by the states' shares. One without a sample continues the one before.
std::string draw_row(const std::vector<StateCounts>& timeline, double top, double bucket_width) {
    std::string drawing;
    for (size_t start = 0, end = 1; start < timeline.size(); start = end++) {
        const StateCounts& counts = timeline[start];
        while (end < timeline.size() && (timeline[end] == counts || timeline[end] == StateCounts{})) ++end;
        const double left = static_cast<double>(start) * bucket_width;
        const double width = std::min(static_cast<double>(end) * bucket_width, plot_width) - left;
        double y = top;
        for (size_t state = 0; state < state_count; ++state) {
            if (counts[state] == 0) continue;
            const double height = row_height * static_cast<double>(counts[state]) /
                                  static_cast<double>(std::reduce(counts.begin(), counts.end()));
            drawing +=
                draw_box(plot_left + left, std::exchange(y, y + height), width, height, state_styles[state].second);
        }
    }
    return drawing;
}

std::string draw_axis(double top, double length) {
    double step = std::pow(10, std::floor(std::log10(length)) - 1);
    for (const double factor : {2.0, 2.5, 2.0})
        if (length / step > 10) step *= factor;
    std::string drawing;
    for (int index = 0; index * step <= length; ++index) {
        const double x = plot_left + plot_width * index * step / length;
        drawing += draw_box(x, top, 1, 5, "#333333") +
                   draw_text(x, top + 18, fmt::format("{:.10g}s", index * step), " text-anchor=\"middle\"");
    }
    return drawing;
}

} // namespace

std::string Summary::format_svg() const {
    const double length = std::max(seconds(run_.elapsed), 0.01);
    std::string body = draw_text(16, 26, format_verdict(), " font-size=\"15\" font-weight=\"bold\"") +
                       draw_text(16, 48, "$ " + shorten_command(' ' + run_.command, 125).substr(1)) +
                       draw_text(16, 66, format_conditions());
    double y = plot_top;
    for (const StageProfile& stage : profile_.get_stages()) {
        body += draw_text(16, y + 15, format_stage_name(stage.stage)) +
                draw_row(stage.timeline, y, plot_width * profile_.get_bucket_seconds() / length);
        y += row_pitch;
    }
    body += draw_axis(y, length);
    y += 36;
    for (double x = plot_left; const auto& [name, colour] : state_styles) {
        body += draw_box(x, y, 14, 14, colour) + draw_text(x + 20, y + 11, name);
        x += plot_width / state_count;
    }
    y += 18;
    std::vector<std::string> advice_lines;
    append_advice(advice_lines, assessment_, 125);
    for (const std::string& line : advice_lines) body += draw_text(16, y += 18, line, " xml:space=\"preserve\"");
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1000\" height=\"{0}\" viewBox=\"0 0 1000 {0}\" "
        "font-family=\"monospace\" font-size=\"12\" "
        "shape-rendering=\"crispEdges\">\n<title>{1}</title>\n{2}{3}</svg>\n",
        y + 16, escape_xml(format_verdict()), draw_box(0, 0, 1000, y + 16, "#ffffff"), body);
}

} // namespace penstock::top
