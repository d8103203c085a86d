/* OpenMP tasks, each of which has a call stack of its own and may move between threads. */
#ifndef TMILL_ENGINE_TASK_STACKS_H
#define TMILL_ENGINE_TASK_STACKS_H

#include "engine/selection.h"

static inline bool tmill__switches_tasks(const tmill__batch *batch) {
    return memchr(batch->kind, TMILL_EV_THREAD_TASK_SWITCH, batch->count) ||
           memchr(batch->kind, TMILL_EV_OMP_TASK_SWITCH, batch->count);
}

/* For a switch or a completion. */
uint64_t tmill__task_key(const tmill__event *event);
bool tmill__names_implicit_task(const tmill__event *event);

/* Appends the locations between which the tasks of `location` may move. False when memory runs out. */
bool tmill__list_task_threads(const tmill__trace *trace, const tmill__location *location, tmill__locations *out);

/* The leaves and enters that make a thread's events nest although it switches tasks. The first call for a process reads
 * all its threads, and the trace keeps the result. Safe from any thread. */
tmill_status tmill__task_edits(tmill__trace *trace, const tmill__location *location, const tmill__edits **out,
                               tmill_error *err);

#endif
