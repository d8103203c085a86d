/* Tracers write long runs of samples of one metric. Such a run is checked once, and then each member's values are
 * copied to the block of its name in a loop of their own. Where blocks end depends on the task's events alone, and not
 * on what the thread did before, because it decides where pages end. */
#include "tables/threads/collector.h"

#include "tables/samples.h"

#include <assert.h>

/* A group's merge may hold a block of each location at once. This many samples bound its memory. */
enum { MOST_MERGING = 1 << 20, LEAST_BLOCK_SAMPLES = 16 };

enum { RUN_WORDS = 2048 }; /* a run stays in the first-level cache while its members are copied */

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

/* The name's block, for samples of this kind, with room for `more` or to its limit. NULL when memory runs out. */
static tmill__filling_block *make_room(tmill__sample_collector *self, uint64_t name, tmill__number_kind kind,
                                       size_t more) {
    uint32_t place = tmill__id_map_get(&self->block_of_name, name);
    if (place == TMILL_ABSENT) {
        place = (uint32_t)self->filling;
        if (!TMILL_EXTEND(self->blocks, self->filling + 1) || !tmill__id_map_put(&self->block_of_name, name, place))
            return NULL;
        self->blocks.at[self->filling++].samples.name = name;
    }
    tmill__filling_block *block = &self->blocks.at[place];
    tmill__sample_block *samples = &block->samples;
    /* A nearly full block ends too, so that a run of repeats is not taken a few samples at a time. */
    if (samples->count > self->block_samples - self->block_samples / 8 || samples->kind != kind)
        end_block(self, samples);
    samples->kind = kind;
    const size_t needed = TMILL_MIN(samples->count + more, self->block_samples);
    if (needed <= block->capacity) return block;
    const size_t capacity = TMILL_MIN(2 * needed, self->block_samples);
    uint64_t *times = reallocarray(samples->times, capacity, sizeof *times);
    if (times) samples->times = times;
    uint64_t *values = times ? reallocarray(samples->values, capacity, sizeof *values) : NULL;
    if (!values) return NULL;
    samples->values = values;
    block->capacity = capacity;
    return block;
}

/* Gives the metric a series for each value of the sample, and keeps those that it had. NULL when memory runs out. */
static __attribute__((noinline)) tmill__sample_series *
add_series(const tmill__thread_rows *rows, tmill__location_series *state, const tmill__ev_metric *sample) {
    const uint32_t old = tmill__id_map_get(&state->first_of_metric, sample->metric);
    const size_t known = old == TMILL_ABSENT ? 0 : state->series.at[old].members, first = state->series.count;
    if (!TMILL_RESERVE(state->series, sample->count) ||
        !tmill__id_map_put(&state->first_of_metric, sample->metric, (uint32_t)first))
        return NULL;
    tmill__sample_series *series = state->series.at + first;
    for (size_t i = 0; i < known; i++) series[i] = state->series.at[old + i];
    /* The first sample is always kept, so a series starts as if something else had come before. */
    for (size_t i = known; i < sample->count; i++)
        series[i] = (tmill__sample_series){tmill__sample_name_key(rows, sample->metric, i), ~sample->items[2 * i + 1],
                                           0, false};
    series->members = sample->count;
    for (size_t i = 1; i < sample->count; i++)
        for (size_t k = 0; k < i; k++)
            series->shares_name |= series[i].name == series[k].name && series[i].name != TMILL_NONE64;
    state->series.count += sample->count;
    return series;
}

/* `model` has `count` values, all plain. */
TMILL_INLINE const uint32_t *skip_alike(const tmill__batch *batch, const tmill__ev_metric *model, uint64_t count,
                                        const uint32_t *next, const uint32_t *end) {
    for (; next < end; next++) {
        const tmill__ev_metric *sample = tmill__sample_at(batch, *next);
        if (sample->metric != model->metric || sample->count != count) break;
        uint64_t differs = 0;
        for (uint64_t i = 0; i < 2 * count; i += 2) {
            const uint64_t type = model->items[i];
            differs |= (sample->items[i] ^ type) | (sample->items[i + 1] >> 63 & (type == TMILL_VALUE_TYPE_UINT64));
        }
        if (differs) break;
    }
    return next;
}

/* Returns the end of the run that the event at `first` starts: the events with its metric and types, whose values are
 * all plain. Any event is at least a run of its own. */
static const uint32_t *find_run_end(const tmill__batch *batch, const uint32_t *first, const uint32_t *end) {
    const tmill__ev_metric *model = tmill__sample_at(batch, *first);
    const uint32_t *next = first + 1;
    if (next == end || tmill__sample_at(batch, *next)->metric != model->metric) return next;
    for (uint64_t i = 0; i < model->count; i++)
        if (!tmill__is_plain_number(model->items[2 * i], model->items[2 * i + 1])) return next;
    end = next + TMILL_MIN((size_t)(end - next), RUN_WORDS / (2 + 2 * model->count));
    return model->count == 1 ? skip_alike(batch, model, 1, next, end)
                             : skip_alike(batch, model, model->count, next, end);
}

/* Takes one member's values from a run of events. Only a run of one event can have a value that is not plain. */
static bool collect_member(tmill__sample_collector *self, tmill__sample_series *series, const tmill__batch *batch,
                           const uint32_t *next, const uint32_t *end, size_t member) {
    const uint64_t *const words = batch->words.at, *const event_times = batch->time, time_bias = self->rows->time_bias;
    const uint32_t *const refs = batch->ref;
    const uint64_t *const first_item = &tmill__sample_at(batch, *next)->items[2 * member];
    uint64_t last = series->last, first_value = first_item[1];
    if (next + 1 == end && first_value == last) return true;
    const tmill__number_kind kind = tmill__normalize_number(first_item[0], &first_value);
    while (next < end) {
        tmill__filling_block *block = make_room(self, series->name, kind, (size_t)(end - next));
        if (!block) return false;
        uint64_t *const times = block->samples.times, *const values = block->samples.values;
        const size_t before = block->samples.count, room = self->block_samples - before;
        size_t count = before;
        /* Each sample is stored, and a repeat is then overwritten, since a branch on it would often be mispredicted. */
        for (const uint32_t *const stop = next + TMILL_MIN(room, (size_t)(end - next)); next < stop; next++) {
            const uint64_t value = ((const tmill__ev_metric *)(words + refs[*next]))->items[2 * member + 1];
            times[count] = event_times[*next] ^ time_bias;
            values[count] = value;
            count += value != last;
            last = value;
        }
        if (first_value != first_item[1]) values[before] = first_value;
        block->samples.count = count;
        self->held += count - before;
    }
    series->last = last;
    return true;
}

bool tmill__collect_samples(tmill__sample_collector *self, tmill__location_series *state, const tmill__batch *batch) {
    const uint32_t *next = self->rows->others.places.at, *const end = next + self->rows->others.places.count;
    while (next < end) {
        const tmill__ev_metric *sample = tmill__sample_at(batch, *next);
        if (!sample->count) {
            next++;
            continue;
        }
        const uint32_t first = tmill__id_map_get(&state->first_of_metric, sample->metric);
        tmill__sample_series *series = first != TMILL_ABSENT && sample->count <= state->series.at[first].members
                                           ? state->series.at + first
                                           : add_series(self->rows, state, sample);
        if (!series) return false;
        /* Members with one name share a block, which stays in the order of time only if they take turns. */
        const uint32_t *const run_end = series->shares_name ? next + 1 : find_run_end(batch, next, end);
        for (size_t i = 0; i < sample->count; i++)
            if (series[i].name != TMILL_NONE64 && !collect_member(self, &series[i], batch, next, run_end, i))
                return false;
        next = run_end;
    }
    return true;
}
