/* Finds the files of an imported trace, and reads them side by side. */
#include "engine/scan.h"
#include "formats/common/import/state.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

/* Each thread holds about 30 MiB. */
enum { SPOOL_MEMORY = 16 << 20, MOST_THREADS = 6 };

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

/* Lists at most `most` files, with the numbers in their names in order. */
static tmill_status list_files(const char *folder, const tmill__format *format, size_t most, tmill__pool *paths,
                               tmill_error *err) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, versionsort);
    tmill_status status = count < 0 ? tmill__fail_system(err, folder, "cannot list") : TMILL_OK;
    for (int i = 0; i < count; free(entries[i++])) {
        tmill__path path;
        if (status != TMILL_OK || tmill__pool_count(paths) == most) continue;
        status =
            tmill__make_path(path, err, "%s%s%s", folder, tmill__ends_with(folder, "/") ? "" : "/", entries[i]->d_name);
        if (status == TMILL_OK && tmill__stamp_at(AT_FDCWD, path, NULL) != TMILL_NO_FILE &&
            format->is_rank_file(path) && tmill__pool_add_text(paths, path) == TMILL_ABSENT)
            status = tmill__no_memory(err);
    }
    free(entries);
    return status;
}

bool tmill__has_rank_files(const char *folder, const tmill__format *format) {
    tmill__pool paths = {0};
    bool found = list_files(folder, format, 1, &paths, NULL) == TMILL_OK && tmill__pool_count(&paths);
    tmill__pool_free(&paths);
    return found;
}

static void read_source(import_source *self, tmill__read_source *read) {
    tmill__source *source = &self->public;
    tmill__start_source(self);
    tmill_status status = source->status == TMILL_OK ? read(source) : source->status;
    if (source->status == TMILL_OK) source->status = status;
    self->values.count = 0;
    tmill__spill_queues(self);
    for (uint32_t i = 0; source->status == TMILL_OK && i < self->tracks.count; i++) tmill__pair_halves(self, i);
    tmill__spill_queues(self);
    free(self->payloads.at);
    self->payloads = (tmill__buffer){0};
    for (uint32_t i = 0; source->status == TMILL_OK && i < self->tracks.count; i++) tmill__lay_out_track(self, i);
}

typedef struct {
    import_trace *import;
    tmill__read_source *read;
    atomic_size_t next;
} reading;

/* After a failure no more files are started. All before it have been, so the first failure is always the same. */
static void *read_sources(void *context) {
    reading *self = context;
    size_t count = self->import->sources.count;
    for (size_t i; (i = atomic_fetch_add(&self->next, 1)) < count;) {
        read_source(&self->import->sources.at[i], self->read);
        if (self->import->sources.at[i].public.status != TMILL_OK) atomic_store(&self->next, count);
    }
    return NULL;
}

static void read_side_by_side(import_trace *import, tmill__read_source *read, unsigned allowed) {
    reading work = {.import = import, .read = read};
    pthread_t threads[MOST_THREADS];
    size_t wanted = TMILL_MIN(TMILL_MIN(import->sources.count, allowed), MOST_THREADS), started = 0;
    while (started + 1 < wanted && !pthread_create(&threads[started], NULL, read_sources, &work)) started++;
    read_sources(&work);
    while (started) pthread_join(threads[--started], NULL);
}

tmill_status tmill__import(tmill__trace *trace, tmill__read_source *read, tmill_error *err) {
    import_trace *self = trace->state = calloc(1, sizeof *self);
    struct stat about;
    if (!self) return tmill__no_memory(err);
    tmill__spool_init(&self->spool, SPOOL_MEMORY);
    if (trace->format->is_rank_file && !stat(trace->path, &about) && S_ISDIR(about.st_mode)) {
        tmill_status status = list_files(trace->path, trace->format, SIZE_MAX, &self->paths, err);
        if (status != TMILL_OK) return status;
    } else if (tmill__pool_add_text(&self->paths, trace->path) == TMILL_ABSENT) {
        return tmill__no_memory(err);
    }
    size_t count = tmill__pool_count(&self->paths);
    if (!count) return tmill__fail(err, TMILL_ERR_FORMAT, trace->path, TMILL_NO_OFFSET, "the folder holds no trace");
    if (!TMILL_EXTEND(self->sources, count)) return tmill__no_memory(err);
    for (uint32_t i = 0; i < count; i++) {
        import_source *source = &self->sources.at[i];
        source->public = (tmill__source){trace, tmill__pool_text(&self->paths, i), i, .err = &source->error};
        source->spool = &self->spool;
        tmill__stamp_at(AT_FDCWD, source->public.path, &source->bytes);
        trace->bytes += source->bytes;
    }
    read_side_by_side(self, read, trace->options.threads ? trace->options.threads : tmill__usual_threads());
    for (const import_source *source = self->sources.at; source < self->sources.at + count; source++) {
        if (source->public.status == TMILL_OK) continue;
        if (err) *err = source->error;
        return source->public.status;
    }
    return tmill__define_imported(trace, self, err);
}

void tmill__import_close(void *state) {
    import_trace *self = state;
    for (size_t i = 0; i < self->sources.count; i++) tmill__free_source(&self->sources.at[i]);
    tmill__spool_free(&self->spool);
    tmill__pool_free(&self->paths);
    free(self->sources.at);
    free(self->locations.at);
    free(self);
}
