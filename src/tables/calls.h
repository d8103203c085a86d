/* The tuned loop from events to rows of calls, which both layouts use. */
#ifndef TMILL_TABLES_CALLS_H
#define TMILL_TABLES_CALLS_H

#include "engine/pairing.h"
#include "tables/rows.h"

typedef TMILL_ARRAY(uint32_t) tmill__places;

/* Adds a row for each call that ends in the batch. From column `first` on, the rows have the depth, name, start, end,
 * duration and perhaps the exclusive time. The places of all other events are appended to *others. */
tmill_status tmill__add_calls(tmill__rows *rows, unsigned first, tmill__texts *texts, tmill__pairer *pairer,
                              const tmill__batch *batch, tmill__places *others, tmill_error *err);

#endif
