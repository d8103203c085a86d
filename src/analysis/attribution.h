/* One thread's part of the second pass. Time gathers in the call paths, and is booked at each cut: wherever a watch
 * switches, a bin ends or a batch does. So an event costs a few additions, however much is being watched. */
#ifndef TMILL_ANALYSIS_ATTRIBUTION_H
#define TMILL_ANALYSIS_ATTRIBUTION_H

#include "analysis/steps.h"

typedef struct tmill__call_totals {
    uint64_t count, sum, least;
} tmill__call_totals;

typedef struct tmill__open_path {
    uint64_t pending;         /* exclusive time since the last cut */
    tmill__call_totals calls; /* that ended since then */
    uint64_t *durations;      /* its function's histogram, or a spare one */
    uint32_t region;          /* the id it was last entered by */
    uint32_t first_guess, next_guess;
    tmill__path_facts facts;
} tmill__open_path;

/* The state of a location state. */
typedef struct tmill__attributed_lane {
    bool started;
    int64_t now, next_cut;
    uint64_t watching; /* a bit for each watch */
    size_t next_switch, next_contact, edges_passed;
    uint32_t bin, teams;
    uint32_t root; /* the path that the outermost calls go under: on a worker, where its team was forked */
    TMILL_ARRAY(tmill__call_totals) calls; /* by function */
    TMILL_ARRAY(uint32_t) called;
    tmill__words spent; /* exclusive time by node, where the trace hides waits */
    TMILL_ARRAY(uint32_t) spent_in;
} tmill__attributed_lane;

typedef struct tmill__attributor {
    tmill__analysis *analysis;
    tmill__watches *watches;
    tmill__map known_paths, seen_places;
    TMILL_ARRAY(tmill__open_path) paths;
    TMILL_ARRAY(uint32_t) touched; /* since the last cut; a path may come again */
    TMILL_ARRAY(tmill__path_times) times;
    TMILL_ARRAY(tmill__function_activity *) functions;
    TMILL_ARRAY(tmill__watched) seen;
    uint64_t spare_durations[TMILL_BUCKETS];
    bool failed;

    /* During a batch. */
    tmill__attributed_lane *lane;
    uint32_t location;
} tmill__attributor;

/* Catches up with the paths that any thread has added. */
void tmill__learn_paths(tmill__attributor *self);

void tmill__start_lane(tmill__attributor *self);

/* Books what has gathered. */
void tmill__book(tmill__attributor *self);

/* Passes the cuts before `time`, all the while in `node`. */
void tmill__pass_cuts(tmill__attributor *self, uint32_t node, int64_t time);

void tmill__end_lane(tmill__attributor *self);

/* Adds a thread's results to the analysis, and frees its memory. A failure shows in the analysis's tree. */
void tmill__attributor_end(void *worker);

#endif
