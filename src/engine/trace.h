/* An open trace of any format, and what a format has to provide. Once open, any thread may read from it. */
#ifndef TMILL_ENGINE_TRACE_H
#define TMILL_ENGINE_TRACE_H

#include "base/file.h"
#include "engine/diagnostics.h"
#include "engine/edits.h"
#include "model/batch.h"
#include "model/clock.h"
#include "model/ranks.h"

typedef struct tmill__trace tmill__trace;
struct tmill__event_counts;
struct tmill__profile;
struct tmill__location_state;

enum { TMILL_BYTES_PER_EVENT = 12 }; /* about what an event takes in OTF2 */

typedef struct tmill__location {
    uint64_t id;
    const tmill__def_location *def;
    size_t index;             /* among the trace's locations */
    uint64_t estimated_bytes; /* about the size of its events as OTF2, in bytes */
    uint64_t chunks;          /* that can be decoded apart; at least 1 */
    uint64_t first_chunk; /* 0, but a selection may narrow its own copy to the chunks from here to before `chunks` */
} tmill__location;

/* The events of some consecutive chunks of a location. */
typedef struct tmill__range {
    const tmill__location *location;
    uint64_t first, end;
    bool lean; /* one of very many open at once: keep little memory, and no open file */
} tmill__range;

/* OTF2's snapshots and thumbnails. No result needs them, so copies carry their files along without decoding them. */
typedef struct tmill__attachments {
    uint32_t snapshots, thumbnails; /* as the anchor counts them */
    uint64_t chunk_size;            /* of the files of snapshots */
} tmill__attachments;

/* One chunk of a location's snapshots, or the next bytes of a thumbnail. A file's pieces come together, in order. */
typedef struct tmill__attachment_piece {
    bool is_thumbnail;
    uint64_t id; /* of the location or the thumbnail */
    const void *bytes;
    size_t size;
} tmill__attachment_piece;
typedef tmill_status tmill__attachment_callback(void *context, const tmill__attachment_piece *piece, tmill_error *err);

typedef struct tmill__format {
    const char *name;
    const char *extension; /* of the main file */
    bool (*recognises)(const char *head, size_t size);

    /* For a format of which a folder with a file for each rank is one trace: whether this is such a file. */
    bool (*is_rank_file)(const char *path);

    /* For a format with further files: names of which one is always beside the main file. One that starts with a dot
     * replaces the main file's extension. */
    const char *companions[3];

    /* Fills in the definitions, `version` and `state`. */
    tmill_status (*open)(tmill__trace *trace, tmill_error *err);
    void (*close)(void *state);

    /* Fills in `estimated_bytes` and `chunks`, and adds to the trace's `bytes`. */
    void (*measure)(tmill__trace *trace, tmill__location *location);

    /* Points a cursor at a range. *cursor is NULL or one used before, and is the caller's to close even on failure. */
    tmill_status (*seek)(tmill__trace *trace, const tmill__range *range, void **cursor, tmill_error *err);

    /* Fills an empty batch, up to its capacity. It stays empty only at the end of the range. */
    tmill_status (*next)(void *cursor, tmill__batch *batch, tmill_error *err);
    void (*close_cursor)(void *cursor);

    /* Both or neither. The first narrows a location to the chunks that a window of ticks needs. After a seek to
     * the first of them, the second restores the open calls and the latest time from the chunks that were skipped. */
    void (*narrow)(const tmill__trace *trace, uint64_t from, uint64_t until, tmill__location *location);
    tmill_status (*resume)(void *cursor, struct tmill__location_state *location_state, tmill_error *err);

    /* Each may be NULL. They answer for the whole trace from what is stored, and say whether there was anything. The
     * profile starts empty. */
    tmill_status (*stored_event_counts)(tmill__trace *trace, struct tmill__event_counts *event_counts, bool *found,
                                        tmill_error *err);
    tmill_status (*stored_profile)(tmill__trace *trace, struct tmill__profile *profile, bool *found, tmill_error *err);

    /* For a format that fills in the trace's `attachments`. */
    tmill_status (*read_attachments)(tmill__trace *trace, tmill__attachment_callback *callback, void *context,
                                     tmill_error *err);

    /* May be NULL. Brings a range's stored bytes into the page cache, on a thread that does nothing else. */
    void (*prefetch)(const tmill__trace *trace, const tmill__range *range);
} tmill__format;

typedef struct tmill__open_options {
    bool salvage;
    bool thorough;             /* warn even about what makes no difference to any result */
    uint64_t clock_resolution; /* 0 for the trace's own */
    unsigned threads;          /* that may read a folder's files side by side; 0 for the usual number */
} tmill__open_options;

/* What a trace that is a copy says about its making: see copy_notes.h. */
typedef struct tmill__trace_origin {
    tmill__pool lines; /* for the coverage of results */
    size_t notes;
    bool is_filtered;
    bool lacks_kinds; /* It lacks calls whose time is of another kind than that of their callers. */
} tmill__trace_origin;

struct tmill__trace {
    const tmill__format *format;
    void *state;
    tmill__path path;               /* of the main file */
    struct tmill__input_copy *copy; /* owned; where `path` lies if the input was packed or piped, otherwise NULL */
    tmill__open_options options;
    char version[32];
    uint64_t bytes;       /* of event data, as stored */
    int64_t max_error_ns; /* of its times, if it was stored lossily */
    bool lossy_unbounded; /* its times were stored lossily, by a method that gives no bound */
    tmill__trace_origin origin;
    tmill__attachments attachments;
    tmill__defs defs;
    tmill__ranks ranks;
    tmill__clock clock;
    TMILL_ARRAY(tmill__location) locations; /* by id */
    tmill__diagnostics diagnostics;
    const atomic_int *cancel; /* as a run's, for a reader that works long before it has a batch; its owner sets it */
    bool has_stacks;          /* Its calling contexts have parents or may be sampled, so they need unwinding. */
    uint32_t silence_region;  /* the one named TMILL_SILENCE_NAME, or TMILL_NONE32 */
    uint64_t declared_ticks;  /* the length that its clock declares, or 0 */

    /* What is worked out on first use, under the lock. */
    pthread_mutex_t lock;
    tmill__edits *task_edits;               /* by a location's index; see task_stacks.h */
    struct tmill__task_pieces *task_pieces; /* likewise; see task_pieces.h */
    struct tmill__handed_io *handed_io;     /* see handed_io.h */
};

tmill_status tmill__trace_open_as(const tmill__format *format, const char *path, const tmill__open_options *options,
                                  tmill__trace **out, tmill_error *err);
void tmill__trace_close(tmill__trace *trace); /* accepts NULL */

/* An error if `path` is the trace's main file, or a file in a trace that is a folder, which no output may replace. */
tmill_status tmill__refuse_input(const tmill__trace *trace, const char *path, tmill_error *err);

/* NULL if no location has this id. */
const tmill__location *tmill__trace_location(const tmill__trace *trace, uint64_t id);

/* Whether a time is what a tracer leaves where it had none: 0 on a clock that started before the run, or a
 * negative number that wrapped around. */
bool tmill__is_stray_time(const tmill__trace *trace, uint64_t time);

/* For readers: when salvaging, records the damage and yields TMILL_OK. Any other status passes. `err` is not NULL. */
tmill_status tmill__salvage(tmill__trace *trace, tmill_status status, const tmill_error *err);

/* tmill__name() and tmill__sample_name(), warning about an undefined reference. */
const char *tmill__trace_name(tmill__trace *trace, tmill__meaning space, uint64_t id, char *spare);
const char *tmill__trace_sample_name(tmill__trace *trace, uint64_t metric, uint64_t position, char *spare);

/* The name of a location's process, which tables call its group. */
const char *tmill__group_name(tmill__trace *trace, const tmill__location *location, char *spare);

#endif
