/* Opening a .tmill trace. */
#include "formats/tmill/archive.h"

#include "formats/tmill/container/attachments.h"
#include "formats/tmill/container/definitions.h"
#include "formats/tmill/container/summary.h"
#include "formats/tmill/tmill.h"
#include "formats/tmill/unify.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

enum { ALWAYS_CHECKED = 1 << 20 }; /* a section that is not needed yet is still checked, up to this size */

static bool recognises(const char *head, size_t size) {
    return size >= TMILL_MAGIC_SIZE && !memcmp(head, TMILL_MAGIC, TMILL_MAGIC_SIZE);
}

const tmill__chunk *tmill__chunks_of(const tmill__archive *archive, uint64_t location, size_t *count) {
    size_t first = tmill__map_get(&archive->first_chunk, location), low = first, high = archive->chunks.count;
    *count = 0;
    if (first == TMILL_ABSENT) return NULL;
    while (low < high)
        if (archive->chunks.at[(low + high) / 2].location == location)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    *count = low - first;
    return archive->chunks.at + first;
}

const tmill__mapping *tmill__mapping_of(const tmill__archive *archive, uint64_t location) {
    uint32_t place = tmill__map_get(&archive->mapping_of, location);
    return place == TMILL_ABSENT ? NULL : &archive->mappings.at[place];
}

static size_t bytes_of(const tmill__mapping *mapping) {
    size_t bytes = mapping->offsets.capacity * sizeof *mapping->offsets.at;
    for (unsigned space = 0; space < TMILL_MAPPED_SPACES; space++) {
        const tmill__id_map *places = &mapping->tables[space].places;
        bytes += places->small_count * sizeof *places->small + places->large.mask * sizeof *places->large.slots +
                 mapping->tables[space].global.capacity * sizeof(uint64_t);
    }
    return bytes;
}

static bool take_mapping(tmill__trace *trace, tmill__unpack *in) {
    tmill__archive *archive = trace->state;
    uint64_t location = tmill__take_varint(in);
    if (!tmill__mapping_of(archive, location) &&
        (!TMILL_PUSH(archive->mappings, (tmill__mapping){0}) ||
         !tmill__map_put(&archive->mapping_of, location, (uint32_t)archive->mappings.count - 1)))
        return false;
    tmill__mapping *mapping = &archive->mappings.at[tmill__map_get(&archive->mapping_of, location)];
    size_t before = bytes_of(mapping);
    bool sound = tmill__take_mapping(in, mapping);
    archive->mapping_bytes += bytes_of(mapping) - before;
    if (archive->mapping_bytes > trace->defs.most_bytes) tmill__defs_refuse(&trace->defs, TMILL_TOO_MUCH_HELD);
    return sound;
}

static bool take_bound(tmill__trace *trace, tmill__unpack *in) {
    int64_t bound = (int64_t)tmill__take_at_most(in, TMILL_MAX_NS);
    trace->max_error_ns = TMILL_MAX(trace->max_error_ns, bound);
    return !in->bad;
}

/* What a file with its own ids says about its process, until that is joined with the others. */
typedef struct {
    tmill__defs defs;
    tmill__mapping mapping;
} own_ids;

/* With own ids a mapping holds only clock offsets, and is for the whole process. */
static bool take_clock_offsets(tmill__unpack *in, tmill__mapping *mapping) {
    enum { MOST_OFFSETS = 1 << 10 };
    tmill__take_varint(in);
    tmill__unpack ahead = *in;
    return !tmill__take_varint(&ahead) && tmill__take_mapping(in, mapping) && mapping->offsets.count <= MOST_OFFSETS;
}

static bool take_section(tmill__trace *trace, tmill__file *file, const tmill__section *section, tmill__unpack *in,
                         own_ids *own) {
    uint64_t skipped = 0;
    switch (section->tag) {
    case TMILL_TAG_LAYOUTS:
        memset(file->layouts, 0, sizeof *file->layouts);
        return tmill__take_layouts(in, file->layouts);
    case TMILL_TAG_PART:
        file->is_part = tmill__take_part(in, &file->part);
        if (!file->is_part) file->part = (tmill__part){0};
        return file->is_part;
    case TMILL_TAG_MAPPING: return file->part.own_ids ? take_clock_offsets(in, &own->mapping) : take_mapping(trace, in);
    case TMILL_TAG_LOSSY: return take_bound(trace, in);
    case TMILL_TAG_UNBOUNDED: return trace->lossy_unbounded = true;
    case TMILL_TAG_TRACED: return true;
    case TMILL_TAG_ATTACHMENT_COUNTS: return tmill__take_attachment_counts(in, &trace->attachments);
    default:
        in->bad |=
            !tmill__take_definitions(in, file->layouts, file->part.own_ids ? &own->defs : &trace->defs, &skipped);
    }
    tmill__warn(&trace->diagnostics, TMILL_WARN_UNKNOWN_RECORD, skipped, 0, section->offset,
                "definitions at byte %" PRIu64, section->offset);
    return !in->bad;
}

static tmill_status read_one(tmill__trace *trace, tmill__file *file, const tmill__section *section,
                             tmill__buffer scratch[2], own_ids *own, tmill_error *err) {
    tmill__archive *archive = trace->state;
    tmill__unpack in;
    tmill_status status = TMILL_OK;
    switch (section->tag) {
    case TMILL_TAG_BLOCK:
    case TMILL_TAG_INDEX:
    case TMILL_TAG_TAIL: return TMILL_OK;
    case TMILL_TAG_LAYOUTS:
    case TMILL_TAG_DEFINITIONS:
    case TMILL_TAG_MAPPING:
    case TMILL_TAG_LOSSY:
    case TMILL_TAG_UNBOUNDED:
    case TMILL_TAG_ATTACHMENT_COUNTS:
    case TMILL_TAG_TRACED:
    case TMILL_TAG_PART:
        status = tmill__read_packed_section(file, section, &scratch[0], &scratch[1], &in, err);
        if (status != TMILL_OK || take_section(trace, file, section, &in, own)) return status;
        return tmill__fail(err, TMILL_ERR_DAMAGED, file->path, section->offset,
                           "the section that starts here is corrupt");
    case TMILL_TAG_EVENT_COUNTS: archive->event_counts = *section; break;
    case TMILL_TAG_PROFILE: archive->profile = *section; break;
    default:
        if (!tmill__is_optional(section->tag))
            return tmill__fail(err, TMILL_ERR_FORMAT, file->path, section->offset,
                               "the section that starts here needs a newer Tracemill");
    }
    return trace->options.thorough || section->size <= ALWAYS_CHECKED
               ? tmill__read_file_section(file, section, scratch, &in, err)
               : TMILL_OK;
}

static tmill_status read_sections(tmill__trace *trace, tmill__file *file, bool in_folder, tmill__unifier *unifier,
                                  tmill_error *err) {
    tmill__archive *archive = trace->state;
    tmill__buffer scratch[2] = {{0}};
    own_ids own = {.defs.most_bytes = trace->defs.most_bytes};
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < file->sections.count; i++) {
        const tmill__section *section = &file->sections.at[i];
        bool has_ids = section->tag == TMILL_TAG_DEFINITIONS || section->tag == TMILL_TAG_MAPPING;
        if (has_ids && in_folder && !file->is_part) break;
        status = tmill__salvage(trace, read_one(trace, file, section, scratch, &own, err), err);
        tmill__defs_refuse(&trace->defs, own.defs.refusal);
        if (trace->defs.failed) status = tmill__no_memory(err);
    }
    file->mapping = (uint32_t)archive->mappings.count;
    if (status == TMILL_OK && file->part.own_ids &&
        (own.defs.failed || !tmill__unify(unifier, &own.defs, &trace->defs, &own.mapping) ||
         !TMILL_PUSH(archive->mappings, own.mapping)))
        status = tmill__no_memory(err);
    if (archive->mappings.count == file->mapping) tmill__mapping_free(&own.mapping);
    tmill__defs_free(&own.defs);
    free(scratch[0].at);
    free(scratch[1].at);
    return status;
}

static tmill_status read_file(tmill__trace *trace, const char *path, bool in_folder, tmill__unifier *unifier,
                              tmill_error *err) {
    tmill__archive *archive = trace->state;
    size_t chunks = archive->chunks.count;
    if (!TMILL_PUSH(archive->files, (tmill__file){0})) return tmill__no_memory(err);
    tmill__file *file = &archive->files.at[archive->files.count - 1];
    if (!(file->path = strdup(path)) || !(file->layouts = calloc(1, sizeof *file->layouts)) ||
        !tmill__own_layouts(file->layouts))
        return tmill__no_memory(err);
    tmill_status status = tmill__read_index(trace, err);
    trace->bytes += file->size;
    trace->defs.most_bytes = tmill__most_held(trace->bytes);
    if (status == TMILL_OK) status = read_sections(trace, file, in_folder, unifier, err);
    if (status != TMILL_OK || !in_folder || file->is_part) return status;
    archive->chunks.count = chunks; /* there is no telling what its ids mean */
    return tmill__fail(err, TMILL_ERR_DAMAGED, path, TMILL_NO_OFFSET,
                       "the file does not say which part of the run it is, and is lost");
}

static tmill_status read_folder(tmill__trace *trace, tmill__unifier *unifier, tmill_error *err) {
    tmill__buffer paths = {0};
    tmill_status status = tmill__list_parts(trace->path, &paths, err);
    for (size_t at = 0; status == TMILL_OK && at < paths.count; at += strlen(paths.at + at) + 1)
        status = tmill__salvage(trace, read_file(trace, paths.at + at, true, unifier, err), err);
    free(paths.at);
    return status;
}

static int by_location(const void *left, const void *right) {
    const tmill__chunk *a = left, *b = right;
    if (a->location != b->location) return TMILL_ORDER(a->location, b->location);
    return a->block != b->block ? TMILL_ORDER(a->block, b->block) : TMILL_ORDER(a->segment, b->segment);
}

/* A location that has events and no definition, as after a crash, gets one. */
static bool list_chunks(tmill__trace *trace) {
    tmill__archive *archive = trace->state;
    if (archive->chunks.count)
        qsort(archive->chunks.at, archive->chunks.count, sizeof *archive->chunks.at, by_location);
    for (size_t i = 0; i < archive->chunks.count; i++) {
        uint64_t id = archive->chunks.at[i].location;
        if (i && archive->chunks.at[i - 1].location == id) continue;
        if (!tmill__map_put(&archive->first_chunk, id, (uint32_t)i)) return false;
        const tmill__file *file = &archive->files.at[archive->blocks.at[archive->chunks.at[i].block].file];
        if (file->part.own_ids && !tmill__map_put(&archive->mapping_of, id, file->mapping)) return false;
        tmill__add_missing_location(&trace->defs, id);
    }
    return true;
}

/* A process cannot know how many events a location will have when it defines it. */
static void count_events(tmill__trace *trace) {
    const tmill__archive *archive = trace->state;
    for (size_t place = 0; place < trace->defs.list.count; place++) {
        if (trace->defs.list.at[place].kind != TMILL_DEF_LOCATION) continue;
        tmill__def_location *location = (tmill__def_location *)(trace->defs.words.at + trace->defs.list.at[place].word);
        size_t count = 0;
        const tmill__chunk *chunks = tmill__chunks_of(archive, location->self, &count);
        location->number_of_events = 0;
        for (size_t i = 0; i < count; i++) location->number_of_events += chunks[i].events;
    }
}

static tmill_status read_files(tmill__trace *trace, tmill_error *err) {
    tmill__unifier unifier = {0};
    struct stat about;
    tmill_status status = !stat(trace->path, &about) && S_ISDIR(about.st_mode)
                              ? read_folder(trace, &unifier, err)
                              : read_file(trace, trace->path, false, &unifier, err);
    if (status == TMILL_OK && !list_chunks(trace)) status = tmill__no_memory(err);
    if (status == TMILL_OK) status = tmill__check_run(trace, err);
    if (status == TMILL_OK && unifier.files) {
        count_events(trace);
        if (!tmill__unify_end(&unifier, &trace->defs)) status = tmill__no_memory(err);
    }
    tmill__unifier_free(&unifier);
    return status;
}

static tmill_status open_archive(tmill__trace *trace, tmill_error *err) {
    tmill__archive *archive = trace->state = calloc(1, sizeof *archive);
    if (!archive) return tmill__no_memory(err);
    pthread_mutex_init(&archive->lock, NULL);
    pthread_cond_init(&archive->loaded, NULL);
    snprintf(trace->version, sizeof trace->version, "%d", TMILL_FORMAT_VERSION);
    tmill_status status = read_files(trace, err);
    /* When salvaging, a block may turn out to be lost, and the summaries would still count it. */
    archive->summaries_hold = archive->files.count == 1 && !trace->options.salvage && !archive->mappings.count &&
                              !trace->diagnostics.counts[TMILL_WARN_UNKNOWN_RECORD].count;
    return status == TMILL_OK ? tmill__open_summaries(trace, err) : status;
}

static void close_archive(void *state) {
    tmill__archive *archive = state;
    for (size_t i = 0; i < archive->files.count; i++) {
        free(archive->files.at[i].path);
        free(archive->files.at[i].patch.bytes);
        free(archive->files.at[i].layouts);
        free(archive->files.at[i].sections.at);
    }
    for (size_t i = 0; i < archive->blocks.count; i++) tmill__separated_free(archive->blocks.at[i].separated);
    for (size_t i = 0; i < archive->idle.count; i++) tmill__free_loaded(archive->idle.at[i]);
    for (size_t i = 0; i < archive->mappings.count; i++) tmill__mapping_free(&archive->mappings.at[i]);
    void *arrays[] = {archive->files.at,    archive->blocks.at,          archive->chunks.at,
                      archive->mappings.at, archive->estimated_bytes.at, archive->idle.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    tmill__map_free(&archive->first_chunk);
    tmill__map_free(&archive->mapping_of);
    pthread_cond_destroy(&archive->loaded);
    pthread_mutex_destroy(&archive->lock);
    free(archive);
}

static void measure(tmill__trace *trace, tmill__location *location) {
    const tmill__archive *archive = trace->state;
    size_t count = 0;
    const tmill__chunk *chunks = tmill__chunks_of(archive, location->id, &count);
    location->chunks = TMILL_MAX(count, 1);
    for (size_t i = 0; i < count; i++) location->estimated_bytes += (uint64_t)chunks[i].events * TMILL_BYTES_PER_EVENT;
    if (archive->estimated_bytes.count == trace->locations.count)
        location->estimated_bytes = archive->estimated_bytes.at[location->index];
}

const tmill__format tmill__tmill = {
    .name = "tmill",
    .extension = ".tmill",
    .recognises = recognises,
    .open = open_archive,
    .close = close_archive,
    .measure = measure,
    .seek = tmill__tmill_seek,
    .next = tmill__tmill_next,
    .close_cursor = tmill__tmill_close_cursor,
    .narrow = tmill__tmill_narrow,
    .resume = tmill__tmill_resume,
    .stored_event_counts = tmill__stored_event_counts,
    .stored_profile = tmill__stored_profile,
    .read_attachments = tmill__tmill_read_attachments,
};
