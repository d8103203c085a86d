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

/* An event's `ref` leads from here to the type and the bits of its value number `item`. */
static inline const uint64_t *tmill__item_words(const tmill__metric_events *events, size_t item) {
    return events->words + offsetof(tmill__ev_metric, items) / sizeof(uint64_t) + 2 * item;
}

/* A counter's latest finite sample. */
typedef struct tmill__last_sample {
    uint64_t type, bits;
    double level;
} tmill__last_sample;

/* Reads value number `item` of an event. False if that is missing or not finite. */
bool tmill__read_sample(const tmill__ev_metric *event, uint64_t item, tmill__last_sample *sample);

/* Whether it is a finite double, or a count that is small enough for tmill__copy_levels(). */
static inline bool tmill__is_plain_sample(const tmill__last_sample *sample) {
    return sample->type == TMILL_VALUE_TYPE_DOUBLE ||
           ((sample->type == TMILL_VALUE_TYPE_UINT64 || sample->type == TMILL_VALUE_TYPE_INT64) &&
            !(sample->bits >> 52));
}

/* Copies up to *count values, for as long as they are plain and have this type, and sets *count to how many those were.
 * `values` is from tmill__item_words(). */
void tmill__copy_levels(bool avx2, double *levels, const uint64_t *values, const uint32_t *refs, size_t *count,
                        uint64_t type);

/* Counts past 2^53 have exact differences only as integers. */
static inline double tmill__change_between(const tmill__last_sample *before, const tmill__last_sample *after) {
    if (after->type != TMILL_VALUE_TYPE_UINT64 || before->type != TMILL_VALUE_TYPE_UINT64)
        return after->level - before->level;
    return after->bits >= before->bits ? (double)(after->bits - before->bits) : -(double)(before->bits - after->bits);
}

#endif
