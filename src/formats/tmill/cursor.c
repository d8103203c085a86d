/* Going through a location's pieces. */
#include "formats/tmill/cursor.h"

static void let_go(tmill__cursor *self) {
    if (self->loaded != self->own) tmill__release_block(self->archive, self->loaded);
    if (self->lean) tmill__free_loaded(self->own), self->own = NULL;
    self->loaded = NULL;
    self->event = self->last_event = 0;
}

void tmill__tmill_close_cursor(void *opaque) {
    tmill__cursor *self = opaque;
    let_go(self);
    tmill__loader_free(&self->loader);
    tmill__free_loaded(self->own);
    free(self->lanes.at);
    free(self);
}

tmill_status tmill__tmill_seek(tmill__trace *trace, const tmill__range *range, void **opaque, tmill_error *err) {
    static const tmill__piece none;
    size_t count = 0;
    if (!*opaque && !(*opaque = calloc(1, sizeof(tmill__cursor)))) return tmill__no_memory(err);
    tmill__cursor *self = *opaque;
    self->trace = trace;
    self->archive = trace->state;
    let_go(self);
    self->mapping = tmill__mapping_of(self->archive, range->location->id);
    self->pieces = tmill__pieces_of(self->archive, range->location->id, &count);
    if (!count) self->pieces = &none;
    self->next = self->pieces + TMILL_MIN(range->first, count);
    self->end = self->pieces + TMILL_MIN(range->end, count);
    self->lean = range->lean;
    self->after_gap = false;
    return TMILL_OK;
}

/* A lean cursor keeps no loader, and so no columns. */
static tmill_status load_own(tmill__cursor *self, const tmill__piece *piece, bool apart, tmill_error *err) {
    if (!self->own && !(self->own = calloc(1, sizeof *self->own))) return tmill__no_memory(err);
    tmill_status status = tmill__load_block(self->archive, &self->loader, piece, apart,
                                            self->lean ? TMILL_TO_EVENTS : TMILL_TO_COLUMNS, self->own, err);
    if (status == TMILL_OK && !self->lean && !tmill__open_lanes(self)) return tmill__no_memory(err);
    if (status == TMILL_OK) self->loaded = self->own;
    return status;
}

static tmill_status open_piece(tmill__cursor *self, tmill_error *err) {
    const tmill__piece *piece = self->next++;
    const tmill__block_place *place = &self->archive->blocks.at[piece->block];
    const bool apart = place->separated;
    let_go(self);
    tmill_status status = apart || place->segments == 1
                              ? load_own(self, piece, apart, err)
                              : tmill__acquire_block(self->trace, &self->loader, piece, &self->loaded, err);
    if (self->lean) tmill__loader_free(&self->loader);
    self->segment = self->loaded ? &self->loaded->block.segments.at[apart ? 0 : piece->segment] : NULL;
    if (self->segment && self->segment->location == piece->location && self->segment->events == piece->events) {
        self->event = self->segment->first_event;
        self->last_event = self->event + self->segment->events;
        self->value = self->segment->first_value;
        return TMILL_OK;
    }
    if (status == TMILL_OK) status = tmill__refuse_block(self->archive, piece, err);
    self->segment = NULL;
    self->after_gap = true;
    tmill__note_skips(&self->trace->notes, piece->location);
    return tmill__salvage(self->trace, status, err);
}

tmill_status tmill__tmill_next(void *opaque, tmill__batch *batch, tmill_error *err) {
    tmill__cursor *self = opaque;
    tmill_status status = TMILL_OK;
    while (status == TMILL_OK && !batch->count && (self->event < self->last_event || self->next < self->end))
        if (self->event == self->last_event)
            status = open_piece(self, err);
        else if (!tmill__fill_batch(self, batch))
            status = tmill__no_memory(err);
    batch->after_gap = self->after_gap;
    self->after_gap = false;
    if (self->event == self->last_event) let_go(self);
    if (self->mapping) tmill__mapping_apply(self->mapping, batch);
    return status;
}

static uint64_t latest_time(const tmill__mapping *mapping, const tmill__piece *piece) {
    return mapping ? tmill__mapping_time(mapping, piece->greatest_time) : piece->greatest_time;
}

void tmill__tmill_narrow(const tmill__trace *trace, uint64_t from, uint64_t until, tmill__location *location) {
    const tmill__mapping *mapping = tmill__mapping_of(trace->state, location->id);
    size_t count = 0, first = 0, last = 0;
    const tmill__piece *pieces = tmill__pieces_of(trace->state, location->id, &count);
    if (!count) return;
    while (first < count && latest_time(mapping, &pieces[first]) < from) first++;
    /* The first event after the window is needed too, since it closes the calls. */
    for (last = first; last + 1 < count && latest_time(mapping, &pieces[last]) <= until;) last++;
    while (first && first < count && pieces[first].entry != TMILL_PAIRING_VERSION) first--;
    location->first_piece = first;
    location->pieces = last + 1;
    location->weight = location->weight / count * (last + 1 - first);
}

tmill_status tmill__tmill_resume(void *opaque, tmill__walk *walk, tmill_error *err) {
    tmill__cursor *self = opaque;
    for (const tmill__piece *piece = self->pieces; piece < self->next; piece++) {
        walk->records += piece->events;
        walk->latest = TMILL_MAX(walk->latest, latest_time(self->mapping, piece));
    }
    walk->cutter.records = walk->records;
    tmill_status status = TMILL_OK;
    while (status == TMILL_OK && self->event == self->last_event && self->next < self->end)
        status = open_piece(self, err);
    if (status != TMILL_OK || !self->loaded || !self->segment || self->segment->entry != TMILL_PAIRING_VERSION)
        return status;
    tmill__unpack opening =
        tmill__unpack_of(self->loaded->block.openings.at, self->segment->opening + self->segment->opening_size);
    opening.at += self->segment->opening;
    if (tmill__pairer_restore(&walk->cutter, &opening, self->mapping)) return TMILL_OK;
    return tmill__salvage(self->trace,
                          tmill__fail(err, TMILL_ERR_DAMAGED, self->trace->path, TMILL_NO_OFFSET,
                                      "the call stack that opens a block is corrupt"),
                          err);
}
