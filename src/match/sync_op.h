/* The three phases of a point at which locations deal with each other: an operation as it was recorded, a matched
 * operation, and a wait. Times are nanoseconds, and locations and processes are indexes. */
#ifndef TMILL_MATCH_SYNC_OP_H
#define TMILL_MATCH_SYNC_OP_H

#include "model/records.h"

/* The states of processes come first, then those of threads, and then those of devices: X(STATE, key, name,
 * description) */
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
    X(WAIT_NEIGHBORS, wait_neighbors, "Wait for neighbours", "A rank waits in a neighbourhood collective") \
    X(WAIT_CREATE, wait_create, "Wait at creation", \
      "A rank waits for the last to create a communicator, or to create or free a window") \
    X(WAIT_IO, wait_io, "Wait at collective I/O", "A rank waits for the last to enter a collective call on a file") \
    X(WAIT_FENCE, wait_fence, "Wait at fence", "A rank waits for the last to enter a window's fence") \
    X(LATE_POST, late_post, "Late post", "An origin waits for its target to expose a window") \
    X(EARLY_WAIT, early_wait, "Early wait", "A target waits for its last origin to complete") \
    X(WINDOW_LOCK, window_lock_contention, "Window lock contention", \
      "An origin waits for a window's lock that another holds") \
    X(OMP_BARRIER, omp_barrier, "OpenMP barrier wait", "A thread waits for the last to reach an explicit barrier") \
    X(OMP_IMPLICIT_BARRIER, omp_implicit_barrier, "OpenMP implicit barrier wait", \
      "A thread waits for the last to reach an implicit barrier") \
    X(LOCK_CONTENTION, lock_contention, "Lock contention", "A thread waits for a lock that another holds") \
    X(WAIT_JOIN, wait_join, "Wait at join", "A thread waits for another to end") \
    X(IDLE_THREADS, idle_threads, "Idle threads", "A team's thread has no work until the next fork") \
    X(WAIT_DEVICE, wait_device, "Wait for device", "A thread waits for a kernel or a copy to end") \
    X(IDLE_DEVICE, idle_device, "Idle device", "A device has no work on any of its streams")
#define TMILL_AS_STATE(STATE, key, name, description) TMILL_##STATE,
typedef enum { TMILL_STATES(TMILL_AS_STATE) TMILL_WAIT_STATES } tmill__wait_state;
/* clang-format on */
enum { TMILL_FIRST_THREAD_STATE = TMILL_OMP_BARRIER };

/* A thread waits to take over a stream's launches. Like a stream's own waits, which have the state TMILL_IDLE_DEVICE,
 * this only leads from a wait to its cause, and is never reported. */
enum { TMILL_WAIT_LAUNCHER = TMILL_WAIT_STATES + 1 };

typedef enum {
    /* These are posted, and match in the order of posting. */
    TMILL_SEND,
    TMILL_RECEIVE,
    TMILL_PROBE, /* that leaves the message for a later receive */
    TMILL_COLLECTIVE,
    /* These go on with a request. */
    TMILL_COMPLETION,
    TMILL_HANDOVER, /* of a probed message to a request */
    TMILL_CANCELLATION,
    /* These match by their times. Ending a thread is a release, and joining it an acquisition. */
    TMILL_ACQUIRE,
    TMILL_RELEASE,
    TMILL_THREAD_BARRIER,
    TMILL_FORK,
    TMILL_TEAM_BEGIN, /* on a thread that did not fork the team */
    TMILL_TEAM_END,
    TMILL_JOIN,
    /* Either end of a wait between a host and a stream, which comes matched: see analysis/device_ops.c. */
    TMILL_DEVICE_LINK
} tmill__op_kind;

/* The collective operations that follow OTF2's own. */
enum { TMILL_COLLECTIVE_INIT = 128, TMILL_COLLECTIVE_FINALIZE, TMILL_COLLECTIVE_BY_STATE /* plus a wait state */ };

enum {
    TMILL_ENDS_CALL = 1 << 0,      /* It is the last operation of its call. */
    TMILL_CAN_WAIT = 1 << 1,       /* Its call blocks. */
    TMILL_BY_REQUEST = 1 << 2,     /* `request` is the id of a request. */
    TMILL_GIVES = 1 << 3,          /* It sends more than 0 bytes to a collective. */
    TMILL_TAKES = 1 << 4,          /* It receives more than 0 bytes from one. */
    TMILL_IS_ROOT = 1 << 5,        /* It is the root of a collective, or ends a team that its thread forked. */
    TMILL_IS_SELECTED = 1 << 6,    /* It is the record of a send or a receive, and lies in the window. */
    TMILL_BY_MESSAGE = 1 << 7,     /* `request` is the id of a probed message. */
    TMILL_POSTED_EARLIER = 1 << 8, /* It is a receive that was posted at a time that the trace does not give. */
    TMILL_NOT_IN_CALL = 1 << 9,    /* No call of a parallel runtime holds it, so it has no length. */
    TMILL_ON_WINDOW = 1 << 10,     /* `comm` is an RMA window. */
    TMILL_BY_NAME = 1 << 11,       /* The tracer wrote only the call, so its partners are inferred. */
    TMILL_IS_SHARED = 1 << 12,     /* It takes or gives up a shared lock. */
    TMILL_IS_LAST = 1 << 13,       /* It stands for the end of the process, as if that were one more fork. */
    TMILL_AFTER_PROBE = 1 << 14    /* The operation before this receive is a probe that names no message. */
};

typedef struct tmill__sync_op {
    int64_t time;         /* by which a process's operations are ordered; mostly that of its record */
    int64_t enter, leave; /* of its call; a blocking collective's own begin and end */
    union {
        uint64_t bytes;
        uint64_t overrun;            /* of a device link: how long after its `time` the partner came */
        uint64_t next_request;       /* of a handover */
        uint64_t time_between_tasks; /* of a thread's barrier, whose `enter` is the end of its last task there */
    };
    union {
        uint64_t request;
        uint64_t partner; /* of a device link: the tmill__op_ref that it waits for, or 0 */
        uint64_t margin;  /* of a blocking collective: its call's time before `enter` and after `leave` */
    };
    uint32_t node; /* its call path */
    uint32_t comm; /* or its window, team or lock */
    union {
        uint32_t peer;         /* a process, or TMILL_NONE32; for a thread's lock, what else tells locks apart */
        uint32_t waiters;      /* of a device link: how many wait for it */
        uint32_t team_size;    /* that a fork asks for */
        uint32_t forking_node; /* of a team's begin, once it is matched */
    };
    union {
        uint32_t tag;       /* also the order of a lock's acquisition, and the name of a collective without records */
        uint32_t team_node; /* of a team's begin: the call path of the parallel region */
    };
    uint16_t flags;
    uint8_t kind;
    uint8_t completes; /* of a completion: the kind of its request */
    uint8_t operation; /* of a collective; for a lock, a barrier or a window's epoch, the state of a wait for it */
    uint8_t unused[3]; /* zeros, so that operations can be compared as words */
} tmill__sync_op;

/* Names an operation by its location and its place there. 0 names none. */
typedef uint64_t tmill__op_ref;
enum { TMILL_OP_INDEX_BITS = 38 };

static inline tmill__op_ref tmill__op_ref_of(uint32_t location, uint64_t index) {
    return ((uint64_t)location + 1) << TMILL_OP_INDEX_BITS | index;
}
static inline uint32_t tmill__op_location(tmill__op_ref ref) { return (uint32_t)(ref >> TMILL_OP_INDEX_BITS) - 1; }
static inline uint64_t tmill__op_index(tmill__op_ref ref) { return ref & (((uint64_t)1 << TMILL_OP_INDEX_BITS) - 1); }

enum {
    TMILL_IS_SETTLED = 1 << 0,   /* Matching will change it no more. */
    TMILL_IS_UNMATCHED = 1 << 1, /* Its partners are not known. */
    TMILL_WAITED = 1 << 2,       /* It could not go on until `due`, and is counted in its partner's `waiters`. */
    TMILL_MEETS_GROUP = 1 << 3,  /* All of its communicator are in step after it. */
    TMILL_MEETS_ALL = 1 << 4,    /* So are all ranks. */
    TMILL_IS_CAUSAL = 1 << 5,    /* It cannot have ended before its partner began, unless the clocks are wrong. */
    TMILL_IS_INFERRED = 1 << 6,  /* Its partner is not in the records. */
    TMILL_IS_DELIVERY = 1 << 7   /* It completes the receive of a matched message. */
};

typedef struct tmill__matched_op {
    tmill__sync_op op;
    tmill__op_ref done;    /* of a posting: what completes it, which may be itself */
    tmill__op_ref next;    /* the member of its match group that came before it */
    tmill__op_ref awaited; /* the partner that it could not end without */
    int64_t due;           /* when that partner came */
    union {
        int64_t released; /* in a collective: from when on the first members had left */
        int64_t sent;     /* of a delivery: the time of the send's record */
    };
    uint32_t waiters; /* the operations that waited for this one */
    uint8_t state;    /* of its wait for that partner */
    uint8_t outcome;
} tmill__matched_op;

/* A call's one wait. */
typedef struct tmill__wait {
    tmill__op_ref waiter, late;
    int64_t start, end;
    tmill__wait_state state;
    bool is_inferred;
} tmill__wait;

#endif
