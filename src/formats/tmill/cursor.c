/* Reading a location's segments in order, and finding those that a window of time needs. */
#include "formats/tmill/cursor.h"

#include "formats/tmill/container/opening.h"

static void close_chunk(tmill__cursor *self) {
    if (self->loaded != self->own) tmill__release_block(self->archive, self->loaded);
    if (self->lean) tmill__free_loaded(self->own), self->own = NULL;
    self->loaded = NULL;
    self->event = self->last_event = 0;
}

void tmill__tmill_close_cursor(void *opaque) {
    tmill__cursor *self = opaque;
    close_chunk(self);
    tmill__loader_free(&self->loader);
    tmill__free_loaded(self->own);
    free(self->context_readers.at);
    free(self);
}

tmill_status tmill__tmill_seek(tmill__trace *trace, const tmill__range *range, void **opaque, tmill_error *err) {
    static const tmill__chunk none;
    size_t count = 0;
    if (!*opaque && !(*opaque = calloc(1, sizeof(tmill__cursor)))) return tmill__no_memory(err);
    tmill__cursor *self = *opaque;
    self->trace = trace;
    self->archive = trace->state;
    close_chunk(self);
    self->mapping = tmill__mapping_of(self->archive, range->location->id);
    self->chunks = tmill__chunks_of(self->archive, range->location->id, &count);
    if (!count) self->chunks = &none;
    self->next = self->chunks + TMILL_MIN(range->first, count);
    self->end = self->chunks + TMILL_MIN(range->end, count);
    self->lean = range->lean;
    self->after_gap = false;
    return TMILL_OK;
}

/* A lean cursor keeps no loader, and so no columns. */
static tmill_status load_own(tmill__cursor *self, const tmill__chunk *chunk, bool apart, tmill_error *err) {
    if (!self->own && !(self->own = calloc(1, sizeof *self->own))) return tmill__no_memory(err);
    tmill_status status = tmill__load_block(self->archive, &self->loader, chunk, apart,
                                            self->lean ? TMILL_TO_EVENTS : TMILL_TO_COLUMNS, self->own, err);
    if (status == TMILL_OK && !self->lean && !tmill__open_context_readers(self)) return tmill__no_memory(err);
    if (status == TMILL_OK) self->loaded = self->own;
    return status;
}

static tmill_status open_chunk(tmill__cursor *self, tmill_error *err) {
    const tmill__chunk *chunk = self->next++;
    const tmill__block_place *place = &self->archive->blocks.at[chunk->block];
    const bool apart = place->separated;
    close_chunk(self);
    tmill_status status = apart || place->segments == 1
                              ? load_own(self, chunk, apart, err)
                              : tmill__acquire_block(self->trace, &self->loader, chunk, &self->loaded, err);
    if (self->lean) tmill__loader_free(&self->loader);
    self->segment = self->loaded ? &self->loaded->block.segments.at[apart ? 0 : chunk->segment] : NULL;
    if (self->segment && self->segment->location == chunk->location && self->segment->events == chunk->events) {
        self->event = self->segment->first_event;
        self->last_event = self->event + self->segment->events;
        self->value = self->segment->first_value;
        return TMILL_OK;
    }
    if (status == TMILL_OK) status = tmill__refuse_block(self->archive, chunk, err);
    self->segment = NULL;
    self->after_gap = true;
    tmill__warn_skips(&self->trace->diagnostics, chunk->location);
    return tmill__salvage(self->trace, status, err);
}

tmill_status tmill__tmill_next(void *opaque, tmill__batch *batch, tmill_error *err) {
    tmill__cursor *self = opaque;
    tmill_status status = TMILL_OK;
    while (status == TMILL_OK && !batch->count && (self->event < self->last_event || self->next < self->end))
        if (self->event == self->last_event)
            status = open_chunk(self, err);
        else if (!tmill__fill_batch(self, batch))
            status = tmill__no_memory(err);
    batch->after_gap = self->after_gap;
    self->after_gap = false;
    if (self->event == self->last_event) close_chunk(self);
    if (self->mapping) tmill__mapping_apply(self->mapping, batch);
    return status;
}

static uint64_t latest_time(const tmill__mapping *mapping, const tmill__chunk *chunk) {
    return mapping ? tmill__mapping_time(mapping, chunk->greatest_time) : chunk->greatest_time;
}

void tmill__tmill_narrow(const tmill__trace *trace, uint64_t from, uint64_t until, tmill__location *location) {
    const tmill__mapping *mapping = tmill__mapping_of(trace->state, location->id);
    size_t count = 0, first = 0, last = 0;
    const tmill__chunk *chunks = tmill__chunks_of(trace->state, location->id, &count);
    if (!count) return;
    for (size_t i = 0; i < count; i++) /* a stray time hides the chunk's true end */
        if (tmill__is_stray_time(trace, latest_time(mapping, &chunks[i]))) return;
    while (first < count && latest_time(mapping, &chunks[first]) < from) first++;
    /* The first event after the window is needed too, since it closes the calls. */
    for (last = first; last + 1 < count && latest_time(mapping, &chunks[last]) <= until;) last++;
    while (first && first < count && chunks[first].pairing_version != TMILL_PAIRING_VERSION) first--;
    location->first_chunk = first;
    location->chunks = last + 1;
    location->estimated_bytes = location->estimated_bytes / count * (last + 1 - first);
}

tmill_status tmill__tmill_resume(void *opaque, tmill__location_state *location_state, tmill_error *err) {
    tmill__cursor *self = opaque;
    for (const tmill__chunk *chunk = self->chunks; chunk < self->next; chunk++) {
        location_state->records += chunk->events;
        location_state->latest = TMILL_MAX(location_state->latest, latest_time(self->mapping, chunk));
    }
    location_state->cutter.records = location_state->records;
    tmill_status status = TMILL_OK;
    while (status == TMILL_OK && self->event == self->last_event && self->next < self->end)
        status = open_chunk(self, err);
    if (status != TMILL_OK || !self->loaded || !self->segment ||
        self->segment->pairing_version != TMILL_PAIRING_VERSION)
        return status;
    tmill__unpack opening =
        tmill__unpack_of(self->loaded->block.openings.at, self->segment->opening + self->segment->opening_size);
    opening.at += self->segment->opening;
    if (tmill__take_opening(&location_state->cutter, &opening, self->mapping)) return TMILL_OK;
    return tmill__salvage(self->trace,
                          tmill__fail(err, TMILL_ERR_DAMAGED, self->trace->path, TMILL_NO_OFFSET,
                                      "the call stack that opens a block is corrupt"),
                          err);
}
