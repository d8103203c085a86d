/* A section's events as the viewer needs them: the first pass and every later reading make them alike. */
#ifndef TMILL_VIEW_INDEX_STEPS_H
#define TMILL_VIEW_INDEX_STEPS_H

#include "view/index/index.h"

/* A counter's value over a span, which is empty for a single moment. */
typedef struct tmill__counter_value {
    tmill__span span;
    double value;
    uint32_t place; /* in the row's `samples` */
} tmill__counter_value;

/* From times[i] on, the row is in the path nodes[i], which is one call deeper or shallower than the one before. */
typedef struct tmill__steps {
    TMILL_ARRAY(int64_t) times;
    TMILL_ARRAY(uint32_t) nodes;
    TMILL_ARRAY(tmill__counter_value) values;
} tmill__steps;

/* The samples that a row has had so far. All zeros is none. */
typedef struct tmill__sampled {
    tmill__latests samples;
    tmill__map places; /* counter -> its place there */
} tmill__sampled;

typedef struct tmill__stepper {
    tmill__index *index;
    tmill__map *known; /* as the tree's `by_region`; paths that it lacks are added to both, unless it is that map */
    tmill__sampled *sampled; /* NULL to leave out the counters */
    tmill__steps *out;
} tmill__stepper;

/* Adds a batch whose times are nanoseconds. The pairer's frames hold their paths as `user`. */
tmill_status tmill__add_steps(const tmill__stepper *stepper, tmill__pairer *pairer, const tmill__batch *batch,
                              tmill_error *err);

/* Ends the calls that are still open. False when memory runs out. */
bool tmill__end_steps(tmill__steps *steps, const tmill__pairer *pairer, int64_t time);

static inline void tmill__steps_clear(tmill__steps *steps) {
    steps->times.count = steps->nodes.count = steps->values.count = 0;
}

void tmill__steps_free(tmill__steps *steps);
void tmill__sampled_free(tmill__sampled *sampled);

#endif
