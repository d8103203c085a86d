/* The values of metric events, as both layouts read them. */
#ifndef TMILL_TABLES_SAMPLES_H
#define TMILL_TABLES_SAMPLES_H

#include "base/bytes.h"
#include "tables/event_places.h"

/* Lists the batch's metric events. False when memory runs out. */
bool tmill__find_samples(tmill__event_places *places, const tmill__batch *batch);

static inline const tmill__ev_metric *tmill__sample_at(const tmill__batch *batch, uint32_t event) {
    return (const void *)(batch->words.at + batch->ref[event]);
}

/* Whether a typed value's bits are those of an int64 or a double as they stand. */
static inline bool tmill__is_plain_number(uint64_t type, uint64_t bits) {
    return type == TMILL_VALUE_TYPE_DOUBLE || type == TMILL_VALUE_TYPE_INT64 ||
           (type == TMILL_VALUE_TYPE_UINT64 && bits <= INT64_MAX);
}

/* Turns the bits of a typed value into those of an int64, a double or a uint64, and returns which. */
static inline tmill__number_kind tmill__normalize_number(uint64_t type, uint64_t *bits) {
    if (TMILL_LIKELY(tmill__is_plain_number(type, *bits)))
        return type == TMILL_VALUE_TYPE_DOUBLE ? TMILL_NUMBER_REAL : TMILL_NUMBER_INTEGER;
    int64_t integer = 0;
    double real = 0;
    const tmill__number_kind kind = tmill__value_number(type, *bits, &integer, &real);
    if (kind != TMILL_NUMBER_HUGE) *bits = kind == TMILL_NUMBER_REAL ? tmill__real_bits(real) : (uint64_t)integer;
    return kind;
}

/* A run has few enough events to stay in the first-level cache while each of its members is copied. */
enum { TMILL_MOST_RUN_EVENTS = 128, TMILL_LEAST_RUN_EVENTS = 8 };

/* Tracers write long runs of samples with the same metric and number of values. */
typedef struct tmill__sample_run {
    size_t count;
    const tmill__ev_metric *samples[TMILL_MOST_RUN_EVENTS];
} tmill__sample_run;

/* Whether the sample at the place `next` starts a run that is worth taking as one. */
static inline bool tmill__starts_sample_run(const tmill__batch *batch, const uint32_t *next, const uint32_t *end) {
    if (end - next < TMILL_LEAST_RUN_EVENTS) return false;
    const uint64_t metric = tmill__sample_at(batch, *next)->metric;
    for (size_t i = 1; i < TMILL_LEAST_RUN_EVENTS; i++)
        if (tmill__sample_at(batch, next[i])->metric != metric) return false;
    return true;
}

/* Finds the run that the first of `most` places starts, and copies its times. */
void tmill__find_sample_run(tmill__sample_run *run, const tmill__batch *batch, const uint32_t *places, size_t most,
                            uint64_t *times);

/* Copies one member's values to every `stride`th word. False unless all are plain numbers of this type. */
bool tmill__copy_member(const tmill__sample_run *run, size_t member, uint64_t type, uint64_t *out, size_t stride);

#endif
