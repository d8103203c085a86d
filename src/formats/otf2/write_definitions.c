/* The files that describe an archive: its global definitions, its markers and its anchor. */
#include "formats/otf2/write.h"

#include "engine/copy_notes.h"
#include "formats/otf2/legacy.h"
#include "formats/otf2/otf2.h"
#include "formats/otf2/write_chunks.h"
#include "formats/otf2/write_records.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    tmill__otf2_writing *writing;
    const tmill__trace *trace;
    tmill__words words;
    tmill__buffer record;
    tmill__chunks globals, markers;
    size_t chunk;
    uint64_t definitions, locations; /* in the global file */
} otf2_definition_writer;

static bool is_marker(unsigned kind) { return kind == TMILL_DEF_MARKER_DEFINITION || kind == TMILL_DEF_MARKER; }
static bool is_in_anchor(unsigned kind) { return kind == TMILL_DEF_ARCHIVE || kind == TMILL_DEF_ARCHIVE_PROPERTY; }

/* A definition's id in its file; 0 if it has none. */
static unsigned id_of(unsigned kind) {
    if (is_marker(kind)) return kind == TMILL_DEF_MARKER ? OTF2_MARKER : OTF2_MARKER_DEFINITION;
    return kind >= OTF2_FIRST_RECORD && kind <= OTF2_LAST_DEFINITION ? kind : 0;
}

static uint64_t latest_time(const otf2_definition_writer *self) {
    uint64_t latest = 0;
    for (size_t i = 0; i < self->trace->locations.count; i++)
        latest = TMILL_MAX(latest, self->writing->locations[i].latest);
    return latest;
}

static void bring_up_to_date(const otf2_definition_writer *self, unsigned kind, void *record) {
    if (self->writing->from_otf1) tmill__otf2_renumber(self->writing, kind, record);
    tmill__otf2_derive_legacy(kind, record);
    if (kind == TMILL_DEF_CLOCK_PROPERTIES) {
        tmill__def_clock_properties *clock = record;
        if (self->trace->options.clock_resolution) clock->timer_resolution = self->trace->options.clock_resolution;
        /* Most OTF 1 traces do not say how long they are. */
        if (!clock->trace_length && self->writing->from_otf1)
            clock->trace_length = TMILL_MAX(latest_time(self), clock->global_offset) - clock->global_offset;
    }
    if (kind == TMILL_DEF_LOCATION) {
        tmill__def_location *location = record;
        size_t index = tmill__trace_location(self->trace, location->self)->index;
        location->number_of_events = self->writing->locations[index].events;
    }
}

/* Leaves the bytes in self->record, and returns the size of chunk that they need: 0 if OTF2 cannot hold them. */
static size_t encode(otf2_definition_writer *self, unsigned kind, const void *record) {
    size_t count = tmill__record_words(&tmill__definitions[kind], record);
    self->record.count = 0;
    if (!id_of(kind)) return 0;
    if (!TMILL_RESERVE(self->words, count)) {
        self->record.failed = true;
        return 0;
    }
    bring_up_to_date(self, kind, memcpy(self->words.at, record, count * sizeof(uint64_t)));
    tmill__otf2_add_definition(&self->record, id_of(kind), kind, self->words.at, &self->trace->defs);
    return tmill__chunk_size_for(self->record.count);
}

static tmill_status open_file(const otf2_definition_writer *self, tmill__chunks *file, const char *ending,
                              tmill_error *err) {
    tmill__path name;
    tmill_status status = tmill__make_path(name, err, "%s%s", self->writing->stem, ending);
    return status == TMILL_OK ? tmill__chunks_open(file, &self->writing->stage, name, self->chunk, err) : status;
}

static tmill_status add(otf2_definition_writer *self, unsigned kind, const void *record, tmill_error *err) {
    tmill__chunks *file = is_marker(kind) ? &self->markers : &self->globals;
    bool fits = encode(self, kind, record);
    if (self->record.failed) return tmill__no_memory(err);
    bool said_by_others = kind == TMILL_DEF_OTF1_DEFINITION && ((const tmill__def_otf1_definition *)record)->mapped;
    self->writing->lost_definitions[kind] += !fits && !said_by_others;
    if (!fits) return TMILL_OK;
    tmill_status status = file->is_open ? TMILL_OK : open_file(self, file, ".marker", err);
    if (status == TMILL_OK && self->record.count > tmill__chunks_room(file)) status = tmill__chunks_next(file, err);
    if (status == TMILL_OK) tmill__buffer_add(&file->bytes, self->record.at, self->record.count);
    self->definitions += !is_marker(kind);
    self->locations += kind == TMILL_DEF_LOCATION;
    return status;
}

/* A trace without a clock gets one only to hold the resolution that the user gave. */
static tmill_status add_missing_clock(otf2_definition_writer *self, tmill_error *err) {
    tmill__def_clock_properties clock = {.realtime_timestamp = TMILL_NONE64};
    size_t next = 0;
    if (!self->trace->options.clock_resolution ||
        tmill__defs_next(&self->trace->defs, TMILL_DEF_CLOCK_PROPERTIES, &next))
        return TMILL_OK;
    clock.trace_length = latest_time(self);
    return add(self, TMILL_DEF_CLOCK_PROPERTIES, &clock, err);
}

static tmill_status write_records(otf2_definition_writer *self, tmill_error *err) {
    const tmill__defs *defs = &self->trace->defs;
    for (size_t i = 0; i < defs->list.count; i++) {
        size_t needed = encode(self, defs->list.at[i].kind, tmill__defs_at(defs, i));
        self->chunk = TMILL_MAX(self->chunk, needed);
    }
    tmill_status status = open_file(self, &self->globals, ".def", err);
    if (status == TMILL_OK) status = add_missing_clock(self, err);
    for (size_t i = 0; status == TMILL_OK && i < defs->list.count; i++)
        if (!is_in_anchor(defs->list.at[i].kind))
            status = add(self, defs->list.at[i].kind, tmill__defs_at(defs, i), err);
    if (status == TMILL_OK && self->markers.is_open) status = tmill__chunks_close(&self->markers, err);
    return status == TMILL_OK ? tmill__chunks_close(&self->globals, err) : status;
}

static void add_number(tmill__buffer *out, uint64_t value, unsigned size) {
    uint8_t bytes[OTF2_VALUE_ROOM];
    tmill__otf2_put_fixed(bytes, value, size);
    tmill__buffer_add(out, bytes, size);
}

static void add_text(tmill__buffer *out, const char *text) { tmill__buffer_add(out, text, strlen(text) + 1); }

bool tmill__otf2_is_property_name(const char *name) {
    for (unsigned words = 1;; words++) {
        size_t size = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
        if (!size || strncmp(name + size, "::", 2) != 0) return size && !name[size] && words > 1;
        name += size + 2;
    }
}

/* Returns how many there are. */
static uint32_t add_copy_notes(const tmill__run *run, tmill__buffer *out) {
    tmill__defs notes = {0};
    out->failed |= !tmill__notes_as_properties(run, &notes);
    const uint32_t count = out->failed ? 0 : (uint32_t)notes.list.count;
    for (uint32_t i = 0; i < count; i++) {
        const tmill__def_archive_property *note = tmill__defs_at(&notes, i);
        add_text(out, tmill__defs_text(&notes, note->name));
        add_text(out, tmill__defs_text(&notes, note->value));
    }
    tmill__defs_free(&notes);
    return count;
}

static void add_properties(const otf2_definition_writer *self, tmill__buffer *out) {
    const tmill__defs *defs = &self->trace->defs;
    const tmill__selection *selection = self->writing->run->selection;
    /* Analysers take properties such as OTF2::MPI_COMMUNICATION_COMPLETE to promise each event a partner. */
    bool loses_partners = selection->filter->has_from || selection->filter->has_until ||
                          selection->locations.count < self->trace->locations.count;
    const tmill__def_archive_property *property = NULL;
    size_t count_at = out->count;
    uint32_t count = 0;
    add_number(out, 0, sizeof count);
    for (size_t next = 0; (property = tmill__defs_next(defs, TMILL_DEF_ARCHIVE_PROPERTY, &next));) {
        const char *name = tmill__defs_text(defs, property->name);
        if (!tmill__otf2_is_property_name(name)) {
            self->writing->lost_definitions[TMILL_DEF_ARCHIVE_PROPERTY]++;
            continue;
        }
        bool is_untrue = loses_partners && !fnmatch("OTF2::*_COMPLETE", name, 0);
        add_text(out, name);
        add_text(out, is_untrue ? "false" : tmill__defs_text(defs, property->value));
        count++;
    }
    count += add_copy_notes(self->writing->run, out);
    if (self->trace->max_error_ns || self->trace->lossy_unbounded) {
        char bound[24] = OTF2_NO_BOUND;
        if (!self->trace->lossy_unbounded) snprintf(bound, sizeof bound, "%" PRId64, self->trace->max_error_ns);
        add_text(out, OTF2_MAX_ERROR_PROPERTY);
        add_text(out, bound);
        count++;
    }
    if (!out->failed) tmill__store_le32(out->at + count_at, count);
}

static tmill_status write_anchor(otf2_definition_writer *self, tmill_error *err) {
    /* The signature, anchor format 3, trace format 2, and version 3.0.2. */
    static const uint8_t opening[] = {OTF2_CHUNK_HEADER, OTF2_LITTLE_ENDIAN, 'O', 'T', 'F', '2', 0, 3, 2, 3, 0, 2};
    static const uint8_t plain_files[] = {1, 1}; /* the POSIX substrate, and no compression */
    static const uint8_t closing[] = {OTF2_END_OF_FILE, OTF2_END_OF_BUFFER, OTF2_END_OF_CHUNK};
    const tmill__defs *defs = &self->trace->defs;
    tmill__buffer *out = &self->record;
    size_t next = 0;
    const tmill__def_archive *about = tmill__defs_next(defs, TMILL_DEF_ARCHIVE, &next);
    out->count = 0;
    tmill__buffer_add(out, opening, sizeof opening);
    add_number(out, self->writing->event_chunk, 8);
    add_number(out, self->chunk, 8);
    tmill__buffer_add(out, plain_files, sizeof plain_files);
    add_number(out, self->locations, 8);
    add_number(out, self->definitions, 8);
    add_text(out, about ? tmill__defs_text(defs, about->machine) : "");
    add_text(out, about ? tmill__defs_text(defs, about->creator) : "");
    add_text(out, about ? tmill__defs_text(defs, about->description) : "");
    add_properties(self, out);
    add_number(out, about ? about->trace_id : 0, 8);
    add_number(out, self->writing->attachments.snapshots, 4);
    add_number(out, self->writing->attachments.thumbnails, 4);
    tmill__buffer_add(out, closing, sizeof closing);
    return tmill__stage_write(&self->writing->stage, self->writing->anchor, out, err);
}

tmill_status tmill__otf2_write_definitions(tmill__otf2_writing *writing, tmill_error *err) {
    otf2_definition_writer self = {
        .writing = writing, .trace = writing->run->selection->trace, .chunk = OTF2_MIN_CHUNK};
    tmill_status status = write_records(&self, err);
    if (status == TMILL_OK) status = write_anchor(&self, err);
    tmill__chunks_free(&self.globals);
    tmill__chunks_free(&self.markers);
    free(self.words.at);
    free(self.record.at);
    return status;
}
