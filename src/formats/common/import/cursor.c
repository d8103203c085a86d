/* Decodes a lane's chunks into batches, with the trace's ids and ticks in place of the source's. */
#include "formats/common/import/state.h"

enum { WINDOW = 64 << 10, LEAN_WINDOW = 4 << 10, LONGEST_HEAD = 8 * TMILL_VARINT_MAX };

typedef struct {
    const import_lane *lane;
    size_t chunk, end_chunk, step;
    tmill__extent unread; /* of the current chunk */
    tmill__buffer window;
    tmill__unpack in;
    uint64_t time;
} import_cursor;

void tmill__import_measure(tmill__trace *trace, tmill__location *location) {
    const import_lane *lane = ((const import_trace *)trace->state)->locations.at[location->id];
    location->chunks = TMILL_MAX(lane->chunks.count, 1);
    location->estimated_bytes = lane->events * TMILL_BYTES_PER_EVENT;
    for (size_t i = 0; i < lane->chunks.count; i++) location->estimated_bytes += lane->chunks.at[i].size;
}

tmill_status tmill__import_seek(tmill__trace *trace, const tmill__range *range, void **cursor, tmill_error *err) {
    const import_lane *lane = ((const import_trace *)trace->state)->locations.at[range->location->id];
    if (!*cursor && !(*cursor = calloc(1, sizeof(import_cursor)))) return tmill__no_memory(err);
    import_cursor *self = *cursor;
    *self = (import_cursor){lane,
                            range->first,
                            TMILL_MIN(range->end, lane->chunks.count),
                            range->lean ? LEAN_WINDOW : WINDOW,
                            .window = self->window,
                            .in = tmill__unpack_of(NULL, 0)};
    return TMILL_OK;
}

void tmill__import_close_cursor(void *cursor) {
    free(((import_cursor *)cursor)->window.at);
    free(cursor);
}

/* Makes the window hold `size` more bytes, or the rest of the chunk. */
TMILL_INLINE tmill_status fill(import_cursor *self, size_t size, tmill_error *err) {
    size_t left = tmill__unpack_left(&self->in);
    if (TMILL_LIKELY(left >= size || !self->unread.size)) return TMILL_OK;
    size_t more = TMILL_MIN(self->unread.size, TMILL_MAX(size, self->step - TMILL_MIN(left, self->step)));
    if (left) memmove(self->window.at, self->in.at, left);
    self->window.count = left;
    char *room = tmill__buffer_room(&self->window, more);
    if (!room) return tmill__no_memory(err);
    uint64_t offset = self->unread.offset;
    self->unread = (tmill__extent){offset + more, self->unread.size - more};
    self->in = tmill__unpack_of(self->window.at, left + more);
    return tmill__spool_read(self->lane->source->spool, room, more, offset, err);
}

static tmill_status read_attributes(import_cursor *self, tmill__batch *batch, tmill_error *err) {
    const import_source *source = self->lane->source;
    size_t count = tmill__take_varint(&self->in);
    if (!count) return TMILL_OK;
    tmill_status status = fill(self, 2 * count * TMILL_VARINT_MAX, err);
    if (status != TMILL_OK) return status;
    tmill__attribute_list list = {batch->count, (uint32_t)count, (uint32_t)batch->words.count};
    if (!TMILL_PUSH(batch->lists, list) || !TMILL_RESERVE(batch->words, 3 * count)) return tmill__no_memory(err);
    uint64_t *out = batch->words.at + batch->words.count;
    tmill__unpack in = self->in;
    for (batch->words.count += 3 * count; count--; out += 3) {
        struct import_id attribute = source->name_ids[tmill__take_varint(&in)];
        uint64_t value = tmill__take_varint(&in);
        out[0] = attribute.id;
        out[1] = attribute.type;
        out[2] = attribute.type == TMILL_VALUE_TYPE_STRING ? source->string_ids[value] : value;
    }
    self->in = in;
    return TMILL_OK;
}

/* Reads the fields of an event that is no enter or leave. Returns their number, and sets *kind to the model's. */
static size_t read_fields(import_cursor *self, uint8_t *kind, uint64_t name, uint64_t *words) {
    const import_source *source = self->lane->source;
    switch (*kind) {
    case IMPORT_INSTANT:
        *kind = TMILL_EV_GENERIC;
        words[0] = source->string_ids[name];
        return 1;
    case IMPORT_SAMPLE:
        *kind = TMILL_EV_METRIC;
        words[0] = source->name_ids[name].id;
        words[1] = 1;
        words[2] = source->name_ids[name].type;
        words[3] = tmill__take_varint(&self->in);
        return 4;
    case IMPORT_COLLECTIVE_BEGIN: *kind = TMILL_EV_MPI_COLLECTIVE_BEGIN; return 0;
    default:
        *kind = TMILL_EV_MPI_COLLECTIVE_END;
        words[1] = tmill__map_get(&source->communicator_ids, tmill__take_varint(&self->in));
        words[0] = tmill__take_varint(&self->in);
        words[2] = TMILL_NONE32; /* No profiler records the root. */
        words[3] = tmill__take_varint(&self->in);
        words[4] = tmill__take_varint(&self->in);
        return 5;
    }
}

tmill_status tmill__import_next(void *cursor, tmill__batch *batch, tmill_error *err) {
    import_cursor *self = cursor;
    const import_source *source = self->lane->source;
    for (; batch->count < batch->capacity && batch->words.count <= TMILL_BATCH_WORDS; batch->count++) {
        if (self->in.at == self->in.end && !self->unread.size) {
            if (self->chunk >= self->end_chunk) break;
            self->unread = self->lane->chunks.at[self->chunk++];
            self->time = source->tick_of_zero;
        }
        tmill_status status = fill(self, LONGEST_HEAD, err);
        if (status != TMILL_OK) return status;
        batch->time[batch->count] = self->time += tmill__take_varint(&self->in);
        uint8_t kind = *self->in.at++;
        uint64_t name = tmill__take_varint(&self->in), words[5];
        if (kind <= IMPORT_LEAVE) {
            batch->kind[batch->count] = kind == IMPORT_ENTER ? TMILL_EV_ENTER : TMILL_EV_LEAVE;
            batch->ref[batch->count] = source->name_ids[name].id;
            if (kind == IMPORT_ENTER && (status = read_attributes(self, batch, err)) != TMILL_OK) return status;
            continue;
        }
        size_t count = read_fields(self, &kind, name, words);
        if ((status = read_attributes(self, batch, err)) != TMILL_OK) return status;
        if (!TMILL_RESERVE(batch->words, count)) return tmill__no_memory(err);
        batch->kind[batch->count] = kind;
        batch->ref[batch->count] = (uint32_t)batch->words.count;
        memcpy(batch->words.at + batch->words.count, words, count * sizeof *words);
        batch->words.count += count;
    }
    return TMILL_OK;
}
