/* Reads many sensors side by side, as time moves on.
 *
 * Each comes as an outline: a list of its samples, in which those that no move comes between are summed up. A sample's
 * entry has its time and its level. Levels are finite, so any other marks an entry that says more about the span that
 * ends at the next sample. An outline starts with a summary. */
#ifndef TMILL_CALLTREE_COUNTER_SENSORS_H
#define TMILL_CALLTREE_COUNTER_SENSORS_H

#include "calltree/counter_series.h"

enum { TMILL_MOST_OUTLINE = 4 }; /* entries for one sample */

/* The span has no move in it, and these figures. Both functions return the end of what they wrote. */
static inline tmill__list_entry *tmill__outline_summary(tmill__list_entry *out, const tmill__figures *figures) {
    out[0] = (tmill__list_entry){.figure = figures->increase, .level = INFINITY};
    out[1] = (tmill__list_entry){.figure = figures->integral, .level = figures->time};
    out[2] = (tmill__list_entry){.figure = figures->least, .level = figures->most};
    return out + 3;
}

/* The span's increase is not the difference of its levels. */
static inline tmill__list_entry *tmill__outline_increase(tmill__list_entry *out, double increase) {
    *out = (tmill__list_entry){.figure = increase, .level = -INFINITY};
    return out + 1;
}

/* The figures of four sensors. A row is an array of these, for all sensors. */
typedef struct tmill__quad_figures {
    tmill__quad increase, integral, time, least, most;
} tmill__quad_figures;

/* Some parts of the time since the present moment, in ticks from it. Each part may have a weight. */
typedef struct tmill__weighted_time {
    double ticks, moment; /* the integrals of the weight, and of the weight times the time */
    double first, last;   /* the start of the first part, and the end of the last */
} tmill__weighted_time;

typedef struct tmill__sensors {
    tmill__list_store *store;
    size_t count, quads;
    bool avx2;
    uint64_t now;         /* the present moment */
    uint64_t next_sample; /* of any sensor. Until then, all follow straight lines */
    struct tmill__sensor_quad *lines;
    struct tmill__sensor_reader *readers;
} tmill__sensors;

/* Starts at time 0. False when memory runs out; free it even then. */
bool tmill__sensors_start(tmill__sensors *self, tmill__list_store *store, tmill__series *const *series, size_t count);
void tmill__sensors_free(tmill__sensors *self);

/* For the caller to clear and to free; NULL when memory runs out. */
tmill__quad_figures *tmill__new_rows(const tmill__sensors *self, size_t count);
void tmill__clear_row(const tmill__sensors *self, tmill__quad_figures *row);

/* `second` may be NULL. */
void tmill__add_rows(const tmill__sensors *self, tmill__quad_figures *row, const tmill__quad_figures *first,
                     const tmill__quad_figures *second);

/* Adds the figures of a time that is not empty, and that ends before the next sample. */
void tmill__add_time_to_row(const tmill__sensors *self, tmill__quad_figures *row, const tmill__weighted_time *time);

/* Moves the present to `until`, and adds the figures from `from` on, with a weight. `from` lies before the next sample,
 * and a summary that starts before `until` must end by then. */
void tmill__advance_sensors(tmill__sensors *self, tmill__quad_figures *row, uint64_t from, uint64_t until,
                            double weight);

static inline tmill__figures tmill__figures_in_row(const tmill__quad_figures *row, size_t sensor) {
    const tmill__quad_figures *quad = &row[sensor / TMILL_QUAD];
    const size_t i = sensor % TMILL_QUAD;
    return (tmill__figures){quad->increase[i], quad->integral[i], quad->time[i], quad->least[i], quad->most[i]};
}

#endif
