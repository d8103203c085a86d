/* A trace's locations, by the process that they belong to. */
#ifndef TMILL_ENGINE_PROCESSES_H
#define TMILL_ENGINE_PROCESSES_H

#include "engine/selection.h"

typedef struct tmill__process {
    uint32_t first, count; /* in `members`; the first is the main thread */
    uint32_t rank;         /* in MPI_COMM_WORLD, or TMILL_NONE32 */
} tmill__process;

typedef struct tmill__processes {
    TMILL_ARRAY(tmill__process) list; /* in the order of their first locations */
    const tmill__location **members;
    uint32_t *of; /* by a location's index */
} tmill__processes;

/* False when memory runs out; free them even then. */
bool tmill__processes_find(tmill__processes *processes, const tmill__trace *trace);
void tmill__processes_free(tmill__processes *processes);

static inline const tmill__location *tmill__main_thread(const tmill__processes *processes, uint32_t process) {
    return processes->members[processes->list.at[process].first];
}

/* The process that `rank` in `comm` means to an event on location `own`, or TMILL_NONE32. */
static inline uint32_t tmill__rank_process(const tmill__processes *processes, const tmill__trace *trace, uint64_t comm,
                                           uint64_t rank, uint64_t own) {
    const tmill__location *location =
        tmill__trace_location(trace, tmill__rank_location(&trace->ranks, comm, rank, own));
    return location ? processes->of[location->index] : TMILL_NONE32;
}

#endif
