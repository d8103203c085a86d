/* Reads the samples of the counters that are marked `swept`, and lays them over the calls. */
#ifndef TMILL_CALLTREE_COUNTER_SWEEP_H
#define TMILL_CALLTREE_COUNTER_SWEEP_H

#include "calltree/counters.h"

typedef struct tmill__swept_series {
    tmill__series series;
    uint32_t counter;
    uint32_t item; /* its place among the values of its metric */
    /* If it speaks for one location, its keys are nodes of the sweep's tree, and their figures are exclusive. Otherwise
     * this is NULL, a key is the first node of a function, and the figures are inclusive. */
    const tmill__location *location;
    bool is_own; /* That location recorded it. */
    bool shared;
    /* A second series of a sensor that covers several locations. Its keys are cells, from this place in the sweep's. */
    bool by_cell;
    size_t first_cell;
} tmill__swept_series;

typedef struct tmill__swept_location {
    TMILL_ARRAY(tmill__swept_series) series; /* that it recorded */
    tmill__keyed_timeline timeline;          /* of the innermost call path */
    tmill__keyed_timeline calls;
    bool keeps_timeline; /* whole, for a sensor */
    bool keeps_calls;    /* for a sensor that also covers others */
    bool has_sensors;
    bool has_calls, only_samples; /* The second is for a thread that samples its process and calls nothing. */
} tmill__swept_location;

typedef struct tmill__sweep {
    tmill__call_tree tree;
    tmill__swept_location *locations; /* by index */
    size_t location_count;
    tmill__cells cells;
} tmill__sweep;

/* `calling` are the locations whose calls get figures, in the run's window. With no `aliases` and none of those, it
 * reads the samples of all locations for their behaviour alone. Free the sweep even if this fails. */
tmill_status tmill__sweep_counters(const tmill__run *run, const tmill__counters *counters,
                                   const tmill__locations *calling, const tmill__id_map *aliases, tmill__sweep *sweep,
                                   tmill_error *err);
void tmill__sweep_free(tmill__sweep *sweep);

#endif
