/* The entry points of GCC's runtime, as libgomp_g.h declares them since GCC 4.9.
 *
 * The compiler makes a function of each parallel region and task, and passes it with a block of data. We pass on a
 * function and a block of ours instead, which hold the program's. */
#include "tracer/openmp/openmp.h"
#include "tracer/openmp/runtimes.h"

#include <alloca.h>

typedef void (*outlined)(void *);
typedef void (*task_copier)(void *, void *);

#define UNPACKED(...) __VA_ARGS__
#define ENTRY(type, name, parameters)                                                                                  \
    TRACER_EXPORT type name parameters;                                                                                \
    TRACER_EXPORT type name parameters

/* Declares `place`, `runtime`, and the runtime's function as `real`. */
#define FIND(name, code)                                                                                               \
    const void *place = (code);                                                                                        \
    const gomp_runtime *runtime = gomp_runtime_of(place, FUNCTION_##name);                                             \
    __typeof__(&(name)) real = (__typeof__(&(name)))runtime->functions[FUNCTION_##name];                               \
    openmp_self.forwarded_from = place
#define CALL_SITE ((const char *)__builtin_return_address(0) - 1)

static unsigned ask(const gomp_runtime *runtime, unsigned function) {
    return (unsigned)((int (*)(void))runtime->functions[function])();
}

typedef struct {
    void *reductions; /* GOMP_parallel_reductions() reads the first word of the block */
    outlined function;
    void *data;
    const gomp_runtime *runtime;
    openmp_team *team;
} parallel_block;

static void run_implicit_task(void *argument) {
    const parallel_block *block = argument;
    const unsigned index = ask(block->runtime, FUNCTION_omp_get_thread_num);
    openmp_begin_team(block->team, index, ask(block->runtime, FUNCTION_omp_get_num_threads), TRACER_CALLER);
    block->function(block->data);
    openmp_reach_last_barrier(block->team, index);
}

/* If the region is recorded, `function` and `data` become ours. */
static void fork_team(parallel_block *block, const gomp_runtime *runtime, outlined *function, void **data,
                      unsigned threads) {
    if (!runtime->is_recorded) return;
    block->team = openmp_fork(threads ? threads : ask(runtime, FUNCTION_omp_get_max_threads), (const void *)*function,
                              TRACER_CALLER);
    if (!block->team) return;
    block->function = *function;
    block->data = *data;
    block->runtime = runtime;
    *function = run_implicit_task;
    *data = block;
}

#define PARALLEL(name, parameters, arguments)                                                                          \
    ENTRY(void, name, (outlined function, void *data, unsigned threads, UNPACKED parameters)) {                        \
        FIND(name, (const void *)function);                                                                            \
        parallel_block block = {0};                                                                                    \
        fork_team(&block, runtime, &function, &data, threads);                                                         \
        real(function, data, threads, UNPACKED arguments);                                                             \
        if (block.team) openmp_join(block.team);                                                                       \
    }
#define PARALLEL_LOOP(name)                                                                                            \
    PARALLEL(name, (long start, long end, long step, long chunk, unsigned flags), (start, end, step, chunk, flags))
#define PARALLEL_RUNTIME_LOOP(name)                                                                                    \
    PARALLEL(name, (long start, long end, long step, unsigned flags), (start, end, step, flags))

PARALLEL(GOMP_parallel, (unsigned flags), (flags))
PARALLEL(GOMP_parallel_sections, (unsigned count, unsigned flags), (count, flags))
PARALLEL_LOOP(GOMP_parallel_loop_static)
PARALLEL_LOOP(GOMP_parallel_loop_dynamic)
PARALLEL_LOOP(GOMP_parallel_loop_guided)
PARALLEL_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
PARALLEL_LOOP(GOMP_parallel_loop_nonmonotonic_guided)
PARALLEL_RUNTIME_LOOP(GOMP_parallel_loop_runtime)
PARALLEL_RUNTIME_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
PARALLEL_RUNTIME_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

ENTRY(unsigned, GOMP_parallel_reductions, (outlined function, void *data, unsigned threads, unsigned flags)) {
    FIND(GOMP_parallel_reductions, (const void *)function);
    parallel_block block = {.reductions = *(void **)data};
    fork_team(&block, runtime, &function, &data, threads);
    const unsigned size = real(function, data, threads, flags);
    if (block.team) openmp_join(block.team);
    return size;
}

/* An entry point that does `before` and `after` around the runtime's. */
#define AROUND(name, parameters, arguments, before, after)                                                             \
    ENTRY(void, name, parameters) {                                                                                    \
        FIND(name, CALL_SITE);                                                                                         \
        if (runtime->is_recorded) (before);                                                                            \
        real arguments;                                                                                                \
        if (runtime->is_recorded) (after);                                                                             \
    }
#define AROUND_TYPED(type, name, parameters, arguments, before, after)                                                 \
    ENTRY(type, name, parameters) {                                                                                    \
        FIND(name, CALL_SITE);                                                                                         \
        if (runtime->is_recorded) (before);                                                                            \
        type result = real arguments;                                                                                  \
        if (runtime->is_recorded) (after);                                                                             \
        return result;                                                                                                 \
    }
#define WAIT(construct) openmp_begin_wait(OPENMP_##construct, place, TRACER_CALLER)
#define NOTHING (void)0

/* GCC also ends a single construct and a loop with a static schedule by GOMP_barrier(). */
AROUND(GOMP_barrier, (void), (), WAIT(BARRIER), openmp_end_wait())
AROUND(GOMP_loop_end, (void), (), WAIT(IMPLICIT_BARRIER), openmp_end_wait())
AROUND(GOMP_sections_end, (void), (), WAIT(IMPLICIT_BARRIER), openmp_end_wait())
AROUND(GOMP_single_copy_end, (void *data), (data), WAIT(IMPLICIT_BARRIER), openmp_end_wait())
AROUND_TYPED(bool, GOMP_barrier_cancel, (void), (), WAIT(BARRIER), openmp_end_wait())
AROUND_TYPED(bool, GOMP_loop_end_cancel, (void), (), WAIT(IMPLICIT_BARRIER), openmp_end_wait())
AROUND_TYPED(bool, GOMP_sections_end_cancel, (void), (), WAIT(IMPLICIT_BARRIER), openmp_end_wait())
AROUND(GOMP_taskwait, (void), (), WAIT(TASKWAIT), openmp_end_wait())
AROUND(GOMP_taskwait_depend, (void **depend), (depend), WAIT(TASKWAIT), openmp_end_wait())
AROUND(GOMP_taskgroup_end, (void), (), WAIT(TASKGROUP), openmp_end_wait())

/* Only the result tells whether this was a barrier: the thread that runs the single construct gets NULL at once. */
ENTRY(void *, GOMP_single_copy_start, (void)) {
    FIND(GOMP_single_copy_start, CALL_SITE);
    tracer_thread *thread = runtime->is_recorded ? openmp_enter_runtime() : NULL;
    const uint64_t start = tracer_now();
    void *data = real();
    if (thread && data) {
        tmill__tracer_enter(thread, start, openmp_region(OPENMP_IMPLICIT_BARRIER, place), TRACER_CALLER);
        tmill__tracer_leave(thread, tracer_now());
    }
    if (thread) openmp_leave_runtime();
    return data;
}

static const char unnamed_critical;

/* A team is in one ordered section at a time, and its communicator is the same from one region to the next. */
static const void *ordered_lock(void) {
    static const char locks[1 << 12];
    return &locks[(openmp_top() ? openmp_top()->comm : 0) % sizeof locks];
}

AROUND(GOMP_critical_start, (void), (), WAIT(CRITICAL),
       openmp_begin_section(OPENMP_CRITICAL_BLOCK, place, &unnamed_critical))
AROUND(GOMP_critical_end, (void), (), openmp_end_section(&unnamed_critical), NOTHING)
AROUND(GOMP_critical_name_start, (void **name), (name), WAIT(CRITICAL),
       openmp_begin_section(OPENMP_CRITICAL_BLOCK, place, name))
AROUND(GOMP_critical_name_end, (void **name), (name), openmp_end_section(name), NOTHING)
AROUND(GOMP_ordered_start, (void), (), WAIT(ORDERED), openmp_begin_section(OPENMP_ORDERED_BLOCK, place, ordered_lock()))
AROUND(GOMP_ordered_end, (void), (), openmp_end_section(ordered_lock()), NOTHING)

/* These are recorded here for every runtime; ompt.c says why. A test that fails is left out, since programs spin on it.
 */
#define LOCK_FUNCTIONS(name, NAME)                                                                                     \
    ENTRY(void, omp_set_##name, (void *lock)) {                                                                        \
        FIND(omp_set_##name, CALL_SITE);                                                                               \
        WAIT(SET_##NAME);                                                                                              \
        real(lock);                                                                                                    \
        openmp_end_acquiring(lock);                                                                                    \
    }                                                                                                                  \
    ENTRY(void, omp_unset_##name, (void *lock)) {                                                                      \
        FIND(omp_unset_##name, CALL_SITE);                                                                             \
        openmp_release(OPENMP_UNSET_##NAME, lock, TRACER_CALLER);                                                      \
        real(lock);                                                                                                    \
    }                                                                                                                  \
    ENTRY(int, omp_test_##name, (void *lock)) {                                                                        \
        FIND(omp_test_##name, CALL_SITE);                                                                              \
        const int result = real(lock);                                                                                 \
        if (result) WAIT(TEST_##NAME);                                                                                 \
        if (result) openmp_end_acquiring(lock);                                                                        \
        return result;                                                                                                 \
    }
LOCK_FUNCTIONS(lock, LOCK)
LOCK_FUNCTIONS(nest_lock, NEST_LOCK)
LOCK_FUNCTIONS(lock_, LOCK) /* Fortran's */
LOCK_FUNCTIONS(nest_lock_, NEST_LOCK)

/* The program's block follows at `offset`.
 *
 * The runtime uses the first words of a block: it writes the event of a detached task to one and the bounds of a
 * taskloop's part to two, and reads a taskloop's reductions from the third. */
typedef struct {
    uint64_t words[3];
    size_t written_bytes; /* of `words`, by the runtime */
    outlined function;
    task_copier copy;
    void *source;
    size_t offset;
    uint32_t region;
    openmp_task task; /* the parts of a taskloop are not known one by one, and have none */
} task_block;

static void run_task(void *argument) {
    const task_block *block = argument;
    void *data = (char *)argument + block->offset;
    openmp_task task = block->task;
    memcpy(data, block->words, block->written_bytes);
    if (!task.generation) task = openmp_create_task();
    const bool is_begun = openmp_begin_task(task, block->region);
    block->function(data);
    if (is_begun) openmp_end_task(true);
}

static void copy_task(void *to, void *from) {
    task_block *block = memcpy(to, from, sizeof *block);
    if (block->task.generation) {
        memcpy(block->source, block->words, block->written_bytes);
        block->written_bytes = 0;
    }
    block->copy((char *)to + block->offset, block->source);
}

/* What the three entry points that create tasks start with. */
typedef struct {
    outlined function;
    void *data;
    task_copier copy;
    long size, align;
} task_arguments;

/* The bytes of stack that wrap_task() needs, or 0 if the task is not to be recorded. Without a function to copy the
 * block we must not give one, since the runtime would then run a task that has been cancelled. */
static size_t room_for_task(const gomp_runtime *runtime, const task_arguments *given) {
    enum { MOST_COPIED = 4096 };
    const size_t size = 2 * (size_t)given->align + (given->copy ? 0 : (size_t)given->size);
    return runtime->is_recorded && size <= MOST_COPIED ? sizeof(task_block) + _Alignof(task_block) + size : 0;
}

static size_t round_up(size_t size, size_t align) { return (size + align - 1) / align * align; }

static void wrap_task(task_arguments *given, char *room, bool is_loop, size_t written_bytes) {
    const size_t align = TMILL_MAX((size_t)given->align, _Alignof(task_block)), size = (size_t)given->size;
    task_block *block = (task_block *)(room + (round_up((uintptr_t)room, align) - (uintptr_t)room));
    *block = (task_block){.written_bytes = given->data ? written_bytes : 0,
                          .function = given->function,
                          .copy = given->copy,
                          .source = given->data,
                          .offset = round_up(sizeof *block, align),
                          .region = openmp_region(OPENMP_TASK, (const void *)given->function),
                          .task = is_loop ? (openmp_task){0} : openmp_create_task()};
    if (is_loop) memcpy(block->words, given->data, TMILL_MIN(size, sizeof block->words));
    if (!given->copy && size) memcpy((char *)block + block->offset, given->data, size);
    *given =
        (task_arguments){run_task, block, given->copy ? copy_task : NULL, (long)(block->offset + size), (long)align};
}

#define CREATES_TASKS(name, parameters, arguments, is_loop, written_bytes)                                             \
    ENTRY(void, name, (outlined function, void *data, task_copier copy, long size, long align, UNPACKED parameters)) { \
        FIND(name, (const void *)function);                                                                            \
        task_arguments given = {function, data, copy, size, align};                                                    \
        const size_t room = room_for_task(runtime, &given);                                                            \
        if (room) WAIT(CREATE_TASK);                                                                                   \
        char *block = room && openmp_self.in_runtime ? alloca(room) : NULL;                                            \
        if (block) wrap_task(&given, block, is_loop, written_bytes);                                                   \
        real(given.function, given.data, given.copy, given.size, given.align, UNPACKED arguments);                     \
        if (block) openmp_end_wait();                                                                                  \
    }

enum { TASK_IS_DETACHED = 1 << 13 };
CREATES_TASKS(GOMP_task, (bool if_clause, unsigned flags, void **depend, int priority, void *detach),
              (if_clause, flags, depend, priority, detach), false, flags &TASK_IS_DETACHED ? sizeof(void *) : 0)
#define TASKLOOP(name, type)                                                                                           \
    CREATES_TASKS(name, (unsigned flags, unsigned long tasks, int priority, type start, type end, type step),          \
                  (flags, tasks, priority, start, end, step), true, 2 * sizeof(type))
TASKLOOP(GOMP_taskloop, long)
TASKLOOP(GOMP_taskloop_ull, unsigned long long)
