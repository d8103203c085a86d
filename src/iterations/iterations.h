/* The steps of a run's main loop: where each lies, how steady they are, and what differs in the slow ones.
 *
 * Steps are timed on one location, and numbered from 0 over the whole trace, whatever is selected. Times are
 * nanoseconds, and locations are indexes. */
#ifndef TMILL_ITERATIONS_ITERATIONS_H
#define TMILL_ITERATIONS_ITERATIONS_H

#include "base/spool.h"
#include "engine/scan.h"
#include "match/correction.h"

enum {
    TMILL_MAX_OUTLIERS = 1000, /* that are listed */
    TMILL_MAX_EXPLAINED = 16,  /* of those */
    TMILL_MAX_DIFFERENCES = 4  /* of one outlier */
};

/* Stands for all regions that mark steps, since PyTorch gives each step's another name. */
#define TMILL_STEP_MARKER (TMILL_NONE32 - 1)

typedef struct tmill__step {
    int64_t start, end;
    uint64_t calls; /* that the timed location entered in it */
} tmill__step;

/* Exclusive time that a function took in a slow step beyond its usual, on the location where that is most. */
typedef struct tmill__step_difference {
    uint32_t region; /* or TMILL_STEP_MARKER, or TMILL_NONE32 for time outside any call */
    uint32_t location;
    int64_t extra, usual;
    uint64_t calls;
    double usual_calls;
    bool is_waiting; /* The function waits for other threads or for a GPU. */
} tmill__step_difference;

typedef struct tmill__outlier {
    uint64_t number;
    tmill__step step;
    tmill__step_difference differences[TMILL_MAX_DIFFERENCES]; /* the likeliest cause first */
    uint32_t difference_count;
} tmill__outlier;

/* All zeros is a run without steps. */
typedef struct tmill__iterations {
    uint64_t total; /* of steps in the trace; 0 if no loop was found */
    uint32_t location;
    tmill__id_map markers;  /* the regions whose calls start steps */
    tmill__buffer marker;   /* their name or pattern, with a NUL */
    uint32_t marker_region; /* one of them */
    uint32_t host;          /* the region that calls them, or TMILL_NONE32 */
    uint64_t stride;        /* calls of the marker in one step */
    bool is_named;          /* by the user or by the profiler, and not inferred */

    /* The steps are in pages, which go to a scratch file once there are many. */
    tmill__spool *spool;
    tmill__extents pages;
    tmill__buffer page;
    const tmill__correction *corrections; /* by location, or NULL */

    /* Set by tmill__measure_steps(). The first two say which steps lie wholly in the selected window. */
    uint64_t first, count;
    int64_t start, end, sum;
    int64_t median, deviation, shortest, longest; /* The deviation is the median distance from the median. */
    int64_t limit;                                /* A longer step is an outlier. */
    int64_t early, late;                          /* the medians of the first and the last quarter */
    uint64_t outlier_count;
    int64_t outlier_excess;               /* their time beyond the median */
    TMILL_ARRAY(tmill__outlier) outliers; /* the slowest first */
} tmill__iterations;

/* Finds the steps, by the filter's `step_function` if it has one. `corrections` may be NULL, and must outlive the
 * result. Free that even if this fails. None of these functions leaves warnings, as their callers read the trace too.
 */
tmill_status tmill__find_steps(const tmill__run *run, const tmill__correction *corrections,
                               tmill__iterations *iterations, tmill_error *err);
void tmill__iterations_free(tmill__iterations *iterations);

/* Passes `count` steps to the callback, from the number `first` on. */
typedef tmill_status tmill__step_callback(void *context, uint64_t number, tmill__step step, tmill_error *err);
tmill_status tmill__visit_steps(const tmill__iterations *iterations, uint64_t first, uint64_t count,
                                tmill__step_callback *callback, void *context, tmill_error *err);

/* Works out the statistics and the outliers of the steps from `from` to `until`, both included. */
tmill_status tmill__measure_steps(tmill__iterations *iterations, int64_t from, int64_t until, tmill_error *err);

/* Then finds the differences of the slowest outliers, on the selected locations. For `aliases` see calltree/tree.h. */
tmill_status tmill__explain_outliers(const tmill__run *run, const tmill__id_map *aliases, tmill__iterations *iterations,
                                     tmill_error *err);

/* Turns the filter's range of steps into its window of time. It is an error if the trace lacks those steps. */
tmill_status tmill__window_of_steps(const tmill__run *run, tmill__filter *filter, tmill_error *err);

#endif
