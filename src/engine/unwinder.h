/* Turns one location's calling contexts and samples into ordinary enters and leaves. */
#ifndef TMILL_ENGINE_UNWINDER_H
#define TMILL_ENGINE_UNWINDER_H

#include "engine/pairing.h"

/* All zeros, then tmill__unwinder_start(). Times are in ticks. */
typedef struct tmill__unwinder {
    bool active; /* Without this, the location's batches need no unwinding. */

    /* The open calls. A frame's `user` is the depth of the innermost recorded call at or below it, and the `start` of a
     * recorded call is the depth of its calling context. */
    tmill__pairer stack;

    struct tmill__unwinder_position {
        bool begun;
        bool skips_samples; /* The caller may set this after starting. */
        uint64_t since;     /* The stack is settled up to this time, and the events after it are held. */
        uint64_t latest;    /* the time of the last event */
        uint64_t period;    /* of the last sample's timer; 0 if that is unknown, or counts something else */
        uint64_t gap_start; /* the time of the last recorded enter or leave */
        uint64_t gap_edge;  /* that event's context and kind */
        uint32_t sampled;   /* the context of the last sample since then, or TMILL_NONE32 */
        uint32_t forks;     /* open ones */
        bool idle;          /* It is a worker thread between two teams. */
    } at;

    struct tmill__sampled_gap *gaps; /* a cache of what was sampled in short gaps, or NULL */
    TMILL_ARRAY(uint32_t) path;      /* the regions of `path_context`, innermost first */
    uint32_t path_context;
    tmill__batch held, out;
} tmill__unwinder;

/* These three are false when memory runs out. Starting keeps the memory of an earlier use. */
bool tmill__unwinder_start(tmill__unwinder *self, tmill__trace *trace, const tmill__location *location);

/* Takes the next batch, whose times never decrease, and replaces *batch with the events that are settled, which may be
 * none. A *batch of NULL ends the location and yields the rest. */
bool tmill__unwind(tmill__unwinder *self, tmill__batch **batch);

/* Makes `to`, which is all zeros or was used before, go on from where `from` is. */
bool tmill__unwinder_copy(tmill__unwinder *to, const tmill__unwinder *from);

void tmill__unwinder_free(tmill__unwinder *self);

#endif
