/* FastOTF2Converter's two tables. Its seconds are doubles worked out from ticks, so rows are made from ticks when
 * they are to hold seconds, and from nanoseconds otherwise. */
#ifndef TMILL_TABLES_THREADS_ROWS_H
#define TMILL_TABLES_THREADS_ROWS_H

#include "engine/location_state.h"
#include "tables/calls.h"
#include "tables/tables.h"
#include "tables/threads/sample_store.h"

typedef struct tmill__thread_rows {
    const tmill__table_options *options;
    const tmill__pool *metric_names; /* of all members; their order is that of the rows */
    tmill__texts texts;
    tmill__rows calls, metrics;
    TMILL_ARRAY(tmill__sortable) unsorted_calls; /* keyed by start, end and depth */
    uint64_t time_bias;                          /* an exclusive or with it makes a time an unsigned key */
    uint64_t group_text;
    uint64_t name_key, name_text; /* of the last samples that became rows */
    uint64_t huge_values;
} tmill__thread_rows;

/* Ticks are unsigned, and nanoseconds are signed. */
static inline uint64_t tmill__thread_time_bias(const tmill__table_options *options) {
    return options->seconds ? 0 : 1ULL << 63;
}

bool tmill__list_metric_names(const tmill__defs *defs, tmill__pool *names);
void tmill__thread_rows_init(tmill__thread_rows *self, const tmill__selection *selection,
                             const tmill__table_options *options, const tmill__pool *metric_names);
void tmill__thread_rows_free(tmill__thread_rows *self);

/* Names the location of the rows that follow. */
void tmill__thread_rows_lead(tmill__thread_rows *self, const tmill__location *location);

/* Adds the calls that end in a batch, to `unsorted_calls` if they are to be sorted and otherwise to `calls`. */
tmill_status tmill__add_thread_calls(tmill__thread_rows *self, tmill__location_state *location_state,
                                     tmill__batch *batch, tmill_error *err);

/* The same for the calls that are still open at the location's end. */
tmill_status tmill__add_open_thread_calls(tmill__thread_rows *self, const tmill__pairer *pairer, tmill_error *err);
void tmill__add_sorted_calls(tmill__thread_rows *self, const tmill__sortable *calls, size_t count);

/* The name of a metric's member as a sample block has it, or TMILL_NONE64 if the selection leaves it out. */
uint64_t tmill__sample_name_key(const tmill__thread_rows *self, uint64_t metric, uint64_t position);
void tmill__add_sample_rows(tmill__thread_rows *self, const tmill__sample_block *block);

#endif
