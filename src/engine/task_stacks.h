/* OpenMP tasks, each of which has a call stack of its own and may move between threads. */
#ifndef TMILL_ENGINE_TASK_STACKS_H
#define TMILL_ENGINE_TASK_STACKS_H

#include "engine/trace.h"

static inline bool tmill__switches_tasks(const tmill__batch *batch) {
    return memchr(batch->kind, TMILL_EV_THREAD_TASK_SWITCH, batch->count) ||
           memchr(batch->kind, TMILL_EV_OMP_TASK_SWITCH, batch->count);
}

/* The leaves and enters that make a thread's events nest although it switches tasks. The first call for a process reads
 * all its threads, and the trace keeps the result. Safe from any thread. */
tmill_status tmill__task_edits(tmill__trace *trace, const tmill__location *location, const tmill__edits **out,
                               tmill_error *err);

#endif
