/* A trace's counters, by name: what each one is, and what it did in each function. */
#ifndef TMILL_CALLTREE_COUNTERS_H
#define TMILL_CALLTREE_COUNTERS_H

#include "calltree/counter_figures.h"
#include "calltree/profiler.h"
#include "engine/scan.h"

typedef struct tmill__named_counter {
    const tmill__def_metric_member *member; /* the first of this name */
    tmill__counter_unit unit;
    bool synchronous; /* Its thread reads it at enters and leaves. */
    bool swept;       /* Its figures come from counter_sweep.c, and not from the profile's measures. */

    /* What the samples showed. */
    bool has_samples;
    bool shared; /* One of its sensors speaks for several locations that were in calls at the same time. */
    tmill__counter_behaviour behaviour;
    double sampled_seconds; /* from first to last sample, over all its series */
    tmill__counter_kind kind;
    bool is_unread; /* Its samples might change its kind, but they were not read. */

    /* Scaled, with times in seconds. A function's are inclusive. */
    tmill__figures whole;
    TMILL_ARRAY(tmill__figures) by_function; /* by the numbers in `function_of` */
} tmill__named_counter;

/* All zeros is empty. */
typedef struct tmill__counters {
    tmill__pool names;
    TMILL_ARRAY(tmill__named_counter) list; /* by name's number */
    tmill__id_map of_member;                /* metric member -> place in `list` */
    tmill__id_map function_of;              /* a region that stands for a function in profiles -> its number */
    uint32_t functions;
    /* Set by the caller if the profile's measures should include the sensors that cover several locations. */
    bool shares_out_sensors;
} tmill__counters;

/* Lists the chosen counters from the definitions alone, as they are declared. False when memory runs out. */
bool tmill__list_counters(const tmill__selection *selection, tmill__counters *counters);

/* Does what tmill__profile_fill() does. The leader then lists the counters and finds their figures, with which it
 * corrects and completes the profile's measures. Without a filter on metrics it takes only the synchronous ones. With
 * `only`, it takes one location's calls. */
tmill_status tmill__profile_with_counters(const tmill__run *run, tmill__profile_options options,
                                          const tmill__location *only, tmill__profile *profile,
                                          tmill__counters *counters, tmill_error *err);
void tmill__counters_free(tmill__counters *counters);

/* NULL if the counter says nothing of this function. */
const tmill__figures *tmill__function_figures(const tmill__counters *counters, const tmill__named_counter *counter,
                                              uint32_t region);

static inline bool tmill__is_overruled(const tmill__named_counter *counter) {
    return counter->kind != tmill__declared_kind(counter->member);
}

/* The mean time between two samples, in seconds; 0 for a synchronous counter. */
static inline double tmill__sampling_period(const tmill__named_counter *counter) {
    const uint64_t steps = counter->behaviour.steps;
    return counter->synchronous || !steps ? 0 : counter->sampled_seconds / (double)steps;
}

/* Without any time between samples, a gauge has only its extremes. */
static inline double tmill__mean_level(const tmill__figures *figures) {
    return figures->time > 0 ? figures->integral / figures->time : (figures->least + figures->most) / 2;
}

#endif
