/* One tree of call paths that several threads add to. Its numbers depend on their timing. */
#ifndef TMILL_CALLTREE_PATHS_H
#define TMILL_CALLTREE_PATHS_H

#include "calltree/profile.h"
#include "engine/selection.h"

/* What time in a call path counts as. All that MPI calls is MPI's; a task that runs in a barrier is useful. */
typedef enum { TMILL_USEFUL, TMILL_USED_BY_MPI, TMILL_USED_BY_THREADING, TMILL_UNUSED, TMILL_USES } tmill__use;

typedef struct tmill__path_facts {
    uint32_t function; /* in `regions` */
    uint32_t use;
    uint32_t shown; /* itself; or for an excluded call, whose `function` is then also that, its caller */
} tmill__path_facts;

typedef struct tmill__paths {
    const tmill__selection *selection;
    tmill__profile tree;                  /* only its nodes; `failed` says whether memory ran out */
    TMILL_ARRAY(tmill__path_facts) facts; /* by node */
    tmill__words hashes;                  /* by node, of its regions; the same with any threads */
    TMILL_ARRAY(uint32_t) regions;        /* of the functions that were met; function 0 is "outside any call" */
    tmill__id_map function_of;
    pthread_mutex_t lock;
} tmill__paths;

/* False when memory runs out; free them even then. */
bool tmill__paths_init(tmill__paths *paths, const tmill__selection *selection);
void tmill__paths_free(tmill__paths *paths);

/* Finds or adds a node, and remembers it in `known`, which is one thread's own. */
uint32_t tmill__path_child(tmill__paths *paths, tmill__map *known, uint32_t parent, uint32_t region);

#endif
