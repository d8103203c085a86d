/* The state of the replay. schedule.c puts its steps in order, attribution.c follows the locations' timelines, and
 * delays.c compares two locations at a wait. */
#ifndef TMILL_ANALYSIS_REPLAY_H
#define TMILL_ANALYSIS_REPLAY_H

#include "analysis/devices.h"
#include "analysis/history.h"

enum { TMILL_KEPT_LATE_SENDERS = 100, TMILL_KEPT_GROUPS = 64, TMILL_RECENT_DETAILS = 8 };

typedef struct tmill__late_sender {
    int64_t sent;
    int64_t latest_sent; /* of this and all earlier ones, or later than that */
    tmill__place place;
    uint32_t source;
    tmill__op_ref receive;
} tmill__late_sender;

/* A location's time in one call path and activity that has yet to be added to the analysis's sums. */
typedef struct tmill__pending_time {
    uint64_t key; /* the graft's root and the stretch's label; 0 for none */
    int64_t time;
    uint32_t shown;
    uint32_t remembered; /* the node in the location's history, or TMILL_ABSENT */
} tmill__pending_time;

typedef struct tmill__replayed_location {
    uint32_t index, process;
    bool uses_threads, is_stream, is_main, is_worker;
    bool has_waited; /* in its present call, and not for a fork */
    tmill__span wait;
    tmill__thread_times times; /* until the end of the replay */

    tmill__match_spool_reader timeline;
    tmill__stretch stretch; /* what is left of the present one */
    int64_t now, free_since;
    tmill__graft graft;
    uint32_t team_depth;

    tmill__history history;
    TMILL_ARRAY(uint32_t) groups;  /* the communicators in which it met all members, the latest last */
    TMILL_ARRAY(uint32_t) workers; /* the places of the marks for its latest team's threads */
    TMILL_ARRAY(tmill__late_sender) late_senders;
    size_t first_late_sender; /* Those before it are forgotten. */
    struct tmill__recent_detail {
        uint32_t key; /* the kind plus 1 and the node; 0 for none */
        uint32_t row;
    } details[TMILL_RECENT_DETAILS];

    /* No bound of a window, nor the end of the start-up, lies inside the zone. All pending times are from it. */
    tmill__span zone;
    tmill__pending_time *pending; /* by a hash of the key */
} tmill__replayed_location;

typedef struct tmill__replayer {
    const tmill__analysis_options *options;
    tmill__analysis *analysis;
    tmill__wait_log *log;
    tmill__replayed_location *locations;
    tmill__pending_time *pending;
    size_t pending_count;        /* for each location; a power of two */
    TMILL_ARRAY(uint8_t) losses; /* by node: what its time counts as, before any of it is found to be waiting */
    tmill__path_sums sums[2];
    tmill__recalled_mark recalled[2]; /* for each side of a wait */
    size_t most_meetings;             /* that a location keeps in memory */
    tmill__wait_sums waits;
} tmill__replayer;

/* The replay goes in steps, each of which starts with its kind. Those of operations say where in its call that is. */
typedef enum {
    TMILL_WAIT_STEP,
    TMILL_CALL_START,     /* before any wait; only for an acquisition or a fork */
    TMILL_INSIDE_CALL,    /* after the wait; only for a delivery or an operation that sets marks */
    TMILL_EXPLAINED_END,  /* at the last operation, and the partners of all are known */
    TMILL_UNEXPLAINED_END /* at the last operation otherwise */
} tmill__replay_step;

/* What the replay needs of a matched operation. */
typedef struct tmill__replayed_op {
    uint8_t step, kind, state, outcome;
    uint16_t flags;
    uint32_t location, node;
    int64_t enter, leave;
    union {
        int64_t released; /* of a collective */
        int64_t sent;     /* of a delivery */
        int64_t forked;   /* of a team's begin */
    };
    union {
        uint64_t margin;   /* of a collective */
        tmill__op_ref ref; /* of any other */
    };
    uint32_t partner; /* the location that it awaited, or TMILL_ABSENT */
    uint32_t comm, forking_node;
    union {
        uint32_t tag, team_node;
    };
} tmill__replayed_op;

typedef struct tmill__wait_side {
    uint32_t location, node;
    int64_t arrived; /* the start of the call at which the location stands */
    int64_t spent;   /* in the operation's call, before both could go on */
} tmill__wait_side;

/* A wait whose two locations stand at the start of their calls, unless the clocks are so wrong that they cannot. */
typedef struct tmill__met_wait {
    uint8_t step;
    uint8_t state, outcome, kind; /* of the waiting operation */
    int64_t start, end;
    tmill__wait_side waiter, late;
    int64_t sent;          /* the time of the late operation */
    tmill__op_ref last_op; /* of the waiting call */
} tmill__met_wait;

static inline bool tmill__sets_marks(unsigned kind, unsigned outcome) {
    return outcome & TMILL_MEETS_GROUP || (kind >= TMILL_THREAD_BARRIER && kind != TMILL_DEVICE_LINK);
}

/* tmill__add_detail(), with the location's latest rows at hand. */
TMILL_INLINE tmill__detail_row *tmill__add_own_detail(tmill__replayer *self, tmill__replayed_location *own,
                                                      unsigned kind, uint32_t shown, uint64_t time) {
    tmill__analysis *analysis = self->analysis;
    const uint32_t key = (kind + 1) << TMILL_NODE_BITS | shown;
    struct tmill__recent_detail *recent = &own->details[(shown + 3 * kind) % TMILL_RECENT_DETAILS];
    if (!time) return NULL;
    if (TMILL_UNLIKELY(recent->key != key)) {
        tmill__detail_row *row =
            tmill__add_detail(analysis, &self->waits, kind, (tmill__place){own->index, shown, time});
        if (row) *recent = (struct tmill__recent_detail){key, (uint32_t)(row - analysis->details.at)};
        return row;
    }
    analysis->detail_time[kind] += time;
    analysis->details.at[recent->row].place.time += time;
    return &analysis->details.at[recent->row];
}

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

/* Matches the operations, and gives the replayer all its steps through the next two functions. */
tmill_status tmill__schedule_replay(const tmill__run *run, tmill__replayer *self, tmill__match_counts *counts,
                                    tmill_error *err);

/* Follows the location to the operation's call, and at the last operation accounts for that call. */
void tmill__replay_op(tmill__replayer *self, const tmill__replayed_op *op);

/* Books a wait, and logs what delayed its late side. */
void tmill__book_wait(tmill__replayer *self, const tmill__met_wait *wait);

/* Follows a thread into a team that another has forked. */
void tmill__enter_team(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *begin);

/* Sets the marks that an operation leaves, once its call's wait is booked. */
void tmill__mark_op(tmill__replayer *self, tmill__replayed_location *own, const tmill__replayed_op *op);

#endif
