#pragma once

// What the table of an interval and the summary of a run have in common.
#include "advice.hpp"
#include "cli/json.hpp"

namespace penstock::top {

const char* get_reason_name(Reason reason);
// Printable, and without the program's directory.
std::string shorten_command(std::string_view command, size_t columns);
// For use in a sentence.
std::string format_stage_name(const Stage& stage);
std::string format_percent(std::optional<double> share);
std::string format_rate(std::optional<double> rate);
void append_wrapped(std::vector<std::string>& lines, std::string_view text, size_t columns);
// A command stays on one line, so that it can be pasted.
void append_advice(std::vector<std::string>& lines, const Assessment& assessment, size_t columns);
// Adds the fields `advice` and `limit`, and corrects the verdict if stages take turns.
void add_advice_fields(Json& object, const Assessment& assessment);
Json describe_totals(const StageProfile& stage);

} // namespace penstock::top
