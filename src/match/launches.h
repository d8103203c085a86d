/* What the devices of a trace did, and which call on the host launched each kernel and copy. Locations are indexes.
 *
 * tmill__find_launches() puts the work and the calls into spools, so memory does not follow the length of the trace. A
 * tmill__work_reader then gives a process's work in order, each with its launch. */
#ifndef TMILL_MATCH_LAUNCHES_H
#define TMILL_MATCH_LAUNCHES_H

#include "calltree/paths.h"
#include "engine/processes.h"
#include "engine/scan.h"
#include "match/timed_spool.h"
#include "model/devices.h"

/* The region of a copy that Score-P records as a one-sided transfer on a stream, and not as a call. */
#define TMILL_COPY_REGION (TMILL_NONE32 - 2)

/* A call on the host that launches or waits, or that has a correlation id. */
typedef struct tmill__gpu_call {
    int64_t start, end;
    uint64_t correlation; /* or TMILL_NONE64 */
    uint64_t place;       /* among its process's calls, by their starts */
    uint32_t location;
    uint32_t node;   /* in the paths, if there are any */
    uint32_t stream; /* the location that it names, or TMILL_ABSENT */
    uint8_t role;    /* a tmill__gpu_call_role; TMILL_OTHER_GPU_CALL inside a call that launches or waits */
    bool is_in_mpi;  /* known only with paths */
} tmill__gpu_call;

/* A kernel or a copy. */
typedef struct tmill__device_work {
    int64_t start, end;
    uint64_t correlation; /* or TMILL_NONE64 */
    uint32_t location, region;
    uint8_t kind;      /* a tmill__work_kind */
    bool is_outermost; /* It is a call, and no other call on its stream holds it. */
    bool holds_collective;
} tmill__device_work;

/* The values of the records of each kind of spool. */
enum { TMILL_CALL_VALUES = 6, TMILL_WORK_VALUES = 4 };
enum { TMILL_OUTER_START, TMILL_OUTER_LENGTH, TMILL_OUTER_REGION, TMILL_OUTER_VALUES = 4 };

typedef struct tmill__gpu_location {
    tmill__timed_spool work;        /* of a stream */
    tmill__timed_spool calls;       /* of a thread, until they are sorted for linking */
    tmill__timed_spool outer_calls; /* of a thread, with TMILL_WITH_OUTER_CALLS: all that no other call holds */
    uint64_t with_ids;              /* how many of those calls have a correlation id */
    uint64_t counts[2][2];          /* of the work: by whether it is a copy, and by whether it has an id */
    uint32_t queues[2];             /* for its kernels and its copies: places among the process's, or TMILL_ABSENT */
    bool may_launch;
} tmill__gpu_location;

/* The launches for one stream, or those that name none; either of kernels or of copies. */
typedef struct tmill__launch_queue {
    tmill__timed_spool launches;
    uint64_t work; /* how much takes its launches from here */
    uint32_t stream;
} tmill__launch_queue;

/* One process's. */
typedef struct tmill__gpu_activity {
    uint64_t work;            /* how much its streams have */
    tmill__timed_spool syncs; /* the calls that wait for a device */
    TMILL_ARRAY(tmill__launch_queue) queues;
    TMILL_ARRAY(tmill__timed_spool) by_id; /* the launches of the work that has ids, in buckets by a hash of the id */
} tmill__gpu_activity;

typedef struct tmill__launches {
    tmill__processes all;
    TMILL_ARRAY(tmill__gpu_activity) processes; /* as in `all`; none at all if the trace has no stream */
    TMILL_ARRAY(tmill__gpu_location) locations;
    tmill__match_store store; /* It also keeps a failure of any reader. */
    bool has_store;
} tmill__launches;

bool tmill__has_streams(const tmill__trace *trace);

enum {
    TMILL_IN_NANOSECONDS = 1 << 0, /* Without this, times are ticks. */
    TMILL_WITH_OUTER_CALLS = 1 << 1
};

/* Reads all processes that have streams, whatever is selected, and leaves no warnings. `paths` may be NULL. *launches
 * starts as all zeros; free it even if this fails. */
tmill_status tmill__find_launches(const tmill__run *run, tmill__paths *paths, unsigned flags, tmill__launches *launches,
                                  tmill_error *err);
void tmill__launches_free(tmill__launches *launches);

/* Does a task for each process that has work, on the run's threads. */
typedef void tmill__process_task(void *context, uint32_t process);
tmill_status tmill__for_gpu_processes(const tmill__run *run, const tmill__launches *launches, tmill__process_task *task,
                                      void *context, tmill_error *err);

typedef struct tmill__work_reader {
    const tmill__launches *launches;
    const tmill__gpu_activity *activity;
    tmill__timed_merge streams;
    struct tmill__queue_reader *queues;
    tmill__timed_reader *by_id;
    tmill__gpu_call launch;
} tmill__work_reader;

/* Gives a process's work in the order of its starts. Close the reader even after a failure. */
void tmill__open_work(tmill__launches *launches, uint32_t process, tmill__work_reader *reader);
void tmill__close_work(tmill__work_reader *reader);

/* False at the end. */
TMILL_INLINE bool tmill__read_work(tmill__work_reader *reader, tmill__device_work *work) {
    const tmill__timed_run *run = tmill__merge_next(&reader->streams, TMILL_WORK_VALUES);
    if (!run) return false;
    const uint64_t *values = run->values;
    *work = (tmill__device_work){.start = (int64_t)values[0],
                                 .end = (int64_t)(values[0] + values[1]),
                                 .correlation = values[2] - 1,
                                 .location = run->label,
                                 .region = (uint32_t)(values[3] >> 4),
                                 .kind = values[3] >> 2 & 3,
                                 .is_outermost = values[3] >> 1 & 1,
                                 .holds_collective = values[3] & 1};
    return true;
}

TMILL_INLINE void tmill__write_work(tmill__match_store *store, tmill__timed_spool *spool,
                                    const tmill__device_work *work) {
    uint64_t values[TMILL_WORK_VALUES] = {(uint64_t)work->start, (uint64_t)work->end - (uint64_t)work->start,
                                          work->correlation + 1,
                                          (uint64_t)work->region << 4 | (uint64_t)work->kind << 2 |
                                              (uint64_t)work->is_outermost << 1 | work->holds_collective};
    tmill__write_timed(store, spool, values, TMILL_WORK_VALUES);
}

/* The launch of the work that was just read, or NULL if the trace does not show it. It lasts until the next call. Ask
 * once for each work, or for none. */
tmill__gpu_call *tmill__launch_of(tmill__work_reader *reader, const tmill__device_work *work);

TMILL_INLINE void tmill__write_gpu_call(tmill__match_store *store, tmill__timed_spool *spool,
                                        const tmill__gpu_call *call) {
    uint64_t values[TMILL_CALL_VALUES] = {(uint64_t)call->start,
                                          (uint64_t)call->end - (uint64_t)call->start,
                                          call->correlation + 1,
                                          call->place,
                                          (uint64_t)call->node << 4 | (uint64_t)call->is_in_mpi << 3 | call->role,
                                          (uint64_t)(call->stream + 1) << 32 | call->location};
    tmill__write_timed(store, spool, values, TMILL_CALL_VALUES);
}

TMILL_INLINE tmill__gpu_call tmill__gpu_call_from(const uint64_t *values) {
    return (tmill__gpu_call){.start = (int64_t)values[0],
                             .end = (int64_t)(values[0] + values[1]),
                             .correlation = values[2] - 1,
                             .place = values[3],
                             .location = (uint32_t)values[5],
                             .node = (uint32_t)(values[4] >> 4),
                             .stream = (uint32_t)(values[5] >> 32) - 1,
                             .role = values[4] & 7,
                             .is_in_mpi = values[4] >> 3 & 1};
}

/* At the end it gives a call with the role TMILL_NO_GPU_CALL. */
tmill__gpu_call tmill__read_gpu_call(const tmill__timed_spool *spool, tmill__timed_reader *reader);

/* The step after the scan: puts a process's calls where tmill__launch_of() looks for them. */
void tmill__sort_launches(tmill__launches *launches, const tmill__paths *paths, uint32_t process);

#endif
