/* The points at which locations deal with each other, and which of them belong together: a send with its receive, the
 * members of a collective, the users of a lock. Times are nanoseconds. Memory follows these points, never the calls.
 *
 * Messages match by MPI's rule: first in, first out for each communicator, sender, receiver and tag, in the order of
 * posting over all threads of a process. Nothing here waits for a partner, so one that is missing stalls nothing. */
#ifndef TMILL_MATCH_TRAFFIC_H
#define TMILL_MATCH_TRAFFIC_H

#include "calltree/paths.h"
#include "engine/processes.h"
#include "engine/scan.h"

typedef enum {
    /* These begin something, and belong to a channel. */
    TMILL_SEND,
    TMILL_RECEIVE,
    TMILL_PROBE, /* that leaves the message for a later receive */
    TMILL_COLLECTIVE,
    TMILL_FINALIZE,
    TMILL_THREAD_BARRIER,
    TMILL_TEAM_BEGIN,
    TMILL_ACQUIRE,
    TMILL_RELEASE,
    TMILL_THREAD_END,
    TMILL_THREAD_WAIT,
    /* These go on with a request. */
    TMILL_COMPLETION,
    TMILL_HANDOVER, /* of a probed message to a request */
    TMILL_CANCELLATION,
    TMILL_VOID /* cancelled, or used up */
} tmill__contact_kind;

enum {
    TMILL_BY_REQUEST = 1 << 0, /* `request` is a request's id */
    TMILL_BY_MESSAGE = 1 << 1, /* or a probed message's */
    TMILL_CAN_WAIT = 1 << 2,   /* it is inside a call that blocks */
    TMILL_IS_ROOT = 1 << 3,    /* of a collective; or the thread that forks a team */
    TMILL_GIVES = 1 << 4,      /* more than 0 bytes to a collective */
    TMILL_TAKES = 1 << 5,
    TMILL_IS_IMPLICIT = 1 << 6,    /* barrier */
    TMILL_POSTED_EARLIER = 1 << 7, /* a receive, at a time that the trace does not give */
    TMILL_JOINS_ALL = 1 << 8,      /* once matched: all ranks are in step after it */
    TMILL_NOT_IN_CALL = 1 << 9     /* of a parallel runtime, so `enter` and `leave` are its own time */
};

typedef struct tmill__contact {
    int64_t time;         /* of its record */
    int64_t enter, leave; /* of its call; a blocking collective's own begin and end */
    uint64_t bytes;       /* of a barrier: the time of the tasks in it; of a team's begin: the analysis's own */
    union {
        uint64_t request;              /* as read */
        struct tmill__contact *done;   /* once numbered: what completes it, which may be itself; NULL if nothing does */
        struct tmill__contact *source; /* for the analysis, at last: where the wait is that its own follows from */
    };
    union {
        struct {
            uint32_t peer;   /* a process */
            uint32_t record; /* its place among the location's selected sends and receives, or TMILL_NONE32 */
        };
        const struct tmill__contact *awaited; /* once matched: what it could not end before, or NULL */
        struct tmill__contact *next;          /* in between, of its meeting */
    };
    uint32_t channel; /* as read, the communicator or the like; TMILL_NONE32 if it can have no partner */
    uint32_t ordinal; /* as read, the tag; then its place in the channel. Of a lock, the order of acquisition */
    uint32_t node, location;
    uint16_t flags;
    uint8_t kind;
    uint8_t operation; /* of a collective */
    uint8_t begins;    /* of a completion: the kind that it completes; once matched, a tmill__wait_state */
} tmill__contact;

/* Contacts that are numbered together. `kind` is the first of the kinds that share it. */
typedef struct tmill__channel {
    uint32_t comm, from, to, tag;
    uint32_t kind;
    uint32_t sent, received; /* for a collective: the process that is being numbered plus 1, and its count */
    uint32_t size;           /* the meetings in it */
} tmill__channel;

typedef struct tmill__location_ops {
    TMILL_ARRAY(tmill__contact) contacts; /* in the order of their records */
    int64_t first, last;                  /* event */
    int64_t init_end;                     /* of MPI_Init, if `has_init` */
    int64_t shift;                        /* that the caller has added to all its times */
    bool has_events, has_calls, has_init, has_teams, calls_mpi;
    bool is_worker; /* its first team was forked by another thread */
} tmill__location_ops;

/* What the trace does not show: X(KIND, key, what is counted, what follows from it) */
/* clang-format off */
#define TMILL_GAPS(X) \
    X(ABSENT_RANKS, ranks_without_events, "ranks without events", "waits for them could not be seen") \
    X(UNMATCHED_SENDS, unmatched_sends, "sends without a receive", "") \
    X(UNMATCHED_RECEIVES, unmatched_receives, "receives without a send", "") \
    X(UNKNOWN_PARTNERS, unknown_partners, "sends and receives whose communicator or rank is not defined", \
      "they cannot be matched") \
    X(CLOCK_VIOLATIONS, clock_violations, "clock violations", \
      "the ranks' clocks disagree, so waits are approximate; --clocks aligned shifts them") \
    X(START_UP_WAITS, startup_waits, "waits while the tracer was starting", "that time is left out") \
    X(INCOMPLETE_COLLECTIVES, incomplete_collectives, "collectives whose members are missing or disagree", "") \
    X(UNSEEN_RECEIVES, uncompleted_receives, "non-blocking receives without a completion", \
      "late senders in wait calls could not be seen") \
    X(UNSEEN_POSTS, receives_without_posts, "non-blocking receives whose posting is not recorded", \
      "waits for them as late receivers could not be seen") \
    X(UNSEEN_SENDS, uncompleted_sends, "non-blocking sends without a completion", \
      "late receivers in wait calls could not be seen") \
    X(UNSEEN_COLLECTIVES, uncompleted_collectives, "collectives without a completion", "their waits could not be seen") \
    X(SILENT_CALLS, calls_without_records, "calls that do not record their partners", "their waits could not be seen") \
    X(OUTSIDE_CALLS, records_outside_calls, "receives or collectives outside MPI calls", "their waits could not be seen") \
    X(CANCELLED, cancelled_requests, "cancelled requests", "")
#define TMILL_AS_GAP(KIND, key, counted, consequence) TMILL_GAP_##KIND,
enum { TMILL_GAPS(TMILL_AS_GAP) TMILL_GAP_KINDS };
/* clang-format on */

typedef struct tmill__traffic {
    /* The caller's; each may be NULL. */
    tmill__paths *paths; /* gives contacts their nodes */
    /* Called by one thread at a time when a process is numbered; it may free the contacts. False for no memory. */
    bool (*numbered)(struct tmill__traffic *traffic, const tmill__process *process);

    const tmill__selection *selection;
    tmill__processes processes;
    tmill__location_ops *lanes; /* by a location's index */
    TMILL_ARRAY(tmill__channel) channels;
    uint32_t *slots; /* a hash table of channel numbers plus 1 */
    size_t slot_count;
    uint64_t gaps[TMILL_GAP_KINDS], matched;
    int64_t worst_violation; /* of the clocks */
    uint32_t silent_region;  /* one of those functions */
    bool has_start_up;       /* set after matching: until `started`, waiting is the tracer's doing and does not count */
    int64_t started;
} tmill__traffic;

/* Reads and numbers the contacts of the selected processes, or of all, whatever the window. It leaves no notes, since
 * the caller will read again. *traffic starts as all zeros but for the caller's part; free it even if this fails. */
tmill_status tmill__traffic_read(const tmill__run *run, bool all_processes, tmill__traffic *traffic, tmill_error *err);
void tmill__traffic_free(tmill__traffic *traffic);

/* Joins a process's requests with their completions, and gives its contacts their channels and ordinals. */
bool tmill__traffic_number(tmill__traffic *traffic, uint32_t process);

/* A meeting is the contacts with one ordinal in one channel; for threads, those of a whole channel. They come by
 * location, and `meet` may reorder them. It is false, as this is, when memory runs out. */
typedef bool tmill__meeting(void *context, const tmill__channel *channel, tmill__contact **members, size_t count);
bool tmill__traffic_meet(tmill__traffic *traffic, tmill__meeting *meet, void *context);

/* Orders channels by what they are, which does not depend on the threads. */
int tmill__channel_order(const tmill__channel *a, const tmill__channel *b);

#endif
