/* Lays the sensors that several locations share over the calls of all those. */
#ifndef TMILL_CALLTREE_COUNTER_SHARING_H
#define TMILL_CALLTREE_COUNTER_SHARING_H

#include "calltree/counter_series.h"
#include "calltree/tree.h"

/* The timelines are complete, and the sensors have outlines for them. There is at least one of each. */
typedef struct tmill__shared_sensors {
    tmill__list_store *store; /* which also keeps any failure */
    const tmill__call_tree *tree;
    const tmill__path_timeline *const *timelines;
    size_t timeline_count;
    tmill__series *const *sensors;
    size_t sensor_count;
} tmill__shared_sensors;

typedef enum {
    /* A function, for which one of its nodes stands, gets what was measured while any location was in it. */
    TMILL_TO_FUNCTIONS,
    /* Each moment's sums are divided evenly among the innermost call paths of the locations that are in calls. The
     * `location` of a result is the place of its timeline. */
    TMILL_TO_CELLS
} tmill__sharing_rule;

/* Appends to *results[i] the figures of sensor i. Returns whether two locations were ever in calls at once. */
bool tmill__share_sensors(const tmill__shared_sensors *shared, tmill__sharing_rule rule,
                          tmill__figures_by_path *const *results);

#endif
