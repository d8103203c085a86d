/* Filling a profile from events. */
#ifndef TMILL_CALLTREE_PROFILER_H
#define TMILL_CALLTREE_PROFILER_H

#include "calltree/profile.h"
#include "engine/event_counts.h"
#include "engine/pending.h"
#include "engine/scan.h"

typedef struct tmill__profile_options {
    bool no_counters, wall_times;
    tmill__event_counts *event_counts; /* to take along the way, by a process on its own; or NULL */
} tmill__profile_options;

/* Gives the finished profile of the selection, from a stored one if the trace has that and nothing is filtered. In a
 * rank group only the leader's is whole. Free the profile even if this fails. */
tmill_status tmill__profile_trace(const tmill__run *run, tmill__profile_options options, tmill__profile *profile,
                                  tmill_error *err);

/* The same without finishing it, for a caller that has more to add. */
tmill_status tmill__profile_fill(const tmill__run *run, tmill__profile_options options, tmill__profile *profile,
                                 tmill_error *err);

/* What follows is for jobs that make a profile along the way. */

typedef struct tmill__busy_interval {
    uint64_t start, end;
} tmill__busy_interval;
typedef TMILL_ARRAY(tmill__busy_interval) tmill__busy_intervals;

/* Time in which several locations are known to be busy; see profiler_cover.c. The profiler's lock guards it until it is
 * begun, and it never changes once it is ready. */
typedef struct tmill__busy_cover {
    TMILL_ARRAY(tmill__buffer *) lists; /* of the locations that have ended */
    uint64_t from, until;               /* the time that those lists span */
    double busy_time;                   /* the sum of their intervals */
    bool begun;
    atomic_bool ready;
    tmill__busy_intervals intervals;
} tmill__busy_cover;

typedef struct tmill__profiler {
    tmill__profile *profile;
    const tmill__selection *selection;
    tmill__profile_options options;
    tmill__id_map counter_of; /* metric member -> a chosen counter */
    pthread_mutex_t lock;
    tmill__busy_cover cover;
} tmill__profiler;

typedef struct tmill__local_node {
    uint64_t count, inclusive, exclusive, min, max;
    uint32_t region;           /* the id that it was last entered by */
    uint32_t shared;           /* its number in the profile; 0 until that is known */
    uint32_t first_guesses[2]; /* children that were entered first */
    uint32_t next_guesses[2];  /* siblings that were entered after it */
    uint32_t transfers;        /* one more than its place among the location's transfers, or 0 */
} tmill__local_node;

/* The messages and collectives of a call path, by measure. They are frequent, so they need no search. */
typedef struct tmill__transfers {
    uint32_t node;
    uint64_t values[TMILL_IO_OPERATIONS];
} tmill__transfers;

/* A location's outermost calls, by rising end. The latest wait until they fill a block. */
typedef struct tmill__busy_list {
    tmill__buffer bytes;
    uint64_t end; /* of the last interval in `bytes` */
    tmill__busy_intervals waiting;
    uint64_t start;     /* of the first interval in `bytes` */
    size_t cover_place; /* where the search for the next interval begins */
} tmill__busy_list;

typedef struct tmill__counter_state {
    uint64_t last;
    bool seen;
} tmill__counter_state;

typedef struct tmill__held_sample {
    uint32_t counter;
    double value;
} tmill__held_sample;

/* One location at a time; all zeros to start with. Its tree is kept for the next, which mostly has the same paths. */
typedef struct tmill__local_profile {
    tmill__call_tree tree;
    TMILL_ARRAY(tmill__local_node) nodes; /* by node of that tree */
    TMILL_ARRAY(uint32_t) entered;        /* the nodes with visits, parents first */
    TMILL_ARRAY(tmill__transfers) transfers;
    TMILL_ARRAY(tmill__measure) measures; /* of I/O and counters */
    tmill__map measure_places;
    tmill__counter_state *counters;
    TMILL_ARRAY(tmill__held_sample) held; /* absolute ones, until the next enter or leave */
    tmill__pending io;
    tmill__piece_cursor *pieces;   /* of the location's suspended calls; NULL to count each piece as a call */
    TMILL_ARRAY(uint32_t) resumed; /* the node of each piece that is no new call */
    const tmill__profiler *profiler;
    const tmill__location *location;
    uint64_t last_time;
    bool failed;
    tmill__busy_list busy;
} tmill__local_profile;

bool tmill__profiler_init(tmill__profiler *profiler, tmill__profile *profile, const tmill__selection *selection,
                          tmill__profile_options options);
void tmill__profiler_free(tmill__profiler *profiler);
void tmill__local_profile_free(void *local);

/* A location's batches, whose times never decrease, and then its end. */
tmill_status tmill__profiler_feed(tmill__profiler *profiler, tmill__local_profile *local, tmill__pairer *pairer,
                                  const tmill__batch *batch, tmill_error *err);
tmill_status tmill__profiler_end(tmill__profiler *profiler, tmill__local_profile *local, tmill__pairer *pairer,
                                 tmill_error *err);

/* As tmill__profiler_feed(), but the pieces of a suspended task's call count as one call. */
tmill_status tmill__profiler_feed_whole_calls(tmill__profiler *profiler, tmill__local_profile *local,
                                              tmill__location_state *location_state, const tmill__batch *batch,
                                              tmill_error *err);

/* The rest is shared by the profiler's files. This stores the intervals that are waiting: all, or else whole blocks. */
void tmill__busy_list_flush(tmill__busy_list *list, bool all);

/* Replaces the intervals of two or more lists with others that give the same wall times, and sets *several to the time
 * in which several of them are busy. The caller frees that. False, with the lists unchanged, when memory runs out. */
bool tmill__busy_lists_condense(tmill__buffer *const *lists, size_t count, tmill__busy_intervals *several);

/* Offers the stored list of a location that has ended for the cover, which may change it until the scan is over. */
void tmill__cover_add_list(tmill__profiler *profiler, tmill__buffer *bytes, tmill__busy_interval extent,
                           uint64_t busy_time);

/* Drops the waiting intervals from place `first` on that lie within the cover. */
void tmill__cover_drop_intervals(const tmill__busy_cover *cover, tmill__busy_list *list, size_t first);

/* Adds a Metric or I/O event to the measures of `node`. */
void tmill__profile_event(tmill__profiler *profiler, tmill__local_profile *local, uint32_t node,
                          const tmill__batch *batch, uint32_t i);

/* Adds the absolute samples that were held to the call that is entered or left after them. */
void tmill__profile_held_samples(tmill__profiler *profiler, tmill__local_profile *local, uint32_t node);

#endif
