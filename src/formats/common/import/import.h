/* The importer, for formats whose events come interleaved and in any order. A reader goes through its file once and
 * adds calls, instants, counter samples and flows to tracks. The importer sorts them in bounded memory, gives calls
 * that overlap lanes of their own, makes the definitions, and serves the batches. gpu.h adds what GPU profilers share.
 *
 *     static tmill_status read_file(tmill__source *source) {
 *         uint32_t track = tmill__import_track(source, tmill__import_process(source, pid), TMILL_THREAD_TRACK, tid);
 *         uint32_t region = tmill__import_region(source, tmill__import_text(source, "main"), TMILL_NONE32,
 *                                                TMILL_ROLE_FUNCTION, TMILL_PARADIGM_USER);
 *         tmill__import_value(source, attribute, 42);
 *         tmill__import_call(source, track, start, end, region);
 *         tmill__name_track(source, track, tmill__import_text(source, "worker"));
 *         return source->status;
 *     }
 *     static tmill_status open_trace(tmill__trace *trace, tmill_error *err) {
 *         return tmill__import(trace, read_file, err);
 *     }
 *     const tmill__format tmill__mine = {.name = ..., .open = open_trace, TMILL_IMPORTED_FORMAT};
 *
 * A source is one file. The files of a folder are read side by side, so a reader touches nothing but its source, and
 * the trace's diagnostics and options. All ids here are the source's own, and are interned: asking twice gives the same
 * id. Times are nanoseconds from any origin.
 *
 * The first failure is kept in `status`, with its message in `err`, and later calls do nothing. So a reader only has to
 * look at `status` now and then, to stop early. */
#ifndef TMILL_FORMATS_COMMON_IMPORT_IMPORT_H
#define TMILL_FORMATS_COMMON_IMPORT_IMPORT_H

#include "engine/trace.h"

typedef struct tmill__source {
    tmill__trace *trace;
    const char *path;
    uint32_t number; /* among the files of its folder */
    tmill_error *err;
    tmill_status status;

    /* The reader may set these at any time. */
    uint32_t rank;        /* of the main process, or TMILL_NONE32; a folder's files then count in the order of names */
    uint32_t world_size;  /* how many ranks the run had, or 0 */
    uint32_t host;        /* a string, or TMILL_NONE32 */
    int64_t time_base;    /* is added to all times */
    uint8_t gpu_paradigm; /* replaces TMILL_PARADIGM_CUDA in all regions; that at first */
} tmill__source;

/* Reads the trace's main file. If that is a folder, it reads each rank's file in it. */
typedef tmill_status tmill__read_source(tmill__source *source);
tmill_status tmill__import(tmill__trace *trace, tmill__read_source *read, tmill_error *err);
bool tmill__has_rank_files(const char *folder, const tmill__format *format);

/* The rest of a tmill__format. */
void tmill__import_close(void *state);
void tmill__import_measure(tmill__trace *trace, tmill__location *location);
tmill_status tmill__import_seek(tmill__trace *trace, const tmill__range *range, void **cursor, tmill_error *err);
tmill_status tmill__import_next(void *cursor, tmill__batch *batch, tmill_error *err);
void tmill__import_close_cursor(void *cursor);
#define TMILL_IMPORTED_FORMAT                                                                                          \
    .close = tmill__import_close, .measure = tmill__import_measure, .seek = tmill__import_seek,                        \
    .next = tmill__import_next, .close_cursor = tmill__import_close_cursor

/* Names. A `name`, `category` or `unit` is a string's id, and the last two may be TMILL_NONE32. A region's category
 * becomes its description. A type is TMILL_VALUE_TYPE_INT64, _UINT64, _DOUBLE or, for an attribute, _STRING. */
uint32_t tmill__import_string(tmill__source *source, const char *text, size_t size);
static inline uint32_t tmill__import_text(tmill__source *source, const char *text) {
    return tmill__import_string(source, text, strlen(text));
}
uint32_t tmill__import_format(tmill__source *source, const char *format, ...) TMILL_PRINTF(2, 3);
const char *tmill__imported_text(const tmill__source *source, uint32_t string); /* valid until the next new string */
uint32_t tmill__import_region(tmill__source *source, uint32_t name, uint32_t category, unsigned role,
                              unsigned paradigm);
uint32_t tmill__import_attribute(tmill__source *source, uint32_t name, unsigned type);
uint32_t tmill__import_counter(tmill__source *source, uint32_t name, uint32_t unit, unsigned type);

/* Processes and devices own tracks. Those without events are left out, and the rest are put in the order of their
 * numbers. Without a name they are "Process 12", "GPU 0", "Thread 13", "Stream 7" and so on.
 *
 * TMILL_MAIN_PROCESS stands for the source's process with the most events, where the file does not say whose something
 * is. A process with a rank is named "Rank N". */
enum { TMILL_MAIN_PROCESS = 0 };
uint32_t tmill__import_process(tmill__source *source, int64_t number);
uint32_t tmill__import_device(tmill__source *source, uint32_t process, int64_t number);
void tmill__name_owner(tmill__source *source, uint32_t owner, uint32_t name);
void tmill__rank_of_process(tmill__source *source, uint32_t process, uint32_t rank); /* for a file of several ranks */

/* A track becomes a location, and one more for each further lane. A call takes the first lane on which it nests or,
 * where calls never nest, the first that is free. */
typedef enum {
    TMILL_THREAD_TRACK,
    TMILL_TASK_TRACK,       /* a thread whose calls never nest */
    TMILL_ASYNC_TRACK,      /* what a process does apart from its threads */
    TMILL_STREAM_TRACK,     /* a device's kernels and copies, which never nest */
    TMILL_ANNOTATION_TRACK, /* ranges of the host that are projected on a stream */
    TMILL_SYNC_TRACK,       /* a stream's waits for events and other streams */
    TMILL_COUNTER_TRACK,
    TMILL_TRACK_KINDS
} tmill__track_kind;
uint32_t tmill__import_track(tmill__source *source, uint32_t owner, tmill__track_kind kind, int64_t number);
void tmill__name_track(tmill__source *source, uint32_t track, uint32_t name);

/* Gives the next event an attribute. The value is a string's id, or the bits of a number. A second value for one
 * attribute replaces the first. */
void tmill__import_value(tmill__source *source, uint32_t attribute, uint64_t value);

/* Of calls with the same start and end, the one added first is the caller. An end before the start becomes the start,
 * with a warning. */
void tmill__import_call(tmill__source *source, uint32_t track, int64_t start, int64_t end, uint32_t region);

/* A call in two halves. In order of time, an end closes the latest open begin with its key on its track, and the call
 * gets the attributes of both. A begin without an end lasts until the source's last time. Both that and an end without
 * a begin are counted in a warning. */
void tmill__import_begin(tmill__source *source, uint32_t track, int64_t time, uint64_t key, uint32_t region);
void tmill__import_end(tmill__source *source, uint32_t track, int64_t time, uint64_t key);

void tmill__import_instant(tmill__source *source, uint32_t track, int64_t time, uint32_t name);
void tmill__import_sample(tmill__source *source, uint32_t track, int64_t time, uint32_t counter, uint64_t bits);

/* A point of a flow is an instant whose attribute flow_start, flow_step or flow_end holds the flow's id. */
typedef enum { TMILL_FLOW_START, TMILL_FLOW_STEP, TMILL_FLOW_END } tmill__flow_point;
void tmill__import_flow(tmill__source *source, uint32_t track, int64_t time, uint32_t name, tmill__flow_point point,
                        uint64_t id);

/* A communicator is known across sources by its name. Its members are the ranks that have a collective on it. */
typedef struct tmill__imported_collective {
    uint32_t communicator; /* its name */
    uint8_t operation;     /* such as TMILL_COLLECTIVE_ALLREDUCE */
    uint64_t sent, received;
} tmill__imported_collective;

/* A call that holds the begin and the end of a collective. */
void tmill__import_collective(tmill__source *source, uint32_t track, int64_t start, int64_t end, uint32_t region,
                              const tmill__imported_collective *collective);

#endif
