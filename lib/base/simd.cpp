#include "base/simd.hpp"

#ifdef __x86_64__
// The C library has asked the CPU already. __builtin_cpu_supports would ask again at every start, and each question
// traps in a virtual machine. The header is written in C.
#define _Bool bool // NOLINT(bugprone-reserved-identifier)
#include <sys/platform/x86.h>
#endif

namespace penstock {

extern const SimdLoops baseline_loops, avx2_loops, avx512_loops;

std::vector<const SimdLoops*> runnable_simd_loops() {
    std::vector<const SimdLoops*> runnable{&baseline_loops};
#ifdef __x86_64__
    if (CPU_FEATURE_ACTIVE(AVX2)) runnable.push_back(&avx2_loops);
    if (CPU_FEATURE_ACTIVE(AVX512DQ) && CPU_FEATURE_ACTIVE(AVX512BW)) runnable.push_back(&avx512_loops);
#endif
    return runnable;
}

const SimdLoops& simd() {
    static const SimdLoops& fastest = *runnable_simd_loops().back();
    return fastest;
}

} // namespace penstock
