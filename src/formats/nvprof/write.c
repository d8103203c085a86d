/* Writes each call as a range of an nvprof profile. A trace that was read from a task list gets back that list's order,
 * threads, groups and times: its tasks are gathered in a sorter, and written in their original order at the end. */
#include "formats/common/writers.h"

#include "base/sorter.h"
#include "formats/common/lone_file.h"
#include "formats/nvprof/layout.h"
#include "model/names.h"

#include <inttypes.h>

/* What a task is, apart from its times and order. It has no padding, so that equal ones are equal bytes. */
typedef struct {
    uint64_t region, group, rank;
    int64_t thread, end_thread;
} task_kind;

typedef struct {
    task_kind kind;
    uint64_t order;
} open_task;

typedef struct {
    tmill__trace *trace;
    tmill__markers markers;
    tmill__nvprof_layout layout;
    tmill__losses losses;

    /* These are used only for a trace that was a task list. */
    TMILL_ARRAY(open_task) open; /* by depth, with room for all that a batch can enter */
    tmill__pool kinds;
    tmill__sorter sorter; /* order, start, end, kind */

    /* These are set while a batch is paired. */
    tmill__location_state *location_state;
    const tmill__batch *batch;
    size_t list;
    tmill_status status;
    tmill_error *err;
} nvprof_writer;

static void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    nvprof_writer *self = job;
    if (!self->layout.has_tasks) return;
    tmill__nvprof_place at = self->layout.places[self->location_state->location->index];
    open_task *task = &self->open.at[frame - self->location_state->pairer.frames.at];
    *task = (open_task){{frame->region, TMILL_NONE32, at.rank, at.thread, at.thread}, UINT64_MAX};
    tmill__event event = tmill__batch_event(self->batch, i, &self->list);
    for (uint32_t k = 0; k < event.attribute_count; k++) {
        const tmill__attribute *given = &event.attributes[k];
        if (given->attribute == self->layout.attributes[TMILL_TASK_ORDER]) task->order = given->value;
        if (given->attribute == self->layout.attributes[TMILL_TASK_END_THREAD])
            task->kind.end_thread = (int64_t)given->value;
        if (given->attribute == self->layout.attributes[TMILL_TASK_GROUP] && given->type == TMILL_VALUE_TYPE_STRING)
            task->kind.group = given->value;
    }
}

static void keep_task(nvprof_writer *self, const open_task *task, uint64_t start, uint64_t end) {
    uint32_t kind = tmill__pool_add(&self->kinds, &task->kind, sizeof task->kind);
    if (self->status == TMILL_OK && kind == TMILL_ABSENT) self->status = tmill__no_memory(self->err);
    if (self->status == TMILL_OK)
        self->status =
            tmill__sorter_add(&self->sorter, &(tmill__sortable){{task->order, start, end}, kind}, 1, self->err);
}

static void add_call(nvprof_writer *self, const tmill__frame *frame, uint64_t end) {
    tmill__trace *trace = self->trace;
    tmill__spare name, group;
    const tmill__def_region *region = tmill__defs_find(&trace->defs, TMILL_DEF_REGION, frame->region);
    tmill__nvprof_place at = self->layout.places[self->location_state->location->index];
    const tmill__nvprof_range range = {
        .name = tmill__trace_name(trace, TMILL_IS_REGION, frame->region, name),
        .group = tmill__enum_name(TMILL_IS_PARADIGM, region ? region->paradigm : TMILL_PARADIGM_UNKNOWN, group),
        .rank = at.rank,
        .thread = at.thread,
        .end_thread = at.thread,
        .start = tmill__time_ns(&trace->clock, frame->start),
        .end = tmill__time_ns(&trace->clock, end)};
    self->location_state->out_of_range |= range.start == -TMILL_MAX_NS || range.end == TMILL_MAX_NS;
    tmill__markers_add(&self->markers, &range);
}

static void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    nvprof_writer *self = job;
    if (self->layout.has_tasks)
        keep_task(self, &self->open.at[depth], frame->start, time);
    else
        add_call(self, frame, time);
}

static void on_other(void *job, tmill__frame *frame, uint32_t i) {
    nvprof_writer *self = job;
    tmill__lose(&self->losses, self->batch->kind[i], self->location_state->location->id);
}

static bool start(void *worker, void *context) {
    *(nvprof_writer **)worker = context;
    return true;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    nvprof_writer *self = *(nvprof_writer **)worker;
    self->location_state = location_state, self->batch = batch, self->list = 0, self->err = task->err;
    location_state->pairer.keeps_overlaps = !self->layout.has_tasks;
    if (!TMILL_RESERVE(self->open, location_state->pairer.frames.count + batch->count))
        return tmill__no_memory(task->err);
    tmill_status status =
        tmill__pair(&location_state->pairer, batch, 0, batch->count, self, on_enter, on_leave, on_other, task->err);
    if (status == TMILL_OK) status = self->status;
    return status == TMILL_OK ? tmill__database_status(&self->markers.database, task->err) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    nvprof_writer *self = *(nvprof_writer **)worker;
    uint64_t end = TMILL_MIN(location_state->latest, location_state->selection->until);
    self->location_state = location_state, self->err = task->err;
    for (size_t depth = tmill__pairer_depth(&location_state->pairer); depth; depth--)
        on_leave(self, &location_state->pairer.frames.at[depth], depth,
                 TMILL_MAX(end, location_state->pairer.frames.at[depth].start), 0, true);
    return self->status;
}

static int64_t task_time(const nvprof_writer *self, uint64_t ticks) {
    const tmill__clock *clock = &self->trace->clock;
    if (clock->resolution != TMILL_NS_PER_SECOND) ticks = (uint64_t)tmill__span_ns(clock, ticks);
    return (int64_t)(ticks + (uint64_t)self->layout.origin);
}

static tmill_status add_tasks(void *context, const tmill__sortable *tasks, size_t count) {
    nvprof_writer *self = context;
    for (size_t i = 0; i < count; i++) {
        task_kind kind;
        tmill__spare spare;
        memcpy(&kind, tmill__pool_text(&self->kinds, (uint32_t)tasks[i].payload), sizeof kind);
        const char *name = tmill__stored_name(&self->trace->defs, TMILL_IS_REGION, kind.region);
        const char *group = tmill__defs_string(&self->trace->defs, kind.group);
        tmill__markers_add(
            &self->markers,
            &(tmill__nvprof_range){name ? name : tmill__trace_name(self->trace, TMILL_IS_REGION, kind.region, spare),
                                   group ? group : "", (uint32_t)kind.rank, kind.thread, kind.end_thread,
                                   task_time(self, tasks[i].key[1]), task_time(self, tasks[i].key[2])});
    }
    tmill_status status = tmill__database_status(&self->markers.database, self->err);
    return status == TMILL_OK ? tmill__run_check(self->markers.database.run, self->err) : status;
}

/* This runs on one thread, since nearly all the time is spent in SQLite. */
static tmill_status add_calls(nvprof_writer *self, const tmill__run *run, tmill_error *err) {
    static const tmill__job job = {
        .worker_size = sizeof(nvprof_writer *), .start = start, .feed = feed, .finish = finish};
    tmill__run alone = *run;
    tmill__plan plan = {0};
    alone.threads = 1;
    tmill_status status = tmill__plan_groups(&plan, &run->selection->locations, UINT64_MAX)
                              ? tmill__scan(&alone, &plan, &job, self, err)
                              : tmill__no_memory(err);
    tmill__plan_free(&plan);
    self->err = err;
    tmill__warn_losses(self->trace, &self->losses);
    return status == TMILL_OK && self->layout.has_tasks ? tmill__sorter_drain(&self->sorter, add_tasks, self, err)
                                                        : status;
}

tmill_status tmill__write_nvprof_with(const tmill__run *run, const tmill__nvprof_options *options, tmill_error *err) {
    nvprof_writer self = {.trace = run->selection->trace, .sorter = {.stage = &self.markers.database.stage, .keys = 1}};
    tmill__markers_open(&self.markers, run, options);
    tmill_status status = tmill__nvprof_lay_out(&self.layout, run->selection, &self.markers, err);
    if (status == TMILL_OK) status = add_calls(&self, run, err);
    tmill__sorter_free(&self.sorter);
    tmill__pool_free(&self.kinds);
    free(self.open.at);
    free(self.layout.places);
    return tmill__markers_finish(&self.markers, status, err);
}

tmill_status tmill__write_nvprof(const tmill__run *run, const tmill__write_options *options, tmill_error *err) {
    const tmill__nvprof_options plain = {.path = options->path,
                                         .mode = options->force ? TMILL_DATABASE_REPLACE : TMILL_DATABASE_NEW};
    return tmill__write_nvprof_with(run, &plain, err);
}
