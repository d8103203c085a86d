/* How a job's locations are divided into chains and tasks. A plan depends on the input alone.
 *
 * A chain is a run of locations whose output goes to one place, in order. A task is what one thread takes at a time:
 * a few whole locations of a chain, or a slice of a large one. */
#ifndef TMILL_ENGINE_PLAN_H
#define TMILL_ENGINE_PLAN_H

#include "engine/selection.h"

typedef struct tmill__step {
    size_t chain;
    size_t first, count;             /* in the plan's locations */
    uint64_t first_piece, end_piece; /* of a slice; both 0 for whole locations */
    uint64_t weight;
} tmill__step;

typedef struct tmill__chain {
    size_t first, end; /* in the plan's steps */
    uint64_t weight;
} tmill__chain;

/* All zeros is an empty plan. */
typedef struct tmill__plan {
    tmill__locations locations;
    TMILL_ARRAY(tmill__step) steps;
    TMILL_ARRAY(tmill__chain) chains;
    uint64_t task_weight; /* 0 for the usual */
} tmill__plan;

/* Each of these is false when memory runs out. With `apart`, no task holds two locations. */
bool tmill__plan_add_chain(tmill__plan *plan, const tmill__location *const *locations, size_t count, bool apart);

/* Divides the locations, in order, into chains of about this weight, or of one heavier location. */
bool tmill__plan_groups(tmill__plan *plan, const tmill__locations *locations, uint64_t weight);

/* The same with enough chains for `members` processes of a job that takes no turns. */
bool tmill__plan_shares(tmill__plan *plan, const tmill__locations *locations, unsigned members);

/* Divides the locations, in order, into a few chains of about equal weight. */
bool tmill__plan_parts(tmill__plan *plan, const tmill__locations *locations);

/* Lists the chains that member `rank` of `size` takes, the heaviest first. Each goes to the member with least so far.
 * `chains` has room for all. Returns how many, or SIZE_MAX when memory runs out. */
size_t tmill__plan_share(const tmill__plan *plan, unsigned rank, unsigned size, size_t *chains);
void tmill__plan_free(tmill__plan *plan);

#endif
