/* The state of tmill__match(), which holds what is in flight. match.c reads the operations in order, and hands each to
 * requests.c, messages.c, collectives.c or threads.c. */
#ifndef TMILL_MATCH_MATCHER_H
#define TMILL_MATCH_MATCHER_H

#include "match/match.h"

/* An entry of a list whose entries are in the matcher's `links`. Places there count from 1. */
typedef struct tmill__op_link {
    tmill__op_ref op;
    uint32_t next;
    union {
        uint32_t last; /* in a channel's first entry: its last */
        uint32_t kind; /* of a request */
    };
} tmill__op_link;

enum { TMILL_REQUEST_SLOTS = 64 };

/* The requests of a process that are under way. Most are in the slot that their id gives them, and the others in the
 * maps, as places in `links`. An id that is used again names the later one. */
typedef struct tmill__requests {
    struct tmill__request_slot {
        uint64_t id;
        tmill__op_ref posting; /* 0 in a free slot */
        uint8_t kind;
    } * slots;
    tmill__map by_request, by_message;
    tmill__map displaced; /* by another thread's with the same id, since some tracers count ids for each thread */
} tmill__requests;

/* The end of a request that is found by reading ahead. */
typedef struct tmill__distant_end {
    tmill__op_ref ref;
    tmill__sync_op op;
} tmill__distant_end;

/* The acquisitions that have begun and have not been given their lock. */
typedef struct tmill__lock_waiters {
    TMILL_ARRAY(tmill__op_ref) ops;
    int64_t first_deadline;
} tmill__lock_waiters;

/* The operations that belong together, as a list through their `next`. */
typedef struct tmill__match_group {
    tmill__op_ref latest;
    uint32_t count;
} tmill__match_group;

typedef struct tmill__open_barrier {
    tmill__match_group group;
    uint64_t serial;
    int64_t first_leave;
    uint32_t comm;
} tmill__open_barrier;

typedef struct tmill__forked_team {
    tmill__match_group ends;
    tmill__op_ref fork;
    uint64_t serial;
    int64_t fork_time;
    uint32_t comm, node, missing; /* the threads that were asked for and have not begun */
    bool is_gathering;            /* more threads may begin, so the fork is not settled */
    bool is_over;                 /* on the thread that forked it */
    bool is_last;
} tmill__forked_team;

typedef struct tmill__thread_cursor {
    tmill__sync_op next;
    uint64_t index; /* of `next` */
    uint32_t location;
    tmill__op_reader reader;
} tmill__thread_cursor;

/* A process's operations in the order of time. */
typedef struct tmill__process_cursor {
    tmill__thread_cursor *threads;
    void **heap;
    size_t count, live;
} tmill__process_cursor;

typedef struct tmill__matched_process {
    tmill__process_cursor cursor;
    uint32_t number;
    bool has_events, receives;

    tmill__requests requests;
    TMILL_ARRAY(tmill__op_ref) posted; /* from `first_posted` on: those behind a request whose end has not come */
    size_t first_posted;
    tmill__op_ref blocker;   /* the first of those, while it is known to be under way */
    tmill__map distant_ends; /* a posting -> its place in the matcher's; only after `has_read_ahead` */
    bool has_read_ahead;

    uint64_t recent_key; /* plus 1, of the latest collective's channel, whose places follow */
    uint32_t recent_channel, recent_ordinal;

    tmill__lock_waiters lock_waiters;
    TMILL_ARRAY(tmill__open_barrier) barriers;
    TMILL_ARRAY(tmill__forked_team) teams;
} tmill__matched_process;

typedef struct tmill__matched_thread {
    TMILL_ARRAY(uint64_t) teams; /* the serials of those that it is in */
    uint64_t barrier;            /* the serial of its latest */
    int64_t idle_since;
} tmill__matched_thread;

/* The collectives of one communicator or window, or those of one name. */
typedef struct tmill__collective_channel {
    TMILL_ARRAY(tmill__match_group) groups; /* from `first` on they are open */
    size_t first;
    uint64_t base; /* the ordinal of groups.at[0] */
    uint32_t comm;
    uint32_t size, present; /* its members, and those of them that have events */
    bool has_two_sides, is_ambiguous;
} tmill__collective_channel;

typedef struct tmill__group_member {
    tmill__op_ref ref;
    tmill__matched_op *posting, *done; /* the second is NULL if nothing completes it */
    uint32_t rank;                     /* in a scan; on an inter-communicator, its side */
} tmill__group_member;

typedef struct tmill__matcher {
    tmill__matching *matching;
    tmill__comm_index *index;
    tmill__op_queue *queue;
    tmill__match_counts *counts;
    tmill__matched_process *processes;
    tmill__matched_thread *threads; /* by location */
    size_t rank_count;              /* of those with events */
    uint64_t serial;

    TMILL_ARRAY(tmill__op_link) links;
    uint32_t free_link;
    TMILL_ARRAY(tmill__distant_end) distant_ends;
    tmill__map placed_early; /* the distant ends that are in the queue before their turn */

    tmill__map channels;  /* of messages: a hash of what they match by -> the first entry that is in flight, or 0 */
    size_t most_channels; /* before the empty ones are dropped */

    tmill__map collective_places, ordinal_places; /* by a channel's key; by its place << 32 | process */
    TMILL_ARRAY(tmill__collective_channel) collectives;
    tmill__words ordinals; /* of each process's next collective in a channel */
    TMILL_ARRAY(tmill__group_member) members;
    tmill__map ranks; /* communicator << 32 | process -> rank, for those with scans */
    uint64_t matched_by_name[TMILL_CALL_NAMES];

    tmill__lock_waiters window_waiters;
} tmill__matcher;

static inline bool tmill__matcher_check(tmill__matcher *self, bool allocated) {
    return tmill__store_check(&self->index->store, allocated);
}

static inline uint32_t tmill__process_of_op(const tmill__matcher *self, tmill__op_ref ref) {
    return self->index->processes.of[tmill__op_location(ref)];
}

/* 0 when memory runs out. */
static inline uint32_t tmill__new_link(tmill__matcher *self, tmill__op_ref op) {
    uint32_t place = self->free_link;
    if (place)
        self->free_link = self->links.at[place].next;
    else if (tmill__matcher_check(self, self->links.count < TMILL_ABSENT && TMILL_RESERVE(self->links, 1)))
        place = (uint32_t)self->links.count++;
    if (place) self->links.at[place] = (tmill__op_link){.op = op};
    return place;
}

static inline void tmill__free_link(tmill__matcher *self, uint32_t place) {
    self->links.at[place] = (tmill__op_link){.next = self->free_link};
    self->free_link = place;
}

/* Notes that `waiter` could not end before `late` had come at `due`, and whether it waited for that. */
static inline void tmill__await(tmill__matcher *self, tmill__matched_op *waiter, tmill__op_ref waiter_ref,
                                tmill__matched_op *late, tmill__op_ref late_ref, int64_t due, unsigned state) {
    waiter->awaited = late_ref;
    waiter->due = due;
    waiter->state = (uint8_t)state;
    if (tmill__op_location(waiter_ref) == tmill__op_location(late_ref)) return;
    self->counts->links_threads = true;
    if (!(waiter->op.flags & TMILL_CAN_WAIT) || tmill__wait_length(waiter) <= 0) return;
    waiter->outcome |= TMILL_WAITED;
    late->waiters++;
}

static inline void tmill__count_violation(tmill__matcher *self, int64_t size) {
    if (TMILL_LIKELY(size <= 0)) return;
    self->counts->gaps[TMILL_GAP_CLOCK_VIOLATIONS]++;
    self->counts->worst_violation = TMILL_MAX(self->counts->worst_violation, size);
}

/* Where the records do not say that one call depends on another, it is taken to if the other began before its end.
 * Clocks disagree a little, so the end is taken 1% of the call later. */
static inline int64_t tmill__latest_cause(const tmill__sync_op *op) {
    return op->leave + (op->leave - op->enter) / 100;
}

/* False when memory runs out; close it even then. */
bool tmill__process_cursor_open(tmill__matcher *self, uint32_t process, tmill__process_cursor *cursor);
void tmill__process_cursor_advance(tmill__matcher *self, tmill__process_cursor *cursor);
void tmill__process_cursor_close(tmill__process_cursor *cursor);

/* Each takes an operation that has just been put in the queue. */
void tmill__match_request(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                          tmill__matched_op *matched);
void tmill__match_thread_op(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                            tmill__matched_op *matched);

/* Each takes a posting whose end is known, in the order of posting. */
void tmill__match_message(tmill__matcher *self, uint32_t process, tmill__op_ref ref, tmill__matched_op *matched);
void tmill__match_collective(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                             tmill__matched_op *matched);

/* Settles the barriers and acquisitions that have ended before `time`. */
void tmill__pass_deadlines(tmill__matcher *self, tmill__matched_process *process, int64_t time);

/* Each settles what is left when a process, or all, have no more operations. */
void tmill__end_requests(tmill__matcher *self, tmill__matched_process *process);
void tmill__end_threads(tmill__matcher *self, tmill__matched_process *process);
void tmill__end_messages(tmill__matcher *self);
void tmill__end_collectives(tmill__matcher *self);
void tmill__end_window_locks(tmill__matcher *self);

void tmill__requests_free(tmill__requests *requests);

#endif
