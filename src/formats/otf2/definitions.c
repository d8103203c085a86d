/* The three kinds of file that hold definitions: global ones, markers, and a location's own. */
#include "formats/otf2/archive.h"

#include "formats/otf2/legacy.h"
#include "formats/otf2/wire.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { EMPTY_FILE = OTF2_HEADER_SIZE + 2 }; /* its size, with the end marks */

typedef struct definition_reader definition_reader;

/* Takes the fields of one record, and sets `bad` if they are not sound. False when memory runs out. */
typedef bool take_record(definition_reader *self, unsigned id, tmill__wire *fields);

struct definition_reader {
    tmill__trace *trace;
    take_record *take;
    tmill__path path;
    uint64_t offset; /* of the record */
    tmill__words words;
    tmill__mapping *mapping;
    uint64_t location;
    bool quiet; /* another reading of this file does the counting */
};

static void warn_skipped(definition_reader *self, tmill__warning_kind kind, unsigned id) {
    tmill__warn(&self->trace->diagnostics, kind, !self->quiet, self->location, self->offset,
                "id %u in %s, byte %" PRIu64, id, basename(self->path), self->offset);
}

static bool all_zeros(const uint8_t *at, const uint8_t *end) {
    return at == end || (!*at && !memcmp(at, at + 1, (size_t)(end - at - 1)));
}

static tmill_status read_chunk(definition_reader *self, const tmill__buffer *file, size_t start, size_t end,
                               tmill_error *err) {
    const uint8_t *bytes = (const uint8_t *)file->at;
    tmill__wire wire = {bytes + start, bytes + end, false, false};
    const char *fault = "expected the header of a chunk";
    self->offset = start;
    tmill__wire_header(&wire);
    tmill__wire_fixed(&wire, 8);
    tmill__wire_fixed(&wire, 8);
    while (!wire.bad) {
        self->offset = (uint64_t)(wire.at - bytes);
        fault = end == file->count ? "the file is cut short" : "a record runs past the end of its chunk";
        unsigned id = (unsigned)tmill__wire_fixed(&wire, 1);
        if (wire.bad) break;
        if (id == OTF2_END_OF_CHUNK && end < file->count && all_zeros(wire.at, wire.end)) return TMILL_OK;
        if (id == OTF2_END_OF_FILE && (wire.at == wire.end || *wire.at == OTF2_END_OF_BUFFER)) return TMILL_OK;
        if (id < OTF2_FIRST_RECORD) {
            fault = "expected a definition";
            break;
        }
        uint64_t length = tmill__wire_length(&wire);
        if (wire.bad || length > (uint64_t)(wire.end - wire.at)) break;
        tmill__wire fields = {wire.at, wire.at + length, wire.big_endian, false};
        if (!self->take(self, id, &fields)) return tmill__no_memory(err);
        fault = "the fields of a definition are corrupt";
        wire.at += length;
        wire.bad = fields.bad;
    }
    return tmill__fail(err, TMILL_ERR_DAMAGED, self->path, self->offset, "%s; the definitions from here on are lost",
                       fault);
}

static tmill_status read_chunks(definition_reader *self, tmill__stamp *stamp, tmill__buffer *file, tmill_error *err) {
    size_t chunk = ((const tmill__otf2_archive *)self->trace->state)->definition_chunk, start = 0;
    tmill_status status = tmill__read_stamped_file(self->path, stamp, SIZE_MAX, file, err);
    if (status != TMILL_OK) return tmill__salvage(self->trace, status, err);
    do {
        status = read_chunk(self, file, start, TMILL_MIN(start + chunk, file->count), err);
        status = tmill__salvage(self->trace, status, err);
        start += chunk;
    } while (status == TMILL_OK && start < file->count);
    free(self->words.at);
    return status;
}

static bool add_definition(definition_reader *self, unsigned kind, tmill__wire *fields) {
    tmill__defs *defs = &self->trace->defs;
    const tmill__record *record = &tmill__definitions[kind];
    size_t items = record->plain == record->field_count ? 0 : (size_t)(fields->end - fields->at);
    if (!TMILL_RESERVE(self->words, TMILL_MAX_FIELDS + items)) return false;
    unsigned present = tmill__wire_record(fields, record, tmill__otf2_first_optional(kind), self->words.at, defs);
    if (present < record->field_count && !fields->bad) tmill__otf2_complete(kind, self->words.at, present);
    if (!fields->bad) tmill__defs_add(defs, kind, self->words.at);
    return !defs->failed;
}

static bool take_global(definition_reader *self, unsigned id, tmill__wire *fields) {
    if (id <= OTF2_LAST_DEFINITION && tmill__definitions[id].name) return add_definition(self, id, fields);
    warn_skipped(self, TMILL_WARN_UNKNOWN_RECORD, id);
    return true;
}

static bool take_marker(definition_reader *self, unsigned id, tmill__wire *fields) {
    if (id == OTF2_MARKER_DEFINITION) return add_definition(self, TMILL_DEF_MARKER_DEFINITION, fields);
    if (id == OTF2_MARKER) return add_definition(self, TMILL_DEF_MARKER, fields);
    warn_skipped(self, TMILL_WARN_UNKNOWN_RECORD, id);
    return true;
}

static bool take_table(tmill__mapping *mapping, tmill__wire *fields) {
    uint64_t space = tmill__wire_fixed(fields, 1), size = tmill__wire_compressed(fields, 8);
    uint64_t sparse = tmill__wire_fixed(fields, 1);
    fields->bad |= sparse > 1;
    for (uint64_t i = 0; i < size && !fields->bad && space < TMILL_MAPPED_SPACES; i++) {
        uint64_t local = sparse ? tmill__wire_compressed(fields, 8) : i, global = tmill__wire_compressed(fields, 8);
        if (!fields->bad && !tmill__mapping_add(mapping, (tmill__meaning)space, local, global)) return false;
    }
    return true;
}

static bool take_offset(tmill__mapping *mapping, tmill__wire *fields) {
    tmill__clock_offset offset = {.time = tmill__wire_fixed(fields, 8)};
    offset.offset = (int64_t)tmill__wire_compressed(fields, 8);
    tmill__wire_fixed(fields, 8); /* the deviation */
    fields->bad |= mapping->offsets.count && offset.time <= mapping->offsets.at[mapping->offsets.count - 1].time;
    return fields->bad || TMILL_PUSH(mapping->offsets, offset);
}

static bool take_local(definition_reader *self, unsigned id, tmill__wire *fields) {
    if (id == OTF2_MAPPING_TABLE) return take_table(self->mapping, fields);
    if (id == OTF2_CLOCK_OFFSET) return take_offset(self->mapping, fields);
    if (self->trace->options.thorough) warn_skipped(self, TMILL_WARN_LOCAL_DEFINITION, id);
    return true;
}

static const char *stem(const tmill__trace *trace) { return ((const tmill__otf2_archive *)trace->state)->stem; }

tmill_status tmill__otf2_read_definitions(tmill__trace *trace, tmill__buffer *file, tmill_error *err) {
    definition_reader self = {.trace = trace, .take = take_global};
    tmill_status status = tmill__make_path(self.path, err, "%s.def", stem(trace));
    return status == TMILL_OK ? read_chunks(&self, &(tmill__stamp){0}, file, err) : status;
}

tmill_status tmill__otf2_read_markers(tmill__trace *trace, tmill__buffer *file, tmill_error *err) {
    definition_reader self = {.trace = trace, .take = take_marker};
    tmill_status status = tmill__make_path(self.path, err, "%s.marker", stem(trace));
    return status == TMILL_OK && !access(self.path, F_OK) ? read_chunks(&self, &(tmill__stamp){0}, file, err) : status;
}

/* Absent, or a header and the end mark, as with most tracers. That takes the fewest system calls to find out. */
static bool has_no_mapping(const tmill__otf2_archive *archive, const tmill__location *location) {
    tmill__otf2_name name;
    uint8_t bytes[EMPTY_FILE + 1];
    int fd = tmill__open_quickly(archive->folder, tmill__otf2_file(name, location->id, ".def"));
    const bool absent = fd < 0 && errno == ENOENT;
    if (absent) archive->stamps[location->index].lacks_definitions = true;
    if (fd < 0) return absent;
    ssize_t size = pread(fd, bytes, sizeof bytes, 0);
    close(fd);
    return size == EMPTY_FILE && bytes[0] == OTF2_CHUNK_HEADER && bytes[1] == OTF2_LITTLE_ENDIAN &&
           bytes[OTF2_HEADER_SIZE] == OTF2_END_OF_FILE && bytes[OTF2_HEADER_SIZE + 1] == OTF2_END_OF_BUFFER;
}

/* A tracer that maps ids does so on every location, so a few tell, and one without the file has lost it. */
static void warn_if_mapping_lost(tmill__trace *trace, uint64_t location) {
    enum { SAMPLES = 8 };
    tmill__otf2_archive *archive = trace->state;
    tmill__otf2_name name;
    uint64_t size = 0;
    for (size_t i = 0; !archive->maps && size <= EMPTY_FILE && i < SAMPLES; i++) {
        const tmill__location *other = &trace->locations.at[i * (trace->locations.count - 1) / (SAMPLES - 1)];
        tmill__stamp_at(archive->folder, tmill__otf2_file(name, other->id, ".def"), &size);
    }
    if (!archive->maps) archive->maps = size > EMPTY_FILE ? 1 : -1;
    tmill__warn(&trace->diagnostics, TMILL_WARN_NO_MAPPING, archive->maps > 0, location, 0, "%" PRIu64 ".def",
                location);
}

tmill_status tmill__otf2_read_mapping(tmill__trace *trace, const tmill__range *range, tmill__mapping *mapping,
                                      tmill_error *err) {
    const tmill__otf2_archive *archive = trace->state;
    tmill__stamp *stamp = &archive->stamps[range->location->index].definitions;
    tmill__stamp known = __atomic_load_n(stamp, __ATOMIC_RELAXED);
    if (known == TMILL_NO_FILE || (!known && has_no_mapping(archive, range->location) &&
                                   tmill__check_stamp(stamp, TMILL_NO_FILE, NULL, NULL) == TMILL_OK)) {
        if (!range->first && archive->stamps[range->location->index].lacks_definitions)
            warn_if_mapping_lost(trace, range->location->id);
        return TMILL_OK;
    }
    definition_reader self = {.trace = trace, .take = take_local, .mapping = mapping, .location = range->location->id};
    tmill__buffer file = {0};
    self.quiet = range->first > 0;
    tmill_status status = tmill__make_path(self.path, err, "%s/%" PRIu64 ".def", stem(trace), self.location);
    if (status == TMILL_OK) status = read_chunks(&self, stamp, &file, err);
    free(file.at);
    return status;
}
