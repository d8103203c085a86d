/* What a counter did in some time, and the arithmetic on that. */
#ifndef TMILL_CALLTREE_COUNTER_FIGURES_H
#define TMILL_CALLTREE_COUNTER_FIGURES_H

#include "base/buffer.h"

#include <math.h>

/* A counter is read both as a total and as a gauge, since only the end of the trace shows which is right. */
typedef struct tmill__figures {
    double increase;
    double integral, time; /* `time` is how much of the time the samples cover */
    double least, most;    /* least > most if there is no value */
} tmill__figures;

#define TMILL_NO_FIGURES ((tmill__figures){.least = INFINITY, .most = -INFINITY})

static inline void tmill__add_figures(tmill__figures *sum, const tmill__figures *part) {
    sum->increase += part->increase;
    sum->integral += part->integral;
    sum->time += part->time;
    sum->least = TMILL_MIN(sum->least, part->least);
    sum->most = TMILL_MAX(sum->most, part->most);
}

/* The figures of a call path, in recorded units and ticks. `location` is an index. */
typedef struct tmill__path_figures {
    uint32_t location, node;
    tmill__figures figures;
} tmill__path_figures;

typedef TMILL_ARRAY(tmill__path_figures) tmill__figures_by_path;

/* Four numbers that are worked on at once, and the result of comparing two such. */
enum { TMILL_QUAD = 4 };
typedef double tmill__quad __attribute__((vector_size(TMILL_QUAD * sizeof(double)), aligned(sizeof(double))));
typedef int64_t tmill__quad_mask __attribute__((vector_size(TMILL_QUAD * sizeof(int64_t)), aligned(sizeof(int64_t))));

TMILL_INLINE tmill__quad tmill__quad_of(double value) { return (tmill__quad){value, value, value, value}; }

TMILL_INLINE tmill__quad tmill__quad_choose(tmill__quad_mask which, tmill__quad set, tmill__quad clear) {
    return (tmill__quad)((which & (tmill__quad_mask)set) | (~which & (tmill__quad_mask)clear));
}

/* These two yield `a` where `b` is not a number. */
TMILL_INLINE tmill__quad tmill__quad_min(tmill__quad a, tmill__quad b) { return tmill__quad_choose(b < a, b, a); }
TMILL_INLINE tmill__quad tmill__quad_max(tmill__quad a, tmill__quad b) { return tmill__quad_choose(b > a, b, a); }

#endif
