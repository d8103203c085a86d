/* Runs a job over a plan on a pool of threads.
 *
 * A thread keeps to one partition while there are others to start, and then joins the one with most work left. Threads
 * on one partition form a pipeline: they decode side by side, pass the location's state from slice to slice so that its
 * batches are fed in order, encode side by side, and write in turn. */
#ifndef TMILL_ENGINE_SCAN_H
#define TMILL_ENGINE_SCAN_H

#include "engine/location_state.h"
#include "engine/plan.h"
#include "engine/rank_group.h"

#include <stdatomic.h>

enum { TMILL_MAX_THREADS = 1024 };

/* One for each core that this process may use. */
unsigned tmill__usual_threads(void);

/* How a job is run, which never changes its result. */
typedef struct tmill__run {
    const tmill__selection *selection;
    unsigned threads;
    tmill__rank_group *rank_group; /* with which partitions are shared; NULL for a process on its own */
    const atomic_int *cancel;      /* stops the job once it is not 0; may be NULL */
    /* Called by one thread at a time; may be NULL. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    /* Called for each thread at the end; may be NULL. */
    void (*thread_done)(void *context, unsigned thread, uint64_t locations, uint64_t events);
    /* Told which locations this member of a rank group reads; may be NULL. */
    void (*share_chosen)(void *context, const tmill__locations *share);
    void *context;
} tmill__run;

/* TMILL_ERR_CANCELLED if the job should stop. */
tmill_status tmill__run_check(const tmill__run *run, tmill_error *err);

/* Ends a job whose `status` so far is given. The leader commits the output unless the job failed or was cancelled, and
 * every member returns the same status. */
tmill_status tmill__run_commit(const tmill__run *run, tmill__stage *stage, tmill_status status, tmill_error *err);

typedef struct tmill__task {
    size_t partition;
    const tmill__location *location; /* the last of the task */
    bool starts_location, ends_location, ends_partition;
    tmill_error *err;
    struct tmill__scan *scan;
    size_t planned; /* its place among the plan's tasks */
} tmill__task;

/* Whether all earlier tasks of the partition are done, so that this one may write to what they share. */
bool tmill__task_has_turn(const tmill__task *task);
tmill_status tmill__task_wait_turn(const tmill__task *task);

/* Whether another thread has taken the next slice of this location, so that feeding should put off what it can. */
bool tmill__task_is_awaited(const tmill__task *task);

/* Only `feed` is required. `worker` is one thread's own state. */
typedef struct tmill__job {
    bool as_stored;     /* or else as calls: see tmill__event_form */
    bool keeps_state;   /* `job_state` passes from one location to a later one without being zeroed */
    bool skips_samples; /* Calls are then only the recorded ones and their callers. */
    size_t worker_size; /* of `worker`, which starts as zeros */
    size_t state_size;  /* of the location state's `job_state`, which is zeroed for each location */
    bool (*start)(void *worker, void *context); /* false when memory runs out */
    void (*stop)(void *worker);                 /* one at a time, after all have ended; also after a failure */
    void (*free_state)(void *state);

    /* Sees a location's state as the slice before left it, ahead of any batch of the task. */
    tmill_status (*take_over)(void *worker, const tmill__task *task, tmill__location_state *location_state);

    /* A location's selected batches, in order; then its end. */
    tmill_status (*feed)(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch);
    tmill_status (*finish)(void *worker, const tmill__task *task, tmill__location_state *location_state);

    /* The end of a task, when the next may already be feeding. */
    tmill_status (*flush)(void *worker, const tmill__task *task);
} tmill__job;

/* In a rank group, each member runs its share. All return the same status, and the leader gets all diagnostics. */
tmill_status tmill__scan(const tmill__run *run, const tmill__plan *plan, const tmill__job *job, void *context,
                         tmill_error *err);

/* The same over the whole selection, for a job whose output has no order. */
tmill_status tmill__scan_all(const tmill__run *run, const tmill__job *job, void *context, tmill_error *err);

/* The same over these locations of the trace, whole, whatever is selected, by this process alone. */
tmill_status tmill__scan_unfiltered(const tmill__run *run, const tmill__locations *locations, const tmill__job *job,
                                    void *context, tmill_error *err);

#endif
