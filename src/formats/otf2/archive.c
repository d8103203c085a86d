#include "formats/otf2/archive.h"

#include "formats/otf2/otf2.h"
#include "formats/otf2/wire.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_ANCHOR = 16 << 20, SUBSTRATE_AT = 28, POSIX = 1, SION = 2, PLAIN = 1, ZLIB = 2 };

static bool recognises(const char *head, size_t size) {
    return size >= 7 && head[0] == OTF2_CHUNK_HEADER && !memcmp(head + 2, "OTF2", 5);
}

/* What the other files cannot be read without. Nothing can be salvaged if this is wrong. */
static tmill_status read_layout(tmill__trace *trace, const tmill__buffer *file, tmill__wire *wire, uint64_t *format,
                                tmill_error *err) {
    tmill__otf2_archive *archive = trace->state;
    const char *path = trace->path;
    tmill__wire_header(wire);
    if (wire->bad || !recognises(file->at, file->count))
        return tmill__fail(err, TMILL_ERR_FORMAT, path, 0, "not an OTF2 anchor file: its signature is missing");
    wire->at += 5;
    *format = tmill__wire_fixed(wire, 1);
    tmill__wire_fixed(wire, 1); /* the trace format: later ones only add records and fields */
    unsigned version[3];
    for (unsigned i = 0; i < 3; i++) version[i] = (unsigned)tmill__wire_fixed(wire, 1);
    snprintf(trace->version, sizeof trace->version, "%u.%u.%u", version[0], version[1], version[2]);
    archive->event_chunk = tmill__wire_fixed(wire, 8);
    archive->definition_chunk = tmill__wire_fixed(wire, 8);
    uint64_t substrate = tmill__wire_fixed(wire, 1), compression = tmill__wire_fixed(wire, 1);
    if (wire->bad)
        return tmill__fail(err, TMILL_ERR_FORMAT, path, file->count, "the anchor file is cut short, beyond --salvage");
    if (substrate == SION)
        return tmill__fail(
            err, TMILL_ERR_FORMAT, path, SUBSTRATE_AT,
            "the archive is stored in SION containers, which cannot be read; record it with plain files");
    if (compression == ZLIB)
        return tmill__fail(err, TMILL_ERR_FORMAT, path, SUBSTRATE_AT + 1,
                           "the archive is compressed with zlib, which OTF2 3.0 dropped and which cannot be read");
    if (substrate != POSIX || compression != PLAIN)
        return tmill__fail(err, TMILL_ERR_FORMAT, path, SUBSTRATE_AT,
                           "unknown file substrate %" PRIu64 " or compression %" PRIu64, substrate, compression);
    if (TMILL_MIN(archive->event_chunk, archive->definition_chunk) < OTF2_MIN_CHUNK ||
        TMILL_MAX(archive->event_chunk, archive->definition_chunk) > OTF2_MAX_CHUNK)
        return tmill__fail(err, TMILL_ERR_FORMAT, path, 12, "a chunk size is not between 256 KiB and 16 MiB");
    return TMILL_OK;
}

/* False for any other property, and for a value that is no bound. */
static bool take_error_bound(tmill__trace *trace, const tmill__def_archive_property *property) {
    if (trace->defs.failed || strcmp(tmill__defs_text(&trace->defs, property->name), OTF2_MAX_ERROR_PROPERTY) != 0)
        return false;
    const char *value = tmill__defs_text(&trace->defs, property->value);
    if (!strcmp(value, OTF2_NO_BOUND)) return trace->lossy_unbounded = true;
    if (!*value || value[strspn(value, "0123456789")]) return false;
    const uint64_t bound = strtoull(value, NULL, 10);
    trace->max_error_ns = (int64_t)TMILL_MIN(bound, (uint64_t)TMILL_MAX_NS);
    return true;
}

static tmill_status read_anchor(tmill__trace *trace, tmill__buffer *file, tmill_error *err) {
    tmill__defs *defs = &trace->defs;
    uint64_t format = 0;
    tmill_status status = tmill__read_file(trace->path, MAX_ANCHOR, file, err);
    if (status != TMILL_OK) return status;
    tmill__wire wire = {(const uint8_t *)file->at, (const uint8_t *)file->at + file->count, false, false};
    status = read_layout(trace, file, &wire, &format, err);
    if (status != TMILL_OK) return status;
    tmill__wire_fixed(&wire, 8); /* the numbers of locations and definitions, which are counted instead */
    tmill__wire_fixed(&wire, 8);
    tmill__def_archive about = {0};
    about.machine = tmill__wire_text(&wire, defs);
    about.creator = tmill__wire_text(&wire, defs);
    about.description = tmill__wire_text(&wire, defs);
    size_t id_word = defs->words.count + offsetof(tmill__def_archive, trace_id) / sizeof(uint64_t);
    tmill__defs_add(defs, TMILL_DEF_ARCHIVE, &about);
    for (uint64_t left = format > 1 ? tmill__wire_fixed(&wire, 4) : 0; left && !wire.bad; left--) {
        tmill__def_archive_property property = {0};
        property.name = tmill__wire_text(&wire, defs);
        property.value = tmill__wire_text(&wire, defs);
        if (!wire.bad && !take_error_bound(trace, &property))
            tmill__defs_add(defs, TMILL_DEF_ARCHIVE_PROPERTY, &property);
    }
    if (format > 1 && !wire.bad && !defs->failed) defs->words.at[id_word] = tmill__wire_fixed(&wire, 8);
    if (format > 2) {
        const uint32_t snapshots = (uint32_t)tmill__wire_fixed(&wire, 4);
        tmill__otf2_count_attachments(trace, snapshots, (uint32_t)tmill__wire_fixed(&wire, 4));
    }
    if (!wire.bad) return TMILL_OK;
    return tmill__salvage(trace,
                          tmill__fail(err, TMILL_ERR_DAMAGED, trace->path, file->count,
                                      "the anchor file ends inside the archive's description"),
                          err);
}

/* When definitions were lost, each event file still stands for a location. */
static void recover_locations(tmill__trace *trace) {
    struct dirent **entries = NULL;
    int count = scandir(((const tmill__otf2_archive *)trace->state)->stem, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        char name[32];
        uint64_t id = strtoull(entries[i]->d_name, NULL, 10);
        snprintf(name, sizeof name, "%" PRIu64 ".evt", id);
        if (!strcmp(name, entries[i]->d_name)) tmill__add_missing_location(&trace->defs, id);
        free(entries[i]);
    }
    free(entries);
}

static tmill_status open_archive(tmill__trace *trace, tmill_error *err) {
    tmill__otf2_archive *archive = trace->state = calloc(1, sizeof *archive);
    tmill__buffer file = {0};
    if (!archive) return tmill__no_memory(err);
    memcpy(archive->stem, trace->path, sizeof archive->stem);
    char *dot = strrchr(archive->stem, '.');
    if (dot && !strchr(dot, '/')) *dot = '\0';
    archive->folder = open(archive->stem, O_PATH | O_DIRECTORY | O_CLOEXEC);
    tmill_status status = read_anchor(trace, &file, err);
    uint32_t damaged = tmill__pool_count(&trace->diagnostics.damage);
    if (status == TMILL_OK) status = tmill__otf2_read_definitions(trace, &file, err);
    if (status == TMILL_OK && tmill__pool_count(&trace->diagnostics.damage) > damaged) recover_locations(trace);
    if (status == TMILL_OK) status = tmill__otf2_read_markers(trace, &file, err);
    free(file.at);
    archive->stamps = calloc(trace->defs.list.count + 1, sizeof *archive->stamps); /* the locations are among them */
    return status != TMILL_OK || archive->stamps ? status : tmill__no_memory(err);
}

static void close_archive(void *state) {
    tmill__otf2_archive *archive = state;
    if (archive->folder >= 0) close(archive->folder);
    free(archive->stamps);
    free(archive);
}

static void measure(tmill__trace *trace, tmill__location *location) {
    const tmill__otf2_archive *archive = trace->state;
    tmill__otf2_name name;
    archive->stamps[location->index].events =
        tmill__stamp_at(archive->folder, tmill__otf2_file(name, location->id, ".evt"), &location->estimated_bytes);
    if (!location->estimated_bytes) return; /* reading it will say why */
    location->chunks = (location->estimated_bytes + archive->event_chunk - 1) / archive->event_chunk;
    trace->bytes += location->estimated_bytes;
}

static void prefetch(const tmill__trace *trace, const tmill__range *range) {
    const tmill__otf2_archive *archive = trace->state;
    tmill__otf2_name name;
    if (!range->location->estimated_bytes) return;
    if (!range->first)
        tmill__prefetch(archive->folder, tmill__otf2_file(name, range->location->id, ".def"), 0,
                        archive->definition_chunk);
    tmill__prefetch(archive->folder, tmill__otf2_file(name, range->location->id, ".evt"),
                    range->first * archive->event_chunk, (range->end - range->first) * archive->event_chunk);
}

const tmill__format tmill__otf2 = {
    .name = "otf2",
    .extension = ".otf2",
    .recognises = recognises,
    .companions = {".def"},
    .open = open_archive,
    .close = close_archive,
    .measure = measure,
    .seek = tmill__otf2_seek,
    .next = tmill__otf2_next,
    .close_cursor = tmill__otf2_close_cursor,
    .prefetch = prefetch,
    .read_attachments = tmill__otf2_read_attachments,
};
