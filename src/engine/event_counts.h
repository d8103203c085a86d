/* Counting what a trace holds. */
#ifndef TMILL_ENGINE_EVENT_COUNTS_H
#define TMILL_ENGINE_EVENT_COUNTS_H

#include "engine/scan.h"

typedef struct tmill__census {
    uint64_t events, kinds[TMILL_KINDS];
    uint64_t first, last; /* ticks; both the clock's offset if there is no event */
} tmill__census;

/* A census starts as zeros with `first` at UINT64_MAX. A batch has events, and its times never decrease. */
void tmill__census_add(tmill__census *census, const tmill__batch *batch);
void tmill__census_merge(tmill__census *census, const tmill__census *other);

/* From a stored census, if the trace has one, nothing is filtered and `recount` is false. */
tmill_status tmill__count_events(const tmill__run *run, bool recount, tmill__census *census, tmill_error *err);

#endif
