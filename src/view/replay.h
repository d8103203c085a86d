/* Reads single sections again, and keeps the steps of those used last. For one thread. */
#ifndef TMILL_VIEW_REPLAY_H
#define TMILL_VIEW_REPLAY_H

#include "view/steps.h"

typedef struct tmill__kept_steps {
    tmill__steps steps;
    size_t bytes;                            /* 0 if they are not kept */
    struct tmill__kept_steps *newer, *older; /* in a ring */
} tmill__kept_steps;

/* All zeros, with the index filled in. */
typedef struct tmill__replay {
    tmill__index *index;
    tmill__kept_steps *kept; /* by section */
    tmill__kept_steps ring;  /* its `older` is the newest, and its steps are working memory */
    size_t bytes;
    void *cursor;
    tmill__walk walk;
    tmill__batch batch;
    TMILL_ARRAY(int64_t) starts;
} tmill__replay;

void tmill__replay_free(tmill__replay *replay);

/* Gives `take` the section's batches in nanoseconds, with a pairer that is where the section begins. */
typedef tmill_status tmill__batch_taker(void *context, tmill__pairer *pairer, const tmill__batch *batch,
                                        tmill_error *err);
tmill_status tmill__replay_events(tmill__replay *replay, const tmill__row_section *section, tmill__batch_taker *take,
                                  void *context, tmill_error *err);

/* *steps are valid until the next call. */
tmill_status tmill__replay_steps(tmill__replay *replay, const tmill__row_section *section, const tmill__steps **steps,
                                 tmill_error *err);

/* Visits the calls that begin in a section, and before them those that are open at its start if `open_too`. Calls of
 * one depth come in order. */
typedef void tmill__call_visitor(void *context, const tmill__shown_call *call);
tmill_status tmill__replay_calls(tmill__replay *replay, const tmill__row_section *section, bool open_too,
                                 tmill__call_visitor *visit, void *context, tmill_error *err);

/* The number of steps up to and including `time`. */
size_t tmill__steps_until(const tmill__steps *steps, int64_t time);

static inline uint32_t tmill__node_before(const tmill__row_section *section, const tmill__steps *steps, size_t step) {
    return step ? steps->nodes.at[step - 1] : section->node;
}

static inline int64_t tmill__time_before(const tmill__row_section *section, const tmill__steps *steps, size_t step) {
    return step ? steps->times.at[step - 1] : section->span.from;
}

#endif
