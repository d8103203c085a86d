/* The writer: the one thread that reads the rings and touches the file.
 *
 * It works in rounds. A round empties every ring. Twice a second it also writes out the unfinished blocks, so a process
 * that hangs or is killed loses less than a second. Others talk to it through futexes alone, which are safe in a signal
 * handler and which no module wraps. */
#include "tracer/core/core.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long an ending process waits. After a crash the writer may be stuck on a lock of the C library's. */
enum { SECONDS_TO_DIE = 10, SECONDS_TO_EXIT = 120 };
enum { GRACE = 20 * TRACER_MILLISECOND }; /* for a confined thread to stop of its own accord before a round */

TRACER_THREAD_LOCAL bool tracer_is_writer;

static atomic_uint requests, served; /* `served` is the number of requests that there were when the last round began */
static atomic_bool file_needed, done;
static atomic_int wanted_ending = -1;

static void wait_for_change(atomic_uint *word, unsigned seen, uint64_t nanoseconds) {
    struct timespec most = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, &most, NULL, 0);
}

static void announce_change(atomic_uint *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0); }

void tracer_wake_writer(void) {
    int saved = errno;
    requests++;
    announce_change(&requests);
    errno = saved;
}

void tracer_await_writer(bool needs_file) {
    if (!tracer_is_own_process()) return;
    int saved = errno;
    if (needs_file) file_needed = true;
    unsigned request = ++requests;
    announce_change(&requests);
    for (unsigned seen = 0; (int)((seen = served) - request) < 0 && !done;)
        wait_for_change(&served, seen, TRACER_WRITE_PERIOD);
    errno = saved;
}

void tracer_finish(tracer_ending ending) {
    if (!tracer_is_own_process() || tracer_is_writer) return;
    int saved = errno, none = -1;
    atomic_compare_exchange_strong(&wanted_ending, &none, (int)ending);
    tracer.recording = false;
    tracer_wake_writer();
    uint64_t last = tracer_now() + (uint64_t)(ending == TRACER_DIES ? SECONDS_TO_DIE : SECONDS_TO_EXIT) * 1000000000;
    for (unsigned seen = served; !done && tracer_now() < last; seen = served)
        wait_for_change(&served, seen, TRACER_WRITE_PERIOD);
    errno = saved;
}

static void end_rounds(void) {
    tracer.recording = false;
    done = true;
    served++;
    announce_change(&served);
}

void tracer_abandon_writer(void) {
    tmill__tracer_say("the tracer has failed, and the program runs on unrecorded; read the trace with --salvage");
    end_rounds();
    for (;;) syscall(SYS_exit, 0);
}

/* Threads add themselves at the front at any time. */
static void remove_thread(tracer_thread *thread) {
    tracer_thread *before = thread;
    if (!atomic_compare_exchange_strong(&tracer.threads, &before, thread->next)) {
        while (before->next != thread) before = before->next;
        before->next = thread->next;
    }
    tracer_free_thread(thread);
}

static void read_rings(bool flush) {
    for (tracer_thread *thread = tracer.threads, *next = NULL; thread; thread = next) {
        bool ended = thread->ended;
        next = thread->next;
        tracer_read_ring(thread);
        if (ended) {
            tracer_close_timeline(thread, TRACER_EXITS);
            remove_thread(thread);
        } else if (flush) {
            tracer_note_long_wait(thread);
        }
    }
    if (flush) tmill__recorder_flush(tracer.recorder);
}

/* Asks the threads whose CPU the writer is about to take to wait for it, so that they record the pause. */
static bool warn_confined_threads(void) {
    bool any = false;
    for (tracer_thread *thread = tracer.threads; thread; thread = thread->next) {
        if (!thread->confined || thread->head == thread->tail) continue;
        thread->wake_at = 0;
        any = true;
    }
    return any;
}

static void close_recording(tracer_ending ending) {
    if (!tracer_open_last_part(ending)) return;
    for (tracer_thread *thread = tracer.threads; thread; thread = thread->next) {
        tracer_read_ring(thread);
        tracer_close_timeline(thread, ending);
    }
    tmill__recorder_end_file(tracer.recorder);
    /* The program that takes this one's place is the rank. */
    if (ending == TRACER_EXECS && tracer.launch_ranks > 1 && !tracer.has_rank) tracer_remove_part();
}

/* With a table of descriptors of its own, the writer takes no number that the program expects, and the program cannot
 * close the trace. Before Linux 5.9 the table stays shared. */
static void leave_descriptors(void) {
    enum { UNSHARE = 2 };
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, UNSHARE)) return;
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
}

static void *run_writer(void *unused) {
    tracer_is_writer = true;
    pthread_setname_np(pthread_self(), "tracemill");
    leave_descriptors();
    for (uint64_t due = tracer_now() + TRACER_WRITE_PERIOD; wanted_ending < 0;) {
        uint64_t now = tracer_now();
        if (now < due) wait_for_change(&requests, served, due - now);
        bool flush = tracer_now() >= due;
        if (flush && tracer.has_file && warn_confined_threads()) wait_for_change(&requests, served, GRACE);
        if (flush) due = tracer_now() + TRACER_WRITE_PERIOD;
        unsigned request = requests;
        if (wanted_ending >= 0) break;
        if (tracer_open_part(file_needed)) read_rings(flush);
        if (!tmill__recorder_is_running(tracer.recorder)) tracer.recording = false;
        served = request;
        announce_change(&served);
    }
    close_recording((tracer_ending)wanted_ending);
    end_rounds();
    return NULL;
}

bool tracer_start_writer(void) {
    pthread_t writer;
    tracer_shelter shelter = tracer_take_shelter(); /* the thread inherits it, so it gets no signal of the program's */
    bool started = !pthread_create(&writer, NULL, run_writer, NULL);
    if (started) pthread_detach(writer);
    tracer_leave_shelter(&shelter);
    return started;
}
