/* The state of the scan that fills a comm_index. comm_index.c runs the scan and keeps the timeline, and collector.c
 * turns records and calls into operations. */
#ifndef TMILL_MATCH_COLLECTOR_H
#define TMILL_MATCH_COLLECTOR_H

#include "match/comm_index.h"

typedef struct tmill__recent_peer {
    uint32_t comm, rank, process;
    bool is_set;
} tmill__recent_peer;

/* An operation that is not stored yet. It is open while its call or that of an earlier one has not ended. */
typedef struct tmill__open_op {
    tmill__sync_op op;
    size_t depth;    /* of its call; 0 once that has ended */
    bool spans_call; /* it ends with that call */
} tmill__open_op;

typedef struct tmill__open_team {
    uint32_t comm, node;
    bool is_forked_here;
} tmill__open_team;

/* One location's. */
typedef struct tmill__collector {
    tmill__comm_index *index;
    tmill__location_ops *out; /* NULL until the location's first batch */
    const tmill__location *location;
    uint32_t process;
    bool follows_threads; /* its process has others, and the caller wants their operations */

    TMILL_ARRAY(tmill__open_op) unstored;
    size_t first_open;    /* among those */
    uint64_t heard_in;    /* the ordinal, plus 1, of the latest call that held a record */
    tmill__sync_op probe; /* a probe without a record, while `has_probe` */
    bool has_probe, in_collective, holds_shared_lock;
    int64_t collective_begin;
    int64_t open_requests;        /* posted less completed */
    uint64_t unnamed_collectives; /* non-blocking ones without records, since the last wait call */
    uint32_t file_comm;           /* plus 1, of the collective I/O in the present call */
    tmill__recent_peer peers[16];

    TMILL_ARRAY(tmill__open_team) teams;
    tmill__sync_op fork;       /* while `is_forking` */
    tmill__sync_op team_begin; /* while `is_beginning`, which lasts until the next enter shows the parallel region */
    bool is_forking, is_beginning, is_joining, has_teams, after_implicit_barrier;
    uint32_t joined_node;   /* the parallel region that ended, while `is_joining` */
    int64_t last_task_end;  /* in a barrier */
    int64_t barrier_inside; /* the time of a barrier that lies in another, without its tasks */

    /* The timeline. Time gathers by call path in the scanning thread's `gathered` until the next cut. */
    struct tmill__gathered_time *gathered;
    TMILL_ARRAY(tmill__stretch) carried; /* from one batch to the next */
    int64_t now, next_cut, pause_end;
    tmill__timed_reader cuts; /* that the caller asks for */
    int64_t asked_cut;        /* the latest that was read */
    bool is_paused, is_off;
    tmill__activity activity; /* as those and `teams` have it */

    bool counts_calls; /* for the index's statistics */
    tmill__location_calls calls;

    /* During a batch. */
    const tmill__batch *batch;
    const tmill__frame *base;
    uint32_t first_selected, end_selected;

    tmill__op_coder coder;
} tmill__collector;

/* Gives the time up to `time` to `node`, and cuts the timeline there. */
void tmill__cut_timeline(tmill__collector *self, uint32_t node, int64_t time);

/* Gives all time from the last cut up to `time` to the management of the parallel region at `node`. */
void tmill__book_management(tmill__collector *self, uint32_t node, int64_t time);

static inline void tmill__find_activity(tmill__collector *self) {
    self->activity = self->is_paused || self->is_off ? TMILL_TRACER_PAUSE
                     : self->teams.count             ? TMILL_IN_TEAM
                                                     : TMILL_OUTSIDE_TEAMS;
}

/* Finds the activity and plans the next cut, after the collector's state has changed. */
void tmill__plan_cut(tmill__collector *self);

void tmill__collect_record(tmill__collector *self, const tmill__frame *frame, uint32_t i);
void tmill__collect_enter(tmill__collector *self, const tmill__frame *frame, const tmill__known_call *call);
void tmill__collect_leave(tmill__collector *self, const tmill__frame *frame, tmill__known_call *call, int64_t time);

/* Stores all operations that are left. */
void tmill__collect_end(tmill__collector *self);

/* Ends `is_beginning`. `entered` is the call that is entered next, or NULL if something else came first. */
void tmill__collect_team_begin(tmill__collector *self, const tmill__frame *entered);

#endif
