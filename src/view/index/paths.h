/* The viewer's call tree, in which a function is a name: regions of one name are merged. Several threads add to it
 * during the pass. Its nodes are never renumbered, because millions of bins hold their numbers. */
#ifndef TMILL_VIEW_INDEX_PATHS_H
#define TMILL_VIEW_INDEX_PATHS_H

#include "calltree/tree.h"
#include "engine/trace.h"
#include "model/classify.h"

enum { TMILL_MAX_PATHS = 1 << 24 }; /* a bin has 24 bits for a node */

/* The words for tmill__category in answers. */
extern const char *const tmill__category_keys[TMILL_CATEGORIES];

typedef struct tmill__view_function {
    uint32_t name; /* in `names` */
    uint8_t category;
    uint64_t time; /* exclusive */
} tmill__view_function;

typedef struct tmill__view_paths {
    tmill__trace *trace;
    tmill__call_tree tree;                       /* a node's `function` is a place in `functions` */
    TMILL_ARRAY(tmill__view_function) functions; /* once finished, only those that are called, sorted by name */
    tmill__pool names;
    tmill__map by_region;      /* tmill__child_key() of a parent and a region -> node */
    uint32_t *preorder;        /* once finished, the nodes with siblings by name */
    tmill__id_map projections; /* region -> function, where that has another name than the region */
    pthread_mutex_t lock;
} tmill__view_paths;

/* Each is false when memory runs out. Free the paths even then. */
bool tmill__view_paths_init(tmill__view_paths *paths, tmill__trace *trace);
bool tmill__view_paths_finish(tmill__view_paths *paths);
void tmill__view_paths_free(tmill__view_paths *paths);

/* Finds or adds a node, from any thread. Returns 0 when memory runs out or there are too many paths. */
uint32_t tmill__view_paths_child(tmill__view_paths *paths, uint32_t parent, uint32_t region);

static inline const char *tmill__function_name(const tmill__view_paths *paths, uint32_t function) {
    return tmill__pool_text(&paths->names, paths->functions.at[function].name);
}

/* For finished paths. Returns TMILL_ABSENT if no function of this name is called. */
uint32_t tmill__find_function(const tmill__view_paths *paths, const char *name);

#endif
