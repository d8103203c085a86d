/* Adds up the time of call paths in one bin or pixel, and finds what dominated it. Any call wins over no call,
 * since the picture shows idle time by height. */
#ifndef TMILL_VIEW_INDEX_ACCUMULATOR_H
#define TMILL_VIEW_INDEX_ACCUMULATOR_H

#include "view/index/index.h"

typedef struct tmill__accumulator_node {
    uint64_t time, below; /* its own, and that of its descendants */
    uint32_t up;          /* its parent; beyond the last stack level, its ancestor at that level */
    uint32_t heaviest;    /* the child with most inclusive time */
    uint32_t function;
    uint8_t depth;    /* at most one more than the last stack level */
    uint8_t category; /* TMILL_CATEGORIES for node 0 */
    bool touched;
} tmill__accumulator_node;

/* All zeros is empty. It has a copy of the tree, which other threads may go on adding to. */
typedef struct tmill__path_accumulator {
    TMILL_ARRAY(tmill__accumulator_node) nodes;
    TMILL_ARRAY(uint32_t) touched; /* each comes after its `up` */
    TMILL_ARRAY(uint64_t) by_function;
} tmill__path_accumulator;

/* Catches up with the tree. False when memory runs out. */
bool tmill__accumulator_update(tmill__path_accumulator *accumulator, tmill__view_paths *paths);
void tmill__accumulator_free(tmill__path_accumulator *accumulator);

/* Adds time to a node whose `up` is touched already. Node 0 is always touched. */
static inline void tmill__accumulator_add_next(tmill__path_accumulator *accumulator, uint32_t node, uint64_t time) {
    tmill__accumulator_node *own = &accumulator->nodes.at[node];
    accumulator->touched.at[accumulator->touched.count] = node;
    accumulator->touched.count += !own->touched;
    own->touched = true;
    own->time += time;
}

/* Lists a node and its ancestors as touched. */
void tmill__accumulator_touch(tmill__path_accumulator *accumulator, uint32_t node);

static inline void tmill__accumulator_add(tmill__path_accumulator *accumulator, uint32_t node, uint64_t time) {
    if (!accumulator->nodes.at[accumulator->nodes.at[node].up].touched)
        tmill__accumulator_touch(accumulator, accumulator->nodes.at[node].up);
    tmill__accumulator_add_next(accumulator, node, time);
}

typedef struct tmill__dominant {
    uint32_t innermost; /* a path of the function that was innermost for longest */
    uint32_t stack;     /* the path that goes to the heaviest child at each depth */
    uint64_t innermost_time, busy_time;
} tmill__dominant;

typedef struct tmill__accumulated_time {
    uint32_t node;
    uint64_t time;
} tmill__accumulated_time;

/* Empties the accumulator. What it held is listed in `held`, in order, unless that is NULL. */
tmill__dominant tmill__accumulator_close(tmill__path_accumulator *accumulator, tmill__accumulated_time *held);

/* The ancestor at a stack level, or the node itself if it is not that deep. */
static inline uint32_t tmill__accumulator_ancestor(const tmill__path_accumulator *accumulator, uint32_t node,
                                                   uint32_t depth) {
    while (accumulator->nodes.at[node].depth > depth) node = accumulator->nodes.at[node].up;
    return node;
}

#endif
