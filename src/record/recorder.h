/* Recording a run: each process appends to a file of its own in a folder, and each location fills a track.
 *
 * Any thread may use a recorder; use a track from one thread at a time. The first failure stops the recording: it is
 * reported once and kept, and later calls do nothing. The same holds, with no report, in a forked child. No call that
 * returns nothing changes errno. */
#ifndef TMILL_RECORD_RECORDER_H
#define TMILL_RECORD_RECORDER_H

#include "formats/common/builder.h"
#include "model/mapping.h"

typedef struct tmill__recorder tmill__recorder;

typedef struct tmill__recorder_options {
    /* It is created, with its parents, if it is absent. With NULL there is no file until tmill__recorder_create_file(),
     * and definitions are written only by the calls that write events. */
    const char *folder;

    /* Whether ids are this process's own, to be unified by content when read. Then `process` names the file, and
     * finding it there is TMILL_ERR_EXISTS. Otherwise ids are global, or are made so by mappings, and the file gets a
     * name that no other has. */
    bool own_ids;
    bool traced;                 /* with own ids, it may give clock offsets, new names and groups of its own threads */
    uint32_t process, processes; /* `processes` is 0 if it is not known */

    uint64_t ticks_per_second; /* for the lossy setting; 0 is nanoseconds */

    bool flushes_by_itself; /* a thread calls tmill__recorder_flush() twice a second, while any track is open */

    /* Each may be NULL. The first gets the failure that stops the recording, on the thread that met it, and must not
     * call the recorder. The second gets the warnings about settings, during the opening. */
    void (*on_failure)(void *context, const tmill_error *err);
    void (*on_warning)(void *context, const char *line);
    void *context;
} tmill__recorder_options;

/* Settings come from the environment and the files of settings. On failure *out is NULL, and nothing is reported. */
tmill_status tmill__recorder_open(const tmill__recorder_options *options, tmill__recorder **out, tmill_error *err);

/* For a recorder that was opened with no folder, before any track is. A failure does not stop it. */
tmill_status tmill__recorder_create_file(tmill__recorder *recorder, const char *folder, uint32_t process,
                                         uint32_t processes, tmill_error *err);

/* Writes the definitions and the events so far, also of tracks that other threads are filling. */
void tmill__recorder_flush(tmill__recorder *recorder);

/* Ends the file and stops the recording, but releases nothing, so other threads may go on calling. */
void tmill__recorder_end_file(tmill__recorder *recorder);

/* Closes the tracks that are still open, which no thread may be using; ends the file; releases the recorder. Returns
 * the failure, if there ever was one. Accepts NULL. */
tmill_status tmill__recorder_close(tmill__recorder *recorder, tmill_error *err);

/* TMILL_OK, or the failure that stopped the recording. */
tmill_status tmill__recorder_status(tmill__recorder *recorder, tmill_error *err);

/* Stops the recording for a reason of the caller's, unless it has stopped. */
void tmill__recorder_fail(tmill__recorder *recorder, tmill_status status, const tmill_error *err);
void tmill__recorder_no_memory(tmill__recorder *recorder);

/* A recorder is inherited in a forked child, where a lock that one of the parent's threads held is never released. It
 * is running if it is neither inherited nor stopped. Each test costs a system call. */
bool tmill__recorder_is_inherited(const tmill__recorder *recorder);
bool tmill__recorder_is_running(const tmill__recorder *recorder);

/* Locks the recorder and lends out its builder, or returns NULL if it is not running. Call nothing else of the recorder
 * before the matching end, which says whether all was stored. Definitions are written before the next block. */
tmill__builder *tmill__recorder_begin_definitions(tmill__recorder *recorder);
bool tmill__recorder_end_definitions(tmill__recorder *recorder);

/* Adds one definition or marker whose id the caller has chosen, as tmill__define_as_is() does. */
void tmill__recorder_define(tmill__recorder *recorder, unsigned kind, const void *record, const char *const *texts);

/* Both apply to all events of the location, earlier ones too. `space` is below TMILL_MAPPED_SPACES. An offset whose
 * time is not after that of the location's last one is dropped. With `own_ids` there are only offsets, which are given
 * for one location and hold for the whole process. */
void tmill__recorder_map(tmill__recorder *recorder, uint64_t location, tmill__meaning space, uint64_t local,
                         uint64_t global);
void tmill__recorder_clock_offset(tmill__recorder *recorder, uint64_t location, tmill__clock_offset offset);

/* The part of a track that the inline calls need. */
typedef struct tmill__track {
    tmill__batch batch;
    uint32_t room; /* the count at which the batch has to be passed on */
} tmill__track;

/* A location has one track at a time; a second is TMILL_ERR_ARGUMENT. It works after a failure too. */
tmill_status tmill__track_open(tmill__recorder *recorder, uint64_t location, tmill__track **out, tmill_error *err);
void tmill__track_close(tmill__track *track); /* writes what is left; accepts NULL */

/* Any event, whose fields and attributes hold no bits beyond their widths. Events that come while the track is being
 * written, as from a tracer that wraps write(), are dropped. */
void tmill__track_add(tmill__track *track, const tmill__event *event);

/* Counts an event that is complete. From then on another thread may read it, to flush the track. */
TMILL_INLINE void tmill__track_publish(tmill__track *track, size_t at) {
    __atomic_store_n(&track->batch.count, (uint32_t)at + 1, __ATOMIC_RELEASE);
}

/* An event with no attributes that is neither an enter nor a leave. `count` is the number of its words. */
TMILL_INLINE void tmill__track_fields(tmill__track *track, uint8_t kind, uint64_t time, const uint64_t *fields,
                                      size_t count) {
    tmill__batch *batch = &track->batch;
    size_t at = batch->count, word = batch->words.count;
    if (TMILL_UNLIKELY(at >= track->room || word + count > batch->words.capacity)) {
        tmill__track_add(track, &(tmill__event){.kind = kind, .time = time, .words = fields});
        return;
    }
    uint64_t *words = batch->words.at + word;
    batch->time[at] = time;
    batch->ref[at] = (uint32_t)word;
    batch->words.count = word + count;
    batch->kind[at] = kind;
    for (size_t i = 0; i < count; i++) words[i] = fields[i];
    tmill__track_publish(track, at);
}

TMILL_INLINE void tmill__track_edge(tmill__track *track, uint8_t kind, uint64_t time, uint32_t region) {
    uint32_t at = track->batch.count;
    if (TMILL_UNLIKELY(at >= track->room)) {
        tmill__track_add(track, &(tmill__event){.kind = kind, .time = time, .region = region});
        return;
    }
    track->batch.time[at] = time;
    track->batch.ref[at] = region;
    track->batch.kind[at] = kind;
    tmill__track_publish(track, at);
}

#endif
