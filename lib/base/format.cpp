// Leaves out <locale>, whose initialization would slow every start.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include "base/format.hpp"

#include <fmt/format-inl.h>

// fmt's headers declare these as extern templates.
template auto fmt::detail::thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl(locale_ref) -> char;
