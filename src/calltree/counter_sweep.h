/* Reads the samples of the counters that are marked `swept`, and lays them over the calls. */
#ifndef TMILL_CALLTREE_COUNTER_SWEEP_H
#define TMILL_CALLTREE_COUNTER_SWEEP_H

#include "calltree/counter_series.h"
#include "calltree/counters.h"

typedef struct tmill__swept_series {
    tmill__series series;
    uint32_t counter;
    /* If it speaks for one location, its paths are nodes of the sweep's tree, and their figures are exclusive.
     * Otherwise this is NULL, each path stands for its function, and the figures are inclusive. */
    const tmill__location *location;
    bool is_own;       /* That location recorded it. */
    uint32_t coverage; /* the sweep's number for the locations that it speaks for, or TMILL_ABSENT */
    bool shared;
    tmill__figures_by_path cells; /* its parts for several locations, if sensors are shared out */
} tmill__swept_series;

typedef struct tmill__swept_location {
    TMILL_ARRAY(tmill__swept_series *) series; /* that it recorded; owned */
    tmill__path_timeline timeline;
    TMILL_ARRAY(uint32_t) coverages; /* of the sensors that it records */
    bool keeps_timeline;             /* whole, for a sensor */
    bool has_calls, only_samples;    /* The second is for a thread that samples its process and calls nothing. */
} tmill__swept_location;

typedef struct tmill__sweep {
    tmill__call_tree tree;
    tmill__swept_location *locations; /* by index */
    size_t location_count;
} tmill__sweep;

/* `calling` are the locations whose calls get figures, in the run's window. `profiler` may be NULL. Otherwise it is fed
 * those calls in the same scan, for which the selection must not cut any. Free the sweep even if this fails. */
tmill_status tmill__sweep_counters(const tmill__run *run, const tmill__counters *counters,
                                   const tmill__locations *calling, const tmill__id_map *aliases,
                                   tmill__profiler *profiler, tmill__sweep *sweep, tmill_error *err);
void tmill__sweep_free(tmill__sweep *sweep);

#endif
