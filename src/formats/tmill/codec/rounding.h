/* The lossy mode. All times move to the nearest point of one grid, so no event ever passes another, on any location. */
#ifndef TMILL_FORMATS_TMILL_CODEC_ROUNDING_H
#define TMILL_FORMATS_TMILL_CODEC_ROUNDING_H

#include "model/batch.h"
#include "model/clock.h"

typedef struct tmill__grid {
    uint64_t reach, step, phase; /* a step is twice the reach, plus 1 */
} tmill__grid;

/* The clock's offset is on the grid. Times rounded to nanoseconds also stay within the bound. */
static inline tmill__grid tmill__grid_make(const tmill__clock *clock, int64_t max_error_ns) {
    tmill__u128 ticks = (tmill__u128)max_error_ns * clock->resolution / TMILL_NS_PER_SECOND;
    uint64_t reach = (uint64_t)TMILL_MIN(ticks, (tmill__u128)1 << 60);
    return (tmill__grid){reach, 2 * reach + 1, clock->offset % (2 * reach + 1)};
}

/* At the two ends of the range, where the nearest point does not exist, a time stays as it is. */
static inline uint64_t tmill__round_time(const tmill__grid *grid, uint64_t time) {
    uint64_t past = (time % grid->step + grid->step - grid->phase) % grid->step;
    if (past <= grid->reach) return time >= past ? time - past : time;
    return time + (grid->step - past) > time ? time + (grid->step - past) : time;
}

static inline void tmill__round_batch(const tmill__grid *grid, tmill__batch *batch) {
    uint64_t point = tmill__round_time(grid, grid->phase);
    for (uint32_t i = 0; grid->reach && i < batch->count; i++) {
        uint64_t time = batch->time[i]; /* mostly near the point before, which needs no division */
        bool near = time >= point ? time - point <= grid->reach : point - time <= grid->reach;
        batch->time[i] = near ? point : tmill__round_time(grid, time);
        if (batch->time[i] != time) point = batch->time[i];
        if (batch->kind[i] == TMILL_EV_BUFFER_FLUSH)
            batch->words.at[batch->ref[i]] = tmill__round_time(grid, batch->words.at[batch->ref[i]]);
    }
}

#endif
