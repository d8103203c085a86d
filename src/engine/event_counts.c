#include "engine/event_counts.h"

typedef struct {
    tmill__event_counts own, *total;
} counter;

static bool start_counter(void *worker, void *total) {
    *(counter *)worker = (counter){.own.first = UINT64_MAX, .total = total};
    return true;
}

void tmill__event_counts_merge(tmill__event_counts *event_counts, const tmill__event_counts *other) {
    event_counts->events += other->events;
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++) event_counts->kinds[kind] += other->kinds[kind];
    event_counts->first = TMILL_MIN(event_counts->first, other->first);
    event_counts->last = TMILL_MAX(event_counts->last, other->last);
}

static void stop_counter(void *worker) {
    tmill__event_counts_merge(((counter *)worker)->total, &((counter *)worker)->own);
}

/* Adds the events of one kind. In blocks whose counts fit a byte, this becomes vector code. */
static uint32_t count_kind(tmill__event_counts *event_counts, const tmill__batch *batch, uint8_t kind) {
    enum { BLOCK = 128 };
    const uint8_t *kinds = batch->kind;
    uint32_t count = 0, i = 0;
    for (; i + BLOCK <= batch->count; i += BLOCK, kinds += BLOCK) {
        uint8_t in_block = 0;
        for (unsigned k = 0; k < BLOCK; k++) in_block = (uint8_t)(in_block + (kinds[k] == kind));
        count += in_block;
    }
    for (; i < batch->count; i++) count += batch->kind[i] == kind;
    event_counts->kinds[kind] += count;
    return count;
}

void tmill__event_counts_add(tmill__event_counts *event_counts, const tmill__batch *batch) {
    bool seen[TMILL_KINDS] = {false};
    event_counts->events += batch->count;
    event_counts->first = TMILL_MIN(event_counts->first, batch->time[0]);
    event_counts->last = TMILL_MAX(event_counts->last, batch->time[batch->count - 1]);
    /* A batch has few kinds, and they show early. */
    for (uint32_t i = 0, left = batch->count; left; i++) {
        if (seen[batch->kind[i]]) continue;
        seen[batch->kind[i]] = true;
        left -= count_kind(event_counts, batch, batch->kind[i]);
    }
}

static tmill_status count_batch(void *worker, const tmill__task *task, tmill__location_state *location_state,
                                tmill__batch *batch) {
    tmill__event_counts_add(&((counter *)worker)->own, batch);
    return TMILL_OK;
}

tmill_status tmill__count_events(const tmill__run *run, bool recount, tmill__event_counts *event_counts,
                                 tmill_error *err) {
    static const tmill__job job = {
        .worker_size = sizeof(counter), .start = start_counter, .stop = stop_counter, .feed = count_batch};
    tmill__trace *trace = run->selection->trace;
    tmill_status status = TMILL_OK;
    bool stored = false;
    if (!recount && trace->format->stored_event_counts && tmill__selects_all(run->selection))
        status = trace->format->stored_event_counts(trace, event_counts, &stored, err);
    if (!stored) *event_counts = (tmill__event_counts){.first = UINT64_MAX};
    if (status == TMILL_OK && !stored) status = tmill__scan_all(run, &job, event_counts, err);
    if (!event_counts->events) event_counts->first = event_counts->last = run->selection->trace->clock.offset;
    return status;
}
