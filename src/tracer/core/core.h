/* What the files of the tracer's core share.
 *
 * The program's threads only append raw records to rings of their own (threads.c). One thread of ours, the writer
 * (writer.c), empties the rings, names the stacks, and encodes and writes the events. So a thread that hangs or crashes
 * holds nothing back, and a signal handler has only to wake the writer and wait for it. */
#ifndef TMILL_TRACER_CORE_CORE_H
#define TMILL_TRACER_CORE_CORE_H

#include "base/file.h"
#include "record/recorder.h"
#include "tracer/tracer.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>

enum { TRACER_MILLISECOND = 1000000, TRACER_WRITE_PERIOD = 500 * TRACER_MILLISECOND };

/* A raw record is a head, a time, and `count` words. Its kind is that of an event, or one of these. */
enum {
    TRACER_RAW_ENTER = TMILL_KINDS, /* the value is the region; the one word is a stack's number, if there is a stack */
    TRACER_RAW_LEAVE,
    TRACER_RAW_STACK,  /* gives the number in the value to these addresses, the innermost first */
    TRACER_RAW_SAMPLE, /* addresses, the innermost first */
    TRACER_RAW_AWAITS  /* the value is a tracer_awaited; the words are the communicator, the peer and the tag */
};
typedef struct tracer_raw {
    uint16_t kind, count;
    uint32_t value;
    uint64_t time, words[];
} tracer_raw;

enum { TRACER_RING_WORDS = 1 << 17, TRACER_LARGEST_RAW = 2 + TRACER_MOST_FIELDS, TRACER_MOST_FRAMES = 200 };

/* clock.c */
typedef struct tracer_anchor {
    uint64_t ticks, time;
} tracer_anchor;
typedef struct tracer_clock {
    tracer_anchor first, last;
    uint64_t reach, scale; /* the ticks for which `last` serves, and nanoseconds in 2^32 ticks */
    uint64_t latest;
} tracer_clock;
void tracer_choose_clock(void);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the thread and the writer each have their cache lines */
struct tracer_thread {
    /* The thread's own. `head` and `tail` count the words that were ever written and read. */
    _Atomic uint64_t head;
    _Atomic uint64_t wake_at;  /* the head at which the thread next calls the writer */
    _Atomic uint64_t poll_end; /* if not 0, a run of polls is open, and its last one ended then */
    volatile sig_atomic_t busy;
    tracer_clock clock;
    uint32_t poll_region;
    uint64_t poll_cpu_time, poll_cpu_read_at;
    struct tracer_stack_cache *stacks; /* NULL without call stacks */
    sigjmp_buf *volatile unwinding;    /* where to go on if following the stack faults */
    timer_t timer;
    bool has_timer;
    bool confined; /* it has one CPU, so whatever time the writer takes is the thread's loss */
    uint32_t number;
    void (*at_exit)(void);
    char name[32]; /* empty for the usual one */

    /* The writer's. */
    _Alignas(64) _Atomic uint64_t tail;
    atomic_bool ended;
    struct tracer_timeline *timeline;
    tracer_thread *next;

    /* A record that starts near the end runs on past it, so each is in one piece. */
    _Alignas(64) uint64_t ring[TRACER_RING_WORDS + TRACER_LARGEST_RAW];
};

typedef enum { TRACER_EXITS, TRACER_DIES, TRACER_EXECS } tracer_ending;

typedef struct tracer_process {
    atomic_bool recording;
    pid_t id;
    bool is_first; /* the one that `record` became, and not a child of that */
    bool with_stacks;
    uint32_t launch_rank, launch_ranks;
    uint64_t sample_period;
    tmill__path folder;
    tmill__recorder *recorder;
    uint32_t program_region, program_name, node;

    _Atomic(tracer_thread *) threads; /* the newest first; only the writer removes any */
    atomic_uint live_threads;
    atomic_bool has_calls; /* a module has recorded something */
    atomic_uint samples;
    atomic_int exit_status;

    /* part.c settles these. */
    atomic_bool expects_rank, has_rank, has_file;
    uint32_t rank, ranks, number;
} tracer_process;

extern tracer_process tracer;
extern TRACER_THREAD_LOCAL tracer_thread *tracer_self;
extern TRACER_THREAD_LOCAL bool tracer_is_writer;

/* process.c */
void tracer_start(void); /* any number of times */
bool tracer_is_own_process(void);

/* threads.c */
bool tracer_start_threads(void); /* and makes the calling thread the first */
void tracer_add_sample(tracer_thread *thread);
void tracer_free_thread(tracer_thread *thread);

/* The raw record at the head, with room for `count` words, or NULL if the recording is over. */
tracer_raw *tracer_reserve(tracer_thread *thread, unsigned kind, uint32_t value, uint64_t time, size_t count);
static inline void tracer_publish(tracer_thread *thread, size_t count) {
    uint64_t head = atomic_load_explicit(&thread->head, memory_order_relaxed);
    atomic_store_explicit(&thread->head, head + 2 + count, memory_order_release);
}

/* stacks.c */
extern const size_t tracer_stack_cache_size; /* it starts as zeros */
uint32_t tracer_stack_number(tracer_thread *thread, tracer_caller caller);
size_t tracer_interrupted_stack(tracer_thread *thread, uint64_t addresses[TRACER_MOST_FRAMES]);

/* signals.c */
enum { TRACER_SAMPLE_SIGNAL = SIGURG }; /* ignored by default, so one that outlives an exec does no harm */
void tracer_watch_signals(void);

/* writer.c. The last three are safe in a signal handler. */
bool tracer_start_writer(void);
void tracer_wake_writer(void);
void tracer_await_writer(bool needs_file); /* returns after a whole round that began after the call */
void tracer_finish(tracer_ending ending);
_Noreturn void tracer_abandon_writer(void); /* on the writer, after a fault */

/* part.c, on the writer. Each returns whether the process has its file. */
bool tracer_open_part(bool needed);
bool tracer_open_last_part(tracer_ending ending);
void tracer_remove_part(void);

/* timeline.c, on the writer. */
void tracer_read_ring(tracer_thread *thread);
void tracer_note_long_wait(tracer_thread *thread);
void tracer_close_timeline(tracer_thread *thread, tracer_ending ending);

/* definitions.c. While a thread holds a lock that the writer needs, no signal may end the process on that thread. */
typedef struct tracer_shelter {
    sigset_t mask;
    int saved_errno, cancel_state;
} tracer_shelter;
tracer_shelter tracer_take_shelter(void);
void tracer_leave_shelter(const tracer_shelter *shelter);

/* symbols.c */
typedef struct tracer_frame {
    uint32_t region; /* TMILL_NONE32 if the frame is hidden */
    bool in_libc;
} tracer_frame;
tracer_frame tracer_frame_at(uint64_t address);
uint32_t tracer_source_at(uint64_t address); /* a source code location, or TMILL_NONE32 */

#endif
