/* Where a run lost its time, and what caused it. Times are nanoseconds, and locations are indexes.
 *
 * One pass finds the waits, and from them the critical path and who was late. A second pass then sees which call paths
 * ran at those times, so that no call is ever kept. */
#ifndef TMILL_ANALYSIS_ANALYSIS_H
#define TMILL_ANALYSIS_ANALYSIS_H

#include "base/sink.h"
#include "match/waits.h"

enum {
    TMILL_USUAL_BINS = 50,
    TMILL_MAX_BINS = 1000,
    TMILL_MAX_FINDINGS = 16,
    TMILL_MAX_LATE = 8, /* partners named for one row of waits */
    TMILL_BUCKETS = 65  /* of a histogram: 0, and then each power of two */
};

typedef struct tmill__span {
    int64_t from, until;
} tmill__span;

static inline int64_t tmill__overlap(tmill__span a, tmill__span b) {
    return TMILL_MAX(TMILL_MIN(a.until, b.until) - TMILL_MAX(a.from, b.from), 0);
}

/* Time that a location spent in a call path, or made others wait for it there. */
typedef struct tmill__place {
    uint32_t location, node;
    uint64_t time;
} tmill__place;

/* One location's waits of one state in one call path. */
typedef struct tmill__wait_row {
    tmill__place place;
    uint64_t count;
    uint32_t state, late_count;
    size_t first_late; /* in `late`, the greatest first */
} tmill__wait_row;

/* All waits of one state in one call path. */
typedef struct tmill__finding {
    uint32_t state, node;
    uint32_t locations;
    uint64_t count, time;
    double share;      /* of the run, on the locations that could wait so */
    tmill__span worst; /* single wait */
    uint32_t worst_location;
    tmill__place culprit; /* who was late first, where it spent the extra time, and how much waiting came of it */
    bool is_inferred;     /* the culprit, since the way back to it led through waits that were not recorded */
} tmill__finding;

typedef struct tmill__path_times {
    uint64_t critical, total; /* exclusive; the total is over all threads */
    tmill__place most;        /* of one thread; only where the trace hides waits */
} tmill__path_times;

typedef struct tmill__function_activity {
    uint64_t time; /* exclusive */
    double contention;
    uint32_t contended; /* the location with that score */
    uint64_t durations[TMILL_BUCKETS];
    uint64_t bins[]; /* exclusive time */
} tmill__function_activity;

typedef struct tmill__thread_times {
    bool counts;   /* it is one of the run's threads */
    bool selected; /* by the filters */
    uint64_t critical;
    uint64_t used[TMILL_USES]; /* in the window of the efficiencies */
} tmill__thread_times;

typedef struct tmill__efficiency {
    double parallel, load_balance, communication; /* NaN if there is nothing to divide by */
} tmill__efficiency;

typedef struct tmill__matrix_cell {
    uint32_t sender, receiver; /* processes */
    uint64_t count, bytes;
} tmill__matrix_cell;

enum { TMILL_SERIES_MESSAGES, TMILL_SERIES_BYTES, TMILL_SERIES_COLLECTIVE_BYTES, TMILL_SERIES };

typedef struct tmill__analysis {
    tmill__trace *trace;
    tmill__paths paths;
    tmill__map recorded_paths; /* location << 32 | node -> the node without the calls that led to the thread's team */
    tmill__traffic traffic;    /* without its channels */
    tmill__waits *waits;       /* by location */
    tmill__thread_times *threads; /* by location */
    size_t thread_count;          /* of the run; the next three are of the selected ones */
    size_t selected_threads, selected_processes, mpi_threads;

    int64_t largest_shift;  /* of a rank's clock; each lane has its own */
    int64_t violation_left; /* the worst, after those shifts */

    tmill__span window;     /* the run, within --from and --until */
    tmill__span measured;   /* for the efficiencies */
    bool after_init;        /* that starts with the end of MPI_Init */
    bool between_mpi_calls; /* and ends with MPI_Finalize */
    unsigned bins;
    int64_t bin_length;

    uint64_t state_time[TMILL_WAIT_STATES], state_count[TMILL_WAIT_STATES];
    TMILL_ARRAY(tmill__wait_row) rows; /* by state, then by falling time */
    TMILL_ARRAY(tmill__place) late;
    TMILL_ARRAY(tmill__finding) findings; /* the worst first */

    TMILL_ARRAY(tmill__path_times) path_times;         /* by node */
    TMILL_ARRAY(uint32_t) critical;                    /* the nodes with critical time, the most first */
    TMILL_ARRAY(tmill__function_activity *) functions; /* by function; NULL for one that the window lacks */
    TMILL_ARRAY(uint32_t) active;                      /* the other functions, by falling time */

    tmill__efficiency overall, mpi, threading;
    uint64_t used[TMILL_USES];

    TMILL_ARRAY(tmill__matrix_cell) matrix; /* by sender and receiver */
    uint64_t message_sizes[TMILL_BUCKETS];
    uint64_t traffic_bins[TMILL_SERIES][TMILL_MAX_BINS];
} tmill__analysis;

/* Whether the ranks' clocks are shifted to agree. Usually only EZTrace's are. */
typedef enum { TMILL_RECORDED_CLOCKS, TMILL_ALIGNED_CLOCKS, TMILL_USUAL_CLOCKS } tmill__clocks;

/* Analyses the whole trace, and reports on the selection, which must outlive the result. `bins` is how many parts the
 * window has in the series over time. Free the analysis even if this fails. */
tmill_status tmill__analyze(const tmill__run *run, unsigned bins, tmill__clocks clocks, tmill__analysis *analysis,
                            tmill_error *err);
void tmill__analysis_free(tmill__analysis *analysis); /* accepts all zeros */

/* Waiting time as a share of the window, on the threads that call MPI or, for a state of threads, on all. */
double tmill__share_of_run(const tmill__analysis *analysis, unsigned state, uint64_t time);

/* Its time on the critical path above its mean over the threads. */
uint64_t tmill__imbalance(const tmill__analysis *analysis, uint32_t node);

/* A failure shows in the sink. */
void tmill__write_analysis_text(const tmill__analysis *analysis, tmill__sink *sink);
void tmill__write_analysis_json(const tmill__analysis *analysis, tmill__sink *sink);

/* Adds the wait states to a profile of the same selection that is not yet finished. False when memory runs out. */
bool tmill__add_waits_to_profile(const tmill__analysis *analysis, tmill__profile *profile);

#endif
