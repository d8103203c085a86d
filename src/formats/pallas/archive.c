/* Opens a Pallas trace: its settings, its archives, and the threads of each. */
#include "formats/pallas/grammar.h"
#include "formats/pallas/pallas.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { OLDEST_ABI = 19, NEWEST_ABI = 21 };
enum { COMPRESSION_AT = 1, ENCODING_AT = 5, LEVEL_AT = 9, LOOPS_AT = 17, STORAGE_AT = 29, HEADER_SIZE = 33 };
enum { MASKING = 1, LEADING_ZEROES = 2 };

static const char *const compressions[] = {"None", "ZSTD", "Histogram", "SZ", "ZFP", "ZSTD_Histogram"};

/* There is no signature, but the settings are all small numbers. */
static bool recognises(const char *head, size_t size) {
    return size >= HEADER_SIZE && head[0] >= OLDEST_ABI && head[0] <= NEWEST_ABI &&
           tmill__load_le32(head + COMPRESSION_AT) < TMILL_COUNT(compressions) &&
           tmill__load_le32(head + ENCODING_AT) <= LEADING_ZEROES && tmill__load_le64(head + LEVEL_AT) <= UINT8_MAX &&
           tmill__load_le32(head + LOOPS_AT) <= 3 && tmill__load_le32(head + STORAGE_AT) <= 2;
}

/* Nothing can be salvaged if the settings are wrong. */
static tmill_status read_settings(tmill__trace *trace, tmill__pallas_input *in, tmill_error *err) {
    tmill__pallas_trace *pallas = trace->state;
    const char *path = trace->path;
    if (in->end < HEADER_SIZE)
        return tmill__fail(err, TMILL_ERR_FORMAT, path, in->end, "the main file is cut short, beyond --salvage");
    const uint8_t *head = tmill__pallas_bytes(in, HEADER_SIZE);
    if (!head) return in->status;
    pallas->abi = head[0];
    pallas->compression = tmill__load_le32(head + COMPRESSION_AT);
    uint32_t encoding = tmill__load_le32(head + ENCODING_AT);
    pallas->masked = encoding == MASKING;
    snprintf(trace->version, sizeof trace->version, "%u", pallas->abi);
    if (pallas->abi < OLDEST_ABI || pallas->abi > NEWEST_ABI)
        return tmill__fail(err, TMILL_ERR_FORMAT, path, 0, "Pallas ABI %u cannot be read, only ABI %d to %d",
                           pallas->abi, OLDEST_ABI, NEWEST_ABI);
    if (pallas->compression >= TMILL_COUNT(compressions))
        return tmill__fail(err, TMILL_ERR_FORMAT, path, COMPRESSION_AT, "unknown compression %u", pallas->compression);
    if (pallas->compression == PALLAS_SZ && !tmill__has_sz())
        return tmill__fail(
            err, TMILL_ERR_FORMAT, path, COMPRESSION_AT,
            "the times are compressed with SZ, which needs a build with -DTRACEMILL_SZ=ON, or pallas_editor -c ZSTD");
    if (encoding > LEADING_ZEROES)
        return tmill__fail(err, TMILL_ERR_FORMAT, path, ENCODING_AT, "unknown encoding %u", encoding);
    if (encoding == LEADING_ZEROES && pallas->compression <= PALLAS_ZSTD) /* the lossy ones ignore it */
        return tmill__fail(err, TMILL_ERR_FORMAT, path, ENCODING_AT,
                           "the times are encoded with LeadingZeroes, which cannot be read");
    return pallas->compression == PALLAS_ZFP ? tmill__zfp_load(path, &pallas->zfp, err) : TMILL_OK;
}

typedef struct {
    tmill__trace *trace;
    tmill__pallas_trace *pallas;
    tmill__pallas_tables tables;
    tmill__map scope_of; /* archive id -> scope */
    tmill__map threads;  /* the key of each */
    bool failed;
} opening;

static void add_archive(opening *self, uint64_t id) {
    if (tmill__map_get(&self->scope_of, id) != TMILL_ABSENT) return;
    self->failed |= !TMILL_PUSH(self->tables.archives, (uint32_t)id) ||
                    !tmill__map_put(&self->scope_of, id, (uint32_t)self->tables.archives.count);
}

static void add_thread(opening *self, uint32_t scope, uint64_t id, uint64_t name, uint32_t name_scope) {
    uint64_t key = tmill__pallas_key(scope, id);
    if (self->failed || tmill__map_get(&self->threads, key) != TMILL_ABSENT) return;
    tmill__pallas_thread thread = {.scope = scope,
                                   .archive = self->tables.archives.at[scope - 1],
                                   .id = (uint32_t)id,
                                   .name = (uint32_t)name,
                                   .name_scope = name_scope};
    tmill__pallas_survey(self->pallas, &thread);
    self->failed |= !TMILL_PUSH(self->pallas->threads, thread) || !tmill__map_put(&self->threads, key, 0);
}

static tmill_status archive_folder(const opening *self, uint64_t id, tmill__path folder, tmill_error *err) {
    return tmill__make_path(folder, err, "%sarchive_%" PRIu64 "/", self->pallas->folder, id);
}

/* When definitions were lost, each folder still stands for an archive or, within one, a thread. */
static void recover(opening *self, const char *folder, uint32_t scope) {
    const char *prefix = scope == PALLAS_MAIN_SCOPE ? "archive_" : "thread_";
    struct dirent **entries = NULL;
    int count = scandir(*folder ? folder : ".", &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        char name[32];
        uint32_t id = (uint32_t)strtoul(entries[i]->d_name + strcspn(entries[i]->d_name, "0123456789"), NULL, 10);
        snprintf(name, sizeof name, "%s%u", prefix, id);
        if (!strcmp(name, entries[i]->d_name) && scope == PALLAS_MAIN_SCOPE) add_archive(self, id);
        if (!strcmp(name, entries[i]->d_name) && scope != PALLAS_MAIN_SCOPE)
            add_thread(self, scope, id, TMILL_NONE32, scope);
        free(entries[i]);
    }
    free(entries);
}

/* Each location group of the main file has an archive, but one that only holds other groups needs none. */
static void list_archives(opening *self) {
    const tmill__defs *stored = &self->tables.defs;
    const tmill__def_location_group *group = NULL;
    const tmill__def_location *location = NULL;
    tmill__map parents = {0};
    tmill__path folder;
    for (size_t next = 0; (group = tmill__defs_next(stored, TMILL_DEF_LOCATION_GROUP, &next));)
        if (group->creating_location_group != group->self)
            self->failed |= !tmill__map_put(&parents, group->creating_location_group, 0);
    for (size_t next = 0; (group = tmill__defs_next(stored, TMILL_DEF_LOCATION_GROUP, &next));)
        if (tmill__map_get(&parents, group->self) == TMILL_ABSENT ||
            archive_folder(self, group->self, folder, NULL) != TMILL_OK || !access(folder, F_OK))
            add_archive(self, group->self);
    for (size_t next = 0; (location = tmill__defs_next(stored, TMILL_DEF_LOCATION, &next));)
        add_archive(self, location->location_group);
    tmill__map_free(&parents);
}

static tmill_status read_archive(opening *self, uint32_t scope, tmill_error *err) {
    tmill__pallas_file file = {0};
    tmill__path folder;
    uint32_t id = self->tables.archives.at[scope - 1];
    tmill_status status = archive_folder(self, id, folder, err);
    if (status == TMILL_OK) status = tmill__pallas_open(&file, folder, "archive.pallas", 0, err);
    if (status == TMILL_OK) {
        tmill__pallas_input in = tmill__pallas_input_of(&file, err);
        tmill__pallas_skip(&in, 8); /* its id, and the number of threads, which are counted instead */
        tmill__pallas_read_tables(&self->tables, scope, &in);
        free(in.window.at);
        status = in.status;
    }
    tmill__pallas_file_free(&file);
    tmill__def_location_group unnamed = {id, TMILL_NONE32, .creating_location_group = TMILL_NONE32};
    if (!tmill__defs_find(&self->tables.defs, TMILL_DEF_LOCATION_GROUP, id))
        self->failed |= !tmill__pallas_keep(&self->tables, scope, TMILL_DEF_LOCATION_GROUP, &unnamed);
    return tmill__salvage(self->trace, status, err);
}

/* Lists the threads that the archives define if `own`, and otherwise those that the main file assigns to them. */
static void list_threads(opening *self, bool own) {
    const tmill__def_location *location = NULL;
    for (size_t next = 0; (location = tmill__defs_next(&self->tables.defs, TMILL_DEF_LOCATION, &next));) {
        uint32_t scope = self->tables.scopes.at[next - 1];
        if (own == (scope != PALLAS_MAIN_SCOPE))
            add_thread(self, own ? scope : tmill__map_get(&self->scope_of, location->location_group), location->self,
                       location->name, scope);
    }
}

static bool has_losses(const opening *self) { return tmill__pool_count(&self->trace->diagnostics.damage) > 0; }

static tmill_status read_archives(opening *self, tmill_error *err) {
    tmill_status status = TMILL_OK;
    tmill__path folder;
    list_archives(self);
    if (has_losses(self)) recover(self, self->pallas->folder, PALLAS_MAIN_SCOPE);
    for (uint32_t scope = 1; status == TMILL_OK && scope <= self->tables.archives.count; scope++)
        status = read_archive(self, scope, err);
    if (status != TMILL_OK) return status;
    if (self->failed) return tmill__no_memory(err);
    list_threads(self, true);
    list_threads(self, false);
    for (uint32_t scope = 1; has_losses(self) && scope <= self->tables.archives.count; scope++)
        if (archive_folder(self, self->tables.archives.at[scope - 1], folder, NULL) == TMILL_OK)
            recover(self, folder, scope);

    self->trace->lossy_unbounded = self->pallas->compression > PALLAS_ZSTD;
    char description[64];
    snprintf(description, sizeof description, "Pallas ABI %u, compression %s%s", self->pallas->abi,
             compressions[self->pallas->compression], self->pallas->compression > PALLAS_ZSTD ? " (lossy)" : "");
    if (self->failed || !tmill__pallas_define(self->trace, &self->tables, description)) return tmill__no_memory(err);
    return TMILL_OK;
}

static tmill_status open_trace(tmill__trace *trace, tmill_error *err) {
    tmill__pallas_trace *pallas = trace->state = calloc(1, sizeof *pallas);
    if (!pallas) return tmill__no_memory(err);
    const char *name = basename(trace->path);
    memcpy(pallas->folder, trace->path, (size_t)(name - trace->path));
    opening self = {.trace = trace, .pallas = pallas};
    tmill__pallas_file file = {0};
    tmill_status status = tmill__pallas_open(&file, pallas->folder, name, 0, err);
    tmill__pallas_input in = tmill__pallas_input_of(&file, err);
    if (status == TMILL_OK) status = read_settings(trace, &in, err);
    if (status == TMILL_ERR_FORMAT && (!strcmp(name, "archive.pallas") || !strcmp(name, "thread.pallas")))
        tmill__set_error(err, trace->path, TMILL_NO_OFFSET,
                         "this is a part of a Pallas trace; name the .pallas file beside its archive folders");
    if (status == TMILL_OK) {
        tmill__pallas_read_tables(&self.tables, PALLAS_MAIN_SCOPE, &in);
        status = tmill__salvage(trace, in.status, err);
    }
    free(in.window.at);
    tmill__pallas_file_free(&file);
    if (status == TMILL_OK) status = read_archives(&self, err);
    tmill__defs_refuse(&trace->defs, self.tables.defs.refusal);
    tmill__defs_free(&self.tables.defs);
    free(self.tables.scopes.at);
    free(self.tables.archives.at);
    tmill__map_free(&self.scope_of);
    tmill__map_free(&self.threads);
    return status;
}

static void close_trace(void *state) {
    tmill__pallas_trace *pallas = state;
    for (unsigned space = 0; space < TMILL_MAPPED_SPACES; space++) tmill__map_free(&pallas->renamed[space]);
    tmill__map_free(&pallas->thread_of);
    free(pallas->threads.at);
    free(pallas->zfp);
    free(pallas);
}

static void measure(tmill__trace *trace, tmill__location *location) {
    const tmill__pallas_trace *pallas = trace->state;
    const tmill__pallas_thread *thread = &pallas->threads.at[tmill__map_get(&pallas->thread_of, location->id)];
    location->estimated_bytes = thread->estimated_bytes;
    trace->bytes += thread->bytes;
}

const tmill__format tmill__pallas = {
    .name = "pallas",
    .extension = ".pallas",
    .recognises = recognises,
    .companions = {"archive_0"},
    .open = open_trace,
    .close = close_trace,
    .measure = measure,
    .seek = tmill__pallas_seek,
    .next = tmill__pallas_next,
    .close_cursor = tmill__pallas_close_cursor,
};
