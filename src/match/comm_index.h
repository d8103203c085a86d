/* What one scan keeps of a trace for matching: each location's operations and, for the analysis, its timeline. Both are
 * in spools, so memory does not follow the length of the trace. */
#ifndef TMILL_MATCH_COMM_INDEX_H
#define TMILL_MATCH_COMM_INDEX_H

#include "calltree/call_statistics.h"
#include "calltree/paths.h"
#include "engine/processes.h"
#include "engine/scan.h"
#include "match/correction.h"
#include "match/known_calls.h"
#include "match/op_coding.h"
#include "match/timed_spool.h"

/* A timeline says where a location spent its time, as a run of stretches. It is cut wherever an operation may begin or
 * end. Between two cuts each call path has one stretch, so only their sum is in the true order of time. */
typedef enum {
    TMILL_OUTSIDE_TEAMS,
    TMILL_IN_TEAM,
    TMILL_MANAGING_TEAM, /* from a fork to its parallel region, and from there to the join */
    TMILL_TRACER_PAUSE   /* in a buffer flush, or while measurement is off */
} tmill__activity;

typedef struct tmill__stretch {
    uint32_t node;
    tmill__activity activity;
    int64_t length;
} tmill__stretch;

/* A stretch is stored as two 32-bit words, its label and its length. The label has 28 bits of node, 2 of activity, and
 * 1 that says whether the length is in units of 2^31 ns. */
enum { TMILL_NODE_BITS = 28, TMILL_LONG_STRETCH = 1 << (TMILL_NODE_BITS + 2), TMILL_LONG_UNIT_BITS = 31 };

typedef struct tmill__stored_stretch {
    uint32_t label, length;
} tmill__stored_stretch;

static inline uint32_t tmill__stretch_label(uint32_t node, tmill__activity activity) {
    return node | (uint32_t)activity << TMILL_NODE_BITS;
}

static inline tmill__stored_stretch tmill__stored_stretch_at(const char *bytes) {
    tmill__stored_stretch stored;
    memcpy(&stored.label, bytes, sizeof stored.label);
    memcpy(&stored.length, bytes + sizeof stored.label, sizeof stored.length);
    return stored;
}

static inline tmill__stretch tmill__stretch_at(const char *bytes) {
    const tmill__stored_stretch stored = tmill__stored_stretch_at(bytes);
    tmill__stretch stretch = {stored.label % (1 << TMILL_NODE_BITS), stored.label >> TMILL_NODE_BITS & 3,
                              stored.length};
    if (TMILL_UNLIKELY(stored.label & TMILL_LONG_STRETCH)) stretch.length <<= TMILL_LONG_UNIT_BITS;
    return stretch;
}

typedef struct tmill__location_ops {
    tmill__match_spool ops, timeline;
    uint64_t op_count;
    int64_t first, last;              /* event */
    int64_t init_end, finalize_start; /* of MPI_Init if `has_init`, and of MPI_Finalize if `has_finalize` */
    uint64_t *calls_by_name;          /* the collectives without records, by their names' numbers; NULL for none */
    uint64_t unseen_collectives;      /* that begin and never end */
    bool has_events, has_calls, has_init, has_finalize, calls_mpi, locks_windows, receives;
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
      "the ranks' clocks disagree, so waits are approximate; --clocks aligned corrects them") \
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

/* Rising times, as they were recorded, at which a timeline is cut. */
typedef tmill__timed_spool tmill__cuts;
enum { TMILL_CUT_VALUES = 2 }; /* The second is unused. */

/* Appends to a timeline. */
void tmill__add_stretch(tmill__match_store *store, tmill__match_spool *timeline, uint32_t node, uint64_t length);

typedef struct tmill__comm_index {
    /* The caller's; each may be NULL. */
    tmill__paths *paths;                  /* With them, there are timelines, and operations of threads and windows. */
    const tmill__correction *corrections; /* of the times, by location */
    const tmill__cuts *const *cuts;       /* by location; each may be NULL too */
    tmill__call_statistics *statistics;   /* With paths, they get the calls of the selected locations but streams. */

    const tmill__selection *selection;
    tmill__processes processes;
    tmill__known_calls calls;
    tmill__match_store store;
    tmill__location_ops *locations;
} tmill__comm_index;

/* Reads the selected processes, or all, whatever the window. Without `paths` it leaves no warnings, since the caller
 * will read again. *index starts as all zeros but for the caller's part; free it even if this fails. */
tmill_status tmill__comm_index_read(const tmill__run *run, bool all_processes, tmill__comm_index *index,
                                    tmill_error *err);
void tmill__comm_index_free(tmill__comm_index *index); /* leaves all zeros but for the paths, corrections and cuts */

static inline bool tmill__is_main_thread(const tmill__comm_index *index, size_t location) {
    return tmill__main_thread(&index->processes, index->processes.of[location])->index == location;
}

/* Reads a location's operations in order. It starts as all zeros, and is released with free(reader.chunk.loaded.at). */
typedef struct tmill__op_reader {
    tmill__match_spool_reader chunk;
    tmill__op_coder coder;
} tmill__op_reader;

/* False at the end. */
TMILL_INLINE bool tmill__read_op(tmill__comm_index *index, uint32_t location, tmill__op_reader *reader,
                                 tmill__sync_op *op) {
    if (reader->chunk.start == reader->chunk.end &&
        !tmill__match_spool_read(&index->store, &index->locations[location].ops, &reader->chunk, false))
        return false;
    tmill__match_spool_prefetch(&reader->chunk);
    reader->chunk.start = tmill__unpack_op(&reader->coder, reader->chunk.start, op);
    return true;
}

#endif
