/* FastOTF2Converter's two tables. Its seconds are doubles worked out from ticks, so rows are made from ticks when
 * they are to hold seconds, and from nanoseconds otherwise. */
#ifndef TMILL_TABLES_THREADS_ROWS_H
#define TMILL_TABLES_THREADS_ROWS_H

#include "base/sorter.h"
#include "engine/location_state.h"
#include "tables/calls.h"
#include "tables/tables.h"

typedef TMILL_ARRAY(tmill__sortable) tmill__sortables;

typedef struct tmill__thread_rows {
    const tmill__table_options *options;
    const tmill__pool *metric_names; /* of all members; their order is that of the rows */
    tmill__texts texts;
    tmill__rows calls, metrics;
    tmill__sortables unsorted_calls, samples; /* for the sorters: by three keys and by two */
    uint64_t time_bias;                       /* makes a time an unsigned key */
    tmill__places others;                     /* than calls, in the batch */
    uint64_t name_key, name;                  /* of the last sample that became a row */
    uint64_t huge_values;
    bool failed;
} tmill__thread_rows;

/* A location's last samples; all zeros to start with. */
typedef struct tmill__series {
    uint64_t name, last;
    bool chosen;
} tmill__series;
typedef struct tmill__thread_state {
    tmill__map places; /* metric << 8 | position */
    TMILL_ARRAY(tmill__series) series;
} tmill__thread_state;

bool tmill__list_metric_names(const tmill__defs *defs, tmill__pool *names);
void tmill__thread_rows_init(tmill__thread_rows *self, const tmill__selection *selection,
                             const tmill__table_options *options, const tmill__pool *metric_names);
void tmill__thread_rows_free(tmill__thread_rows *self);
void tmill__thread_state_free(void *state);

/* Adds a batch's calls, to `calls` or `unsorted_calls`, and its samples. NULL is the location's end. */
tmill_status tmill__thread_rows_feed(tmill__thread_rows *self, tmill__location_state *location_state,
                                     tmill__batch *batch, tmill_error *err);

/* Each adds sorted records to its rows. */
void tmill__add_sorted_calls(tmill__thread_rows *self, const tmill__sortable *calls, size_t count);
void tmill__add_sorted_samples(tmill__thread_rows *self, const tmill__sortable *samples, size_t count);

#endif
