/* The intervals over which counters are laid, and their union over several locations. */
#ifndef TMILL_CALLTREE_COUNTER_TIMELINE_H
#define TMILL_CALLTREE_COUNTER_TIMELINE_H

#include "calltree/tree.h"

/* Time that was spent in a key, which is a call path or a function. It is never empty. */
typedef struct tmill__keyed_interval {
    uint64_t start, end;
    uint32_t key;
} tmill__keyed_interval;

/* All zeros is empty. While it grows, the end of its last interval may still move to an earlier time. */
typedef struct tmill__keyed_timeline {
    TMILL_ARRAY(tmill__keyed_interval) list; /* by start */
    size_t dropped;                          /* how many came before those, which every series has passed */
    uint64_t end;                            /* the last enter or leave */
} tmill__keyed_timeline;

static inline void tmill__clear_timeline(tmill__keyed_timeline *timeline) {
    free(timeline->list.at);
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

#endif
