/* What a module of the tracer uses.
 *
 * `tracemill record` preloads the core (core/) and one library for each module, such as mpi/. A module wraps functions
 * of the program's libraries, and a wrapper looks like this:
 *
 *     tracer_thread *thread = tmill__tracer_begin();
 *     if (!thread) return real_function(arguments);
 *     tmill__tracer_enter(thread, tracer_now(), region, TRACER_CALLER);
 *     int result = real_function(arguments);
 *     tmill__tracer_leave(thread, tracer_now());
 *     tmill__tracer_end(thread);
 *     return result;
 *
 * Between begin and end the thread is not sampled, and other wrappers record nothing. A wrapper whose function runs the
 * program's own code, such as a parallel region, ends before that and begins again after it.
 *
 * Nothing here fails in a way that a module has to handle, or changes errno. Recording an event takes no lock and
 * allocates nothing. Defining does both, so a module keeps the ids that it is given.
 *
 * To add a module, make a folder beside mpi/, name it in cmake/tracer.cmake, and add a row to cli/record_tracer.c. */
#ifndef TMILL_TRACER_TRACER_H
#define TMILL_TRACER_TRACER_H

#include "base/buffer.h"
#include "model/records.h"

#include <time.h>

/* For what the core gives to modules, and for the functions that a module puts in front of the program's. */
#define TRACER_EXPORT __attribute__((visibility("default")))

#define TRACER_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec"))) /* safe in a signal handler */

typedef struct tracer_thread tracer_thread;

/* Returns the calling thread, which becomes a location at its first call. Returns NULL if nothing is to be recorded:
 * the recording has not started or is over, the process is a forked child, the thread is between a begin and its end,
 * or it is the tracer's own. */
TRACER_EXPORT tracer_thread *tmill__tracer_begin(void);
TRACER_EXPORT void tmill__tracer_end(tracer_thread *thread);

/* The time of events, in nanoseconds. An event that is given an earlier time than the one before gets that one's. */
static inline uint64_t tracer_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The same clock for a thread between its begin and its end, where it is mostly a third as costly to read. */
TRACER_EXPORT uint64_t tmill__tracer_time(tracer_thread *thread);

/* Where the program made a call. Write TRACER_CALLER in the wrapper itself, while its frame is on the stack. */
typedef struct tracer_caller {
    const void *frame, *return_address;
} tracer_caller;
#define TRACER_CALLER ((tracer_caller){__builtin_frame_address(0), __builtin_return_address(0)})
#define TRACER_NO_CALLER ((tracer_caller){NULL, NULL}) /* the call hangs directly under the open one */

/* Enters a region. Its call path is that of the innermost open call, then the functions that have been called since,
 * then the region. If the innermost of those functions is the region itself, it appears once. */
TRACER_EXPORT void tmill__tracer_enter(tracer_thread *thread, uint64_t time, uint32_t region, tracer_caller caller);

/* Leaves the innermost open call, if there is one. */
TRACER_EXPORT void tmill__tracer_leave(tracer_thread *thread, uint64_t time);

/* Any other event of model/record_table.h, with at most TRACER_MOST_FIELDS words that fit their fields' widths. */
enum { TRACER_MOST_FIELDS = 256 };
TRACER_EXPORT void tmill__tracer_event(tracer_thread *thread, uint64_t time, unsigned kind, const uint64_t *fields,
                                       size_t count);
#define TRACER_EVENT(thread, time, KIND, ...)                                                                          \
    tmill__tracer_event(thread, time, TMILL_EV_##KIND, (const uint64_t[]){__VA_ARGS__},                                \
                        sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
#define TRACER_BARE_EVENT(thread, time, KIND) tmill__tracer_event(thread, time, TMILL_EV_##KIND, NULL, 0)

/* In place of the enter, for a call that only asks whether something has happened and has just returned. A run of such
 * calls is stored as one. After a `fruitful` one, record its events and leave. After any other, do not leave: the core
 * does that when the run ends. Returns whether a new call was entered. */
TRACER_EXPORT bool tmill__tracer_poll(tracer_thread *thread, uint64_t start, uint64_t end, uint32_t region,
                                      tracer_caller caller, bool fruitful);

/* Says what the call that was just entered waits for; once for each thing. It reaches the trace only if the call is
 * still open after a long time or when the process dies: see "What a call waits for" in docs/recording-tracer.md.
 * `peer` is a rank in `comm`. What is unknown or does not apply is TMILL_NONE32. */
typedef enum { TRACER_AWAITS_SENDER, TRACER_AWAITS_RECEIVER, TRACER_AWAITS_COLLECTIVE, TRACER_AWAITS } tracer_awaited;
TRACER_EXPORT void tmill__tracer_awaits(tracer_thread *thread, tracer_awaited what, uint32_t comm, uint32_t peer,
                                        uint32_t tag);

/* Definitions. Equal ones get one id, also among processes; formats/common/builder.h has the exceptions. Each returns
 * TMILL_NONE32 once the recording is over. Call them between a begin and its end. */
TRACER_EXPORT uint32_t tmill__tracer_string(const char *text);
TRACER_EXPORT uint32_t tmill__tracer_region(const char *name, unsigned role, unsigned paradigm);
TRACER_EXPORT uint32_t tmill__tracer_define(unsigned kind, void *record); /* a record with no TEXT field */

/* Defines a communicator or window again under its own id, which gives it the record's name in the whole trace. */
TRACER_EXPORT void tmill__tracer_rename(unsigned kind, const void *record);

/* The region of the program's function that holds an address, as it appears in call stacks. */
TRACER_EXPORT uint32_t tmill__tracer_function(const void *address);

/* What is known of an address. Without debug information `file` is empty and `line` is 0. */
typedef struct tracer_place {
    char function[512], file[512];
    uint32_t line;
} tracer_place;
TRACER_EXPORT void tmill__tracer_place(const void *address, tracer_place *out);

/* Leaves out of call stacks the frames of the libraries whose file names start so. `prefix` is kept, not copied. */
TRACER_EXPORT void tmill__tracer_hide_library(const char *prefix);

/* A thread's location: its number << 32 | the number of its process. This settles the process's number, so put it off
 * until it is needed. */
TRACER_EXPORT uint64_t tmill__tracer_location(tracer_thread *thread);

/* Prints one line to stderr, after "tracemill record: ". */
TRACER_EXPORT void tmill__tracer_say(const char *format, ...) TMILL_PRINTF(1, 2);

/* The next few are for modules that wrap what any program calls, or that follow threads. */

/* As tmill__tracer_begin(), but it makes no thread a location, and is no reason for the process to get a file. */
TRACER_EXPORT tracer_thread *tmill__tracer_begin_quietly(void);

TRACER_EXPORT bool tmill__tracer_is_new_thread(void); /* tmill__tracer_begin() would make it a location */
TRACER_EXPORT bool tmill__tracer_in_program(void);    /* not in a child, even of vfork(), nor on the tracer's thread */
TRACER_EXPORT uint32_t tmill__tracer_thread_number(const tracer_thread *thread); /* within its process */

/* Names the thread's location, such as "OMP thread 1", unless the thread has recorded something already. */
TRACER_EXPORT void tmill__tracer_name_thread(tracer_thread *thread, const char *kind, uint32_t number);

/* This takes microseconds. A handler may have interrupted malloc(), so nothing can be defined in one. */
TRACER_EXPORT bool tmill__tracer_in_signal_handler(tracer_thread *thread);

/* The thread calls `function` as it exits, while it can still record. A thread has one such function. */
TRACER_EXPORT void tmill__tracer_at_thread_exit(tracer_thread *thread, void (*function)(void));

/* The rest is for the MPI module. */

/* The process is going to be a rank. With `now`, it is about to start MPI, and gets its file if the rank is known. */
TRACER_EXPORT void tmill__tracer_expect_rank(bool now);

/* Whether all ranks run under the tracer, as far as that can be seen. All ranks get the same answer. */
TRACER_EXPORT bool tmill__tracer_has_all_ranks(uint32_t ranks);

/* Returns the process number of rank 0. That is 0, unless the rank is alone and one of several programs of a script. */
TRACER_EXPORT uint32_t tmill__tracer_set_rank(uint32_t rank, uint32_t ranks);

/* At `time`, rank 0's clock was ahead of this process's by `offset`. */
TRACER_EXPORT void tmill__tracer_clock_offset(uint64_t time, int64_t offset);

/* Ends the recording with its calls left open, because the whole job is about to be killed. */
TRACER_EXPORT void tmill__tracer_abort(void);

#endif
