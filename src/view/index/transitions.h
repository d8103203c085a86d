/* A section's events as the viewer needs them: the first pass and every later reading make them alike. */
#ifndef TMILL_VIEW_INDEX_TRANSITIONS_H
#define TMILL_VIEW_INDEX_TRANSITIONS_H

#include "view/index/index.h"

/* A counter's value over a span, which is empty for a single moment. */
typedef struct tmill__counter_value {
    tmill__span span;
    double value;
    uint32_t place; /* in the row's `samples` */
} tmill__counter_value;

/* From times[i] on, the row is in the path nodes[i], which is one call deeper or shallower than the one before. */
typedef struct tmill__transitions {
    TMILL_ARRAY(int64_t) times;
    TMILL_ARRAY(uint32_t) nodes;
    TMILL_ARRAY(tmill__counter_value) values;
    tmill__counter_samples samples; /* as they were recorded */
} tmill__transitions;

/* The samples that a row has had so far. All zeros is none. */
typedef struct tmill__sampled {
    tmill__counter_samples samples;
    tmill__map places; /* counter -> its place there */
} tmill__sampled;

typedef struct tmill__transition_builder {
    tmill__index *index;
    tmill__map *known; /* a thread's cache of the paths' `by_region`; or that map itself, and then no path is added */
    tmill__sampled *sampled; /* NULL to leave out the counters */
    tmill__transitions *out;
} tmill__transition_builder;

/* Adds a batch whose times are nanoseconds. The pairer's frames hold their paths as `user`. */
tmill_status tmill__add_transitions(const tmill__transition_builder *builder, tmill__pairer *pairer,
                                    const tmill__batch *batch, tmill_error *err);

/* Not scaled. */
double tmill__sample_value(const tmill__counter_sample *sample);

/* Ends the calls that are still open. False when memory runs out. */
bool tmill__end_transitions(tmill__transitions *transitions, const tmill__pairer *pairer, int64_t time);

static inline void tmill__transitions_clear(tmill__transitions *transitions) {
    transitions->times.count = transitions->nodes.count = transitions->values.count = transitions->samples.count = 0;
}

void tmill__transitions_free(tmill__transitions *transitions);
void tmill__sampled_free(tmill__sampled *sampled);

#endif
