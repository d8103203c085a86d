/* The loop from events to rows of calls, which both layouts use. */
#ifndef TMILL_TABLES_CALLS_H
#define TMILL_TABLES_CALLS_H

#include "engine/pairing.h"
#include "tables/rows.h"

/* Adds a row for each call that ends in the batch. From column `first` on, the rows have
 * the depth, name, start, end, duration and perhaps the exclusive time. */
tmill_status tmill__add_calls(tmill__rows *rows, unsigned first, tmill__texts *texts, tmill__pairer *pairer,
                              const tmill__batch *batch, tmill_error *err);

/* A call's id is unique without knowing how many calls other locations have, and small enough to survive in a double.
 * The frame that stands for no call gives TMILL_NONE64. */
static inline uint64_t tmill__call_id(const tmill__pairer *pairer, const tmill__frame *frame) {
    if (frame->ordinal == TMILL_NONE64) return TMILL_NONE64;
    return frame->ordinal * pairer->trace->locations.count + pairer->location->index;
}

#define TMILL_STRAY_LEAVE (TMILL_NONE64 - 1)

/* The same for rows that go on with the call's id, its parent's id and its region. For each event, `call_ids` gets the
 * id of the call that it belongs to, or TMILL_STRAY_LEAVE for a leave that ends none. */
tmill_status tmill__add_calls_with_ids(tmill__rows *rows, unsigned first, tmill__texts *texts, tmill__pairer *pairer,
                                       const tmill__batch *batch, uint64_t *call_ids, tmill_error *err);

#endif
