#pragma once

#define JSON_NO_IO
#include <nlohmann/json.hpp>

#include <optional>
#include <string>

namespace penstock {

using Json = nlohmann::ordered_json;

// On one line, and in ASCII only, so that no control character reaches a terminal; invalid UTF-8 becomes U+FFFD.
inline std::string dumped(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

template <typename T> Json json_or_null(const std::optional<T>& value) { return value ? Json(*value) : Json(); }

} // namespace penstock
