/* Turns the call stacks of OpenMP tasks into one stack for each thread.
 *
 * A task's calls stand on the stack of the thread that runs it, above those of the thread's implicit task. When the
 * task is suspended its calls are left, and where it resumes they are entered again. The exception is a task that waits
 * in a call of the runtime, such as a taskwait: it stays where it is, and the tasks that run meanwhile stand above it.
 * So tied tasks mostly need no edit at all.
 *
 * A task may resume on any thread of its process, so those are read together, merged by time. */
#include "engine/task_stacks.h"

#include "engine/pending.h"
#include "engine/stream.h"
#include "model/classify.h"

#include <assert.h>

typedef enum { IMPLICIT, LIVE, COMPLETED, MOVED_AWAY } task_status;

/* A task's part of a thread's stack: the calls deeper than `base`, up to the base of the next level. */
typedef struct {
    uint64_t key;
    size_t base;
    task_status status;
} stack_level;

typedef struct {
    tmill__pairer calls;
    TMILL_ARRAY(stack_level) levels; /* the first is implicit */
    size_t first_moved;              /* the lowest level that has moved away, or 0 */
    uint64_t record;                 /* the id of the present one */
    tmill__edits edits;
} thread_state;

typedef struct {
    thread_state *thread; /* on whose stack it stands, or NULL while it is suspended */
    size_t level;
    TMILL_ARRAY(uint32_t) regions; /* of its open calls, while it is suspended */
} omp_task;

typedef struct {
    tmill__trace *trace;
    TMILL_ARRAY(omp_task) tasks;
    TMILL_ARRAY(uint32_t) free_tasks;
    tmill__map task_of;    /* key -> place in `tasks` */
    tmill__id_map runtime; /* region -> whether it is a call of the OpenMP runtime */
    bool failed;
} follower;

static omp_task *find_task(const follower *self, uint64_t key) {
    const uint32_t place = tmill__map_get(&self->task_of, key);
    return place == TMILL_ABSENT ? NULL : &self->tasks.at[place];
}

static omp_task *add_task(follower *self, uint64_t key) {
    const uint32_t place =
        self->free_tasks.count ? self->free_tasks.at[--self->free_tasks.count] : (uint32_t)self->tasks.count;
    self->failed |= !TMILL_EXTEND(self->tasks, (size_t)place + 1) || !tmill__map_put(&self->task_of, key, place);
    return self->failed ? NULL : &self->tasks.at[place];
}

static void forget_task(follower *self, uint64_t key) {
    const uint32_t place = tmill__map_get(&self->task_of, key);
    self->tasks.at[place].thread = NULL;
    self->tasks.at[place].regions.count = 0;
    self->failed |= !TMILL_PUSH(self->free_tasks, place);
    tmill__map_remove(&self->task_of, key);
}

/* Copies a task's open calls from the stack on which it stands. */
static void lift_task(follower *self, omp_task *task) {
    const thread_state *thread = task->thread;
    size_t end = tmill__pairer_depth(&thread->calls);
    if (task->level + 1 < thread->levels.count) end = TMILL_MIN(end, thread->levels.at[task->level + 1].base);
    for (size_t depth = thread->levels.at[task->level].base + 1; depth <= end; depth++)
        self->failed |= !TMILL_PUSH(task->regions, thread->calls.frames.at[depth].region);
    task->thread = NULL;
}

/* Takes the top level off a stack. Calls that a task leaves open at its end are for the usual rules to deal with. */
static void pop_level(follower *self, thread_state *thread, bool suspends) {
    const stack_level level = thread->levels.at[thread->levels.count - 1];
    omp_task *task = level.status == LIVE ? find_task(self, level.key) : NULL;
    if (task) lift_task(self, task);
    if (task && (!suspends || !task->regions.count)) forget_task(self, level.key);
    for (; suspends && level.status != COMPLETED && tmill__pairer_depth(&thread->calls) > level.base;
         thread->calls.frames.count--)
        self->failed |= !TMILL_PUSH(thread->edits, (tmill__edit){thread->record, TMILL_LEAVE_BEFORE,
                                                                 tmill__pairer_top(&thread->calls)->region});
    if (--thread->levels.count == thread->first_moved) thread->first_moved = 0;
}

static task_status top_status(const thread_state *thread) { return thread->levels.at[thread->levels.count - 1].status; }

/* Whether the top level stays in place while another task runs. */
static bool stays(follower *self, const thread_state *thread) {
    const stack_level *level = &thread->levels.at[thread->levels.count - 1];
    if (level->status == IMPLICIT) return true;
    if (level->status != LIVE || thread->first_moved || tmill__pairer_depth(&thread->calls) <= level->base)
        return false;
    const uint32_t region = tmill__pairer_top(&thread->calls)->region;
    uint32_t in_runtime = tmill__id_map_get(&self->runtime, region);
    if (in_runtime == TMILL_ABSENT) {
        in_runtime = tmill__classify_region(&self->trace->defs, region).kind == TMILL_IN_OPENMP;
        self->failed |= !tmill__id_map_put(&self->runtime, region, in_runtime);
    }
    return in_runtime;
}

static void switch_task(follower *self, thread_state *thread, uint64_t key) {
    omp_task *task = find_task(self, key);
    if (task && task->thread == thread && (!thread->first_moved || thread->first_moved > task->level)) {
        while (thread->levels.count > task->level + 1) pop_level(self, thread, true);
        return;
    }
    while (!stays(self, thread)) pop_level(self, thread, true);
    if (!(task = find_task(self, key)) && !(task = add_task(self, key))) return;
    thread_state *other = task->thread;
    if (other) {
        other->levels.at[task->level].status = MOVED_AWAY;
        if (!other->first_moved || task->level < other->first_moved) other->first_moved = task->level;
        lift_task(self, task);
    }
    task->thread = thread;
    task->level = thread->levels.count;
    self->failed |= !TMILL_PUSH(thread->levels, (stack_level){key, tmill__pairer_depth(&thread->calls), LIVE});
    for (size_t i = 0; i < task->regions.count; i++) {
        tmill__pairer_push(&thread->calls, task->regions.at[i]);
        self->failed |=
            !TMILL_PUSH(thread->edits, (tmill__edit){thread->record, TMILL_ENTER_AFTER, task->regions.at[i]});
    }
    task->regions.count = 0;
}

static void complete_task(follower *self, uint64_t key) {
    const omp_task *task = find_task(self, key);
    if (!task) return;
    if (task->thread) task->thread->levels.at[task->level].status = COMPLETED;
    forget_task(self, key);
}

uint64_t tmill__task_key(const tmill__event *event) {
    if (event->kind == TMILL_EV_OMP_TASK_SWITCH || event->kind == TMILL_EV_OMP_TASK_COMPLETE) return event->words[0];
    const tmill__ev_thread_task_switch *task = (const void *)event->words;
    return tmill__pending_key(0, task->thread_team, task->creating_thread << 32 | task->generation_number);
}

/* An implicit task has the generation 0, which the older record holds in the low half of its id. */
bool tmill__names_implicit_task(const tmill__event *event) {
    return !(uint32_t)event->words[event->kind == TMILL_EV_OMP_TASK_SWITCH ? 0 : 2];
}

static void follow(follower *self, thread_state *thread, const tmill__event *event) {
    tmill__pairer *calls = &thread->calls;
    switch (event->kind) {
    case TMILL_EV_ENTER: tmill__pairer_push(calls, (uint32_t)event->region); break;
    case TMILL_EV_LEAVE: tmill__pairer_pop(calls, (uint32_t)event->region); break;
    case TMILL_EV_CALLING_CONTEXT_ENTER:
        tmill__pairer_push(calls, tmill__pairer_context_region(calls, event->words[0]));
        break;
    case TMILL_EV_CALLING_CONTEXT_LEAVE:
        tmill__pairer_pop(calls, tmill__pairer_context_region(calls, event->words[0]));
        break;
    case TMILL_EV_THREAD_TEAM_BEGIN:
        self->failed |= !TMILL_PUSH(thread->levels, (stack_level){0, tmill__pairer_depth(calls), IMPLICIT});
        break;
    case TMILL_EV_THREAD_TEAM_END:
        while (top_status(thread) != IMPLICIT) pop_level(self, thread, false);
        if (thread->levels.count > 1) pop_level(self, thread, false);
        break;
    case TMILL_EV_OMP_TASK_SWITCH:
    case TMILL_EV_THREAD_TASK_SWITCH:
        if (!tmill__names_implicit_task(event))
            switch_task(self, thread, tmill__task_key(event));
        else
            while (top_status(thread) != IMPLICIT) pop_level(self, thread, true);
        break;
    case TMILL_EV_OMP_TASK_COMPLETE:
    case TMILL_EV_THREAD_TASK_COMPLETE: complete_task(self, tmill__task_key(event)); break;
    default: break;
    }
    thread->record++;
}

static tmill_status follow_threads(tmill__trace *trace, const tmill__locations *members, thread_state *threads,
                                   tmill_error *err) {
    const tmill__selection whole = tmill__select_whole(trace);
    follower self = {.trace = trace};
    tmill__id_map thread_of = {0};
    tmill__stream *stream = NULL;
    for (size_t i = 0; i < members->count; i++) {
        threads[i].record = tmill__record_id(members->at[i]->index, 0);
        self.failed |= !tmill__pairer_start(&threads[i].calls, trace, members->at[i]) ||
                       !TMILL_PUSH(threads[i].levels, (stack_level){.status = IMPLICIT}) ||
                       !tmill__id_map_put(&thread_of, members->at[i]->index, (uint32_t)i);
    }
    tmill_status status = tmill__stream_open(&whole, members->at, members->count, TMILL_AS_STORED, &stream, err);
    while (status == TMILL_OK && !self.failed) {
        const tmill__location *location = NULL;
        tmill__event event;
        status = tmill__stream_next(stream, &location, &event, err);
        if (!location) break;
        thread_state *thread = &threads[tmill__id_map_get(&thread_of, location->index)];
        assert(thread->levels.at);
        follow(&self, thread, &event);
        status = tmill__pairer_status(&thread->calls, err);
    }
    tmill__stream_close(stream);
    for (size_t i = 0; i < self.tasks.count; i++) free(self.tasks.at[i].regions.at);
    free(self.tasks.at);
    free(self.free_tasks.at);
    tmill__map_free(&self.task_of);
    tmill__id_map_free(&self.runtime);
    tmill__id_map_free(&thread_of);
    return self.failed ? tmill__no_memory(err) : status;
}

/* Two threads may follow one process at the same time. They find the same edits, and the first to finish stores them.
 */
static bool store_edits(tmill__trace *trace, const tmill__locations *members, thread_state *threads) {
    pthread_mutex_lock(&trace->lock);
    if (!trace->task_edits) trace->task_edits = calloc(trace->locations.count, sizeof *trace->task_edits);
    bool ok = trace->task_edits;
    for (size_t i = 0; ok && i < members->count; i++) {
        tmill__edits *stored = &trace->task_edits[members->at[i]->index];
        if (stored->at || !(ok = TMILL_RESERVE(threads[i].edits, 1))) continue;
        *stored = threads[i].edits;
        threads[i].edits.at = NULL;
    }
    pthread_mutex_unlock(&trace->lock);
    return ok;
}

bool tmill__list_task_threads(const tmill__trace *trace, const tmill__location *location, tmill__locations *out) {
    for (size_t i = 0; i < trace->locations.count; i++)
        if (trace->locations.at[i].def->location_group == location->def->location_group &&
            !TMILL_PUSH(*out, &trace->locations.at[i]))
            return false;
    return true;
}

static tmill_status follow_process(tmill__trace *trace, const tmill__location *location, tmill_error *err) {
    tmill__locations members = {0};
    thread_state *threads =
        tmill__list_task_threads(trace, location, &members) ? calloc(members.count + 1, sizeof *threads) : NULL;
    tmill_status status = threads ? TMILL_OK : tmill__no_memory(err);
    /* A filtered copy was written with the edits made. */
    if (threads && !trace->origin.is_filtered) status = follow_threads(trace, &members, threads, err);
    if (threads && status == TMILL_OK && !store_edits(trace, &members, threads)) status = tmill__no_memory(err);
    for (size_t i = 0; threads && i < members.count; i++) {
        tmill__pairer_free(&threads[i].calls);
        free(threads[i].levels.at);
        free(threads[i].edits.at);
    }
    free(threads);
    free(members.at);
    return status;
}

tmill_status tmill__task_edits(tmill__trace *trace, const tmill__location *location, const tmill__edits **out,
                               tmill_error *err) {
    pthread_mutex_lock(&trace->lock);
    const bool known = trace->task_edits && trace->task_edits[location->index].at;
    pthread_mutex_unlock(&trace->lock);
    const tmill_status status = known ? TMILL_OK : follow_process(trace, location, err);
    if (status == TMILL_OK) *out = &trace->task_edits[location->index];
    return status;
}
