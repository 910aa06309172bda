#pragma once

// Debian has fmt only as a shared library, so format.cpp compiles its engine into ours. The inline namespace keeps that
// copy apart from any fmt in a program that links libpenstock.
#define FMT_BEGIN_NAMESPACE                                                                                            \
    namespace fmt {                                                                                                    \
    inline namespace penstock_copy {
#define FMT_END_NAMESPACE                                                                                              \
    }                                                                                                                  \
    }
#include <fmt/core.h>
