/* Counting what a trace holds, and looking for what is wrong with it. */
#ifndef TMILL_ENGINE_CENSUS_H
#define TMILL_ENGINE_CENSUS_H

#include "engine/scan.h"

typedef struct tmill__census {
    uint64_t events, kinds[TMILL_KINDS];
    uint64_t first, last; /* ticks; both the clock's offset if there is no event */
} tmill__census;

tmill_status tmill__count_events(const tmill__run *run, tmill__census *census, tmill_error *err);

/* Pairs all calls and follows all references, leaving the findings in the trace's notes. */
tmill_status tmill__check_trace(const tmill__run *run, uint64_t *events, tmill_error *err);

#endif
