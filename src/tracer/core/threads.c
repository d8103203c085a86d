/* What runs on the program's threads: each appends raw records to its ring, and is sampled on its own CPU clock. */
#include "tracer/core/core.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Polls belong to one run if there was no time for work between them, or if the thread briefly slept. */
enum { IDLE_GAP = 2000, LONGEST_NAP = 2 * TRACER_MILLISECOND, MOST_CPU_SHARE_OF_NAP = 4 };
enum { SIGNAL_STACK_SIZE = 256 << 10 };

TRACER_THREAD_LOCAL tracer_thread *tracer_self;
static TRACER_THREAD_LOCAL bool was_registered;
static pthread_key_t exit_key;
static atomic_uint thread_count;

/* One mapping holds the signal stack, the thread and its cache of stacks, in that order. Few pages are ever touched. */
static size_t mapping_size(void) { return SIGNAL_STACK_SIZE + sizeof(tracer_thread) + tracer_stack_cache_size; }
static char *signal_stack(tracer_thread *thread) { return (char *)thread - SIGNAL_STACK_SIZE; }

void tracer_free_thread(tracer_thread *thread) { munmap(signal_stack(thread), mapping_size()); }

static uint64_t words_waiting(const tracer_thread *thread) {
    return atomic_load_explicit(&thread->head, memory_order_relaxed) -
           atomic_load_explicit(&thread->tail, memory_order_acquire);
}

static __attribute__((noinline)) bool await_room(void) {
    tracer_await_writer(true);
    return atomic_load(&tracer.recording);
}

TMILL_INLINE tracer_raw *reserve(tracer_thread *thread, unsigned kind, uint32_t value, uint64_t time, size_t count) {
    if (TMILL_UNLIKELY(words_waiting(thread) > TRACER_RING_WORDS - TRACER_LARGEST_RAW) && !await_room()) return NULL;
    uint64_t head = atomic_load_explicit(&thread->head, memory_order_relaxed);
    tracer_raw *raw = (tracer_raw *)&thread->ring[head % TRACER_RING_WORDS];
    *raw = (tracer_raw){(uint16_t)kind, (uint16_t)count, value, time};
    return raw;
}

tracer_raw *tracer_reserve(tracer_thread *thread, unsigned kind, uint32_t value, uint64_t time, size_t count) {
    return reserve(thread, kind, value, time, count);
}

TMILL_INLINE void add(tracer_thread *thread, unsigned kind, uint32_t value, uint64_t time, const uint64_t *words,
                      size_t count) {
    tracer_raw *raw = reserve(thread, kind, value, time, count);
    if (!raw) return;
    for (size_t i = 0; i < count; i++) {
        raw->words[i] = words[i];
        __asm__(""); /* keeps the loop, which for a few words is quicker than the memcpy() that it would become */
    }
    tracer_publish(thread, count);
}

static uint64_t poll_end(const tracer_thread *thread) {
    return atomic_load_explicit(&thread->poll_end, memory_order_relaxed);
}

static void set_poll_end(tracer_thread *thread, uint64_t time) {
    atomic_store_explicit(&thread->poll_end, time, memory_order_relaxed);
}

TMILL_INLINE void end_polling(tracer_thread *thread) {
    uint64_t end = poll_end(thread);
    if (TMILL_LIKELY(!end)) return;
    set_poll_end(thread, 0);
    add(thread, TRACER_RAW_LEAVE, 0, end, NULL, 0);
}

static void set_busy(tracer_thread *thread, bool busy) {
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = busy;
    atomic_signal_fence(memory_order_seq_cst);
}

static void start_sampling(tracer_thread *thread) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TRACER_SAMPLE_SIGNAL};
    struct timespec period = {0, (long)tracer.sample_period};
    event.sigev_value.sival_ptr = &tracer;
    event._sigev_un._tid = gettid();
    thread->has_timer = !timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer);
    if (thread->has_timer) timer_settime(thread->timer, 0, &(struct itimerspec){period, period}, NULL);
}

/* With a stack for signals, a thread that overflows its own still gets its trace written. */
static void lend_signal_stack(tracer_thread *thread) {
    stack_t present;
    if (!sigaltstack(NULL, &present) && present.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = signal_stack(thread), .ss_size = SIGNAL_STACK_SIZE}, NULL);
}

static void note_confinement(tracer_thread *thread) {
    cpu_set_t cpus;
    thread->confined = !sched_getaffinity(0, sizeof cpus, &cpus) && CPU_COUNT(&cpus) == 1;
}

static __attribute__((noinline)) tracer_thread *register_thread(void) {
    if (was_registered || tracer_is_writer) return NULL;
    was_registered = true;
    int saved = errno;
    char *memory = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    tracer_thread *thread = memory == MAP_FAILED ? NULL : (tracer_thread *)(memory + SIGNAL_STACK_SIZE);
    if (thread) {
        thread->number = atomic_fetch_add(&thread_count, 1);
        thread->wake_at = TRACER_RING_WORDS / 2;
        thread->stacks = tracer.with_stacks ? (struct tracer_stack_cache *)(thread + 1) : NULL;
        note_confinement(thread);
        lend_signal_stack(thread);
        pthread_setspecific(exit_key, thread);
        atomic_fetch_add(&tracer.live_threads, 1);
        thread->next = atomic_load(&tracer.threads);
        while (!atomic_compare_exchange_weak(&tracer.threads, &thread->next, thread)) continue;
        if (tracer.with_stacks) start_sampling(thread);
        tracer_self = thread;
    } else {
        tmill__tracer_say("out of memory, so a thread is not recorded");
    }
    errno = saved;
    return thread;
}

static void at_thread_exit(void *value) {
    tracer_thread *thread = value;
    stack_t present;
    if (!tracer_is_own_process()) return;
    if (thread->at_exit) thread->at_exit();
    tracer_self = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    if (thread->has_timer) timer_delete(thread->timer);
    if (!sigaltstack(NULL, &present) && present.ss_sp == signal_stack(thread))
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    end_polling(thread);
    if (!thread->number) add(thread, TRACER_RAW_LEAVE, 0, tracer_now(), NULL, 0);
    atomic_store(&thread->ended, true);
    /* After pthread_exit() in main(), the writer must not be what keeps the process alive. */
    if (atomic_fetch_sub(&tracer.live_threads, 1) == 1) tracer_finish(TRACER_EXITS);
}

bool tracer_start_threads(void) {
    tracer_thread *thread = pthread_key_create(&exit_key, at_thread_exit) ? NULL : register_thread();
    if (!thread) return false;
    uint64_t now = tracer_now();
    TRACER_EVENT(thread, now, PROGRAM_BEGIN, tracer.program_name, 0);
    tmill__tracer_enter(thread, now, tracer.program_region, TRACER_NO_CALLER);
    return true;
}

/* The thread waits for the writer if they share a CPU anyway, or if the writer has fallen behind. That is a pause of
 * the tracer's making, and is recorded as a buffer flush. */
static __attribute__((noinline)) void call_writer(tracer_thread *thread) {
    int saved = errno;
    note_confinement(thread);
    if (thread->confined || words_waiting(thread) > (uint64_t)TRACER_RING_WORDS / 4 * 3) {
        end_polling(thread);
        uint64_t start = tracer_now();
        tracer_await_writer(words_waiting(thread) >= TRACER_RING_WORDS / 2);
        TRACER_EVENT(thread, start, BUFFER_FLUSH, tracer_now());
    } else {
        tracer_wake_writer();
    }
    thread->wake_at = thread->head + TRACER_RING_WORDS / (thread->confined ? 2U : 4U);
    errno = saved;
}

TMILL_INLINE tracer_thread *begin(bool quietly) {
    if (TMILL_UNLIKELY(!atomic_load_explicit(&tracer.recording, memory_order_acquire))) return NULL;
    tracer_thread *thread = tracer_self;
    if (TMILL_UNLIKELY(!thread) && (quietly || !(thread = register_thread()))) return NULL;
    if (thread->busy) return NULL;
    set_busy(thread, true);
    if (!quietly && TMILL_UNLIKELY(!atomic_load_explicit(&tracer.has_calls, memory_order_relaxed)))
        tracer.has_calls = true;
    if (TMILL_UNLIKELY(atomic_load_explicit(&thread->head, memory_order_relaxed) >=
                       atomic_load_explicit(&thread->wake_at, memory_order_relaxed)))
        call_writer(thread);
    return thread;
}

tracer_thread *tmill__tracer_begin(void) { return begin(false); }
tracer_thread *tmill__tracer_begin_quietly(void) { return begin(true); }

bool tmill__tracer_is_new_thread(void) { return tracer.recording && !was_registered && !tracer_is_writer; }
bool tmill__tracer_in_program(void) { return !tracer_is_writer && tracer_is_own_process(); }
uint32_t tmill__tracer_thread_number(const tracer_thread *thread) { return thread->number; }
void tmill__tracer_at_thread_exit(tracer_thread *thread, void (*function)(void)) { thread->at_exit = function; }

void tmill__tracer_name_thread(tracer_thread *thread, const char *kind, uint32_t number) {
    if (!thread->head) snprintf(thread->name, sizeof thread->name, "%s %u", kind, (unsigned)number);
}

bool tmill__tracer_in_signal_handler(tracer_thread *thread) {
    uint64_t addresses[TRACER_MOST_FRAMES];
    return tracer_interrupted_stack(thread, addresses) > 0;
}

void tmill__tracer_end(tracer_thread *thread) { set_busy(thread, false); }

void tmill__tracer_enter(tracer_thread *thread, uint64_t time, uint32_t region, tracer_caller caller) {
    end_polling(thread);
    if (thread->stacks && caller.frame)
        add(thread, TRACER_RAW_ENTER, region, time, (uint64_t[]){tracer_stack_number(thread, caller)}, 1);
    else
        add(thread, TRACER_RAW_ENTER, region, time, NULL, 0);
}

void tmill__tracer_leave(tracer_thread *thread, uint64_t time) {
    end_polling(thread);
    add(thread, TRACER_RAW_LEAVE, 0, time, NULL, 0);
}

void tmill__tracer_event(tracer_thread *thread, uint64_t time, unsigned kind, const uint64_t *fields, size_t count) {
    end_polling(thread);
    if (count <= TRACER_MOST_FIELDS) add(thread, kind, 0, time, fields, count);
}

void tmill__tracer_awaits(tracer_thread *thread, tracer_awaited what, uint32_t comm, uint32_t peer, uint32_t tag) {
    add(thread, TRACER_RAW_AWAITS, what, 0, (uint64_t[]){comm, peer, tag}, 3);
}

/* Reading the CPU clock is a system call, so it is done only after a gap that was long anyway. */
static bool has_napped(tracer_thread *thread, uint64_t now) {
    struct timespec cpu;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    uint64_t cpu_time = (uint64_t)cpu.tv_sec * 1000000000 + (uint64_t)cpu.tv_nsec;
    uint64_t passed = now - thread->poll_cpu_read_at, used = cpu_time - thread->poll_cpu_time;
    thread->poll_cpu_time = cpu_time;
    thread->poll_cpu_read_at = now;
    return passed <= LONGEST_NAP && used * MOST_CPU_SHARE_OF_NAP < passed;
}

bool tmill__tracer_poll(tracer_thread *thread, uint64_t start, uint64_t end, uint32_t region, tracer_caller caller,
                        bool fruitful) {
    uint64_t last = poll_end(thread);
    bool continues =
        last && (!fruitful || region == thread->poll_region) && (start - last <= IDLE_GAP || has_napped(thread, start));
    if (!continues) {
        tmill__tracer_enter(thread, start, region, caller);
        thread->poll_region = region;
    }
    set_poll_end(thread, fruitful ? 0 : end);
    return !continues;
}

/* This runs in a signal handler, so it never waits: without room, the sample is dropped. */
void tracer_add_sample(tracer_thread *thread) {
    if (thread->busy || !atomic_load(&tracer.recording)) return;
    uint64_t now = tracer_now(), last_poll = poll_end(thread);
    /* Delivering the signal takes some microseconds, which are no sign of work between polls. */
    if (last_poll && now - last_poll < (uint64_t)50 * IDLE_GAP) return;
    if (words_waiting(thread) > TRACER_RING_WORDS / 2) tracer_wake_writer();
    if (words_waiting(thread) > (uint64_t)TRACER_RING_WORDS / 8 * 7) return;
    set_busy(thread, true);
    uint64_t addresses[TRACER_MOST_FRAMES];
    size_t count = tracer_interrupted_stack(thread, addresses);
    end_polling(thread);
    add(thread, TRACER_RAW_SAMPLE, 0, now, addresses, count);
    if (!tracer.has_file) tracer.samples++;
    set_busy(thread, false);
}

uint64_t tmill__tracer_location(tracer_thread *thread) {
    if (!tracer.has_file) tracer_await_writer(true);
    return (uint64_t)thread->number << 32 | tracer.number;
}
