/* From a location's pieces to batches. A block of one segment is the cursor's own, and its numbers go from their
 * columns straight to the batches. Others are shared, and come whole from the cache. */
#include "formats/tmill/archive.h"

#include <inttypes.h>

enum { PATTERN_SLACK = 4 }; /* words are copied this many at a time; recipes have that much room after them */

/* All that the events of one context need. */
typedef struct {
    const uint64_t *gap; /* the next */
    uint32_t ref;
    uint8_t kind;
    bool plain, rare;
} lane;

typedef struct {
    tmill__trace *trace;
    tmill__archive *archive;
    tmill__loader loader;
    const tmill__mapping *mapping;
    const tmill__piece *pieces, *next, *end;
    bool lean, after_gap;
    tmill__loaded *loaded, *own;
    TMILL_ARRAY(lane) lanes; /* of its own block */
    uint64_t time;
    const tmill__segment *segment;
    uint32_t event, last_event, value; /* the next ones, in the block */
} cursor;

static void let_go(cursor *self) {
    if (self->loaded != self->own) tmill__release_block(self->archive, self->loaded);
    if (self->lean) tmill__free_loaded(self->own), self->own = NULL;
    self->loaded = NULL;
    self->event = self->last_event = 0;
}

void tmill__tmill_close_cursor(void *opaque) {
    cursor *self = opaque;
    let_go(self);
    tmill__loader_free(&self->loader);
    tmill__free_loaded(self->own);
    free(self->lanes.at);
    free(self);
}

tmill_status tmill__tmill_seek(tmill__trace *trace, const tmill__range *range, void **opaque, tmill_error *err) {
    static const tmill__piece none;
    size_t count = 0;
    if (!*opaque && !(*opaque = calloc(1, sizeof(cursor)))) return tmill__no_memory(err);
    cursor *self = *opaque;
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

/* The first event gets a context of its own, whose one gap is its time. */
static bool open_lanes(cursor *self) {
    tmill__arrangement *columns = &self->loader.decoder.arrangement;
    if (!TMILL_PUSH(columns->contexts, (tmill__context){.after = columns->context_of.at[0], .count = 1}) ||
        !TMILL_RESERVE(self->lanes, columns->contexts.count))
        return false;
    const size_t first = columns->contexts.count - 1;
    for (size_t i = 0; i <= first; i++) {
        const tmill__recipe *recipe = &self->own->recipes.at[columns->contexts.at[i].after];
        const bool rare = i < first && columns->times.at[i].count;
        self->lanes.at[i] = (lane){i < first ? columns->times.at[i].next : self->loader.decoder.first_times.at,
                                   recipe->first_word, recipe->kind, recipe->plain && !rare, rare};
    }
    columns->context_of.at[0] = (uint32_t)first;
    self->time = 0;
    return true;
}

/* A lean cursor keeps no loader, and so no columns. */
static tmill_status load_own(cursor *self, const tmill__piece *piece, bool apart, tmill_error *err) {
    if (!self->own && !(self->own = calloc(1, sizeof *self->own))) return tmill__no_memory(err);
    tmill_status status = tmill__load_block(self->archive, &self->loader, piece, apart,
                                            self->lean ? TMILL_TO_EVENTS : TMILL_TO_COLUMNS, self->own, err);
    if (status == TMILL_OK && !self->lean && !open_lanes(self)) return tmill__no_memory(err);
    if (status == TMILL_OK) self->loaded = self->own;
    return status;
}

static tmill_status open_piece(cursor *self, tmill_error *err) {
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

/* Spells out the words of the event at place `at` in the batch. Its values lie `stride` apart. */
static __attribute__((noinline)) bool add_words(const tmill__loaded *loaded, const tmill__recipe *recipe,
                                                const uint64_t *values, size_t stride, uint32_t at,
                                                tmill__batch *batch) {
    size_t count = recipe->fields + (size_t)3 * recipe->attributes, first = batch->words.count;
    if (!recipe->kind) return true;
    if (!TMILL_RESERVE(batch->words, count + PATTERN_SLACK)) return false;
    uint64_t *words = batch->words.at + first;
    const uint64_t *pattern = loaded->words.at + recipe->first_word;
    const tmill__slot *slots = loaded->slots.at + recipe->first_slot;
    for (size_t i = 0; i < count; i += PATTERN_SLACK) memcpy(words + i, pattern + i, PATTERN_SLACK * sizeof *words);
    for (size_t i = 0, end = recipe->values; i < end; i++) words[slots[i].word] = values[i * stride] & slots[i].mask;
    batch->ref[at] = (uint32_t)(tmill__is_call_edge(recipe->kind) ? words[0] : first);
    batch->words.count = first + count;
    return !recipe->attributes ||
           TMILL_PUSH(batch->lists, (tmill__attribute_list){at, recipe->attributes, (uint32_t)first + recipe->fields});
}

static void drop_unknown(cursor *self, tmill__batch *batch) {
    uint64_t location = self->segment->location;
    uint32_t kept = 0;
    for (size_t i = 0, list = 0; i < batch->count; i++) {
        if (list < batch->lists.count && batch->lists.at[list].event == i) batch->lists.at[list++].event = kept;
        batch->time[kept] = batch->time[i];
        batch->ref[kept] = batch->ref[i];
        kept += (batch->kind[kept] = batch->kind[i]) != 0;
    }
    tmill__note(&self->trace->notes, TMILL_NOTE_UNKNOWN_RECORD, batch->count - kept, location, 0, "location %" PRIu64,
                location);
    tmill__note_skips(&self->trace->notes, location);
    batch->count = kept;
}

/* These two fill a batch with at most `count` events. They return how many, or 0 when memory runs out. */
static uint32_t fill_from_block(cursor *self, tmill__batch *batch, uint32_t count, bool *unknown) {
    const tmill__block *const block = &self->loaded->block;
    const tmill__recipe *const recipes = self->loaded->recipes.at;
    const uint32_t *const tokens = block->tokens.at + self->event;
    uint8_t *const kinds = batch->kind;
    uint32_t *const refs = batch->ref;
    for (size_t i = 0; i < count; i++) {
        const tmill__recipe *recipe = &recipes[tokens[i]];
        refs[i] = recipe->first_word;
        kinds[i] = recipe->kind;
        if (TMILL_LIKELY(recipe->plain)) continue;
        if (!add_words(self->loaded, recipe, block->values.at + self->value, 1, (uint32_t)i, batch)) return 0;
        self->value += recipe->values;
        *unknown |= !recipe->kind;
        if (batch->words.count >= TMILL_BATCH_WORDS) count = (uint32_t)i + 1;
    }
    memcpy(batch->time, block->times.at + self->event, count * sizeof *batch->time);
    return count;
}

static uint32_t fill_from_columns(cursor *self, tmill__batch *batch, uint32_t count, bool *unknown) {
    const tmill__arrangement *const columns = &self->loader.decoder.arrangement;
    const uint32_t *const contexts = columns->context_of.at + self->event;
    lane *const lanes = self->lanes.at;
    uint8_t *const kinds = batch->kind;
    uint32_t *const refs = batch->ref;
    uint64_t *const times = batch->time, time = self->time;
    for (size_t i = 0; i < count; i++) {
        lane *from = &lanes[contexts[i]];
        refs[i] = from->ref;
        kinds[i] = from->kind;
        if (TMILL_UNLIKELY(!from->plain)) {
            const uint32_t shape = columns->contexts.at[contexts[i]].after;
            const tmill__recipe *recipe = &self->own->recipes.at[shape];
            tmill__column_cursor *values = &columns->shapes.at[shape];
            if (!recipe->plain && !add_words(self->own, recipe, values->next, values->count, (uint32_t)i, batch))
                return 0;
            values->next += recipe->values > 0;
            *unknown |= !recipe->kind;
            if (batch->words.count >= TMILL_BATCH_WORDS) count = (uint32_t)i + 1;
            if (from->rare) from = lanes;
        }
        const uint64_t *gap = from->gap++;
        times[i] = time += *gap;
    }
    self->time = time;
    return count;
}

/* Fills an empty batch. */
static bool fill(cursor *self, tmill__batch *batch) {
    bool unknown = false;
    uint32_t count = TMILL_MIN(self->last_event - self->event, batch->capacity);
    count =
        (self->loaded == self->own && !self->lean ? fill_from_columns : fill_from_block)(self, batch, count, &unknown);
    batch->count = count;
    self->event += count;
    if (unknown) drop_unknown(self, batch);
    return count;
}

tmill_status tmill__tmill_next(void *opaque, tmill__batch *batch, tmill_error *err) {
    cursor *self = opaque;
    tmill_status status = TMILL_OK;
    while (status == TMILL_OK && !batch->count && (self->event < self->last_event || self->next < self->end))
        if (self->event == self->last_event)
            status = open_piece(self, err);
        else if (!fill(self, batch))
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
    cursor *self = opaque;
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
