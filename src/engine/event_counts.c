#include "engine/event_counts.h"

#include "base/cpu.h"

#include <assert.h>

typedef struct {
    tmill__event_counts own, *total;
} event_counter;

static bool start_counter(void *worker, void *total) {
    *(event_counter *)worker = (event_counter){.own.first = UINT64_MAX, .total = total};
    return true;
}

void tmill__event_counts_merge(tmill__event_counts *event_counts, const tmill__event_counts *other) {
    event_counts->events += other->events;
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++) event_counts->kinds[kind] += other->kinds[kind];
    event_counts->first = TMILL_MIN(event_counts->first, other->first);
    event_counts->last = TMILL_MAX(event_counts->last, other->last);
}

static void stop_counter(void *worker) {
    tmill__event_counts_merge(((event_counter *)worker)->total, &((event_counter *)worker)->own);
}

/* In blocks whose counts fit a byte, this becomes vector code. */
TMILL_INLINE uint32_t count_kind(const uint8_t *kinds, uint32_t size, uint8_t kind) {
    enum { BLOCK = 224 };
    uint32_t count = 0;
    for (; size >= BLOCK; size -= BLOCK, kinds += BLOCK) {
        uint8_t in_block = 0;
        for (unsigned k = 0; k < BLOCK; k++) in_block = (uint8_t)(in_block + (kinds[k] == kind));
        count += in_block;
    }
    for (uint32_t i = 0; i < size; i++) count += kinds[i] == kind;
    return count;
}

/* A batch has few kinds, and they show early, so each gets a pass of its own. */
TMILL_INLINE void count_each_kind(const uint8_t *kinds, uint32_t size, uint64_t *totals) {
    bool seen[TMILL_KINDS] = {false};
    for (uint32_t i = 0, left = size; left; i++) {
        if (seen[kinds[i]]) continue;
        const uint32_t count = count_kind(kinds + i, size - i, kinds[i]);
        seen[kinds[i]] = true;
        totals[kinds[i]] += count;
        left -= count;
    }
}
TMILL_TWINS(count_kinds, count_each_kind, (const uint8_t *kinds, uint32_t size, uint64_t *totals),
            (kinds, size, totals))

void tmill__event_counts_add(tmill__event_counts *event_counts, const tmill__batch *batch) {
    assert(batch->count);
    event_counts->events += batch->count;
    event_counts->first = TMILL_MIN(event_counts->first, batch->time[0]);
    event_counts->last = TMILL_MAX(event_counts->last, batch->time[batch->count - 1]);
    count_kinds(tmill__has_avx2(), batch->kind, batch->count, event_counts->kinds);
}

static tmill_status count_batch(void *worker, const tmill__task *task, tmill__location_state *location_state,
                                tmill__batch *batch) {
    tmill__location_clamp(location_state, batch);
    tmill__event_counts_add(&((event_counter *)worker)->own, batch);
    return TMILL_OK;
}

tmill_status tmill__count_events(const tmill__run *run, bool recount, tmill__event_counts *event_counts,
                                 tmill_error *err) {
    static const tmill__job job = {.as_stored = true,
                                   .worker_size = sizeof(event_counter),
                                   .start = start_counter,
                                   .stop = stop_counter,
                                   .feed = count_batch};
    tmill__trace *trace = run->selection->trace;
    tmill_status status = TMILL_OK;
    bool stored = false;
    if (!recount && trace->format->stored_event_counts && tmill__selects_all(run->selection))
        status = trace->format->stored_event_counts(trace, event_counts, &stored, err);
    if (!stored) *event_counts = (tmill__event_counts){.first = UINT64_MAX};
    if (status == TMILL_OK && !stored) status = tmill__scan_all(run, &job, event_counts, err);
    event_counts->from_summary = stored;
    if (!event_counts->events) event_counts->first = event_counts->last = run->selection->trace->clock.offset;
    return status;
}
