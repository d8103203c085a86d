/* From the definitions of processes with their own ids to one set, in which equal ones have become one. */
#ifndef TMILL_FORMATS_TMILL_UNIFY_H
#define TMILL_FORMATS_TMILL_UNIFY_H

#include "formats/common/builder.h"
#include "model/mapping.h"

/* The ranks that MPI groups may list. */
enum { TMILL_MOST_RANKS = 1 << 22 };

/* All zeros to start with. */
typedef struct tmill__unifier {
    tmill__builder builder;
    size_t files;
    uint64_t ranks;                       /* one more than the highest that an MPI group lists */
    uint32_t thread_lists[UINT8_MAX + 1]; /* by paradigm, the id of the group that will list its threads, or 0 */
} tmill__unifier;

/* Adds one process's definitions to `all`, and fills in an empty mapping for its events. A definition refers only to
 * earlier ones. Both are false when memory runs out. */
bool tmill__unify(tmill__unifier *unifier, const tmill__defs *own, tmill__defs *all, tmill__mapping *mapping);

/* Lets rank N stand for the first location of process N. */
bool tmill__unify_end(tmill__unifier *unifier, tmill__defs *all);
void tmill__unifier_free(tmill__unifier *unifier);

#endif
