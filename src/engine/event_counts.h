/* Counting what a trace holds. */
#ifndef TMILL_ENGINE_EVENT_COUNTS_H
#define TMILL_ENGINE_EVENT_COUNTS_H

#include "engine/scan.h"

typedef struct tmill__event_counts {
    uint64_t events, kinds[TMILL_KINDS];
    uint64_t first, last; /* ticks; both the clock's offset if there is no event */
    bool from_summary;    /* the events themselves were not read */
} tmill__event_counts;

/* The counts start as zeros with `first` at UINT64_MAX. A batch has events, and its times never decrease. */
void tmill__event_counts_add(tmill__event_counts *event_counts, const tmill__batch *batch);
void tmill__event_counts_merge(tmill__event_counts *event_counts, const tmill__event_counts *other);

/* Uses stored counts if the trace has them, nothing is filtered and `recount` is false. */
tmill_status tmill__count_events(const tmill__run *run, bool recount, tmill__event_counts *event_counts,
                                 tmill_error *err);

#endif
