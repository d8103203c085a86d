/* Where a run lost its time, and what caused it. Times are nanoseconds, and locations are indexes.
 *
 * One scan keeps each location's operations and timeline. They are matched and replayed forwards, which finds the waits
 * and what delayed each. A pass backwards over the waits then gives the delay costs and the critical path. */
#ifndef TMILL_ANALYSIS_ANALYSIS_H
#define TMILL_ANALYSIS_ANALYSIS_H

#include "base/sink.h"
#include "match/match.h"
#include "profile/kernel_names.h"

enum {
    TMILL_USUAL_BINS = 50,
    TMILL_MAX_BINS = 1000,
    TMILL_MAX_FINDINGS = 16,
    TMILL_MAX_CAUSES = 8,    /* of a finding */
    TMILL_MAX_LATE = 8,      /* partners named for one row of waits */
    TMILL_MAX_LISTED = 10000 /* entries of a list in the JSON */
};

/* The region of the call path that stands for the tracer's own time. */
#define TMILL_TRACER_REGION (TMILL_NONE32 - 1)

/* The same for a stream's time without work. All regions from this one up are made up, as TMILL_COPY_REGION is. */
#define TMILL_GAP_REGION (TMILL_NONE32 - 3)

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

/* What a call path cost on all locations together. */
typedef struct tmill__root_cause {
    tmill__place largest; /* the location where it cost most */
    uint64_t time;
    uint32_t locations;
} tmill__root_cause;

/* The state of a finding that is no wait: the time to fork and join the teams of one parallel region. */
enum { TMILL_TEAM_OVERHEAD = TMILL_WAIT_STATES, TMILL_FINDING_STATES };

/* All waits of one state in one call path. */
typedef struct tmill__finding {
    uint32_t state, node;
    uint32_t locations;
    uint32_t key; /* of its delay costs: its place among the findings, or one that the state's other groups share */
    uint64_t count, time, inferred_time;
    uint64_t ranked_time; /* For idle threads, only that in the window of the efficiencies. */
    double share;         /* of the run, on the locations that could wait so */
    tmill__span worst;    /* single wait */
    uint32_t worst_location;
    tmill__place worst_late; /* who was late for that */
} tmill__finding;

/* A finding's delay costs. */
typedef struct tmill__causes {
    tmill__place places[TMILL_MAX_CAUSES]; /* the largest first; there is at least one */
    uint32_t count;
    uint64_t total;          /* of all places, listed or not */
    tmill__root_cause first; /* the call path with the largest cost */
} tmill__causes;

/* One location's waits of one state in one call path. */
typedef struct tmill__wait_row {
    tmill__place place;
    uint64_t count;
    uint32_t state;
    uint32_t recorded_node; /* without the calls that led to the thread's team */
    uint32_t late_count;
    size_t first_late; /* in `late`, the greatest first */
} tmill__wait_row;

typedef struct tmill__late_partner {
    tmill__place place;
    uint32_t row;
} tmill__late_partner;

typedef struct tmill__delay_cost {
    tmill__place place; /* whose time is the sum of the two */
    uint64_t short_term;
    uint32_t state;
} tmill__delay_cost;

/* Times that are no wait states of their own: X(KIND, key, name, description) */
/* clang-format off */
#define TMILL_DETAILS(X) \
    X(WRONG_ORDER_SAME, wrong_order_same_source, "Late sender, wrong order, same source", \
      "A message of the same sender had been sent before the awaited one") \
    X(WRONG_ORDER_OTHER, wrong_order_different_source, "Late sender, wrong order, different source", \
      "A message of another sender had been sent before the awaited one") \
    X(INIT_COMPLETION, init_completion, "Initialization completion", "Time in MPI_Init after the first rank has left") \
    X(BARRIER_COMPLETION, barrier_completion, "Barrier completion", "Time in a barrier after the first rank has left") \
    X(NXN_COMPLETION, nxn_completion, "N x N completion", \
      "Time in an all-to-all operation after the first rank has left") \
    X(TEAM_MANAGEMENT, omp_management, "OpenMP management", "Time to fork and join teams of threads")
#define TMILL_AS_DETAIL(KIND, key, name, description) TMILL_##KIND,
enum { TMILL_DETAILS(TMILL_AS_DETAIL) TMILL_DETAIL_KINDS };

/* The parts of the time that is not useful: X(PART, key, name) */
#define TMILL_LOSSES(X) \
    X(WAITING, waits_ns, "waiting") X(TRANSFER, transfer_ns, "transfer") X(IDLE, idle_threads_ns, "idle threads") \
    X(OVERHEAD, overhead_ns, "runtime overhead") X(TRACER, tracer_ns, "the tracer") \
    X(UNEXPLAINED, unexplained_ns, "unexplained")
#define TMILL_AS_LOSS(PART, key, name) TMILL_LOST_##PART,
enum { TMILL_LOSSES(TMILL_AS_LOSS) TMILL_LOSS_KINDS, TMILL_NOT_LOST = TMILL_LOSS_KINDS };
/* clang-format on */

typedef struct tmill__detail_row {
    tmill__place place;
    uint32_t kind;
    /* Of the management of teams. */
    uint32_t group;
    uint64_t count;
    tmill__span worst;
} tmill__detail_row;

/* Exclusive times of a shown call path, over all threads. */
typedef struct tmill__path_times {
    uint64_t critical, imbalance;
    int64_t busy;        /* in the window, without waits and the management of teams */
    int64_t managing;    /* in the window, to fork and join teams */
    int64_t selected;    /* in the window, on the selected threads */
    int64_t unexplained; /* in the window of the efficiencies */
} tmill__path_times;

/* A time for which the critical path stays on one location. */
typedef struct tmill__critical_stretch {
    tmill__span span;
    uint32_t location;
} tmill__critical_stretch;

typedef struct tmill__thread_times {
    bool counts;   /* it is one of the run's threads */
    bool selected; /* by the filters */
    uint64_t critical;
    /* In the window of the efficiencies. */
    uint64_t used[TMILL_USES];
    int64_t lost[TMILL_LOSS_KINDS + 1];
} tmill__thread_times;

typedef struct tmill__efficiency {
    double parallel, load_balance, communication; /* NaN if there is nothing to divide by */
} tmill__efficiency;

typedef struct tmill__matrix_cell {
    uint32_t sender, receiver; /* processes */
    uint64_t count, bytes;
} tmill__matrix_cell;

enum { TMILL_SERIES_MESSAGES, TMILL_SERIES_BYTES, TMILL_SERIES_COLLECTIVE_BYTES, TMILL_SERIES };

/* What is left out of a list that has more than TMILL_MAX_LISTED entries. */
typedef struct tmill__omitted {
    uint64_t count, sum;
} tmill__omitted;

typedef struct tmill__analysis {
    tmill__trace *trace;
    tmill__paths paths;
    tmill__comm_index index;
    tmill__kernel_names names;
    struct tmill__devices *devices; /* NULL if none has work */
    struct tmill__ending *ending;   /* see tmill__find_ending() */
    tmill__match_counts counts;     /* those of the clocks are as the trace was recorded */
    tmill__thread_times *threads;   /* by location */
    size_t thread_count;            /* of the run; the next three are of the selected ones */
    size_t selected_threads, selected_processes, mpi_threads;
    size_t lost_main_threads; /* without events, in a process whose other locations have some */
    size_t damaged_places;    /* that --salvage passed over */

    tmill__correction *corrections; /* by location; NULL if the clocks are as recorded */
    int64_t largest_shift;          /* of a rank's clock */
    int64_t violation_left;         /* the worst, after the corrections */
    bool has_start_up;              /* until `started`, waiting is the tracer's doing and does not count */
    int64_t started;

    tmill__span run;
    tmill__span window;     /* the run, within --from and --until */
    tmill__span measured;   /* for the efficiencies and the losses */
    bool after_init;        /* that starts with the end of MPI_Init */
    bool between_mpi_calls; /* and ends with MPI_Finalize */
    unsigned bins;
    int64_t bin_length;

    uint64_t state_time[TMILL_WAIT_STATES], state_count[TMILL_WAIT_STATES];
    TMILL_ARRAY(tmill__finding) groups;   /* in the order in which they were met */
    TMILL_ARRAY(tmill__finding) findings; /* the worst groups, the worst first */
    tmill__causes causes[TMILL_MAX_FINDINGS];
    bool is_matching_in_doubt;         /* So many messages lack an end that no cause can be named. */
    TMILL_ARRAY(tmill__wait_row) rows; /* by state, then by falling time */
    TMILL_ARRAY(tmill__late_partner) late;
    TMILL_ARRAY(tmill__detail_row) details;
    uint64_t detail_time[TMILL_DETAIL_KINDS];
    TMILL_ARRAY(tmill__delay_cost) delay_costs; /* the largest first */
    TMILL_ARRAY(tmill__root_cause) root_causes; /* over all waits, the largest first */

    TMILL_ARRAY(tmill__path_times) path_times; /* by node */
    tmill__place late_start;                   /* its time before the first event of the thread on which it starts */
    TMILL_ARRAY(uint32_t) critical;            /* the nodes with critical time, the most first */
    bool keeps_critical_stretches;
    TMILL_ARRAY(tmill__critical_stretch) critical_stretches; /* the latest first */

    tmill__efficiency overall, mpi, threading;
    double offload; /* the useful share of the time that is useful or in a GPU's runtime */
    uint64_t used[TMILL_USES], lost[TMILL_LOSS_KINDS], lost_total;

    /* The statistics. */
    bool has_spilled_cells;
    tmill__function_activities functions; /* by falling time */
    tmill__omitted omitted_functions, omitted_cells;
    TMILL_ARRAY(tmill__matrix_cell) matrix; /* by sender and receiver */
    uint32_t recent_cells[4096];            /* places in the matrix, by a hash of the pair */
    size_t merged_cells;
    tmill__match_spool spilled_cells[64]; /* by sender, while there are too many for memory */
    uint64_t message_sizes[TMILL_BUCKETS];
    uint64_t traffic_bins[TMILL_SERIES][TMILL_MAX_BINS];
} tmill__analysis;

/* A wait of a selected location that reaches into the window. Its nodes are shown ones. */
typedef struct tmill__found_wait {
    tmill__span span; /* not cut to the window */
    uint32_t location, node, late_location, late_node;
    uint32_t state, group;
    bool is_inferred;
} tmill__found_wait;

/* Whether the ranks' clocks are corrected to agree. Usually only EZTrace's are. */
typedef enum { TMILL_RECORDED_CLOCKS, TMILL_ALIGNED_CLOCKS, TMILL_USUAL_CLOCKS } tmill__clocks;

typedef struct tmill__analysis_options {
    unsigned bins; /* of the series over time; 0 for no statistics and no late partners */
    tmill__clocks clocks;
    bool keep_steps_apart; /* Otherwise the calls that mark PyTorch's steps, each with its number, are one function. */
    bool keep_critical_path; /* as `critical_stretches`, which take memory for each wait on the path */
    /* Gets each location's waits in order, while the analysis is under way; may be NULL. */
    tmill_status (*on_wait)(void *context, const tmill__analysis *analysis, const tmill__found_wait *wait,
                            tmill_error *err);
    void *context;
} tmill__analysis_options;

/* Analyses the whole trace, and reports on the selection, which must outlive the result. Free the analysis even if this
 * fails. */
tmill_status tmill__analyze(const tmill__run *run, const tmill__analysis_options *options, tmill__analysis *analysis,
                            tmill_error *err);
void tmill__analysis_free(tmill__analysis *analysis); /* accepts all zeros */

/* Waiting time as a share of the window, on the threads that call MPI or, for a state of threads, on all. */
double tmill__share_of_run(const tmill__analysis *analysis, unsigned state, uint64_t time);

/* The time of the selected threads in the window of the efficiencies, of which the losses are shares. */
static inline double tmill__measured_time(const tmill__analysis *analysis) {
    return (double)analysis->lost_total + (double)analysis->used[TMILL_USEFUL];
}

static inline bool tmill__is_inferred(const tmill__finding *finding) {
    return finding->inferred_time > finding->time / 2;
}

/* A failure shows in the sink. */
void tmill__write_analysis_text(const tmill__analysis *analysis, tmill__sink *sink);
void tmill__write_analysis_json(const tmill__analysis *analysis, tmill__sink *sink);

/* Adds the wait states, the delay costs and the details to a profile of the same selection that is not yet finished.
 * False when memory runs out. */
bool tmill__add_waits_to_profile(const tmill__analysis *analysis, tmill__profile *profile);

#endif
