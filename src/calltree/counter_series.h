/* The samples that one location has of a counter, and the walk that turns them into figures. */
#ifndef TMILL_CALLTREE_COUNTER_SERIES_H
#define TMILL_CALLTREE_COUNTER_SERIES_H

#include "calltree/counter_figures.h"
#include "calltree/counter_samples.h"
#include "calltree/counter_timeline.h"
#include "model/counter_rule.h"

/* All zeros, with the first group of fields filled in. */
typedef struct tmill__series {
    const tmill__def_metric_member *member;
    uint32_t item;                        /* its place among the values of its metric */
    const tmill__path_timeline *timeline; /* of the one location that it speaks for, or NULL */
    const tmill__move_bins *bins;         /* of the several locations that it speaks for, or NULL */

    bool has_samples;
    uint64_t first_time, last_time;
    tmill__counter_behaviour behaviour;
    tmill__figures whole;         /* of the window */
    tmill__figures_by_path paths; /* with a timeline: exclusive, and without their location */
    tmill__entry_list outline;    /* with bins: see counter_sensors.h */
} tmill__series;

void tmill__series_free(tmill__series *self);

/* Fills the series of one metric. Any failure is kept in the store. */
typedef struct tmill__series_walk tmill__series_walk;

/* The window is from `from` to `until`, and holds all moves. NULL if there are no series, or memory runs out. Each of
 * the functions below accepts that. */
tmill__series_walk *tmill__start_walk(tmill__list_store *store, tmill__series *const *series, size_t count,
                                      uint64_t from, uint64_t until);

/* Times never decrease, and a timeline must be complete before the last. It must have kept the moves from `first_move`
 * on, which is its first or lies before these samples. */
void tmill__walk_samples(tmill__series_walk *walk, const tmill__metric_events *events, size_t first_move);

/* How many moves it will never read again. */
size_t tmill__moves_walked(const tmill__series_walk *walk);

/* Completes the series, whose timelines must be complete. */
void tmill__end_walk(tmill__series_walk *walk);
void tmill__free_walk(tmill__series_walk *walk);

#endif
