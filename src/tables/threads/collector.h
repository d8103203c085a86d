/* Collects the samples of one location at a time into blocks by name, and drops those that repeat the one before. */
#ifndef TMILL_TABLES_THREADS_COLLECTOR_H
#define TMILL_TABLES_THREADS_COLLECTOR_H

#include "tables/samples.h"
#include "tables/threads/rows.h"

/* One member of one metric on one location. */
typedef struct tmill__sample_series {
    uint64_t name;    /* as in a block, or TMILL_NONE64 if the selection leaves it out */
    uint64_t last;    /* the bits of the latest sample */
    size_t members;   /* in a metric's first series: how many it has */
    bool shares_name; /* likewise: whether two of them have the same name */
} tmill__sample_series;

/* A location's job state; all zeros to start with. */
typedef struct tmill__location_series {
    tmill__id_map first_of_metric;
    TMILL_ARRAY(tmill__sample_series) series;
} tmill__location_series;

void tmill__location_series_free(void *state);

typedef struct tmill__filling_block {
    uint64_t name;
    tmill__number_kind kind;
    size_t count, capacity;
    uint64_t *times, *values;
} tmill__filling_block;

/* One thread's collector; all zeros, with `rows` filled in, and then tmill__collector_start_group(). */
typedef struct tmill__sample_collector {
    tmill__thread_rows *rows;
    size_t block_samples;
    bool vectors;
    bool only_location;         /* of its group */
    tmill__event_places places; /* of the batch's samples */
    tmill__id_map block_of_name;
    TMILL_ARRAY(tmill__filling_block) blocks; /* those after the first `filling` are spare memory */
    size_t filling;
    size_t held; /* samples since the last tmill__collector_end_blocks() */
    tmill__packed_samples packed;
} tmill__sample_collector;

void tmill__collector_start_group(tmill__sample_collector *self, size_t locations);

/* Takes the metric events of a batch that has been through tmill__add_thread_calls(). False when memory runs out. */
bool tmill__collect_samples(tmill__sample_collector *self, tmill__location_series *state, const tmill__batch *batch);

/* Afterwards every sample is in self->packed, or in the rows if it needs no sorting. */
void tmill__collector_end_blocks(tmill__sample_collector *self);
void tmill__collector_free(tmill__sample_collector *self);

#endif
