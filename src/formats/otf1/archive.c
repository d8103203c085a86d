/* The master file, the streams' files, and the format's entry points. */
#include "formats/otf1/input.h"
#include "formats/otf1/model.h"
#include "formats/otf1/otf1.h"

#include <dirent.h>
#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>

const char *const tmill__otf1_endings[OTF1_FILES] = {"events", "snaps", "stats", "def", "marker"};

bool tmill__otf1_is_stream_file(const char *name, const char *stem, uint32_t *stream, otf1_file *file, unsigned *form) {
    size_t size = strlen(stem);
    uint64_t id = 0;
    if (strncmp(name, stem, size) != 0 || name[size] != '.') return false;
    const char *digits = name + size + 1, *end = otf1_take_digits(digits, &id);
    if (end == digits || end - digits > 8 || (*digits == '0' && end - digits > 1) || *end++ != '.') return false;
    *stream = (uint32_t)id;
    for (*file = 0; *file < OTF1_FILES; ++*file) {
        size = strlen(tmill__otf1_endings[*file]);
        if (strncmp(end, tmill__otf1_endings[*file], size) != 0) continue;
        *form = end[size] ? OTF1_PACKED : OTF1_PLAIN;
        return !end[size] || !strcmp(end + size, ".z");
    }
    return false;
}

tmill_status tmill__otf1_path(const otf1_archive *archive, const otf1_stream *stream, otf1_file file, tmill__path out,
                              tmill_error *err) {
    return tmill__make_path(out, err, "%s.%" PRIx32 ".%s%s", archive->stem, stream->id, tmill__otf1_endings[file],
                            stream->present[file] == OTF1_PACKED ? ".z" : "");
}

/* Adds the stream of one line of the master. If the line is damaged, it sets *why and adds nothing. False when memory
 * runs out, or past a limit. */
static bool add_stream(otf1_archive *archive, const char *line, tmill__id_map *places, const char **why) {
    uint64_t id = 0, process = 0, members = archive->members.count;
    const char *list = tmill__otf1_take_number(line, UINT32_MAX, &id), *end = list ? ++list : line;
    while (list && list[-1] == ':' && tmill__otf1_next_item(&end, &process)) members++;
    if (!list || list[-1] != ':' || *otf1_skip_blanks(end) != '\n')
        return *why = "an OTF 1 master file has lines like 1:a,b, in lower-case hexadecimal", true;
    if (tmill__id_map_get(places, id) != TMILL_ABSENT) return *why = "stream 0, or one that is listed twice", true;
    if (members > TMILL_MAX_LOCATIONS)
        return tmill__defs_refuse(&archive->trace->defs, TMILL_TOO_MANY_LOCATIONS), false;
    otf1_stream stream = {.id = (uint32_t)id, .first = (uint32_t)archive->members.count};
    uint32_t place = (uint32_t)archive->streams.count;
    while (tmill__otf1_next_item(&list, &process)) {
        if (tmill__id_map_get(&archive->member_of, process) != TMILL_ABSENT)
            *why = "a process is listed twice";
        else if (!tmill__id_map_put(&archive->member_of, process, stream.first + stream.count++) ||
                 !TMILL_PUSH(archive->members, (otf1_member){.process = (uint32_t)process, .stream = place}))
            return false;
    }
    return tmill__id_map_put(places, id, place) && TMILL_PUSH(archive->streams, stream);
}

static tmill_status read_master(otf1_archive *archive, tmill__id_map *places, tmill_error *err) {
    otf1_input in = {0};
    const char *line = NULL;
    if (!TMILL_PUSH(archive->streams, (otf1_stream){0}) || !tmill__id_map_put(places, 0, 0))
        return tmill__no_memory(err);
    tmill_status status = tmill__otf1_open_file(&in, archive, 0, OTF1_FILES, OTF1_WINDOW, err);
    while (status == TMILL_OK && (status = tmill__otf1_next_line(&in, &line, err)) == TMILL_OK && line) {
        const char *why = NULL;
        if (!add_stream(archive, line, places, &why)) status = tmill__no_memory(err);
        if (why) status = tmill__otf1_damage(&in, line, why, err);
    }
    tmill__otf1_close_input(&in);
    return status;
}

/* Counts the files of events whose streams the master does not list in *unlisted. */
static tmill_status find_files(otf1_archive *archive, const tmill__id_map *places, size_t *unlisted, tmill_error *err) {
    tmill__path copy;
    const char *slash = strrchr(archive->stem, '/'), *stem = slash ? slash + 1 : archive->stem;
    const char *folder = dirname(memcpy(copy, archive->trace->path, sizeof copy));
    uint64_t stored = 0;
    DIR *listing = opendir(folder);
    if (!listing) return tmill__fail_system(err, folder, "cannot list");
    for (struct dirent *entry; (entry = readdir(listing));) {
        uint32_t id = 0;
        unsigned form = 0;
        otf1_file file = OTF1_EVENTS;
        if (!tmill__otf1_is_stream_file(entry->d_name, stem, &id, &file, &form)) continue;
        uint32_t place = tmill__id_map_get(places, id);
        *unlisted += file == OTF1_EVENTS && place >= archive->streams.count;
        if (place >= archive->streams.count) continue;
        otf1_stream *stream = &archive->streams.at[place];
        if (stream->present[file] != OTF1_PLAIN) stream->present[file] = (uint8_t)form;
        if (stream->present[file] != form) continue;
        uint64_t size = 0;
        stream->stamps[file] = tmill__stamp_at(dirfd(listing), entry->d_name, &size);
        if (file == OTF1_EVENTS) stream->size = size;
        stored += size;
    }
    archive->trace->defs.most_bytes = tmill__most_held(stored);
    closedir(listing);
    return TMILL_OK;
}

/* A master that is cut at the end of a line looks whole. It shows in processes that have no stream, and is certain if
 * there are also files of events that it does not list. */
static tmill_status check_processes(otf1_archive *archive, size_t unlisted, tmill_error *err) {
    tmill__trace *trace = archive->trace;
    otf1_record record;
    uint64_t count = 0, first = 0;
    for (size_t line = 0; tmill__otf1_next_defining(archive, OTF1_DEF_PROCESS, &line, &record);)
        if (tmill__id_map_get(&archive->member_of, record.value[0]) == TMILL_ABSENT && !count++)
            first = record.value[0];
    if (!count || archive->streams.count == 1) return TMILL_OK;
    if (!unlisted) {
        tmill__warn(&trace->diagnostics, TMILL_WARN_NO_STREAM, count, first, 0, "process %" PRIu64, first);
        return TMILL_OK;
    }
    tmill__set_error(err, trace->path, TMILL_NO_OFFSET,
                     "the master file has lost lines: it lists no stream for %" PRIu64
                     " of the defined processes, first "
                     "for process %" PRIu64 ", and lacks %zu of the files of events beside it",
                     count, first, unlisted);
    return tmill__salvage(trace, TMILL_ERR_DAMAGED, err);
}

static tmill_status open_to_merge(tmill__trace *trace, tmill_error *err) {
    otf1_archive *archive = trace->state = calloc(1, sizeof *archive);
    tmill__id_map places = {0};
    size_t unlisted = 0;
    if (!archive) return tmill__no_memory(err);
    archive->trace = trace;
    tmill__spool_init(&archive->spool, 0);
    for (size_t i = 0; i < OTF1_SPLIT_LOCKS; i++) pthread_mutex_init(&archive->split_locks[i], NULL);
    size_t ending = tmill__ends_with(trace->path, ".otf") ? strlen(".otf") : 0;
    memcpy(archive->stem, trace->path, sizeof archive->stem);
    archive->stem[strlen(trace->path) - ending] = '\0';
    tmill_status status = read_master(archive, &places, err);
    if (status == TMILL_OK) status = find_files(archive, &places, &unlisted, err);
    tmill__id_map_free(&places);
    if (status == TMILL_OK) status = tmill__otf1_read_catalog(archive, err);
    /* A trace may have definitions and no events, but any other empty master has lost its lines. */
    if (status == TMILL_OK && archive->streams.count == 1 && (unlisted || !archive->lines.count))
        return tmill__fail(err, TMILL_ERR_FORMAT, trace->path, 0, "the OTF 1 master file lists no stream");
    if (status == TMILL_OK) status = check_processes(archive, unlisted, err);
    return status != TMILL_OK || tmill__otf1_build_model(archive) ? status : tmill__no_memory(err);
}

static tmill_status open_trace(tmill__trace *trace, tmill_error *err) {
    tmill_status status = open_to_merge(trace, err);
    return status == TMILL_OK ? tmill__otf1_add_summaries(trace->state, err) : status;
}

static void close_trace(void *state) {
    otf1_archive *archive = state;
    tmill__otf1_free_model(archive->model);
    for (size_t i = 0; i < archive->members.count; i++)
        for (size_t file = 0; file < OTF1_TIMED_FILES; file++) free(archive->members.at[i].parts[file].at);
    for (size_t space = 0; space < OTF1_ID_SPACES; space++) {
        tmill__map_free(&archive->defined[space]);
        tmill__map_free(&archive->new_ids[space]);
    }
    for (size_t i = 0; i < OTF1_SPLIT_LOCKS; i++) pthread_mutex_destroy(&archive->split_locks[i]);
    tmill__spool_free(&archive->spool);
    tmill__id_map_free(&archive->member_of);
    free(archive->streams.at);
    free(archive->members.at);
    free(archive->lines.at);
    free(archive->text.at);
    free(archive);
}

/* A location is one chunk, since a leave need not name its function. */
static void measure(tmill__trace *trace, tmill__location *location) {
    enum { USUAL_PACKING = 4 };
    const otf1_archive *archive = trace->state;
    uint32_t member = tmill__id_map_get(&archive->member_of, location->id);
    if (member == TMILL_ABSENT) return;
    const otf1_stream *stream = &archive->streams.at[archive->members.at[member].stream];
    uint64_t text = stream->size * (stream->present[OTF1_EVENTS] == OTF1_PACKED ? USUAL_PACKING : 1);
    location->estimated_bytes = (text + stream->count - 1) / stream->count;
    if (member == stream->first) trace->bytes += stream->size;
}

static bool recognises(const char *head, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (!head[i] || !strchr("0123456789abcdef:,\n", head[i])) return false;
    return size > 2 && !memcmp(head, "1:", 2);
}

#define FORMAT(opener)                                                                                                 \
    {                                                                                                                  \
        .name = "otf", .extension = ".otf", .recognises = recognises, .companions = {".def", ".0.def", ".0.def.z"},    \
        .open = (opener), .close = close_trace, .measure = measure, .seek = tmill__otf1_seek,                          \
        .next = tmill__otf1_next, .close_cursor = tmill__otf1_close_cursor                                             \
    }
const tmill__format tmill__otf1 = FORMAT(open_trace), tmill__otf1_to_merge = FORMAT(open_to_merge);
