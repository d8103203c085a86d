/* Adds up the time of call paths in one bin or pixel, and says what dominated it. Any call wins over no call, and of
 * two that tie, the one that came first. */
#ifndef TMILL_VIEW_TALLY_H
#define TMILL_VIEW_TALLY_H

#include "view/index.h"

typedef struct tmill__tally_node {
    tmill__call_path path;
    uint32_t lowest;   /* itself, or its ancestor in the last lane */
    uint32_t heaviest; /* child */
    uint64_t time, inclusive;
} tmill__tally_node;

/* All zeros is empty. It has a copy of the tree, which other threads may go on adding to. */
typedef struct tmill__path_tally {
    TMILL_ARRAY(tmill__tally_node) nodes;
    TMILL_ARRAY(uint32_t) touched;
    TMILL_ARRAY(uint64_t) by_function;
} tmill__path_tally;

/* Catches up with the tree. False when memory runs out. */
bool tmill__tally_update(tmill__path_tally *tally, tmill__call_tree *tree);
void tmill__tally_free(tmill__path_tally *tally);

static inline void tmill__tally_add(tmill__path_tally *tally, uint32_t node, uint64_t time) {
    uint64_t *sum = &tally->nodes.at[node].time;
    tally->touched.at[tally->touched.count] = node;
    tally->touched.count += !*sum & (time != 0) & (node != 0);
    *sum += time;
}

static inline void tmill__tally_clear(tmill__path_tally *tally) {
    while (tally->touched.count) tally->nodes.at[tally->touched.at[--tally->touched.count]].time = 0;
}

/* A path of the function that was innermost for longest, and that time. */
uint32_t tmill__tally_innermost(tmill__path_tally *tally, uint64_t *time);

/* The path that goes to the heaviest child at each depth, and the time in any call. */
uint32_t tmill__tally_stack(tmill__path_tally *tally, uint64_t *time);

#endif
