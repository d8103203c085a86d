/* A location's timeline, over which counters are laid, and the times at which nothing happens on several of them. */
#ifndef TMILL_CALLTREE_COUNTER_TIMELINE_H
#define TMILL_CALLTREE_COUNTER_TIMELINE_H

#include "calltree/counter_list.h"

/* All zeros is empty. A move says that a node of the call tree is the innermost from its time on. The times of the
 * moves rise, and the last one of a complete timeline leads to node 0. */
typedef struct tmill__path_timeline {
    tmill__entry_list moves;
    tmill__list_entry pending; /* the latest move, which another at the same time would replace */
    uint64_t node;             /* of the last one in the list */
    uint64_t start, end;       /* the times of the first and the last one in the list */
} tmill__path_timeline;

/* Lists the pending move. The caller has made room in the tail. */
static inline void tmill__settle_timeline(tmill__path_timeline *timeline) {
    if (timeline->pending.node == timeline->node) return;
    if (TMILL_UNLIKELY(!tmill__list_length(&timeline->moves))) timeline->start = timeline->pending.time;
    timeline->moves.tail.at[timeline->moves.tail.count++] = timeline->pending;
    timeline->node = timeline->pending.node;
    timeline->end = timeline->pending.time;
}

static inline void tmill__move_timeline(tmill__path_timeline *timeline, uint64_t time, uint32_t node) {
    if (time != timeline->pending.time) tmill__settle_timeline(timeline);
    timeline->pending = (tmill__list_entry){.time = time, .node = node};
}

/* The time from the first to the last move of some timelines, in equal bins. A bit is set for each that has a move. */
typedef struct tmill__move_bins {
    uint64_t start, end;
    unsigned shift; /* A bin has 2^shift ticks. */
    uint64_t *bits; /* owned; NULL if there are no moves */
} tmill__move_bins;

void tmill__bin_moves(tmill__list_store *store, const tmill__path_timeline *const *timelines, size_t count,
                      tmill__move_bins *bins);

/* No move lies from `time` to before the result, which may be no later than `time`. */
uint64_t tmill__quiet_until(const tmill__move_bins *bins, uint64_t time);

#endif
