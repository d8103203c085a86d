/* Between the steps of the analysis. Each is false when memory runs out. */
#ifndef TMILL_ANALYSIS_STEPS_H
#define TMILL_ANALYSIS_STEPS_H

#include "analysis/analysis.h"

/* A watch is a set of stretches of time on some locations, for which the second pass adds up the call paths. Finding n
 * has watch 2n for the location that was late, and 2n + 1 for one that waited for it. */
enum { TMILL_WATCH_CRITICAL = 2 * TMILL_MAX_FINDINGS, TMILL_WATCH_WINDOW, TMILL_WATCH_MEASURED };

/* Where a watch starts or stops. */
typedef struct tmill__switch {
    int64_t time;
    uint32_t location, watch;
} tmill__switch;

typedef struct tmill__watched {
    uint32_t watch, node;
    uint64_t time;
} tmill__watched;

typedef TMILL_ARRAY(int64_t) tmill__edges;

typedef struct tmill__watches {
    tmill__edges *critical; /* by location: where that watch switches, the latest first */
    TMILL_ARRAY(tmill__switch) switches;
    TMILL_ARRAY(tmill__watched) seen; /* of the findings' watches; one node may come several times */
} tmill__watches;

/* The spans of one watch on one location do not overlap. */
static inline bool tmill__watch(tmill__watches *watches, uint32_t watch, uint32_t location, tmill__span span) {
    return span.from >= span.until || (TMILL_PUSH(watches->switches, (tmill__switch){span.from, location, watch}) &&
                                       TMILL_PUSH(watches->switches, (tmill__switch){span.until, location, watch}));
}

static inline tmill__span tmill__wait_span(const tmill__wait *wait) {
    return (tmill__span){tmill__wait_start(wait), wait->end};
}

static inline uint32_t tmill__shown_node(const tmill__analysis *analysis, const tmill__contact *contact) {
    return analysis->paths.facts.at[contact->node].shown;
}

/* Whether ranks can have waited in MPI calls without the trace's saying for whom. */
static inline bool tmill__hides_waits(const tmill__analysis *analysis) {
    const uint64_t *gaps = analysis->traffic.gaps;
    return gaps[TMILL_GAP_SILENT_CALLS] || gaps[TMILL_GAP_UNSEEN_RECEIVES] || gaps[TMILL_GAP_UNSEEN_SENDS] ||
           gaps[TMILL_GAP_UNSEEN_COLLECTIVES];
}

/* Orders call paths by what they are, which does not depend on the threads. */
int tmill__path_order(const tmill__analysis *analysis, uint32_t a, uint32_t b);

/* Calls `visit` for each of a location's waits, with the time when it was last in step with the one it waits for. */
typedef bool tmill__wait_visitor(void *context, const tmill__wait *wait, int64_t in_step);
bool tmill__visit_waits(const tmill__analysis *analysis, uint32_t location, tmill__wait_visitor *visit, void *context);

bool tmill__align_clocks(tmill__analysis *analysis, tmill__clocks clocks);
bool tmill__graft_teams(tmill__analysis *analysis);
bool tmill__find_sources(tmill__analysis *analysis);
bool tmill__gather_waits(tmill__analysis *analysis, tmill__watches *watches);
bool tmill__trace_critical_path(tmill__analysis *analysis, tmill__watches *watches);
bool tmill__count_volume(tmill__analysis *analysis);

/* Blames a finding, of which these are the waits, on one location. */
bool tmill__find_culprit(tmill__analysis *analysis, size_t finding, const tmill__wait *const *waits, size_t count,
                         tmill__watches *watches);

/* The second pass, and what follows from it. */
tmill_status tmill__attribute_time(const tmill__run *run, tmill__analysis *analysis, tmill__watches *watches,
                                   tmill_error *err);
bool tmill__find_culprits_paths(tmill__analysis *analysis, const tmill__watches *watches);
void tmill__find_efficiencies(tmill__analysis *analysis);

#endif
