/* Joins a track's begins and ends, which come here in order of time, into calls. The open begins of each key are a
 * stack, linked through one array whose free slots are used again.
 *
 * A call is known only at its end, so a callee is known before its caller. Where both have the same times, the caller
 * has to be added first. Calls therefore wait until time moves on, and are then added from the last to the first. */
#include "formats/common/import/state.h"

#include <inttypes.h>

typedef struct {
    int64_t start;
    uint32_t region, below; /* `below` is the next in its stack or list, or TMILL_ABSENT */
    tmill__buffer attributes;
} half_call;

typedef struct {
    import_source *source;
    uint32_t track;
    TMILL_ARRAY(half_call) calls;
    tmill__map tops;      /* by key */
    uint32_t ended, free; /* the calls that ended at `now`, and the slots that are not in use */
    int64_t now;
    size_t open;
} pairing;

static void add_ended(pairing *self) {
    while (self->ended != TMILL_ABSENT) {
        uint32_t slot = self->ended;
        half_call *call = &self->calls.at[slot];
        import_check(self->source, !call->attributes.failed);
        for (tmill__unpack in = tmill__unpack_of(call->attributes.at, call->attributes.count); in.at < in.end;) {
            uint32_t attribute = (uint32_t)tmill__take_varint(&in);
            tmill__import_value(&self->source->public, attribute, tmill__take_varint(&in));
        }
        tmill__import_call(&self->source->public, self->track, call->start, self->now, call->region);
        call->attributes.count = 0;
        self->ended = call->below;
        call->below = self->free;
        self->free = slot;
    }
}

/* Moves a call to the list of those that have ended, and returns the one that was below it. */
static uint32_t end_call(pairing *self, uint32_t slot) {
    uint32_t below = self->calls.at[slot].below;
    self->calls.at[slot].below = self->ended;
    self->ended = slot;
    self->open--;
    return below;
}

static void take_half(void *context, int64_t time, uint64_t length, tmill__unpack payload) {
    pairing *self = context;
    const tmill__source *source = &self->source->public;
    uint64_t kind = tmill__take_varint(&payload), region = tmill__take_varint(&payload);
    uint64_t key = tmill__take_varint(&payload);
    uint32_t top = tmill__map_get(&self->tops, key), slot = top;
    tmill__take_varint(&payload); /* the number of attributes */
    if (time != self->now) add_ended(self);
    self->now = time;
    if (kind == IMPORT_HALF_BEGIN) {
        if (self->free == TMILL_ABSENT) {
            if (!import_check(self->source, TMILL_PUSH(self->calls, (half_call){.below = TMILL_ABSENT}))) return;
            self->free = (uint32_t)self->calls.count - 1;
        }
        half_call *call = &self->calls.at[slot = self->free];
        self->free = call->below;
        *call = (half_call){time, (uint32_t)region, top, call->attributes};
        top = slot;
        if (++self->open > TMILL_MAX_LOCATIONS && source->status == TMILL_OK)
            self->source->public.status = tmill__fail(source->err, TMILL_ERR_LIMIT, source->path, TMILL_NO_OFFSET, "%s",
                                                      "more than 4194304 calls are open at once, which is the limit");
    } else if (top == TMILL_ABSENT) {
        tmill__warn(&source->trace->diagnostics, TMILL_WARN_STRAY_LEAVE, 1, 0, (uint64_t)time,
                    "an end at %" PRId64 " ns", time);
        return;
    } else {
        top = end_call(self, slot);
    }
    tmill__buffer_add(&self->calls.at[slot].attributes, payload.at, tmill__unpack_left(&payload));
    if (top == TMILL_ABSENT)
        tmill__map_remove(&self->tops, key);
    else
        import_check(self->source, tmill__map_put(&self->tops, key, top));
}

void tmill__pair_halves(import_source *source, uint32_t track) {
    pairing self = {source, track, .ended = TMILL_ABSENT, .free = TMILL_ABSENT};
    tmill__drain_queue(source, &source->tracks.at[track].halves.runs, IMPORT_AS_ADDED, take_half, &self);
    if (self.now != source->last) add_ended(&self);
    self.now = source->last;
    for (size_t i = 0; self.tops.slots && i <= self.tops.mask; i++) {
        for (uint32_t slot = self.tops.slots[i].value; slot != TMILL_ABSENT; slot = end_call(&self, slot)) {
            int64_t start = self.calls.at[slot].start;
            tmill__warn(&source->public.trace->diagnostics, TMILL_WARN_NEVER_LEFT, 1, 0, (uint64_t)start,
                        "a begin at %" PRId64 " ns", start);
        }
    }
    add_ended(&self);
    for (size_t i = 0; i < self.calls.count; i++) free(self.calls.at[i].attributes.at);
    free(self.calls.at);
    tmill__map_free(&self.tops);
}
