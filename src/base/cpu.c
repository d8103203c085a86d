#include "base/cpu.h"

#include <stdlib.h>

#if defined(__x86_64__)
/* This is set as the library is loaded and never changes, so threads need no lock, and none reads the environment
 * while another sets it. A caller that comes even earlier gets the portable code, which gives the same results. */
static bool has_avx2;

/* Every processor with AVX2 and BMI2 has the other two. */
static __attribute__((constructor)) void look_at_processor(void) {
    __builtin_cpu_init();
    has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && !getenv("TRACEMILL_PORTABLE");
}

bool tmill__has_avx2(void) { return has_avx2; }
#else
bool tmill__has_avx2(void) { return false; }
#endif
