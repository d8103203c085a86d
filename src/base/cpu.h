/* Choosing code for the processor at run time, since clusters build on one kind of node and run on another. */
#ifndef TMILL_BASE_CPU_H
#define TMILL_BASE_CPU_H

#include <stdbool.h>

#if defined(__x86_64__)
#define TMILL_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt")))
#else
#define TMILL_AVX2
#endif

/* Whether functions marked TMILL_AVX2 may run. TRACEMILL_PORTABLE turns them off, so tests can compare the twins. */
bool tmill__has_avx2(void);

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
