/* Reads a scan's input into the page cache a few tasks ahead of the workers, so that the disk works while they compute.
 * It changes no result: whatever it misses or fails at, the workers read themselves. */
#ifndef TMILL_ENGINE_READ_AHEAD_H
#define TMILL_ENGINE_READ_AHEAD_H

#include "engine/plan.h"

enum { TMILL_TASKS_AHEAD = 8 }; /* the most that is read of a partition before a worker takes it */

typedef struct tmill__read_ahead tmill__read_ahead;

/* How many bytes the calling thread has made the system fetch from storage so far. Cached ones do not count. */
uint64_t tmill__bytes_from_storage(void);

/* Starts its threads, for a format with `prefetch`. NULL if there is no memory or no thread for it. */
tmill__read_ahead *tmill__read_ahead_start(tmill__trace *trace, const tmill__plan *plan, unsigned workers);

/* Says that a worker has taken a task, and which partitions are still to be started, in their order. */
void tmill__read_ahead_advance(tmill__read_ahead *self, size_t task, const size_t *coming, size_t coming_count);

/* Drops what has not been read, and ends the threads. Accepts NULL. */
void tmill__read_ahead_stop(tmill__read_ahead *self);

#endif
