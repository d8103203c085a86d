/* Each member's values are copied from a run of samples to the block of its name in a loop of their own, and repeats
 * are dropped afterwards. Where blocks end depends on the task's events alone, and not on what the thread did before,
 * because it decides where pages end. */
#include "tables/threads/collector.h"

#include "base/cpu.h"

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
        free(self->blocks.at[i].times);
        free(self->blocks.at[i].values);
    }
    free(self->blocks.at);
    free(self->places.at);
    tmill__id_map_free(&self->block_of_name);
    free(self->packed.bytes.at);
    free(self->packed.index.at);
}

void tmill__collector_start_group(tmill__sample_collector *self, size_t locations) {
    assert(!self->filling);
    self->vectors = tmill__has_avx2();
    self->only_location = locations == 1;
    self->block_samples = TMILL_MIN(TMILL_MAX(MOST_MERGING / locations, LEAST_BLOCK_SAMPLES), TMILL_MOST_BLOCK_SAMPLES);
}

/* In a group of one location, the samples of the first name come in their final order. */
static void end_block(tmill__sample_collector *self, tmill__filling_block *block) {
    if (!block->count) return;
    const tmill__sample_block samples = {block->name,   block->kind, block->count, block->times,
                                         block->values, false,       false};
    if (self->only_location && block->name == 0)
        tmill__add_sample_rows(self->rows, &samples);
    else
        tmill__pack_samples(&self->packed, &samples);
    block->count = 0;
}

void tmill__collector_end_blocks(tmill__sample_collector *self) {
    for (size_t i = 0; i < self->filling; i++) end_block(self, &self->blocks.at[i]);
    self->filling = self->held = 0;
    tmill__id_map_free(&self->block_of_name);
}

static __attribute__((noinline)) tmill__filling_block *make_room(tmill__sample_collector *self, uint64_t name,
                                                                 tmill__number_kind kind, size_t more) {
    uint32_t place = tmill__id_map_get(&self->block_of_name, name);
    if (place == TMILL_ABSENT) {
        place = (uint32_t)self->filling;
        if (!TMILL_EXTEND(self->blocks, self->filling + 1) || !tmill__id_map_put(&self->block_of_name, name, place))
            return NULL;
        self->blocks.at[self->filling++].name = name;
    }
    tmill__filling_block *block = &self->blocks.at[place];
    if (block->count + more > self->block_samples || block->kind != kind) end_block(self, block);
    block->kind = kind;
    if (block->count + more <= block->capacity) return block;
    const size_t capacity = TMILL_MIN(2 * (block->count + more), self->block_samples);
    uint64_t *times = reallocarray(block->times, capacity, sizeof *times);
    if (times) block->times = times;
    uint64_t *values = times ? reallocarray(block->values, capacity, sizeof *values) : NULL;
    if (!values) return NULL;
    block->values = values;
    block->capacity = capacity;
    return block;
}

/* The name's block, with room for `more` samples of this kind, which fit an empty one. NULL when memory runs out. */
TMILL_INLINE tmill__filling_block *find_block(tmill__sample_collector *self, uint64_t name, tmill__number_kind kind,
                                              size_t more) {
    const uint32_t place = tmill__id_map_get(&self->block_of_name, name);
    if (TMILL_LIKELY(place != TMILL_ABSENT)) {
        tmill__filling_block *block = &self->blocks.at[place];
        if (TMILL_LIKELY(block->kind == kind && block->count + more <= TMILL_MIN(block->capacity, self->block_samples)))
            return block;
    }
    return make_room(self, name, kind, more);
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

/* `item` is a value after its type. */
TMILL_INLINE bool collect_value(tmill__sample_collector *self, tmill__sample_series *series, uint64_t time,
                                const uint64_t *item) {
    uint64_t value = item[1];
    if (value == series->last) return true;
    series->last = value;
    tmill__filling_block *block = find_block(self, series->name, tmill__normalize_number(item[0], &value), 1);
    if (!block) return false;
    block->times[block->count] = time;
    block->values[block->count++] = value;
    self->held++;
    return true;
}

TMILL_INLINE void compare_neighbours(const uint64_t *values, size_t count, uint64_t *repeats) {
    uint64_t any = 0;
    for (size_t i = 1; i < count; i++) any |= values[i] == values[i - 1] ? UINT64_MAX : 0;
    *repeats = any;
}
TMILL_TWINS(find_repeats, compare_neighbours, (const uint64_t *values, size_t count, uint64_t *repeats),
            (values, count, repeats))

/* Keeps the values that differ from the one before, gives them their times, and returns how many there are. */
static size_t drop_repeats(bool vectors, uint64_t *restrict values, uint64_t *restrict kept_times,
                           const uint64_t *times, size_t count, uint64_t last) {
    uint64_t repeats = values[0] == last;
    if (!repeats) find_repeats(vectors, values, count, &repeats);
    if (!repeats) {
        memcpy(kept_times, times, count * sizeof *times);
        return count;
    }
    /* Each sample is stored, and a repeat is then overwritten, since a branch on it would often be mispredicted. */
    size_t kept = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = values[i];
        kept_times[kept] = times[i];
        values[kept] = value;
        kept += value != last;
        last = value;
    }
    return kept;
}

static bool collect_member(tmill__sample_collector *self, tmill__sample_series *series, const tmill__sample_run *run,
                           const uint64_t *times, size_t member) {
    const uint64_t *const item = &run->samples[0]->items[2 * member];
    if (tmill__is_plain_number(item[0], item[1])) {
        const tmill__number_kind kind = item[0] == TMILL_VALUE_TYPE_DOUBLE ? TMILL_NUMBER_REAL : TMILL_NUMBER_INTEGER;
        tmill__filling_block *block = find_block(self, series->name, kind, run->count);
        if (!block) return false;
        uint64_t *const values = block->values + block->count;
        if (tmill__copy_member(run, member, item[0], values, 1)) {
            const uint64_t before = series->last;
            series->last = values[run->count - 1];
            const size_t kept =
                drop_repeats(self->vectors, values, block->times + block->count, times, run->count, before);
            block->count += kept;
            self->held += kept;
            return true;
        }
    }
    for (size_t i = 0; i < run->count; i++)
        if (!collect_value(self, series, times[i], &run->samples[i]->items[2 * member])) return false;
    return true;
}

/* Takes the run that the first of `most` places starts, and returns its length; or 0 when memory runs out. */
static __attribute__((noinline)) size_t collect_run(tmill__sample_collector *self, tmill__sample_series *series,
                                                    const tmill__batch *batch, const uint32_t *places, size_t most) {
    tmill__sample_run run;
    uint64_t times[TMILL_MOST_RUN_EVENTS];
    tmill__find_sample_run(&run, batch, places, TMILL_MIN(most, self->block_samples / 2), times);
    for (size_t i = 0; i < run.samples[0]->count; i++)
        if (series[i].name != TMILL_NONE64 && !collect_member(self, &series[i], &run, times, i)) return 0;
    return run.count;
}

bool tmill__collect_samples(tmill__sample_collector *self, tmill__location_series *state, const tmill__batch *batch) {
    if (!tmill__find_samples(&self->places, batch)) return false;
    const uint32_t *next = self->places.at, *const end = next + self->places.count;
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
        if (!series->shares_name && tmill__starts_sample_run(batch, next, end)) {
            const size_t taken = collect_run(self, series, batch, next, (size_t)(end - next));
            if (!taken) return false;
            next += taken;
            continue;
        }
        const uint64_t time = batch->time[*next++];
        for (size_t i = 0; i < sample->count; i++)
            if (series[i].name != TMILL_NONE64 && !collect_value(self, &series[i], time, &sample->items[2 * i]))
                return false;
    }
    return true;
}
