/* A batch's samples, grouped by metric, so that each counter can take all of its own in one loop. */
#ifndef TMILL_CALLTREE_COUNTER_SAMPLES_H
#define TMILL_CALLTREE_COUNTER_SAMPLES_H

#include "base/bytes.h"
#include "base/map.h"
#include "model/batch.h"

/* The events of one metric, as the columns of a batch. There is at least one. */
typedef struct tmill__metric_events {
    uint64_t metric;
    uint64_t least_items; /* Each event has at least this many values. */
    const uint64_t *time, *words;
    const uint32_t *ref;
    uint32_t count;
} tmill__metric_events;

/* All zeros at first. It serves for any number of batches. */
typedef struct tmill__metric_groups {
    TMILL_ARRAY(tmill__metric_events) list; /* in the order of their first events */
    tmill__id_map place_of;
    TMILL_ARRAY(uint32_t) events, places, refs;
    tmill__words times;
} tmill__metric_groups;

/* The list points into the batch. False when memory runs out. */
bool tmill__group_metrics(tmill__metric_groups *groups, const tmill__batch *batch);
void tmill__metric_groups_free(tmill__metric_groups *groups);

static inline const tmill__ev_metric *tmill__metric_event(const tmill__metric_events *events, size_t i) {
    return (const void *)(events->words + events->ref[i]);
}

/* A counter's latest finite sample. */
typedef struct tmill__last_sample {
    uint64_t type, bits;
    double level;
} tmill__last_sample;

/* Reads value number `item` of an event. False if that is missing or not finite. */
bool tmill__read_sample(const tmill__ev_metric *event, uint64_t item, tmill__last_sample *sample);

/* Counts past 2^53 have exact differences only as integers. */
static inline double tmill__change_between(const tmill__last_sample *before, const tmill__last_sample *after) {
    if (after->type != TMILL_VALUE_TYPE_UINT64 || before->type != TMILL_VALUE_TYPE_UINT64)
        return after->level - before->level;
    return after->bits >= before->bits ? (double)(after->bits - before->bits) : -(double)(before->bits - after->bits);
}

#endif
