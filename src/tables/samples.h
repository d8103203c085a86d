/* The values of metric events, as both layouts read them. */
#ifndef TMILL_TABLES_SAMPLES_H
#define TMILL_TABLES_SAMPLES_H

#include "base/bytes.h"
#include "model/batch.h"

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

#endif
