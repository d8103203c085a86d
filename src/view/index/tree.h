/* The viewer's call paths, in which a function is a name. Node 0 is "outside any call", and a parent's number is lower
 * than its children's. Nothing may depend on the numbers beyond that, since they follow the threads' timing.
 * It is not a profile's tree (engine/paths.h), which is renumbered when finished: millions of bins hold these numbers.
 */
#ifndef TMILL_VIEW_INDEX_TREE_H
#define TMILL_VIEW_INDEX_TREE_H

#include "engine/trace.h"

enum { TMILL_MAX_PATHS = 1 << 24, TMILL_FUNCTION_KINDS = 7 };

extern const char *const tmill__function_kinds[TMILL_FUNCTION_KINDS];

typedef struct tmill__call_path {
    uint32_t parent, function, depth;
    uint8_t kind;
    bool recursive; /* its function is also further out; known once the tree is finished */
} tmill__call_path;

typedef struct tmill__view_function {
    uint32_t name; /* in `names` */
    uint8_t kind;
    uint64_t time; /* exclusive */
} tmill__view_function;

typedef struct tmill__call_tree {
    tmill__trace *trace;
    TMILL_ARRAY(tmill__call_path) nodes;
    TMILL_ARRAY(tmill__view_function) functions; /* once finished, those that are called, by name */
    tmill__pool names;
    tmill__map by_region, by_name; /* parent << 32 | region or name -> node */
    uint32_t *preorder;            /* the nodes, with siblings by name */
    pthread_mutex_t lock;
} tmill__call_tree;

/* Each is false when memory runs out. Free the tree even then. */
bool tmill__call_tree_init(tmill__call_tree *tree, tmill__trace *trace);
bool tmill__call_tree_finish(tmill__call_tree *tree);
void tmill__call_tree_free(tmill__call_tree *tree);

/* Finds or adds a node, from any thread. 0 when memory runs out or the tree is full. */
uint32_t tmill__call_tree_child(tmill__call_tree *tree, uint32_t parent, uint32_t region);

static inline const char *tmill__function_name(const tmill__call_tree *tree, uint32_t function) {
    return tmill__pool_text(&tree->names, tree->functions.at[function].name);
}

/* The node itself if it is no deeper than `depth`. */
static inline uint32_t tmill__ancestor(const tmill__call_tree *tree, uint32_t node, uint32_t depth) {
    while (tree->nodes.at[node].depth > depth) node = tree->nodes.at[node].parent;
    return node;
}

/* In a finished tree; TMILL_ABSENT if no function of this name is called. */
uint32_t tmill__find_function(const tmill__call_tree *tree, const char *name);

#endif
