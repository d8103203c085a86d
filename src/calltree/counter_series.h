/* One counter's samples from one location, laid over a timeline of calls. */
#ifndef TMILL_CALLTREE_COUNTER_SERIES_H
#define TMILL_CALLTREE_COUNTER_SERIES_H

#include "calltree/counter_timeline.h"
#include "model/batch.h"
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

/* A counter's two running sums and its level at one moment. */
typedef struct tmill__reading {
    uint64_t time;
    double total, integral, level;
} tmill__reading;

/* A part of the running sums, when each moment is divided evenly among the intervals that hold it. */
typedef struct tmill__share {
    double total, integral;
} tmill__share;

typedef struct tmill__sharing {
    size_t passed, holders;  /* edges; intervals */
    tmill__reading last;     /* at the last edge */
    tmill__share per_holder; /* what an interval would have got that was open throughout */
} tmill__sharing;

typedef struct tmill__key_figures {
    uint32_t key;
    tmill__figures figures; /* in recorded units and ticks */
    tmill__share share;     /* if the timeline has edges */
} tmill__key_figures;

/* An interval that holds the last sample. */
typedef struct tmill__open_interval {
    tmill__reading opened;
    uint64_t end;
    double least, most;
    size_t number;  /* in the timeline, counting the dropped ones */
    uint32_t place; /* in `keys` */
} tmill__open_interval;

/* All zeros, with the first three lines filled in. */
typedef struct tmill__series {
    const tmill__def_metric_member *member;
    const tmill__keyed_timeline *timeline; /* or NULL */
    uint64_t from, until;                  /* the window, which holds all intervals */

    tmill__counter_behaviour behaviour;
    tmill__figures whole; /* of the window */
    tmill__reading last;  /* at the last sample */
    TMILL_ARRAY(tmill__key_figures) keys;
    uint64_t first_time;
    size_t passed; /* intervals that have started */
    bool has_samples;
    bool failed; /* memory ran out */

    /* The walk's own. */
    bool adds_up;
    tmill__sample_timing timing;
    uint64_t last_bits, last_type;
    uint64_t next_edge; /* when an interval next starts or ends */
    double least, most; /* at the samples since one last did */
    tmill__id_map place_of;
    TMILL_ARRAY(tmill__open_interval) recent, older; /* the open intervals; the older ones by falling end */
    double older_least, older_most;                  /* which hold for all older ones, beside their own */
    tmill__sharing sharing;
} tmill__series;

/* The events of one metric in a batch. `next` leads from each to the one after it, and from the last to TMILL_ABSENT.
 */
typedef struct tmill__metric_events {
    const tmill__batch *batch;
    const uint32_t *next;
    uint32_t first;
} tmill__metric_events;

/* Takes each event's value number `item`. Times never decrease, and the timeline must be complete up to the last. */
void tmill__series_add(tmill__series *self, const tmill__metric_events *events, uint64_t item);

/* Passes the remaining intervals, and frees all but the results. */
void tmill__series_end(tmill__series *self);
void tmill__series_free(tmill__series *self);

#endif
