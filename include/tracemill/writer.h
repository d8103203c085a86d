/* tracemill/writer.h: record a run into a folder, which every command reads like a single .tmill file.
 *
 * A writer stands for the folder, a process for one file in it, and a thread for one location. Processes need no
 * coordination. Any thread may use a writer or a process; use a tmill_thread from one thread at a time, which then
 * takes no lock for an event without attributes.
 *
 * A failure, such as a full disk, stops that process's recording and never the program: later calls do nothing, and
 * closing returns the failure. Calls on a NULL writer, process or thread do nothing either, nor do those on a process
 * that a forked child has inherited. docs/recording.md tells more. */
#ifndef TRACEMILL_WRITER_H
#define TRACEMILL_WRITER_H

#include <tracemill/error.h>

#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tmill_writer tmill_writer;
typedef struct tmill_process tmill_process;
typedef struct tmill_thread tmill_thread;

/* Times are nanoseconds. TMILL_NOW stands for tmill_now(), the system's real-time clock. */
#define TMILL_NOW UINT64_MAX
TMILL_API uint64_t tmill_now(void);

/* Opening and closing. On failure *out is NULL. Strings are copied. */

/* `folder` is like "run.tmill". `processes` is how many the whole run has, or 0 if that is not known. */
TMILL_API tmill_status tmill_writer_open(const char *folder, uint32_t processes, tmill_writer **out, tmill_error *err);

/* For each process opened later, `callback` is called at most once, by the thread that meets the failure which stops
 * its recording, which may be the library's own. It must not call this library. Set it before other threads use the
 * writer. */
TMILL_API void tmill_writer_on_failure(tmill_writer *writer, void (*callback)(void *context, const tmill_error *err),
                                       void *context);
TMILL_API void tmill_writer_close(tmill_writer *writer); /* its processes go on, and are closed on their own */

/* Creates the folder if it is absent. `number` is unique in the run; under MPI it is the rank in MPI_COMM_WORLD. It is
 * TMILL_ERR_EXISTS if the folder has that process already. `name` may be NULL. */
TMILL_API tmill_status tmill_process_open(tmill_writer *writer, uint32_t number, const char *name, tmill_process **out,
                                          tmill_error *err);

/* Writes out the events that all its threads have recorded so far, so that they outlast a crash of the program. The
 * threads may go on meanwhile. A thread of the library's does the same twice a second. */
TMILL_API tmill_status tmill_process_flush(tmill_process *process, tmill_error *err);

/* Completes the file. It also closes the threads that are still open, which nobody may be using.
 * If an event had an id that this process never gave, the file is whole, and the result is TMILL_ERR_ARGUMENT. */
TMILL_API tmill_status tmill_process_close(tmill_process *process, tmill_error *err);

/* The location's id is `number` << 32 | the process's number. After closing, a number may be opened again to go on.
 * `name` may be NULL. */
TMILL_API tmill_status tmill_thread_open(tmill_process *process, uint32_t number, const char *name, tmill_thread **out,
                                         tmill_error *err);
TMILL_API tmill_status tmill_thread_close(tmill_thread *thread, tmill_error *err);

/* Definitions. An id holds for all threads of its process. Equal definitions are one, in a process and between
 * processes, whatever their order. After a failure the id may be TMILL_NO_ID, which is safe to use. */
typedef uint32_t tmill_id;
#define TMILL_NO_ID UINT32_MAX

typedef enum tmill_type { TMILL_UNSIGNED = 4, TMILL_SIGNED = 8, TMILL_REAL = 10, TMILL_STRING = 11 } tmill_type;

TMILL_API tmill_id tmill_define_string(tmill_process *process, const char *text);
TMILL_API tmill_id tmill_define_region(tmill_process *process, const char *name); /* a function of the user's */
TMILL_API tmill_id tmill_define_attribute(tmill_process *process, const char *name, tmill_type type);

/* One number, each sample of which stands alone. `unit` may be NULL. */
TMILL_API tmill_id tmill_define_metric(tmill_process *process, const char *name, const char *unit, tmill_type type);

/* `members` has the process of each rank, or is NULL for 0 to `size` - 1. Those with the same members need different
 * names to stay apart. */
TMILL_API tmill_id tmill_define_communicator(tmill_process *process, const char *name, uint32_t size,
                                             const uint32_t *members);

/* Where `text` is not NULL it is used: for a text, a string, or the name of an enumerated value. */
typedef struct tmill_field {
    const char *name;
    const char *text;
    uint64_t number;
} tmill_field;

/* Any definition but the clock, with kinds and fields named as `tracemill print` shows them. Fields left out are 0,
 * empty or undefined. A list's fields are given again for each item, and `count` is left out. So is `self`, except for
 * a location, location_group or io_paradigm, whose ids the program chooses for the whole run. `id` may be NULL. A
 * mistake is TMILL_ERR_ARGUMENT, and the recording goes on. */
TMILL_API tmill_status tmill_define(tmill_process *process, const char *kind, const tmill_field *fields, size_t count,
                                    tmill_id *id, tmill_error *err);

/* Events. */

typedef struct tmill_typed {
    tmill_type type;
    uint64_t bits;
} tmill_typed;

static inline tmill_typed tmill_unsigned(uint64_t value) {
    tmill_typed typed = {TMILL_UNSIGNED, value};
    return typed;
}

static inline tmill_typed tmill_signed(int64_t value) {
    tmill_typed typed = {TMILL_SIGNED, (uint64_t)value};
    return typed;
}

static inline tmill_typed tmill_real(double value) {
    tmill_typed typed = {TMILL_REAL, 0};
    memcpy(&typed.bits, &value, sizeof value);
    return typed;
}

static inline tmill_typed tmill_string(tmill_id string) {
    tmill_typed typed = {TMILL_STRING, string};
    return typed;
}

/* Gives the thread's next event an attribute. */
TMILL_API void tmill_attach(tmill_thread *thread, tmill_id attribute, tmill_typed value);

TMILL_API void tmill_enter(tmill_thread *thread, uint64_t time, tmill_id region);
TMILL_API void tmill_leave(tmill_thread *thread, uint64_t time, tmill_id region);
TMILL_API void tmill_sample(tmill_thread *thread, uint64_t time, tmill_id metric, tmill_typed value);
TMILL_API void tmill_generic(tmill_thread *thread, uint64_t time, tmill_id name); /* an event named by a string */

/* Peers and roots are ranks in the communicator. */
TMILL_API void tmill_send(tmill_thread *thread, uint64_t time, uint32_t receiver, tmill_id communicator, uint32_t tag,
                          uint64_t bytes);
TMILL_API void tmill_receive(tmill_thread *thread, uint64_t time, uint32_t sender, tmill_id communicator, uint32_t tag,
                             uint64_t bytes);

typedef enum tmill_collective {
    TMILL_BARRIER = 0,
    TMILL_BCAST = 1,
    TMILL_GATHER = 2,
    TMILL_GATHERV = 3,
    TMILL_SCATTER = 4,
    TMILL_SCATTERV = 5,
    TMILL_ALLGATHER = 6,
    TMILL_ALLGATHERV = 7,
    TMILL_ALLTOALL = 8,
    TMILL_ALLTOALLV = 9,
    TMILL_ALLTOALLW = 10,
    TMILL_ALLREDUCE = 11,
    TMILL_REDUCE = 12,
    TMILL_REDUCE_SCATTER = 13,
    TMILL_SCAN = 14,
    TMILL_EXSCAN = 15,
    TMILL_REDUCE_SCATTER_BLOCK = 16
} tmill_collective;
#define TMILL_NO_ROOT UINT32_MAX

TMILL_API void tmill_collective_begin(tmill_thread *thread, uint64_t time);
TMILL_API void tmill_collective_end(tmill_thread *thread, uint64_t time, tmill_collective operation,
                                    tmill_id communicator, uint32_t root, uint64_t sent, uint64_t received);

/* `task` is a number of the program's, unique in the process. Each step may be on another thread. */
TMILL_API void tmill_task_create(tmill_thread *thread, uint64_t time, uint64_t task);
TMILL_API void tmill_task_switch(tmill_thread *thread, uint64_t time, uint64_t task);
TMILL_API void tmill_task_complete(tmill_thread *thread, uint64_t time, uint64_t task);

/* The number of a kind of event, such as "mpi_isend"; 0 if there is none. It never changes, so look it up once. */
TMILL_API unsigned tmill_event_kind(const char *name);

/* Any event, with its fields in the order that `tracemill print --raw` shows. UINT64_MAX is "undefined" at any width. A
 * wrong kind or count, or a value too wide for its field, is TMILL_ERR_ARGUMENT: the event is dropped with its
 * attributes, and the recording goes on. */
TMILL_API tmill_status tmill_record(tmill_thread *thread, uint64_t time, unsigned kind, const uint64_t *fields,
                                    size_t count, tmill_error *err);

#ifdef __cplusplus
}
#endif

#endif
