/* A tree of call paths. Profiles, the analysis, `diff` and the viewer each keep one, and hold their own numbers in
 * arrays that are indexed by node.
 *
 * Node 0 is "outside any call", and the trace's outermost calls are its children. A parent's number is always lower
 * than its children's. Beyond that the numbers follow the order in which paths were met, which can depend on the timing
 * of threads, so a result must use the order of tmill__call_tree_order(). The tree has no lock of its own. */
#ifndef TMILL_CALLTREE_TREE_H
#define TMILL_CALLTREE_TREE_H

#include "model/defs.h"

typedef struct tmill__node {
    uint32_t parent;
    union {                /* what is called; the tree only compares it */
        uint32_t region;   /* in a tree of regions: an id */
        uint32_t function; /* in a tree that merges regions by name: the owner's number for that name */
    };
    uint32_t depth;

    /* Set by tmill__call_tree_order(). */
    uint32_t end;   /* the place in preorder after its last descendant */
    bool recursive; /* an ancestor calls the same function */
} tmill__node;

typedef struct tmill__call_tree {
    TMILL_ARRAY(tmill__node) nodes;
    tmill__map children; /* tmill__child_key() -> node */
    bool failed;         /* memory ran out */
} tmill__call_tree;

static inline uint64_t tmill__child_key(uint32_t parent, uint32_t function) {
    return (uint64_t)parent << 32 | function;
}

/* Starts a tree with node 0. False when memory runs out; free it even then. */
bool tmill__call_tree_init(tmill__call_tree *tree);
void tmill__call_tree_free(tmill__call_tree *tree);

/* Finds or adds the node for a call of a function or region from `parent`. Returns 0 if it cannot be added. */
uint32_t tmill__call_tree_child(tmill__call_tree *tree, uint32_t parent, uint32_t function);

/* Returns the nodes in preorder with siblings by function, for the caller to free, and sets each node's `end` and
 * `recursive`. The nodes keep their numbers. NULL when memory runs out. */
uint32_t *tmill__call_tree_order(tmill__call_tree *tree);

/* Orders the tree and numbers each node by its place in preorder, after which no node can be added. Returns the new
 * number of each old one, for the caller to free. NULL when memory runs out. */
uint32_t *tmill__call_tree_renumber(tmill__call_tree *tree);

/* The ancestor at `depth`, or the node itself if it is no deeper than that. */
static inline uint32_t tmill__ancestor(const tmill__call_tree *tree, uint32_t node, uint32_t depth) {
    while (tree->nodes.at[node].depth > depth) node = tree->nodes.at[node].parent;
    return node;
}

/* Tracers may define one function several times. This maps each region to the lowest id that has its name, file and
 * line, and is the same kind of work on a GPU, where that is another id. False when memory runs out. */
bool tmill__find_region_aliases(const tmill__defs *defs, tmill__id_map *aliases);

/* The id that stands for a region in a tree of regions. */
static inline uint32_t tmill__canonical_region(const tmill__id_map *aliases, uint32_t region) {
    uint32_t lowest = tmill__id_map_get(aliases, region);
    return lowest == TMILL_ABSENT ? region : lowest;
}

#endif
