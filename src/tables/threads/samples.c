#include "tables/threads/samples.h"

#include <assert.h>

/* A group's merge may hold a block of each location at once. This many samples bound its memory. */
enum { MOST_MERGING = 1 << 20, LEAST_BLOCK_SAMPLES = 16 };

void tmill__location_series_free(void *state) {
    tmill__location_series *self = state;
    tmill__id_map_free(&self->first_of_metric);
    free(self->series.at);
}

void tmill__collector_free(tmill__sample_collector *self) {
    for (size_t i = 0; i < self->blocks.count; i++) {
        free(self->blocks.at[i].samples.times);
        free(self->blocks.at[i].samples.values);
    }
    free(self->blocks.at);
    tmill__id_map_free(&self->block_of_name);
    free(self->packed.bytes.at);
    free(self->packed.index.at);
}

void tmill__collector_start_group(tmill__sample_collector *self, size_t locations) {
    assert(!self->filling);
    self->only_location = locations == 1;
    self->block_samples = TMILL_MIN(TMILL_MAX(MOST_MERGING / locations, LEAST_BLOCK_SAMPLES), TMILL_MOST_BLOCK_SAMPLES);
}

/* In a group of one location, the samples of the first name come in their final order. */
static void end_block(tmill__sample_collector *self, tmill__sample_block *block) {
    if (!block->count) return;
    if (self->only_location && block->name == 0)
        tmill__add_sample_rows(self->rows, block);
    else
        tmill__pack_samples(&self->packed, block);
    block->count = 0;
}

void tmill__collector_end_blocks(tmill__sample_collector *self) {
    for (size_t i = 0; i < self->filling; i++) end_block(self, &self->blocks.at[i].samples);
    self->filling = self->held = 0;
    tmill__id_map_free(&self->block_of_name);
}

/* The name's block, with room for a sample of this kind. NULL when memory runs out. */
static __attribute__((noinline)) tmill__filling_block *make_room(tmill__sample_collector *self, uint64_t name,
                                                                 tmill__number_kind kind) {
    uint32_t place = tmill__id_map_get(&self->block_of_name, name);
    if (place == TMILL_ABSENT) {
        place = (uint32_t)self->filling;
        if (!TMILL_EXTEND(self->blocks, self->filling + 1) || !tmill__id_map_put(&self->block_of_name, name, place))
            return NULL;
        self->blocks.at[self->filling++].samples.name = name;
    }
    tmill__filling_block *block = &self->blocks.at[place];
    tmill__sample_block *samples = &block->samples;
    if (samples->count == self->block_samples || samples->kind != kind) end_block(self, samples);
    samples->kind = kind;
    if (samples->count < block->capacity) return block;
    const size_t capacity = TMILL_MIN(4 * block->capacity + LEAST_BLOCK_SAMPLES, self->block_samples);
    uint64_t *times = reallocarray(samples->times, capacity, sizeof *times);
    if (times) samples->times = times;
    uint64_t *values = times ? reallocarray(samples->values, capacity, sizeof *values) : NULL;
    if (!values) return NULL;
    samples->values = values;
    block->capacity = capacity;
    return block;
}

/* Gives the metric a series for each value of the sample, and keeps those that it had. NULL when memory runs out. */
static __attribute__((noinline)) tmill__series *add_series(const tmill__thread_rows *rows,
                                                           tmill__location_series *state,
                                                           const tmill__ev_metric *sample) {
    const uint32_t old = tmill__id_map_get(&state->first_of_metric, sample->metric);
    const size_t known = old == TMILL_ABSENT ? 0 : state->series.at[old].members, first = state->series.count;
    if (!TMILL_RESERVE(state->series, sample->count) ||
        !tmill__id_map_put(&state->first_of_metric, sample->metric, (uint32_t)first))
        return NULL;
    tmill__series *series = state->series.at + first;
    for (size_t i = 0; i < known; i++) series[i] = state->series.at[old + i];
    /* The first sample is always kept, so a series starts as if something else had come before. */
    for (size_t i = known; i < sample->count; i++)
        series[i] = (tmill__series){tmill__sample_name_key(rows, sample->metric, i), ~sample->items[2 * i + 1], 0};
    series->members = sample->count;
    state->series.count += sample->count;
    return series;
}

bool tmill__collect_samples(tmill__sample_collector *self, tmill__location_series *state, const tmill__batch *batch) {
    const uint32_t *const places = self->rows->others.places.at, *const refs = batch->ref;
    const uint64_t *const words = batch->words.at, *const times = batch->time, time_bias = self->rows->time_bias;
    const size_t events = self->rows->others.places.count, block_samples = self->block_samples;
    uint64_t metric = TMILL_NONE64, members = 0, name = TMILL_NONE64;
    tmill__series *series = NULL;
    tmill__filling_block *block = NULL; /* of `name` */
    size_t kept = 0;
    for (size_t k = 0; k < events; k++) {
        const tmill__ev_metric *sample = (const void *)(words + refs[places[k]]);
        const uint64_t count = sample->count;
        if (!count) continue;
        if (sample->metric != metric || count > members) {
            const uint32_t first = tmill__id_map_get(&state->first_of_metric, sample->metric);
            series = first != TMILL_ABSENT && count <= state->series.at[first].members
                         ? state->series.at + first
                         : add_series(self->rows, state, sample);
            if (!series) return false;
            metric = sample->metric;
            members = series->members;
        }
        for (uint64_t i = 0; i < count; i++) {
            uint64_t value = sample->items[2 * i + 1];
            if (series[i].last == value || series[i].name == TMILL_NONE64) continue;
            series[i].last = value;
            const tmill__number_kind kind = tmill__normalize_number(sample->items[2 * i], &value);
            if (series[i].name != name) {
                name = series[i].name;
                const uint32_t place = tmill__id_map_get(&self->block_of_name, name);
                block = place == TMILL_ABSENT ? NULL : &self->blocks.at[place];
            }
            if (TMILL_UNLIKELY(!block || block->samples.kind != kind ||
                               block->samples.count >= TMILL_MIN(block->capacity, block_samples)) &&
                !(block = make_room(self, name, kind)))
                return false;
            const size_t at = block->samples.count++;
            block->samples.times[at] = times[places[k]] ^ time_bias;
            block->samples.values[at] = value;
            kept++;
        }
    }
    self->held += kept;
    return true;
}
