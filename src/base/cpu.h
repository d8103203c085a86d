/* Choosing code for the processor at run time, since clusters build on one kind of node and run on another. */
#ifndef TMILL_BASE_CPU_H
#define TMILL_BASE_CPU_H

#include <stdbool.h>
#include <stdlib.h>

#if defined(__x86_64__)
#define TMILL_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt")))

/* Every processor with AVX2 and BMI2 has the other two. TRACEMILL_PORTABLE lets tests compare the twins. */
static inline bool tmill__has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && !getenv("TRACEMILL_PORTABLE");
}
#else
#define TMILL_AVX2
static inline bool tmill__has_avx2(void) { return false; }
#endif

/* Compiles the inline function `body`, which returns nothing, twice. `name(avx2, ...)` runs one of the two. */
/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters and arguments */
#define TMILL_UNWRAP(...) __VA_ARGS__
#define TMILL_TWINS(name, body, parameters, arguments)                                                                 \
    TMILL_AVX2 static void name##_avx2 parameters { body arguments; }                                                  \
    static void name(bool avx2, TMILL_UNWRAP parameters) {                                                             \
        if (avx2)                                                                                                      \
            name##_avx2 arguments;                                                                                     \
        else                                                                                                           \
            body arguments;                                                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
