/* The location is read once more, through a window that starts where the job's ends. That window begins by entering the
 * very calls that were cut, so they are the first of its pairing. */
#include "engine/late_attributes.h"

typedef struct {
    tmill__open_attributes *out;
    size_t open; /* how many of the cut calls have not ended yet */
    const tmill__batch *batch;
    size_t list;
    bool failed;
} leave_search;

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    leave_search *self = job;
    tmill__open_attributes *out = self->out;
    if (TMILL_LIKELY(frame->ordinal >= out->calls.count)) return;
    const tmill__event event = tmill__batch_event(self->batch, i, &self->list);
    self->open--;
    self->failed |= !TMILL_RESERVE(out->items, event.attribute_count + 1);
    if (self->failed) return;
    out->calls.at[frame->ordinal] = (tmill__attributed_call){.first = out->items.count, .count = event.attribute_count};
    for (uint32_t k = 0; k < event.attribute_count; k++) out->items.at[out->items.count++] = event.attributes[k];
}

static tmill_status read_leaves(leave_search *self, tmill__location_state *later, void *cursor, tmill_error *err) {
    const tmill__trace *trace = later->selection->trace;
    tmill__batch read = {0};
    tmill_status status = TMILL_OK;
    later->pairer.keeps_overlaps = true;
    while (status == TMILL_OK && self->open && !self->failed) {
        tmill__batch *batch = &read;
        status = tmill__batch_reset(batch, TMILL_BATCH_EVENTS) ? tmill__check_cancel(trace->cancel, err)
                                                               : tmill__no_memory(err);
        if (status == TMILL_OK) status = trace->format->next(cursor, batch, err);
        if (status != TMILL_OK || !batch->count) break;
        status = tmill__location_select(later, &batch, err);
        self->batch = batch;
        self->list = 0;
        if (status == TMILL_OK)
            status = tmill__pair(&later->pairer, batch, 0, batch->count, self, tmill__skip_event, on_leave,
                                 tmill__skip_event, err);
    }
    tmill__batch_free(&read);
    return self->failed ? tmill__no_memory(err) : status;
}

tmill_status tmill__find_late_attributes(const tmill__location_state *location_state, size_t open,
                                         tmill__open_attributes *out, tmill_error *err) {
    tmill__selection rest = *location_state->selection;
    tmill__trace *trace = rest.trace;
    if (!open || !rest.keeps_attributes) return TMILL_OK;
    if (!TMILL_EXTEND(out->calls, open)) return tmill__no_memory(err);
    rest.from = rest.until + 1;
    rest.until = UINT64_MAX;
    const tmill__location *whole = &trace->locations.at[location_state->location->index];
    tmill__location location = *whole;
    if (rest.narrowed && location_state->location != whole)
        trace->format->narrow(trace, rest.from, rest.until, &location);

    tmill__location_state later = {0};
    const tmill__range range = {&location, location.first_chunk, location.chunks, false};
    void *cursor = NULL;
    tmill_status status = tmill__location_start(&later, &rest, &location, location_state->form)
                              ? trace->format->seek(trace, &range, &cursor, err)
                              : tmill__no_memory(err);
    if (status == TMILL_OK) status = tmill__location_resume(&later, cursor, err);
    if (status == TMILL_OK) status = read_leaves(&(leave_search){.out = out, .open = open}, &later, cursor, err);
    if (cursor) trace->format->close_cursor(cursor);
    tmill__location_state_free(&later);
    /* A window may well be chosen to end before some damage. A leave beyond that is as good as missing. */
    return status == TMILL_ERR_DAMAGED ? TMILL_OK : status;
}
