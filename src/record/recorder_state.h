/* What a recorder and its tracks share. */
#ifndef TMILL_RECORD_RECORDER_STATE_H
#define TMILL_RECORD_RECORDER_STATE_H

#include "formats/tmill/codec/rounding.h"
#include "model/defs.h"
#include "record/part_file.h"
#include "record/recorder.h"
#include "settings/settings.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct tmill__recorded_location {
    uint64_t id;
    tmill__track *track; /* while it is open */
    bool stack_unknown;  /* its last track left calls open, or was untidy */

    /* Its mapping, as far as that is not written yet. */
    tmill__buffer pairs, offsets;
    uint64_t pair_count, offset_count;
    bool has_offset;
    uint64_t last_offset_time;
} tmill__recorded_location;

struct tmill__recorder {
    tmill__recorder_options options;
    tmill__settings settings;
    tmill__grid grid;
    pid_t owner;
    atomic_bool stopped;
    bool file_comes_later; /* it was opened with no folder */

    /* It is taken before a track's lock, and keeps tracks from being closed while they are flushed. */
    pthread_mutex_t flush_lock;
    pthread_cond_t tracks_closed;
    size_t open_tracks;
    pthread_t flusher;
    bool has_flusher, flusher_runs; /* one that has ended is still to be joined */

    pthread_mutex_t file_lock; /* taken before `lock` */
    tmill__part_file file;

    pthread_mutex_t lock; /* guards the fields below, and is never held while writing */
    tmill_status status;
    tmill_error err;
    tmill__defs defs;            /* not written yet */
    tmill__builder builder;      /* adds to `defs`, and remembers the written ones too */
    size_t first_new_definition; /* in `defs`, while the builder is lent out */
    int saved_errno;             /* for the same time */
    uint64_t max_error_ns;       /* if not 0, a wider bound than the file has */
    TMILL_ARRAY(tmill__recorded_location) locations;
    tmill__map location_places;
    TMILL_ARRAY(uint32_t) remapped; /* the places of those whose mapping has grown */
};

/* Finds or adds a location. The caller holds the lock while it uses the result, which is NULL when memory runs out. */
tmill__recorded_location *tmill__recorder_location(tmill__recorder *recorder, uint64_t id);

/* Writes the definitions and mappings that are waiting, and then the sections of blocks. */
void tmill__recorder_write(tmill__recorder *recorder, const tmill__buffer *blocks);

/* flush.c. The caller of the first two holds flush_lock. */
void tmill__recorder_track_opened(tmill__recorder *recorder);
void tmill__recorder_track_closed(tmill__recorder *recorder);
void tmill__recorder_join_flusher(tmill__recorder *recorder); /* once no track is open */

/* Writes a track's events so far, as a block that may be short. Any thread may call it. */
void tmill__track_flush(tmill__track *track);

#endif
