/* What the devices of a trace did, and which call on the host launched each kernel and copy. Times are ticks, and
 * locations are indexes.
 *
 * To draw a line from each launch to its kernel, call tmill__find_launches() without paths. Then go through the `work`
 * of each of the `processes`, and ask tmill__launch_of() for the other end. */
#ifndef TMILL_CALLTREE_LAUNCHES_H
#define TMILL_CALLTREE_LAUNCHES_H

#include "calltree/paths.h"
#include "engine/processes.h"
#include "engine/scan.h"
#include "model/devices.h"

/* The region of a copy that Score-P records as a one-sided transfer on a stream, and not as a call. */
#define TMILL_COPY_REGION (TMILL_NONE32 - 2)

/* A kernel or a copy. */
typedef struct tmill__device_work {
    uint64_t start, end;
    uint64_t correlation; /* or TMILL_NONE64 */
    uint32_t location, region;
    uint32_t launch;   /* its place among the process's calls, or TMILL_ABSENT */
    uint8_t kind;      /* a tmill__work_kind */
    bool is_outermost; /* It is a call, and no other call on its stream holds it. */
    bool holds_collective;
} tmill__device_work;

/* A call on the host that launches or waits, or that has a correlation id. */
typedef struct tmill__gpu_call {
    uint64_t start, end;
    uint64_t correlation; /* or TMILL_NONE64 */
    uint32_t location;
    uint32_t node;   /* in the paths, if there are any */
    uint32_t stream; /* the location that it names, or TMILL_ABSENT */
    uint8_t role;    /* a tmill__gpu_call_role; TMILL_OTHER_GPU_CALL inside a call that launches or waits */
} tmill__gpu_call;

/* Both lists are in the order of their starts. */
typedef struct tmill__gpu_activity {
    TMILL_ARRAY(tmill__device_work) work;
    TMILL_ARRAY(tmill__gpu_call) calls;
} tmill__gpu_activity;

typedef struct tmill__launches {
    tmill__processes all;
    TMILL_ARRAY(tmill__gpu_activity) processes; /* as in `all`; none at all if the trace has no stream */
} tmill__launches;

bool tmill__has_streams(const tmill__trace *trace);

/* Reads all processes that have streams, whatever is selected, and leaves no warnings. `paths` may be NULL. *launches
 * starts as all zeros; free it even if this fails. */
tmill_status tmill__find_launches(const tmill__run *run, tmill__paths *paths, tmill__launches *launches,
                                  tmill_error *err);
void tmill__launches_free(tmill__launches *launches);

/* NULL if the trace does not show it. */
static inline const tmill__gpu_call *tmill__launch_of(const tmill__gpu_activity *activity,
                                                      const tmill__device_work *work) {
    return work->launch == TMILL_ABSENT ? NULL : &activity->calls.at[work->launch];
}

/* Sets each work's `launch`. False when memory runs out. */
bool tmill__link_launches(tmill__gpu_activity *activity);

/* Makes an unfinished copy of a finished profile, in which kernels and copies are under the call paths that launched
 * them. Free the copy even if this fails. */
tmill_status tmill__profile_by_launch(const tmill__run *run, const tmill__profile *profile, tmill__profile *copy,
                                      tmill_error *err);

#endif
