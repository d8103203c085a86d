/* From the definitions of processes with their own ids to one set, in which equal ones have become one. */
#ifndef TMILL_FORMATS_TMILL_UNIFY_H
#define TMILL_FORMATS_TMILL_UNIFY_H

#include "base/pool.h"
#include "model/defs.h"
#include "model/mapping.h"

/* The ranks that MPI groups may list. */
enum { TMILL_MOST_RANKS = 1 << 22 };

/* Definitions by content. All zeros is empty. */
typedef struct tmill__catalogue {
    tmill__pool keys;
    TMILL_ARRAY(uint32_t) ids; /* by key */
    uint32_t next_id[TMILL_SPACE_COUNT];
    tmill__buffer key;
} tmill__catalogue;

/* Whether the program chooses the ids of a space, for all processes. */
static inline bool tmill__has_chosen_ids(tmill__meaning space) {
    return space == TMILL_IS_LOCATION || space == TMILL_IS_LOCATION_GROUP || space == TMILL_IS_IO_PARADIGM;
}

/* Gives a record the id of an equal one, or else a new one, unless it has none. Of those with one chosen id, only
 * the first is new. `texts` has the string of each TEXT field in turn. False when memory runs out. */
bool tmill__catalogue_add(tmill__catalogue *catalogue, unsigned kind, uint64_t *words, const char *const *texts,
                          bool *is_new);
void tmill__catalogue_free(tmill__catalogue *catalogue);

/* All zeros to start with. */
typedef struct tmill__unifier {
    tmill__catalogue catalogue;
    size_t files;
    uint64_t ranks; /* one more than the highest that an MPI group lists */
} tmill__unifier;

/* Adds one process's definitions to `all`, and fills in an empty mapping for its events. A definition refers only to
 * earlier ones. Both are false when memory runs out. */
bool tmill__unify(tmill__unifier *unifier, const tmill__defs *own, tmill__defs *all, tmill__mapping *mapping);

/* Lets rank N stand for the first location of process N. */
bool tmill__unify_end(tmill__unifier *unifier, tmill__defs *all);
void tmill__unifier_free(tmill__unifier *unifier);

#endif
