/* One counter's samples from one location, laid over a timeline of calls. */
#ifndef TMILL_CALLTREE_COUNTER_SERIES_H
#define TMILL_CALLTREE_COUNTER_SERIES_H

#include "model/counter_rule.h"

#include <math.h>

/* What a counter did in some intervals, read both as a total and as a gauge. */
typedef struct tmill__figures {
    double increase;
    double integral, time; /* `time` is how much of the intervals the samples cover */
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

/* At a boundary one key's interval ends and another's starts. A key is a call path or a function, and 0 is none. */
typedef struct tmill__boundary {
    uint64_t time;
    uint32_t closes, opens;
} tmill__boundary;

typedef struct tmill__boundaries {
    TMILL_ARRAY(tmill__boundary) list; /* by time */
    size_t dropped;                    /* how many came before those, which every series has passed */
} tmill__boundaries;

/* A counter's two running sums and its level at one moment. */
typedef struct tmill__reading {
    double total, integral, level;
    uint64_t covered;
} tmill__reading;

typedef struct tmill__key_figures {
    uint32_t key, slot;     /* `slot` is its place among the open ones */
    tmill__figures figures; /* in recorded units and ticks */
    tmill__reading opened;
} tmill__key_figures;

/* All zeros, with the first line filled in. */
typedef struct tmill__series {
    const tmill__def_metric_member *member;
    const tmill__boundaries *timeline; /* or NULL */
    uint64_t from, until;              /* the window, which holds all boundaries */

    tmill__counter_behaviour behaviour;
    tmill__figures whole; /* of the window */
    TMILL_ARRAY(tmill__key_figures) keys;
    uint64_t samples, first_time, last_time;
    size_t passed; /* boundaries */
    bool failed;   /* memory ran out */

    /* The walk's own. */
    bool adds_up;
    tmill__sample_timing timing;
    uint64_t last_bits, last_type;
    tmill__reading last; /* at the last sample */
    double least, most;  /* at the samples since the last boundary */
    tmill__id_map place_of;
    TMILL_ARRAY(uint32_t) open; /* places in `keys` */
} tmill__series;

/* Takes a sample. Times never decrease, and the timeline must hold all its boundaries before this one. */
void tmill__series_add(tmill__series *self, uint64_t time, uint64_t type, uint64_t bits);

/* Passes the remaining boundaries, and frees all but the results. */
void tmill__series_end(tmill__series *self);
void tmill__series_free(tmill__series *self);

#endif
