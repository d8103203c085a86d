/* Decodes a location's event file into batches.
 *
 * The file is a row of chunks of equal size, each of which can be decoded alone. A cursor reads a chunk through a
 * window that fits the cache. The tuned path in quick.c takes what it can from the window. Whatever it stops at, such
 * as a record that the window cuts, a big-endian one or damage, goes through the careful path here, which checks
 * everything and names the fault. When salvaging, a fault costs the rest of its chunk. */
#include "formats/otf2/archive.h"

#include "formats/otf2/quick.h"
#include "formats/otf2/wire.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    WINDOW = 128 << 10, /* read at a time; it stays in the second-level cache */
    LEAN_WINDOW = 4 << 10,
    CACHE_LINE = 64,
    PEEK = 32, /* holds the head of any record, and enough padding to know it by */
};

typedef struct {
    tmill__trace *trace;
    const tmill__location *location;
    tmill__mapping mapping;
    char *path;
    tmill__stamp stamp;
    int fd;
    bool lean;
    uint64_t chunk_size, next_chunk, end_chunk;

    /* The chunk being read. `at` to `end` is what the window holds of it, and `offset` is the place of `end`. */
    bool in_chunk, big_endian, has_time, after_gap;
    uint64_t offset, chunk_end, time;
    uint64_t promised; /* events that the header counts, less those of earlier batches */
    uint32_t first;    /* its first event in the batch */
    tmill__buffer window;
    const uint8_t *at, *end;
} cursor;

static void close_file(cursor *self) {
    if (self->fd >= 0) close(self->fd);
    self->fd = -1;
}

void tmill__otf2_close_cursor(void *opaque) {
    cursor *self = opaque;
    close_file(self);
    tmill__mapping_free(&self->mapping);
    free(self->window.at);
    free(self->path);
    free(self);
}

tmill_status tmill__otf2_seek(tmill__trace *trace, const tmill__range *range, void **opaque, tmill_error *err) {
    const tmill__otf2_archive *archive = trace->state;
    uint64_t declared = range->location->def->number_of_events;
    cursor *self = *opaque;
    if (!self) {
        self = *opaque = calloc(1, sizeof *self);
        if (!self) return tmill__no_memory(err);
        self->fd = -1;
    }
    self->trace = trace;
    self->lean = range->lean;
    self->chunk_size = archive->event_chunk;
    self->next_chunk = range->first;
    self->end_chunk = range->end;
    self->in_chunk = self->after_gap = false;
    if (self->path && self->location == range->location && range->first > 0) return TMILL_OK; /* its next slice */

    tmill__path path;
    close_file(self);
    tmill__mapping_free(&self->mapping);
    free(self->path);
    self->path = NULL;
    self->location = range->location;
    self->stamp = archive->stamps[range->location->index].events;
    tmill_status status = tmill__make_path(path, err, "%s/%" PRIu64 ".evt", archive->stem, range->location->id);
    if (status != TMILL_OK) return status;
    if (!(self->path = strdup(path))) return tmill__no_memory(err);
    if (range->location->estimated_bytes) self->fd = tmill__open_quickly(archive->folder, basename(path));
    if (self->fd < 0) status = tmill__open_input(path, &self->stamp, &self->fd, &(uint64_t){0}, err);
    if (status == TMILL_OK && !self->lean && range->location->estimated_bytes > WINDOW)
        tmill__expect_sequential(self->fd);
    if (status == TMILL_OK && range->location->estimated_bytes)
        return tmill__otf2_read_mapping(trace, range, &self->mapping, err);
    self->end_chunk = 0;
    if (status != TMILL_OK && status != TMILL_ERR_DAMAGED) return status;
    if (!declared && !range->location->estimated_bytes) return TMILL_OK;
    status =
        tmill__fail(err, TMILL_ERR_DAMAGED, path, 0, "the file is %s; the %" PRIu64 " events it should hold are lost",
                    status == TMILL_OK ? "empty" : "missing", declared == TMILL_NONE64 ? 0 : declared);
    tmill__warn_skips(&trace->diagnostics, range->location->id);
    return tmill__salvage(trace, status, err);
}

static uint64_t position(const cursor *self) { return self->offset - (uint64_t)(self->end - self->at); }

/* Moves what the window still holds to its start, and returns the room for `more` bytes after that; or NULL. The room
 * lies within its cache line as the bytes do in the file. On AMD's Zen 3 the system's copy takes five times as long if
 * its target is less than 32 bytes further into a page than its source, as a large block from malloc() is. */
static char *make_room(cursor *self, size_t more) {
    const size_t held = (size_t)(self->end - self->at);
    if (held) memmove(self->window.at, self->at, held);
    self->window.count = held;
    char *room = tmill__buffer_room(&self->window, CACHE_LINE + more + OTF2_QUICK_SLACK);
    if (!room) return NULL;
    room += (self->offset - (uintptr_t)room) % CACHE_LINE;
    self->at = memmove(room - held, self->window.at, held);
    self->end = self->at + held;
    return room;
}

/* Brings at least `wanted` bytes into the window, or all that is left of the chunk. */
static tmill_status fill(cursor *self, size_t wanted, tmill_error *err) {
    size_t held = (size_t)(self->end - self->at);
    if (held >= wanted || self->offset == self->chunk_end) return TMILL_OK;
    size_t window = self->lean ? LEAN_WINDOW : WINDOW;
    size_t more = (size_t)TMILL_MIN(TMILL_MAX(wanted - held, window), self->chunk_end - self->offset);
    char *room = make_room(self, more);
    if (!room) return tmill__no_memory(err);
    tmill_status status = self->fd < 0 ? tmill__open_input(self->path, &self->stamp, &self->fd, NULL, err) : TMILL_OK;
    if (status == TMILL_OK)
        status = tmill__read_input(self->fd, self->path, self->stamp, room, more, self->offset, err);
    if (status != TMILL_OK) return status;
    memset(room + more, 0, OTF2_QUICK_SLACK);
    self->end += more;
    self->offset += more;
    return TMILL_OK;
}

static uint64_t events_missing(const cursor *self, const tmill__batch *batch) {
    uint64_t missing = self->promised - (batch->count - self->first);
    return missing > self->chunk_size ? 0 : missing; /* a count that cannot be says nothing */
}

static tmill_status damaged(const cursor *self, const tmill__batch *batch, const char *fault, tmill_error *err) {
    uint64_t missing = events_missing(self, batch);
    if (!missing) return tmill__fail(err, TMILL_ERR_DAMAGED, self->path, position(self), "%s", fault);
    return tmill__fail(err, TMILL_ERR_DAMAGED, self->path, position(self),
                       "%s; %" PRIu64 " events of its chunk are lost", fault, missing);
}

static bool in_last_chunk(const cursor *self) { return self->chunk_end == self->location->estimated_bytes; }

static tmill_status ran_out(const cursor *self, const tmill__batch *batch, tmill_error *err) {
    return damaged(self, batch, in_last_chunk(self) ? "the file is cut short" : "a record runs past its chunk", err);
}

static tmill_status start_chunk(cursor *self, const tmill__batch *batch, tmill_error *err) {
    self->offset = self->next_chunk++ * self->chunk_size;
    self->chunk_end = TMILL_MIN(self->offset + self->chunk_size, self->location->estimated_bytes);
    self->at = self->end = (const uint8_t *)"";
    self->has_time = false;
    self->promised = 0;
    self->first = batch->count;
    tmill_status status = fill(self, OTF2_HEADER_SIZE, err);
    if (status != TMILL_OK) return status;
    if (self->end - self->at < OTF2_HEADER_SIZE) return ran_out(self, batch, err);
    tmill__wire wire = {self->at, self->end, false, false};
    tmill__wire_header(&wire);
    if (wire.bad) return damaged(self, batch, "expected the header of a chunk; its events are lost", err);
    uint64_t first = tmill__wire_fixed(&wire, 8);
    self->promised = tmill__wire_fixed(&wire, 8) - first + 1;
    self->big_endian = wire.big_endian;
    self->at = wire.at;
    self->in_chunk = true;
    return TMILL_OK;
}

/* A changed byte can look like an end mark. Then the header counts more events, and padding does not follow. */
static tmill_status end_chunk(cursor *self, const tmill__batch *batch, tmill_error *err) {
    size_t after = (size_t)(self->end - self->at) - 1;
    bool ends_file = *self->at == OTF2_END_OF_FILE, padded = !ends_file;
    for (size_t i = 1; i <= after && i < PEEK; i++) padded &= self->at[i] == OTF2_END_OF_CHUNK;
    if (events_missing(self, batch) && after > 1 && !padded)
        return damaged(self, batch, "an end mark stands among the events", err);
    if (!ends_file && in_last_chunk(self)) return damaged(self, batch, "the file is cut short after this chunk", err);
    self->in_chunk = false;
    return TMILL_OK;
}

static bool has_attributes(const tmill__batch *batch) { return tmill__batch_ends_with_list(batch, batch->count); }

/* Forgets the attributes read for an event that did not come. */
static void drop_attributes(tmill__batch *batch) {
    if (has_attributes(batch)) batch->words.count = batch->lists.at[--batch->lists.count].word;
}

static bool add_attributes(const cursor *self, tmill__batch *batch, tmill__wire *fields) {
    uint64_t count = tmill__wire_compressed(fields, 4), *out = batch->words.at + batch->words.count;
    for (uint64_t i = 0; i < count && !fields->bad; i++, out += 3) {
        out[0] = tmill__mapping_id(&self->mapping, TMILL_IS_ATTRIBUTE, tmill__wire_compressed(fields, 4));
        out[1] = tmill__wire_fixed(fields, 1);
        out[2] = tmill__mapping_id(&self->mapping, tmill__value_space(out[1]), tmill__wire_value(fields, out[1]));
    }
    if (fields->bad || !count) return true;
    tmill__attribute_list list = {batch->count, 0, (uint32_t)batch->words.count};
    if (!has_attributes(batch) && !TMILL_PUSH(batch->lists, list)) return false;
    batch->lists.at[batch->lists.count - 1].count += (uint32_t)count;
    batch->words.count += 3 * count;
    return true;
}

static void add_event(const cursor *self, tmill__batch *batch, unsigned kind, tmill__wire *fields) {
    uint64_t *words = batch->words.at + batch->words.count;
    tmill__wire_record(fields, &tmill__events[kind], TMILL_MAX_FIELDS, words, NULL);
    if (fields->bad) return;
    tmill__mapping_fields(&self->mapping, kind, words);
    batch->kind[batch->count] = (uint8_t)kind;
    batch->time[batch->count] = self->time;
    batch->ref[batch->count++] = (uint32_t)(tmill__is_call_edge(kind) ? words[0] : batch->words.count);
    if (!tmill__is_call_edge(kind)) batch->words.count += tmill__record_words(&tmill__events[kind], words);
}

/* Any one record, with every check. */
static tmill_status decode_record(cursor *self, tmill__batch *batch, tmill_error *err) {
    tmill_status status = fill(self, (size_t)2 * PEEK, err);
    if (status != TMILL_OK) return status;
    if (self->at == self->end) return ran_out(self, batch, err);
    unsigned id = *self->at;
    if (id == OTF2_END_OF_CHUNK || id == OTF2_END_OF_FILE) return end_chunk(self, batch, err);
    tmill__wire wire = {self->at + 1, self->end, self->big_endian, false};
    if (id == OTF2_TIMESTAMP) {
        self->time = tmill__wire_fixed(&wire, 8);
        if (wire.bad) return ran_out(self, batch, err);
        self->has_time = true;
        self->at = wire.at;
        return TMILL_OK;
    }
    if (id < OTF2_FIRST_EVENT && id != OTF2_ATTRIBUTES) return damaged(self, batch, "expected an event", err);
    if (!self->has_time && id != OTF2_ATTRIBUTES) return damaged(self, batch, "expected a timestamp", err);

    uint64_t length = 1;
    if (tmill__otf2_has_length(id))
        length = tmill__wire_length(&wire);
    else if (wire.at < wire.end && *wire.at <= 8)
        length += *wire.at;
    size_t head = (size_t)(wire.at - self->at);
    if (wire.bad || length > self->chunk_end - position(self) - head) return ran_out(self, batch, err);
    status = fill(self, head + length, err);
    if (status != TMILL_OK) return status;
    if (!TMILL_RESERVE(batch->words, TMILL_MAX_FIELDS + length)) return tmill__no_memory(err);

    tmill__wire fields = {self->at + head, self->at + head + length, self->big_endian, false};
    if (id == OTF2_ATTRIBUTES) {
        if (!add_attributes(self, batch, &fields)) return tmill__no_memory(err);
    } else if (id <= OTF2_LAST_EVENT) {
        add_event(self, batch, id, &fields);
    } else {
        uint64_t location = self->location->id;
        tmill__warn(&self->trace->diagnostics, TMILL_WARN_UNKNOWN_RECORD, 1, location, position(self),
                    "id %u in %" PRIu64 ".evt, byte %" PRIu64, id, location, position(self));
        tmill__warn_skips(&self->trace->diagnostics, location);
        drop_attributes(batch);
        self->promised--;
    }
    if (fields.bad) return damaged(self, batch, "the fields of an event are corrupt", err);
    self->at += head + length;
    return TMILL_OK;
}

static bool has_room(const tmill__batch *batch) {
    return batch->count < batch->capacity && (batch->words.count < TMILL_BATCH_WORDS || has_attributes(batch));
}

tmill_status tmill__otf2_next(void *opaque, tmill__batch *batch, tmill_error *err) {
    cursor *self = opaque;
    tmill_status status = TMILL_OK;
    self->first = 0;
    while (status == TMILL_OK && has_room(batch) && (self->in_chunk || self->next_chunk < self->end_chunk)) {
        if (self->after_gap && batch->count) break;
        batch->after_gap |= self->after_gap;
        self->after_gap = false;
        if (!self->in_chunk) {
            status = start_chunk(self, batch, err);
        } else {
            if (self->has_time && !self->big_endian)
                self->at = tmill__otf2_decode_quickly(self->at, self->end, &self->time, &self->mapping, batch);
            if (has_room(batch)) status = decode_record(self, batch, err);
        }
        if (status != TMILL_OK) {
            self->in_chunk = false;
            self->after_gap = true;
            tmill__warn_skips(&self->trace->diagnostics, self->location->id);
            status = tmill__salvage(self->trace, status, err);
        }
        if (!self->in_chunk) drop_attributes(batch);
    }
    self->promised -= batch->count - self->first;
    if (self->after_gap && !batch->count) batch->after_gap = true;
    if (self->lean) close_file(self);
    tmill__mapping_correct_times(&self->mapping, batch);
    return status;
}
