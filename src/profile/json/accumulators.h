/* Numbers added up under names, and written as JSON in the order of the names. */
#ifndef TMILL_PROFILE_JSON_ACCUMULATORS_H
#define TMILL_PROFILE_JSON_ACCUMULATORS_H

#include "base/json_writer.h"

typedef struct tmill__sums {
    uint32_t name;
    uint64_t values[6];
} tmill__sums;

/* All zeros is empty. */
typedef struct tmill__named_sums {
    tmill__pool names;
    TMILL_ARRAY(tmill__sums) rows;
    tmill__sums lost; /* takes the numbers once memory has run out */
    tmill__buffer scratch;
} tmill__named_sums;

/* The values under a name, until the next call. Not after sorting. */
uint64_t *tmill__accumulator_row(tmill__named_sums *accumulators, const char *name);
void tmill__accumulators_sort(tmill__named_sums *accumulators);

/* An object for each name, if there are any, with the values from `first` on under `names`, which ends with NULL. */
void tmill__add_sums(tmill__json *json, const char *key, const tmill__named_sums *accumulators, size_t first,
                     const char *const *names, bool zeros);

/* Releases them, and passes any failure on to the JSON. */
void tmill__accumulators_end(tmill__named_sums *accumulators, tmill__json *json);

#endif
