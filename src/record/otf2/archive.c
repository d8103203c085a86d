/* An archive's life: opening, agreeing with the other ranks, and closing, by the program or at its exit. */
#include "record/otf2/archive.h"

#include "record/otf2/variable.h"

#include <dirent.h>
#include <errno.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MODE_WRITE = 0, SUBSTRATE_NONE = 3, EXIT_PATIENCE_MS = 2000 };

static otf2_archive *open_archives;
static _Atomic pid_t last_opener;

static void report_failure(void *context, const tmill_error *err) {
    char text[TMILL_ERROR_TEXT];
    tmill__error_text(err, text);
    dprintf(STDERR_FILENO, "tracemill: error: %s; the program goes on unrecorded\n", text);
}

static void report_warning(void *context, const char *line) {
    if (!((otf2_archive *)context)->rank) dprintf(STDERR_FILENO, "tracemill: warning: %s\n", line);
}

static void start(otf2_archive *archive) {
    static _Thread_local bool starting; /* a tracer may call back from within the opening */
    tmill__recorder_options options = {.folder = archive->folder,
                                       .process = archive->rank,
                                       .processes = archive->rank < archive->ranks ? archive->ranks : 0,
                                       .on_failure = report_failure,
                                       .on_warning = report_warning,
                                       .context = archive};
    tmill__recorder *recorder = NULL;
    tmill_error err;
    int saved = errno;
    tmill__otf2_lock();
    if (!archive->started && !starting) {
        starting = true;
        if (tmill__recorder_open(&options, &recorder, &err) != TMILL_OK) report_failure(archive, &err);
        archive->recorder = recorder;
        archive->started = true;
        starting = false;
    }
    tmill__otf2_unlock();
    errno = saved;
}

tmill__recorder *tmill__otf2_borrow(otf2_archive *archive) {
    if (!archive->started) start(archive);
    tmill__otf2_hide();
    archive->users++;
    return archive->recorder;
}

void tmill__otf2_return(otf2_archive *archive) {
    archive->users--;
    tmill__otf2_show();
}

/* The folder's path is absolute, since the program may change its working folder before the first event. */
static bool find_folder(tmill__path out, const char *path, const char *name) {
    tmill__path here = "";
    const char *wanted = getenv(TMILL_OUTPUT_VARIABLE);
    bool redirected = wanted && *wanted, relative = *(redirected ? wanted : path) != '/';
    if (relative && !getcwd(here, sizeof here)) return false;
    if (redirected) return tmill__make_path(out, NULL, "%s%s%s", here, relative ? "/" : "", wanted) == TMILL_OK;
    return tmill__make_path(out, NULL, "%s%s%s/%s.tmill", here, relative ? "/" : "", path, name) == TMILL_OK;
}

OTF2_API otf2_archive *OTF2_Archive_Open(const char *path, const char *name, uint8_t mode, uint64_t event_chunk,
                                         uint64_t definition_chunk, uint8_t substrate, uint8_t compression) {
    otf2_archive *archive = path && name && mode == MODE_WRITE ? calloc(1, sizeof *archive) : NULL;
    if (!archive || !find_folder(archive->folder, path, name)) {
        free(archive);
        OTF2_REFUSE(INVALID_ARGUMENT);
        return NULL;
    }
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    last_opener = archive->process = getpid();
    archive->trace_id = tmill__hash((uint64_t)now.tv_sec << 32 ^ (uint64_t)now.tv_nsec) + (uint64_t)archive->process;
    archive->event_chunk = event_chunk;
    archive->definition_chunk = definition_chunk;
    archive->substrate = substrate;
    archive->compression = compression;
    archive->started = substrate == SUBSTRATE_NONE;
    tmill__otf2_lock();
    archive->next = open_archives;
    open_archives = archive;
    tmill__otf2_unlock();
    return archive;
}

static bool holds_anything(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return false;
    const struct dirent *entry = readdir(listing);
    while (entry && entry->d_name[0] == '.') entry = readdir(listing);
    bool found = entry != NULL;
    closedir(listing);
    return found;
}

/* False if the program's callback fails. */
static bool broadcast(const otf2_archive *archive, uint64_t *value) {
    return !archive->collectives || !archive->collectives->broadcast(archive->collective_data, archive->global_context,
                                                                     value, 1, TMILL_VALUE_TYPE_UINT64, 0);
}

/* The first rank looks for an earlier recording, and no rank makes its file before it has heard the answer. */
static otf2_code agree_and_start(otf2_archive *archive) {
    uint64_t taken = !archive->rank && !archive->started && holds_anything(archive->folder);
    archive->has_collectives = true;
    if (!broadcast(archive, &taken)) return OTF2_REFUSE(COLLECTIVE_CALLBACK);
    if (!taken) return start(archive), OTF2_SUCCESS;
    archive->started = true;
    tmill_error err;
    tmill__set_error(&err, archive->folder, TMILL_NO_OFFSET, "holds an earlier recording");
    if (!archive->rank) report_failure(archive, &err);
    return OTF2_REFUSE(EEXIST);
}

OTF2_API otf2_code OTF2_Archive_SetCollectiveCallbacks(otf2_archive *archive, const otf2_collectives *callbacks,
                                                       void *data, void *global_context, void *local_context) {
    if (!archive || !callbacks || !callbacks->get_rank || !callbacks->broadcast) return OTF2_REFUSE(INVALID_ARGUMENT);
    if (archive->has_collectives) return OTF2_REFUSE(INVALID_CALL);
    if (callbacks->get_rank(data, global_context, &archive->rank)) return OTF2_REFUSE(COLLECTIVE_CALLBACK);
    if (callbacks->get_size && callbacks->get_size(data, global_context, &archive->ranks))
        return OTF2_REFUSE(COLLECTIVE_CALLBACK);
    archive->collectives = callbacks;
    archive->collective_data = data;
    archive->global_context = global_context;
    archive->local_context = local_context;
    return agree_and_start(archive);
}

OTF2_API otf2_code OTF2_Archive_SetSerialCollectiveCallbacks(otf2_archive *archive) {
    if (!archive) return OTF2_REFUSE(INVALID_ARGUMENT);
    return archive->has_collectives ? OTF2_REFUSE(INVALID_CALL) : agree_and_start(archive);
}

OTF2_API otf2_code OTF2_Archive_SetDefChunkSize(otf2_archive *archive, uint64_t size) {
    if (!archive) return OTF2_REFUSE(INVALID_ARGUMENT);
    archive->definition_chunk = size;
    return broadcast(archive, &archive->definition_chunk) ? OTF2_SUCCESS : OTF2_REFUSE(COLLECTIVE_CALLBACK);
}

OTF2_API otf2_code OTF2_Archive_SetLockingCallbacks(otf2_archive *archive, const otf2_locking *callbacks, void *data) {
    if (!archive || !callbacks) return OTF2_REFUSE(INVALID_ARGUMENT);
    archive->locking = callbacks;
    archive->locking_data = data;
    return OTF2_SUCCESS;
}

/* Takes the tracks from the writers and the recorder from the archive, so that later calls do nothing. */
static tmill__recorder *detach(otf2_archive *archive) {
    for (size_t i = 0; i < archive->writers.count; i++) archive->writers.at[i]->track = NULL;
    return atomic_exchange(&archive->recorder, NULL);
}

static void finish(otf2_archive *archive, tmill__recorder *recorder) {
    tmill__otf2_hide();
    if (recorder && !archive->rank) tmill__otf2_define_archive(archive, recorder);
    tmill__recorder_close(recorder, NULL);
    tmill__otf2_show();
}

OTF2_API otf2_code OTF2_Archive_Close(otf2_archive *archive) {
    if (!archive) return OTF2_REFUSE(INVALID_ARGUMENT);
    start(archive);
    tmill__otf2_lock();
    otf2_archive **link = &open_archives;
    while (*link && *link != archive) link = &(*link)->next;
    if (*link) *link = archive->next;
    tmill__recorder *recorder = detach(archive);
    tmill__otf2_unlock();
    finish(archive, recorder);
    if (archive->collectives && archive->collectives->release)
        archive->collectives->release(archive->collective_data, archive->global_context, archive->local_context);
    if (archive->locking && archive->locking->release) archive->locking->release(archive->locking_data);
    for (size_t i = 0; i < archive->writers.count; i++) {
        tmill__batch_free(&archive->writers.at[i]->early);
        free(archive->writers.at[i]);
    }
    free(archive->writers.at);
    tmill__map_free(&archive->by_location);
    tmill__otf2_free_properties(archive);
    free(archive);
    return OTF2_SUCCESS;
}

static bool is_in_use(const otf2_archive *archive) {
    bool used = archive->users;
    tmill__otf2_lock();
    for (size_t i = 0; i < archive->writers.count; i++) used |= archive->writers.at[i]->busy;
    tmill__otf2_unlock();
    return used;
}

/* Other threads may still be writing. Adding an event takes no memory fence, so this function forces one on every
 * thread instead. */
static void finish_at_exit(otf2_archive *archive) {
    const struct timespec millisecond = {.tv_nsec = 1000000};
    tmill__otf2_lock();
    tmill__recorder *recorder = detach(archive);
    tmill__otf2_unlock();
    if (!recorder) return;
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0)) nanosleep(&millisecond, NULL);
    for (int waited = 0; is_in_use(archive); waited++) {
        if (waited == EXIT_PATIENCE_MS) return; /* the file stays as after a crash */
        nanosleep(&millisecond, NULL);
    }
    finish(archive, recorder);
}

static void finish_open_archives(int status, void *unused) {
    for (otf2_archive *archive = open_archives; archive; archive = archive->next)
        if (archive->process == getpid()) finish_at_exit(archive);
}

/* Tracers write their last records in destructors of their own. A handler that is added now runs after all of those. */
__attribute__((destructor)) static void at_unloading(void) {
    if (last_opener == getpid()) on_exit(finish_open_archives, NULL);
}
