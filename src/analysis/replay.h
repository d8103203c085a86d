/* The state of the replay. replay.c moves the locations from call to call, attribution.c follows their timelines, and
 * delays.c compares two locations at a wait. */
#ifndef TMILL_ANALYSIS_REPLAY_H
#define TMILL_ANALYSIS_REPLAY_H

#include "analysis/devices.h"
#include "analysis/history.h"

enum { TMILL_KEPT_LATE_SENDERS = 100, TMILL_KEPT_GROUPS = 64, TMILL_PENDING_TIMES = 32 };

typedef struct tmill__late_sender {
    int64_t sent;
    tmill__place place;
    uint32_t source;
    tmill__op_ref receive;
} tmill__late_sender;

/* A location's time in one call path and activity that has yet to be added to the analysis's sums. */
typedef struct tmill__pending_time {
    uint64_t key; /* the graft's root, the node and the activity; 0 for none */
    int64_t time;
    uint32_t shown;
    uint32_t remembered; /* the node in the location's history, or TMILL_ABSENT */
} tmill__pending_time;

typedef enum {
    TMILL_BETWEEN_CALLS, /* Its next call has not been matched yet. */
    TMILL_SERVING,       /* It stands at the start of a call, until all that waited for that have come. */
    TMILL_WAITING        /* It stands there until its own late partner has come. */
} tmill__replay_phase;

typedef struct tmill__replayed_location {
    uint32_t index, process;
    tmill__replay_phase phase;
    tmill__op_ref first, end; /* the operations of its call; between calls, those of them that are settled */
    tmill__wait wait;         /* of that call */
    uint32_t next_sleeper;    /* plus 1: the next that waits for the same location */
    uint32_t sleepers;        /* plus 1: the first that waits for a later call of this location */
    uint32_t expected;        /* waiters that have yet to come to its call */
    bool is_ready, uses_threads, is_stream, is_main;
    bool is_violating; /* Its wait's partner began after its own end. */

    tmill__match_spool_reader timeline;
    tmill__stretch stretch; /* what is left of the present one */
    int64_t now, free_since;
    tmill__graft graft;
    uint32_t team_depth;

    tmill__history history;
    TMILL_ARRAY(uint32_t) groups;  /* the communicators in which it met all members, the latest last */
    TMILL_ARRAY(uint32_t) workers; /* the places of the marks for its latest team's threads */
    TMILL_ARRAY(tmill__late_sender) late_senders;
    int64_t latest_sent; /* of those */

    /* No bound of a window, nor the end of the start-up, lies inside the zone. All pending times are from it. */
    tmill__span zone;
    tmill__pending_time pending[TMILL_PENDING_TIMES];
} tmill__replayed_location;

typedef struct tmill__replayer {
    tmill__matching matching;
    const tmill__analysis_options *options;
    tmill__analysis *analysis;
    tmill__wait_log *log;
    tmill__replayed_location *locations;
    TMILL_ARRAY(uint32_t) ready;
    TMILL_ARRAY(uint8_t) losses; /* by node: what its time counts as, before any of it is found to be waiting */
    tmill__path_sums sums[2];
    tmill__recalled_mark recalled[2]; /* for each side of a wait */
    size_t most_meetings;             /* that a location keeps in memory */
    tmill__wait_sums waits;
} tmill__replayer;

static inline void tmill__remember(tmill__replayer *self, tmill__replayed_location *own, uint32_t shown, int64_t time) {
    if (!tmill__analysis_check(self->analysis, TMILL_RESERVE(own->history.entries, 1))) return;
    tmill__path_time *entry = &own->history.entries.at[own->history.entries.count++];
    entry->time = time;
    entry->node = shown;
}

static inline uint32_t tmill__node_on(tmill__replayer *self, const tmill__replayed_location *own, uint32_t node) {
    return tmill__shown_node(self->analysis, tmill__grafted(&self->log->grafter, own->graft, node));
}

/* False when memory runs out. */
bool tmill__classify_losses(tmill__replayer *self);

/* Follows the location's timeline up to `time`. */
void tmill__attribute_time(tmill__replayer *self, tmill__replayed_location *own, int64_t time);

/* Adds the location's pending times to the sums, and starts a zone. */
void tmill__end_zone(tmill__replayer *self, tmill__replayed_location *own);

/* Accounts for the location's call, whose operations are settled. */
void tmill__attribute_call(tmill__replayer *self, tmill__replayed_location *own);

/* Books the location's wait, and logs what delayed its partner. Both stand at the start of their calls, unless the
 * clocks are so wrong that they cannot. */
void tmill__book_wait(tmill__replayer *self, tmill__replayed_location *waiter, tmill__replayed_location *late);

/* Follows a thread into a team that another has forked. */
void tmill__enter_team(tmill__replayer *self, tmill__replayed_location *own, const tmill__matched_op *begin);

/* Sets the marks that an operation leaves, once its call's wait is booked. */
void tmill__mark_op(tmill__replayer *self, tmill__replayed_location *own, const tmill__matched_op *matched);

#endif
