#include "formats/tmill/structure/structure.h"

#include "formats/tmill/codec/grammar.h"
#include "formats/tmill/tmill.h"
#include "settings/settings.h"

#include <inttypes.h>

/* How often a block whose locations are not neighbours is loaded; and the count of one whose statistics were given. */
enum { MOST_LOADS = 4, GIVEN = INT32_MAX };

static tmill_status open_range(tmill__structure *self, uint64_t first, uint64_t end, tmill_error *err) {
    tmill__trace *trace = self->selection->trace;
    if (!tmill__location_start(&self->location_state, self->selection, self->location, TMILL_AS_STORED))
        return tmill__no_memory(err);
    tmill_status status =
        trace->format->seek(trace, &(tmill__range){self->location, first, end, false}, &self->cursor, err);
    if (status == TMILL_OK) status = tmill__location_resume(&self->location_state, self->cursor, err);
    return status;
}

static bool keep_events(tmill__batch *events, const tmill__batch *batch) {
    size_t list = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        tmill__event event = tmill__batch_event(batch, i, &list);
        if (!tmill__batch_add(events, &event)) return false;
    }
    return true;
}

/* Reads the next batch of the range, and keeps its events if they may be wanted. *batch is NULL at the end. */
static tmill_status read_batch(tmill__structure *self, tmill__batch **batch, tmill_error *err) {
    *batch = NULL;
    if (!tmill__batch_reset(&self->read, TMILL_BATCH_EVENTS)) return tmill__no_memory(err);
    tmill_status status =
        self->location_state.over ? TMILL_OK : self->selection->trace->format->next(self->cursor, &self->read, err);
    if (status != TMILL_OK || !self->read.count) return status;
    *batch = &self->read;
    status = tmill__location_select(&self->location_state, batch, err);
    if (status != TMILL_OK || self->only_statistics) return status;
    return keep_events(&self->events, *batch) ? TMILL_OK : tmill__no_memory(err);
}

static tmill_status build_block(tmill__structure *self, tmill_error *err) {
    tmill__block *block = &self->built;
    tmill__block_clear(block);
    tmill__block_start_segment(block, self->location->id, 0);
    while (self->building && !block->failed && block->tokens.count < TMILL_SEGMENT_EVENTS &&
           block->words < TMILL_BLOCK_WORDS) {
        tmill__batch *batch = NULL;
        tmill_status status = read_batch(self, &batch, err);
        if (status != TMILL_OK) return status;
        if (batch && batch->count) tmill__block_add_batch(block, batch);
        if (!batch) tmill__location_finish(&self->location_state);
        self->building = batch != NULL;
    }
    if (block->failed) return tmill__no_memory(err);
    if (!block->tokens.count) return TMILL_OK;
    tmill__block_close_segments(block);
    if (!tmill__find_grammar(block, TMILL_DEFAULT_SETTINGS.max_loop_length, &self->scratch))
        return tmill__no_memory(err);
    self->block = block;
    self->segment = block->segments.at;
    self->serial = 2 * self->built_count++ + 1;
    return TMILL_OK;
}

/* What is stored misleads if it counts records that we skip, if clock offsets change its times, or if one shape may
 * stand for several regions. */
static bool holds(const tmill__archive *archive, const tmill__loaded *loaded) {
    for (size_t i = 0; i < loaded->recipes.count; i++)
        if (!loaded->recipes.at[i].kind) return false;
    for (size_t i = 0; i < loaded->block.segments.count; i++) {
        const tmill__mapping *mapping = tmill__mapping_of(archive, loaded->block.segments.at[i].location);
        if (mapping && (mapping->offsets.count > 1 || loaded->block.segments.count > 1)) return false;
    }
    return true;
}

/* A chunk whose stored structure will not do is read as events, which also reports or salvages any damage. */
static tmill_status take_chunk(tmill__structure *self, tmill_error *err) {
    const tmill__archive *archive = self->selection->trace->state;
    const tmill__chunk *chunk = &self->chunks[self->next_chunk++];
    const uint32_t loads = tmill__map_get(&self->loads, chunk->block) + 1;
    if (loads == GIVEN) return TMILL_OK;
    if (!self->loaded || self->loaded->number != chunk->block) {
        if ((!self->loaded && !(self->loaded = calloc(1, sizeof *self->loaded))) ||
            !tmill__map_put(&self->loads, chunk->block, loads))
            return tmill__no_memory(err);
        self->loaded_holds = loads < MOST_LOADS &&
                             tmill__load_block(archive, &self->loader, chunk, false, TMILL_TO_STRUCTURE, self->loaded,
                                               err) == TMILL_OK &&
                             holds(archive, self->loaded);
        self->loaded->number = chunk->block;
    }
    const tmill__block *block = &self->loaded->block;
    const tmill__segment *segment = self->loaded_holds ? &block->segments.at[chunk->segment] : NULL;
    self->building = !segment || segment->location != chunk->location || segment->events != chunk->events;
    if (self->building) return open_range(self, self->next_chunk - 1, self->next_chunk, err);
    if (self->only_statistics && !tmill__map_put(&self->loads, chunk->block, GIVEN - 1)) return tmill__no_memory(err);
    self->block = block;
    self->segment = segment;
    self->serial = 2 * (uint64_t)chunk->block;
    return TMILL_OK;
}

tmill_status tmill__structure_seek(tmill__structure *self, const tmill__location *location, tmill_error *err) {
    const tmill__trace *trace = self->selection->trace;
    self->location = location;
    self->segment = NULL;
    self->next_chunk = self->chunk_count = 0;
    self->building = trace->format != &tmill__tmill || !tmill__selects_all(self->selection);
    if (self->building) return open_range(self, location->first_chunk, location->chunks, err);
    self->chunks = tmill__chunks_of(trace->state, location->id, &self->chunk_count);
    return TMILL_OK;
}

tmill_status tmill__structure_next(tmill__structure *self, tmill_error *err) {
    tmill_status status = tmill__batch_reset(&self->events, 0) ? TMILL_OK : tmill__no_memory(err);
    self->segment = NULL;
    while (status == TMILL_OK && !self->segment && (self->building || self->next_chunk < self->chunk_count))
        status = self->building ? build_block(self, err) : take_chunk(self, err);
    return status;
}

static tmill_status decode_chunk(tmill__structure *self, tmill_error *err) {
    tmill__batch *batch = &self->read;
    tmill_status status = tmill__batch_reset(&self->events, self->segment->events)
                              ? open_range(self, self->next_chunk - 1, self->next_chunk, err)
                              : tmill__no_memory(err);
    while (status == TMILL_OK && batch) status = read_batch(self, &batch, err);
    if (status != TMILL_OK || self->events.count == self->segment->events) return status;
    return tmill__fail(err, TMILL_ERR_DAMAGED, self->selection->trace->path, TMILL_NO_OFFSET,
                       "the times and values in a block of location %" PRIu64 " are corrupt", self->location->id);
}

tmill_status tmill__structure_event(tmill__structure *self, uint32_t number, tmill__event *event, tmill_error *err) {
    tmill_status status = self->events.count == self->segment->events ? TMILL_OK : decode_chunk(self, err);
    if (status != TMILL_OK) return status;
    size_t list = 0;
    for (size_t high = self->events.lists.count; list < high;)
        if (self->events.lists.at[(list + high) / 2].event < number)
            list = (list + high) / 2 + 1;
        else
            high = (list + high) / 2;
    *event = tmill__batch_event(&self->events, number, &list);
    return TMILL_OK;
}

const char *tmill__structure_region(const tmill__structure *self, uint32_t symbol, tmill__spare spare) {
    tmill__trace *trace = self->selection->trace;
    const tmill__block *block = self->block;
    const tmill__sequence *sequence = tmill__symbol_sequence(block, symbol);
    if (sequence) symbol = block->items.at[sequence->first_item].symbol;
    if (symbol >= block->shapes.count) return NULL;
    const tmill__shape *shape = &block->shapes.at[symbol];
    bool in_context = (shape->kind | 1) == TMILL_EV_CALLING_CONTEXT_LEAVE, leaves = shape->kind & 1;
    if ((!in_context && !tmill__is_call_edge(shape->kind)) || (sequence && leaves)) return NULL;
    tmill__meaning space = in_context ? TMILL_IS_CALLING_CONTEXT : TMILL_IS_REGION;
    if (block == &self->built) return tmill__trace_name(trace, space, block->shape_words.at[shape->first_word], spare);
    const tmill__recipe *recipe = &self->loaded->recipes.at[symbol];
    const tmill__mapping *mapping = tmill__mapping_of(trace->state, self->location->id);
    uint64_t id = recipe->plain ? recipe->first_word : self->loaded->words.at[recipe->first_word];
    return tmill__trace_name(trace, space, mapping ? tmill__mapping_id(mapping, space, id) : id, spare);
}

void tmill__structure_free(tmill__structure *self) {
    if (self->cursor) self->selection->trace->format->close_cursor(self->cursor);
    tmill__loader_free(&self->loader);
    tmill__free_loaded(self->loaded);
    tmill__map_free(&self->loads);
    tmill__location_state_free(&self->location_state);
    tmill__batch_free(&self->read);
    tmill__block_free(&self->built);
    free(self->scratch.at);
    tmill__batch_free(&self->events);
}
