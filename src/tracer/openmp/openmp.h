/* The OpenMP module. gomp.c stands in front of GCC's runtime, and ompt.c is a tool of LLVM's. Both tell what happens to
 * constructs.c and teams.c, which write the records that Score-P writes.
 *
 * While a thread is inside the runtime it stays between the core's begin and end. So its spinning is not sampled, and
 * the runtime's own use of pthreads is not recorded. */
#ifndef TMILL_TRACER_OPENMP_OPENMP_H
#define TMILL_TRACER_OPENMP_OPENMP_H

#include "tracer/common/slots.h"

/* X(NAME, text, role). Those up to TASKGROUP are named after their place in the source. */
/* clang-format off */
#define OPENMP_CONSTRUCTS(X) \
    X(PARALLEL, "!$omp parallel", PARALLEL) X(BARRIER, "!$omp barrier", BARRIER) \
    X(IMPLICIT_BARRIER, "!$omp implicit barrier", IMPLICIT_BARRIER) X(CRITICAL, "!$omp critical", CRITICAL) \
    X(CRITICAL_BLOCK, "!$omp critical sblock", CRITICAL_SBLOCK) X(ORDERED, "!$omp ordered", ORDERED) \
    X(ORDERED_BLOCK, "!$omp ordered sblock", ORDERED_SBLOCK) X(CREATE_TASK, "!$omp create task", TASK_CREATE) \
    X(TASK, "!$omp task", TASK) X(TASKWAIT, "!$omp taskwait", TASK_WAIT) X(TASKGROUP, "!$omp taskgroup", TASK_WAIT) \
    X(FORK, "!$omp fork", ARTIFICIAL) X(SET_LOCK, "omp_set_lock", WRAPPER) X(UNSET_LOCK, "omp_unset_lock", WRAPPER) \
    X(TEST_LOCK, "omp_test_lock", WRAPPER) X(SET_NEST_LOCK, "omp_set_nest_lock", WRAPPER) \
    X(UNSET_NEST_LOCK, "omp_unset_nest_lock", WRAPPER) X(TEST_NEST_LOCK, "omp_test_nest_lock", WRAPPER)
/* clang-format on */
#define OPENMP_AS_CONSTANT(name, text, role) OPENMP_##name,
typedef enum { OPENMP_CONSTRUCTS(OPENMP_AS_CONSTANT) } openmp_construct;

/* Who created a task, and which of that thread's tasks it is. An implicit task has generation 0. */
typedef struct openmp_task {
    uint32_t creator, generation;
} openmp_task;

typedef struct openmp_team openmp_team;

/* An implicit or explicit task that a thread has begun and not ended. */
typedef struct openmp_frame {
    openmp_team *team; /* NULL outside any parallel region */
    uint32_t comm, index;
    openmp_task task;
    bool is_implicit, was_in_runtime;
    const void *handle, *suspended; /* how OMPT names an explicit task, and the task that it took the thread from */
} openmp_frame;

typedef struct openmp_thread {
    tracer_thread *in_runtime; /* not NULL between the core's begin and end */
    TMILL_ARRAY(openmp_frame) frames;
    uint32_t generation;
    struct openmp_roster *last_roster; /* of the last outermost team of several threads that it forked */
    const void *forwarded_from;        /* the program's call that gomp.c is passing on to LLVM's runtime */
} openmp_thread;
extern TRACER_THREAD_LOCAL openmp_thread openmp_self;

static inline openmp_frame *openmp_top(void) {
    return openmp_self.frames.count ? &openmp_self.frames.at[openmp_self.frames.count - 1] : NULL;
}

/* teams.c */

/* The thread enters the runtime, or is in it already. Returns NULL if nothing is to be recorded. */
tracer_thread *openmp_enter_runtime(void);
void openmp_leave_runtime(void);
bool openmp_push(tracer_thread *thread, openmp_frame frame);

/* Returns NULL if the region is not recorded. The team has at most `requested` threads. */
openmp_team *openmp_fork(unsigned requested, const void *place, tracer_caller caller);
void openmp_begin_team(openmp_team *team, unsigned index, unsigned size, tracer_caller caller);
void openmp_reach_last_barrier(openmp_team *team, unsigned index);
void openmp_join(openmp_team *team);
void openmp_leave_past_team(void); /* a worker learns that its team has ended */
const void *openmp_place_of(const openmp_team *team);

/* constructs.c. A `place` is an address within the construct's code. */

bool openmp_is_ours(const void *address); /* whether it is in this module's code */
uint32_t openmp_region(openmp_construct construct, const void *place);

/* A call in which the thread waits, and may run tasks. */
void openmp_begin_wait(openmp_construct construct, const void *place, tracer_caller caller);
void openmp_end_wait(void);

/* A critical or ordered section begins as a wait. `block` is the construct for its inside. */
void openmp_begin_section(openmp_construct block, const void *place, const void *lock);
void openmp_end_section(const void *lock);

/* Ends the wait in a call that sets or tests a lock. `lock` is NULL if the thread did not get it. */
void openmp_end_acquiring(const void *lock);
void openmp_release(openmp_construct construct, const void *lock, tracer_caller caller);

openmp_task openmp_create_task(void);
bool openmp_begin_task(openmp_task task, uint32_t region); /* returns whether the task is to be ended */
void openmp_end_task(bool is_complete);

#endif
