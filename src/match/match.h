/* Which operations belong together, and which waited for which.
 *
 * Messages match by MPI's rule: first in, first out for each communicator, sender, receiver and tag, in the order of
 * posting over all threads of a process. Collectives match by their order on a communicator. Nothing here waits for a
 * partner, so one that is missing stalls nothing. */
#ifndef TMILL_MATCH_MATCH_H
#define TMILL_MATCH_MATCH_H

#include "match/comm_index.h"
#include "match/op_queue.h"

/* A message, of which either end may be missing. The pointers hold only during the call that gets it. */
typedef struct tmill__message {
    tmill__op_ref send_ref, delivery_ref;
    const tmill__sync_op *send;     /* NULL if the trace lacks it */
    const tmill__sync_op *receive;  /* as it was posted; NULL if the trace lacks it */
    const tmill__sync_op *delivery; /* what completes the receive, or NULL */
    uint32_t sender, receiver;      /* processes, or TMILL_NONE32 */
} tmill__message;

typedef struct tmill__match_counts {
    uint64_t gaps[TMILL_GAP_KINDS], matched;
    uint64_t stray_ends;     /* unmatched, although their partner's process has events */
    int64_t worst_violation; /* of the clocks */
    uint32_t silent_region;  /* the function with most calls that do not record their partners */
    bool links_threads;      /* some operation has a partner on another location */
} tmill__match_counts;

typedef struct tmill__matching {
    /* The caller's. All but `index` may be NULL. */
    tmill__comm_index *index;
    const tmill__correction *corrections; /* by location, on top of the times in the index */
    void *context;
    void (*on_message)(void *context, const tmill__message *message);
    void (*on_collective)(void *context, uint32_t location, const tmill__sync_op *op); /* for each member */
    /* Called now and then to use the settled operations and pass them. Without it, all stay in the queue. */
    void (*drain)(void *context, bool is_last);

    tmill__op_queue queue;
    tmill__match_counts counts;
} tmill__matching;

/* Matches all operations of the index. Callbacks report their failures to its store. Free the queue even if this fails.
 */
tmill_status tmill__match(const tmill__run *run, tmill__matching *matching, tmill_error *err);

/* A `drain` for a caller that needs only the other callbacks. Its context starts with the matching. */
void tmill__drop_settled_ops(void *matching, bool is_last);

/* How long an operation waited, if its call waited for nothing else. */
static inline int64_t tmill__wait_length(const tmill__matched_op *matched) {
    const tmill__sync_op *op = &matched->op;
    return TMILL_MIN(matched->due, op->leave) - op->enter +
           (op->kind == TMILL_THREAD_BARRIER ? (int64_t)op->time_between_tasks : 0);
}

/* A call waits once: for its latest partner, and for a receiver only if for nobody else. */
static inline bool tmill__outweighs(const tmill__matched_op *a, const tmill__matched_op *b) {
    const bool a_yields = a->state == TMILL_LATE_RECEIVER, b_yields = b->state == TMILL_LATE_RECEIVER;
    return a_yields != b_yields ? b_yields : a->due > b->due;
}

static inline void tmill__describe_wait(tmill__wait *wait, const tmill__matched_op *waiter, tmill__op_ref ref) {
    wait->waiter = ref;
    wait->late = waiter->awaited;
    wait->end = TMILL_MIN(waiter->due, waiter->op.leave);
    wait->start = wait->end - tmill__wait_length(waiter);
    wait->state = waiter->state;
    wait->is_inferred = waiter->outcome & TMILL_IS_INFERRED;
}

/* The wait of the call whose operations start at `first`; its `waiter` is 0 if it has none. *end is set to the first
 * operation of the next call. All operations of the call are settled. */
tmill__wait tmill__wait_of_call(tmill__op_queue *queue, tmill__op_ref first, tmill__op_ref *end);

#endif
