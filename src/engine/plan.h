/* How a job's locations are divided into partitions and tasks. A plan depends on the input alone.
 *
 * A partition is a run of locations whose output goes to one place, in order. A task is what one thread takes at a
 * time: a few whole locations of a partition, or a slice of a large one. */
#ifndef TMILL_ENGINE_PLAN_H
#define TMILL_ENGINE_PLAN_H

#include "engine/selection.h"

typedef struct tmill__planned_task {
    size_t partition;
    size_t first, count;             /* in the plan's locations */
    uint64_t first_chunk, end_chunk; /* of a slice; both 0 for whole locations */
    uint64_t estimated_bytes;
} tmill__planned_task;

typedef struct tmill__partition {
    size_t first, end; /* in the plan's tasks */
    uint64_t estimated_bytes;
} tmill__partition;

/* All zeros is an empty plan. */
typedef struct tmill__plan {
    tmill__locations locations;
    TMILL_ARRAY(tmill__planned_task) tasks;
    TMILL_ARRAY(tmill__partition) partitions;
    uint64_t task_bytes; /* 0 for the usual */
} tmill__plan;

/* Each of these is false when memory runs out. With `apart`, no task holds two locations. */
bool tmill__plan_add_partition(tmill__plan *plan, const tmill__location *const *locations, size_t count, bool apart);

/* Divides the locations, in order, into partitions of about this estimated size, or of one larger location. */
bool tmill__plan_groups(tmill__plan *plan, const tmill__locations *locations, uint64_t estimated_bytes);

/* The same with enough partitions to keep `members` processes busy, for a job whose output has no order. */
bool tmill__plan_shares(tmill__plan *plan, const tmill__locations *locations, unsigned members);

/* Divides the locations, in order, into a few partitions of about equal estimated size. */
bool tmill__plan_parts(tmill__plan *plan, const tmill__locations *locations);

/* What a task reads of the location that has this place among its own. */
tmill__range tmill__task_range(const tmill__plan *plan, const tmill__planned_task *task, size_t place);

/* Lists the partitions that member `rank` of `size` takes, the largest first. Each goes to the member with the
 * least work so far. `partitions` has room for all. Returns how many, or SIZE_MAX when memory runs out. */
size_t tmill__plan_share(const tmill__plan *plan, unsigned rank, unsigned size, size_t *partitions);
void tmill__plan_free(tmill__plan *plan);

#endif
