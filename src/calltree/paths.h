/* A call tree that several threads add to, with what matching and the analysis need to know of each path. */
#ifndef TMILL_CALLTREE_PATHS_H
#define TMILL_CALLTREE_PATHS_H

#include "calltree/profile.h"
#include "engine/selection.h"

typedef struct tmill__path_facts {
    uint32_t function; /* the place in `regions` of the region that `shown` calls */
    uint32_t use;      /* a tmill__use */
    uint32_t shown;    /* the same path without its excluded calls */
} tmill__path_facts;

typedef struct tmill__paths {
    const tmill__selection *selection;
    tmill__call_tree tree;                /* of regions */
    tmill__id_map aliases;                /* see tmill__find_region_aliases() */
    TMILL_ARRAY(tmill__path_facts) facts; /* by node */
    tmill__words hashes;           /* by node: a hash of the path's regions, which does not depend on the numbering */
    TMILL_ARRAY(uint32_t) regions; /* of the functions that were met; function 0 is "outside any call" */
    tmill__id_map function_of;
    pthread_mutex_t lock;
} tmill__paths;

/* False when memory runs out; free them even then. */
bool tmill__paths_init(tmill__paths *paths, const tmill__selection *selection);
void tmill__paths_free(tmill__paths *paths);

/* Finds or adds a node, and remembers it in `known`, which is one thread's own. */
uint32_t tmill__path_child(tmill__paths *paths, tmill__map *known, uint32_t parent, uint32_t region);

#endif
