/* Who waited for whom, by Scalasca's definitions. */
#ifndef TMILL_MATCH_WAITS_H
#define TMILL_MATCH_WAITS_H

#include "match/traffic.h"

/* X(STATE, key, name, description) */
/* clang-format off */
#define TMILL_STATES(X) \
    X(LATE_SENDER, late_sender, "Late sender", "A receive waits for its send to begin") \
    X(LATE_RECEIVER, late_receiver, "Late receiver", "A send waits for its receive to be posted") \
    X(WAIT_BARRIER, wait_barrier, "Wait at barrier", "A rank waits for the last to enter a barrier") \
    X(WAIT_FINALIZE, wait_finalize, "Wait at finalize", "A rank waits for the last to enter MPI_Finalize") \
    X(WAIT_NXN, wait_nxn, "Wait at N x N", "A rank waits for the last sender of an all-to-all operation") \
    X(LATE_BROADCAST, late_broadcast, "Late broadcast", "A rank waits for the root of a one-to-all operation") \
    X(EARLY_REDUCE, early_reduce, "Early reduce", "The root of an all-to-one operation waits for the last sender") \
    X(EARLY_SCAN, early_scan, "Early scan", "A rank waits for the last sender of a lower rank") \
    X(OMP_BARRIER, omp_barrier, "OpenMP barrier wait", "A thread waits for the last to enter an explicit barrier") \
    X(OMP_IMPLICIT_BARRIER, omp_implicit_barrier, "OpenMP implicit barrier wait", \
      "A thread waits for the last to enter an implicit barrier") \
    X(LOCK_CONTENTION, lock_contention, "Lock contention", "A thread waits for a lock that another holds")
#define TMILL_AS_STATE(STATE, key, name, description) TMILL_##STATE,
typedef enum {
    TMILL_STATES(TMILL_AS_STATE)
    TMILL_IDLE /* until a fork, or until a thread ends: no wait state, but a step of the critical path */
} tmill__wait_state;
/* clang-format on */
enum { TMILL_WAIT_STATES = TMILL_IDLE, TMILL_FIRST_THREAD_STATE = TMILL_OMP_BARRIER };

/* Gives each contact what it awaited, and counts what does not match. False when memory runs out. */
bool tmill__match(tmill__traffic *traffic);

typedef struct tmill__wait {
    tmill__contact *contact;
    int64_t end;
    int64_t total; /* of this wait and all before it on the location */
} tmill__wait;

/* A location's waits, in order and apart, at most one for each call. at[0] is none, with a total of 0. */
typedef TMILL_ARRAY(tmill__wait) tmill__waits;

/* The waits of each location, after matching. NULL when memory runs out. */
tmill__waits *tmill__list_waits(tmill__traffic *traffic);
void tmill__waits_free(tmill__waits *waits, size_t locations); /* accepts NULL */

static inline tmill__wait_state tmill__state_of(const tmill__wait *wait) { return wait->contact->begins; }
static inline int64_t tmill__wait_length(const tmill__wait *wait) { return wait->total - wait[-1].total; }
static inline int64_t tmill__wait_start(const tmill__wait *wait) { return wait->end - tmill__wait_length(wait); }

/* The place of the last wait that ends by `time`, or 0. The search spreads out from the place `near`. */
size_t tmill__wait_before(const tmill__waits *waits, int64_t time, size_t near);

/* How long a location waited at this contact of its own. *near, which starts at 0, follows the searches. */
int64_t tmill__waited_at(const tmill__waits *waits, const tmill__contact *contact, size_t *near);

#endif
