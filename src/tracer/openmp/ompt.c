/* A tool of LLVM's runtime, and of others that have the tool interface of OpenMP 5.0 (OMPT).
 *
 * The specification fixes the numbers and signatures below, so building needs no header of a runtime's. */
#include "tracer/openmp/openmp.h"

#include <dlfcn.h>

typedef union {
    uint64_t value;
    void *pointer;
} ompt_data;

typedef void (*ompt_function)(void);
typedef ompt_function (*ompt_lookup)(const char *name);

typedef struct {
    int (*initialize)(ompt_lookup lookup, int initial_device, ompt_data *tool);
    void (*finalize)(ompt_data *tool);
    ompt_data tool;
} ompt_tool;

enum { SCOPE_BEGIN = 1 };
enum { TASK_INITIAL = 1, TASK_EXPLICIT = 4, PARALLEL_LEAGUE = 0x40000000 };
enum { TASK_COMPLETE = 1, TASK_YIELD, TASK_CANCEL, TASK_DETACH, TASK_SWITCH = 7 };
enum { SYNC_IMPLICIT = 2, SYNC_EXPLICIT, SYNC_TASKWAIT = 5, SYNC_TASKGROUP, SYNC_REDUCTION, SYNC_END_OF_PARALLEL = 9 };
enum { CRITICAL = 5, ORDERED = 7 };

/* A bit for each parallel region that the thread has begun and not ended, the innermost lowest: whether it is recorded.
 */
static TRACER_THREAD_LOCAL uint64_t recorded_regions;

static const void *place_of(const void *return_address) {
    if (openmp_is_ours(return_address)) return openmp_self.forwarded_from;
    return return_address ? (const char *)return_address - 1 : NULL;
}

static void on_parallel_begin(ompt_data *task, const void *frame, ompt_data *parallel, unsigned requested, int flags,
                              const void *code) {
    parallel->pointer = flags & PARALLEL_LEAGUE || !code ? NULL : openmp_fork(requested, place_of(code), TRACER_CALLER);
    recorded_regions = recorded_regions << 1 | (parallel->pointer != NULL);
}

static void on_parallel_end(ompt_data *parallel, ompt_data *task, int flags, const void *code) {
    if (recorded_regions & 1 && openmp_top()) openmp_join(openmp_top()->team);
    recorded_regions >>= 1;
}

static void on_implicit_task(int endpoint, ompt_data *parallel, ompt_data *task, unsigned size, unsigned index,
                             int flags) {
    if (flags & TASK_INITIAL) return;
    if (endpoint != SCOPE_BEGIN) {
        if (index) openmp_leave_past_team();
        return;
    }
    task->value = 0;
    if (parallel && parallel->pointer)
        openmp_begin_team(parallel->pointer, index, size, TRACER_CALLER);
    else
        openmp_leave_runtime();
}

/* OpenMP 5.0 has one kind for all implicit barriers. The one that ends a region has the region's own address, or for a
 * worker none. Its end comes without the region, and for a worker only when that gets new work. */
static void on_wait(int kind, int endpoint, ompt_data *parallel, ompt_data *task, const void *code) {
    const openmp_frame *top = openmp_top();
    if (kind == SYNC_REDUCTION) return;
    if (endpoint != SCOPE_BEGIN) {
        if (parallel && kind != SYNC_END_OF_PARALLEL) openmp_end_wait();
        return;
    }
    const void *place = place_of(code);
    const bool in_team = top && top->is_implicit;
    if (kind == SYNC_END_OF_PARALLEL ||
        (kind == SYNC_IMPLICIT &&
         (!code || (in_team && (openmp_is_ours(code) || place == openmp_place_of(top->team)))))) {
        if (in_team) openmp_reach_last_barrier(top->team, top->index);
        return;
    }
    openmp_begin_wait(kind == SYNC_TASKWAIT    ? OPENMP_TASKWAIT
                      : kind == SYNC_TASKGROUP ? OPENMP_TASKGROUP
                      : kind == SYNC_EXPLICIT  ? OPENMP_BARRIER
                                               : OPENMP_IMPLICIT_BARRIER,
                      place, TRACER_CALLER);
}

/* The runtime reports a release only after it, when the next thread may have the lock already. A program calls the
 * functions for locks by name, so gomp.c sees those in time, whichever the runtime is. For a section, the thread keeps
 * what its release will say, and dates it no later than the next acquisition. */
static TRACER_THREAD_LOCAL struct { uint32_t lock, order; } sections[8];
static TRACER_THREAD_LOCAL unsigned section_depth;

static void on_acquire(int kind, unsigned hint, unsigned implementation, uint64_t lock, const void *code) {
    if (kind == CRITICAL || kind == ORDERED)
        openmp_begin_wait(kind == CRITICAL ? OPENMP_CRITICAL : OPENMP_ORDERED, place_of(code), TRACER_CALLER);
}

static void on_acquired(int kind, uint64_t lock, const void *code) {
    tracer_thread *thread = openmp_self.in_runtime;
    if ((kind != CRITICAL && kind != ORDERED) || !thread) return;
    tracer_slot *slot = section_depth < TMILL_COUNT(sections) ? tracer_slot_of(lock) : NULL;
    const uint64_t now = tracer_now();
    if (slot) slot->acquired_at = now;
    const uint32_t id = slot ? (uint32_t)(slot - tracer_slots) : TMILL_NONE32, order = slot ? ++slot->count : 0;
    if (section_depth < TMILL_COUNT(sections)) sections[section_depth] = (__typeof__(*sections)){id, order};
    section_depth++;
    if (slot) TRACER_EVENT(thread, now, THREAD_ACQUIRE_LOCK, TMILL_PARADIGM_OPENMP, id, order);
    tmill__tracer_enter(thread, now,
                        openmp_region(kind == CRITICAL ? OPENMP_CRITICAL_BLOCK : OPENMP_ORDERED_BLOCK, place_of(code)),
                        TRACER_NO_CALLER);
    openmp_leave_runtime();
}

static void on_released(int kind, uint64_t lock, const void *code) {
    tracer_thread *thread = (kind == CRITICAL || kind == ORDERED) && section_depth ? openmp_enter_runtime() : NULL;
    if (!thread) return;
    uint64_t time = tracer_now();
    const bool is_kept = --section_depth < TMILL_COUNT(sections) && sections[section_depth].lock != TMILL_NONE32;
    const uint32_t id = is_kept ? sections[section_depth].lock : 0, order = is_kept ? sections[section_depth].order : 0;
    if (is_kept && tracer_slots[id].count != order) time = TMILL_MIN(time, tracer_slots[id].acquired_at);
    tmill__tracer_leave(thread, time);
    if (is_kept) TRACER_EVENT(thread, time, THREAD_RELEASE_LOCK, TMILL_PARADIGM_OPENMP, id, order);
    tmill__tracer_leave(thread, time);
    openmp_leave_runtime();
}

/* What an explicit task's data holds. It is 0 for any other task, whose generation is 0. */
typedef union {
    uint64_t value;
    struct {
        uint64_t generation : 32, creator : 12, region : 20;
    };
} packed_task;

static void on_task_create(ompt_data *parent, const void *frame, ompt_data *created, int flags, int has_dependences,
                           const void *code) {
    const bool was_in_runtime = openmp_self.in_runtime;
    tracer_thread *thread = flags & TASK_EXPLICIT ? openmp_enter_runtime() : NULL;
    created->value = 0;
    if (!thread) return;
    const void *place = place_of(code);
    const uint32_t region = openmp_region(OPENMP_TASK, place);
    openmp_begin_wait(OPENMP_CREATE_TASK, place, TRACER_CALLER);
    const openmp_task task = openmp_create_task();
    const packed_task packed = {
        .generation = task.generation, .creator = task.creator & 0xfff, .region = region & 0xfffff};
    if (packed.region == region && packed.creator == task.creator) created->value = packed.value;
    tmill__tracer_leave(thread, tracer_now());
    if (!was_in_runtime) openmp_leave_runtime();
}

/* An untied task gives its thread back by a switch to the task that it took it from. */
static void on_task_schedule(ompt_data *prior, int status, ompt_data *next) {
    const openmp_frame *top = openmp_top();
    const bool ends = status == TASK_COMPLETE || status == TASK_CANCEL || status == TASK_DETACH;
    if (!ends && status != TASK_SWITCH && status != TASK_YIELD) return;
    if (top && !top->is_implicit && top->handle == prior && (ends || top->suspended == next)) {
        openmp_end_task(ends);
    } else if (!ends && next && next->value) {
        const packed_task task = {next->value};
        if (!openmp_begin_task((openmp_task){task.creator, task.generation}, task.region)) return;
        openmp_top()->handle = next;
        openmp_top()->suspended = prior;
    }
}

static int initialize(ompt_lookup lookup, int initial_device, ompt_data *tool) {
    static const struct {
        int number;
        ompt_function function;
    } callbacks[] = {
        {3, (ompt_function)on_parallel_begin}, {4, (ompt_function)on_parallel_end},  {5, (ompt_function)on_task_create},
        {6, (ompt_function)on_task_schedule},  {7, (ompt_function)on_implicit_task}, {16, (ompt_function)on_wait},
        {17, (ompt_function)on_released},      {26, (ompt_function)on_acquire},      {27, (ompt_function)on_acquired},
    };
    int (*set_callback)(int, ompt_function) = (int (*)(int, ompt_function))lookup("ompt_set_callback");
    for (size_t i = 0; set_callback && i < TMILL_COUNT(callbacks); i++)
        set_callback(callbacks[i].number, callbacks[i].function);
    return set_callback != NULL;
}

static void finalize(ompt_data *tool) {}

/* A runtime takes one tool, and one that the program brings goes first. */
TRACER_EXPORT ompt_tool *ompt_start_tool(unsigned version, const char *runtime);
TRACER_EXPORT ompt_tool *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_tool ours = {initialize, finalize, {0}};
    __typeof__(&ompt_start_tool) next = (__typeof__(next))dlsym(RTLD_NEXT, "ompt_start_tool");
    ompt_tool *other = next ? next(version, runtime) : NULL;
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");
    dlerror();
    if (!other && !(libraries && *libraries)) return &ours;
    tmill__tracer_say("OpenMP is not recorded, since the program has an OpenMP tool of its own");
    return other;
}
