/* A task list as a trace. The tasks of one thread may overlap without nesting, so each thread is given as many lanes
 * as it needs, and each lane is a location. A task is a call on the first lane of its thread that is free at its start.
 * Lines come in any order, so the list is held in memory. */
#include "formats/tasks/tasks.h"

#include "formats/common/builder.h"
#include "formats/common/task_attributes.h"
#include "formats/tasks/list.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

static const uint8_t attribute_types[] = {TMILL_VALUE_TYPE_STRING, TMILL_VALUE_TYPE_INT64, TMILL_VALUE_TYPE_UINT64};

typedef struct {
    tmill__task_list list;     /* by thread, lane and time */
    TMILL_ARRAY(size_t) lanes; /* the index of each lane's first task, and then the number of tasks */
    int64_t origin;            /* the time of tick 0 */
} task_trace;

static uint64_t ticks(const task_trace *self, int64_t time) { return (uint64_t)time - (uint64_t)self->origin; }

static int by_place(const void *left, const void *right) {
    const tmill__listed_task *a = left, *b = right;
    if (a->thread != b->thread) return TMILL_ORDER(a->thread, b->thread);
    if (a->lane != b->lane) return TMILL_ORDER(a->lane, b->lane);
    if (a->start != b->start) return TMILL_ORDER(a->start, b->start);
    if ((a->end > a->start) != (b->end > b->start)) return a->end > a->start ? 1 : -1; /* an instant overlaps nothing */
    return a->end != b->end ? TMILL_ORDER(b->end, a->end) : TMILL_ORDER(a->order, b->order);
}

/* Assigns lanes to one thread's tasks, which are sorted by start. The lanes are the leaves of a binary tree, in which
 * each node holds the earliest tick at which a lane below it is free. */
static bool choose_lanes(const task_trace *self, tmill__listed_task *tasks, size_t count) {
    size_t leaves = 1, used = 1;
    while (leaves < count) leaves *= 2;
    uint64_t *free_at = calloc(2 * leaves, sizeof *free_at);
    if (!free_at) return false;
    for (size_t i = 0; i < count; i++) {
        size_t node = 1;
        while (node < leaves) node = 2 * node + (free_at[2 * node] > ticks(self, tasks[i].start));
        tasks[i].lane = (uint32_t)(node - leaves + 1);
        used = TMILL_MAX(used, tasks[i].lane);
        free_at[node] = ticks(self, tasks[i].end);
        while (node /= 2) free_at[node] = TMILL_MIN(free_at[2 * node], free_at[2 * node + 1]);
    }
    free(free_at);
    if (used > 1) qsort(tasks, count, sizeof *tasks, by_place);
    return true;
}

static bool arrange(task_trace *self) {
    tmill__listed_task *tasks = self->list.tasks.at;
    size_t count = self->list.tasks.count;
    bool ok = true;
    if (count) qsort(tasks, count, sizeof *tasks, by_place);
    for (size_t i = 0; i < count; i++) self->origin = TMILL_MIN(self->origin, tasks[i].start);
    for (size_t first = 0, end = 1; ok && end <= count; end++) {
        if (end < count && tasks[end].thread == tasks[first].thread) continue;
        ok = choose_lanes(self, tasks + first, end - first);
        first = end;
    }
    for (size_t i = 0; ok && i < count; i++)
        if (!i || tasks[i].thread != tasks[i - 1].thread || tasks[i].lane != tasks[i - 1].lane)
            ok = TMILL_PUSH(self->lanes, i);
    return ok && TMILL_PUSH(self->lanes, count);
}

static void define_clock(const task_trace *self, tmill__builder *builder) {
    uint64_t first = self->list.tasks.count ? UINT64_MAX : 0, last = 0;
    char origin[32];
    for (size_t i = 0; i < self->list.tasks.count; i++) {
        first = TMILL_MIN(first, ticks(self, self->list.tasks.at[i].start));
        last = TMILL_MAX(last, ticks(self, self->list.tasks.at[i].end));
    }
    snprintf(origin, sizeof origin, "%" PRId64, self->origin);
    if (self->origin) tmill__define_property(builder, TMILL_TASK_ORIGIN, origin);
    tmill__define_clock(builder, TMILL_NS_PER_SECOND, first, last - first);
}

/* These are the first strings, regions and attributes, so their ids are their numbers in the list. */
static void define_tasks(const task_trace *self, tmill__builder *builder) {
    static const char *const attributes[] = {TMILL_TASK_ATTRIBUTE_NAMES};
    const tmill__pool *groups = &self->list.groups, *names = &self->list.names;
    for (uint32_t i = 0; i < tmill__pool_count(groups); i++) {
        uint32_t string = tmill__define_string(builder, tmill__pool_text(groups, i));
        assert(string == i || builder->defs->failed);
    }
    tmill__define_string(builder, "");
    for (uint32_t i = 0; i < tmill__pool_count(names); i++) {
        uint32_t region =
            tmill__define_region(builder, tmill__pool_text(names, i), "", TMILL_ROLE_TASK, TMILL_PARADIGM_USER);
        assert(region == i || builder->defs->failed);
    }
    for (unsigned i = 0; i < TMILL_TASK_ATTRIBUTES; i++)
        tmill__define_attribute(builder, attributes[i], "", attribute_types[i]);
}

static void define_lanes(const task_trace *self, tmill__builder *builder) {
    tmill__define_process(builder, 0, "Tasks", tmill__define_machine(builder));
    for (size_t i = 0; i + 1 < self->lanes.count; i++) {
        const tmill__listed_task *task = &self->list.tasks.at[self->lanes.at[i]];
        char name[64];
        int size = snprintf(name, sizeof name, TMILL_TASK_THREAD "%" PRId64, task->thread);
        if (task->lane > 1) snprintf(name + size, sizeof name - (size_t)size, " lane %" PRIu32, task->lane);
        tmill__define_thread(builder, i, name, 0, 2 * (self->lanes.at[i + 1] - self->lanes.at[i]));
    }
}

static tmill_status open_trace(tmill__trace *trace, tmill_error *err) {
    task_trace *self = trace->state = calloc(1, sizeof *self);
    if (!self) return tmill__no_memory(err);
    tmill_status status = tmill__read_task_list(trace, &self->list, err);
    if (status != TMILL_OK) return status;
    if (!arrange(self)) return tmill__no_memory(err);
    tmill__builder builder = {.defs = &trace->defs};
    define_clock(self, &builder);
    define_tasks(self, &builder);
    define_lanes(self, &builder);
    tmill__builder_free(&builder);
    return TMILL_OK;
}

static void close_trace(void *state) {
    task_trace *self = state;
    free(self->list.tasks.at);
    tmill__pool_free(&self->list.names);
    tmill__pool_free(&self->list.groups);
    free(self->lanes.at);
    free(self);
}

enum { CHUNK_EVENTS = 1 << 14 };

static void measure(tmill__trace *trace, tmill__location *location) {
    location->estimated_bytes = location->def->number_of_events * 2 * TMILL_BYTES_PER_EVENT;
    location->chunks = (location->def->number_of_events + CHUNK_EVENTS - 1) / CHUNK_EVENTS;
}

/* Task i has the events 2i and 2i + 1. */
typedef struct {
    const task_trace *archive;
    size_t next, end;
} task_cursor;

static tmill_status seek(tmill__trace *trace, const tmill__range *range, void **out, tmill_error *err) {
    const task_trace *self = trace->state;
    const size_t *lane = &self->lanes.at[range->location->id];
    if (!*out && !(*out = malloc(sizeof(task_cursor)))) return tmill__no_memory(err);
    *(task_cursor *)*out = (task_cursor){self, 2 * lane[0] + range->first * CHUNK_EVENTS,
                                         TMILL_MIN(2 * lane[0] + range->end * CHUNK_EVENTS, 2 * lane[1])};
    return TMILL_OK;
}

static tmill_status next(void *state, tmill__batch *batch, tmill_error *err) {
    for (task_cursor *at = state; at->next < at->end && batch->count < batch->capacity; at->next++) {
        const tmill__listed_task *task = &at->archive->list.tasks.at[at->next / 2];
        const uint64_t values[] = {task->group, (uint64_t)task->end_thread, task->order};
        tmill__attribute attributes[TMILL_TASK_ATTRIBUTES];
        for (unsigned i = 0; i < TMILL_TASK_ATTRIBUTES; i++)
            attributes[i] = (tmill__attribute){i, attribute_types[i], values[i]};
        bool leaves = at->next % 2;
        const tmill__event event = {.kind = leaves ? TMILL_EV_LEAVE : TMILL_EV_ENTER,
                                    .time = ticks(at->archive, leaves ? task->end : task->start),
                                    .region = task->name,
                                    .attribute_count = leaves ? 0 : TMILL_TASK_ATTRIBUTES,
                                    .attributes = attributes};
        if (!tmill__batch_add(batch, &event)) return tmill__no_memory(err);
    }
    return TMILL_OK;
}

const tmill__format tmill__tasks = {.name = "task CSV",
                                    .extension = ".csv",
                                    .recognises = tmill__starts_task_list,
                                    .open = open_trace,
                                    .close = close_trace,
                                    .measure = measure,
                                    .seek = seek,
                                    .next = next,
                                    .close_cursor = free};
