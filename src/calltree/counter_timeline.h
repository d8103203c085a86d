/* The intervals over which counters are laid, and their union over several locations. */
#ifndef TMILL_CALLTREE_COUNTER_TIMELINE_H
#define TMILL_CALLTREE_COUNTER_TIMELINE_H

#include "calltree/tree.h"

/* Time that was spent in a key, which is a call path or a function. It is never empty. */
typedef struct tmill__keyed_interval {
    uint64_t start, end;
    uint32_t key;
} tmill__keyed_interval;

typedef struct tmill__interval_edge {
    uint64_t time;
    uint32_t key;
    bool starts;
} tmill__interval_edge;

/* All zeros is empty. While it grows, the end of its last interval may still move to an earlier time. */
typedef struct tmill__keyed_timeline {
    TMILL_ARRAY(tmill__keyed_interval) list; /* by start */
    size_t dropped;                          /* how many came before those, which every series has passed */
    uint64_t end;                            /* the last enter or leave */
    TMILL_ARRAY(tmill__interval_edge) edges; /* by time; only if the intervals that overlap share what is measured */
} tmill__keyed_timeline;

static inline void tmill__clear_timeline(tmill__keyed_timeline *timeline) {
    free(timeline->list.at);
    free(timeline->edges.at);
    *timeline = (tmill__keyed_timeline){0};
}

/* All zeros, and then tmill__call_merger_start(). */
typedef struct tmill__call_merger {
    const tmill__call_tree *tree;
    uint32_t *function_of; /* by node: the first node of the same function */
    size_t *latest;        /* by function: the place of its last interval */
} tmill__call_merger;

/* False when memory runs out. Free it even then. */
bool tmill__call_merger_start(tmill__call_merger *self, const tmill__call_tree *tree);
void tmill__call_merger_free(tmill__call_merger *self);

/* Each of `calls` has one location's calls, by node. The empty `merged` gets the times in which any location is in a
 * function, by its first node. *overlap is set if two locations were in calls at once. False when memory runs out. */
bool tmill__merge_calls(tmill__call_merger *self, const tmill__keyed_timeline *const *calls, size_t count,
                        tmill__keyed_timeline *merged, bool *overlap);

/* A call path on one location. */
typedef struct tmill__timeline_cell {
    uint32_t location, node;
} tmill__timeline_cell;

typedef TMILL_ARRAY(tmill__timeline_cell) tmill__cells;

/* Appends a location's timeline of nodes to one of cells, whose keys count from place `first_cell` in `cells`. When all
 * are added, tmill__order_cells() sorts the intervals and lists their edges. Both are false when memory runs out. */
bool tmill__add_cells(tmill__keyed_timeline *timeline, const tmill__keyed_timeline *added, uint32_t location,
                      tmill__cells *cells, size_t first_cell);
bool tmill__order_cells(tmill__keyed_timeline *timeline);

#endif
