/* FastOTF2Converter's layout. A partition is a group, and a task never holds two locations. */
#include "tables/table_file.h"
#include "tables/threads/names.h"
#include "tables/threads/rows.h"

#include <inttypes.h>

enum { MOST_UNSORTED = 1 << 18 }; /* records that wait for the task's turn */

/* What a group's tasks share, each in its turn. */
typedef struct {
    tmill__table_file calls, metrics;
    tmill__sorter call_sorter, sample_sorter;
} group_output;

typedef struct {
    const tmill__run *run;
    const tmill__table_options *options;
    tmill__stage stage;
    tmill__plan plan;
    tmill__thread_names names;
    tmill__pool metric_names;
    group_output *groups;
} thread_conversion;

typedef struct {
    thread_conversion *all;
    const tmill__task *task;
    const tmill__location *location;
    tmill__thread_rows rows;
    tmill__encoder encoder;
    tmill__pending_pages calls, metrics;
} thread_writer;

static bool start(void *worker, void *context) {
    thread_writer *self = worker;
    thread_conversion *all = self->all = context;
    tmill__thread_rows_init(&self->rows, all->run->selection, all->options, &all->metric_names);
    self->encoder = tmill__encoder_make(&all->stage, all->options, &self->rows.texts);
    self->calls.rows = &self->rows.calls;
    self->metrics.rows = &self->rows.metrics;
    return true;
}

static void stop(void *worker) {
    thread_writer *self = worker;
    tmill__thread_rows_free(&self->rows);
    tmill__encoder_free(&self->encoder);
    tmill__pending_pages_free(&self->calls);
    tmill__pending_pages_free(&self->metrics);
}

/* Points the deliveries at the task's files. All rows that wait are of its one location. */
static group_output *aim(thread_writer *self, const tmill__task *task) {
    const tmill__thread_names *names = &self->all->names;
    group_output *group = &self->all->groups[task->partition];
    self->task = task;
    if (self->location == task->location) return group;
    self->location = task->location;
    uint64_t group_text = tmill__group_text(&self->rows.texts, task->location);
    uint64_t thread_text = tmill__name_text(&self->rows.texts, TMILL_IS_LOCATION, task->location->id);
    self->calls.file = &group->calls;
    self->calls.name = tmill__pool_text(&names->files, names->of[task->location->index].calls);
    self->metrics.file = &group->metrics;
    self->metrics.name = tmill__pool_text(&names->files, names->of[task->location->index].metrics);
    tmill__rows_lead_all(&self->rows.calls, (const uint64_t[]){thread_text, group_text, 0});
    tmill__rows_lead_all(&self->rows.metrics, (const uint64_t[]){group_text, 0, 0});
    return group;
}

static tmill_status offer(thread_writer *self, tmill__pending_pages *pending_pages) {
    tmill_status status = tmill__run_check(self->all->run, self->task->err);
    return status == TMILL_OK ? tmill__offer_rows(&self->encoder, pending_pages, self->task, self->task->err) : status;
}

static tmill_status deliver(thread_writer *self, tmill__pending_pages *pending_pages) {
    return tmill__write_pending_pages(&self->encoder, pending_pages, 1, self->task, self->task->err);
}

static tmill_status hand_on(tmill__sortables *records, tmill__sorter *sorter, tmill_error *err) {
    size_t count = records->count;
    records->count = 0;
    return tmill__sorter_add(sorter, records->at, count, err);
}

static tmill_status pass_all(thread_writer *self, const tmill__task *task) {
    group_output *group = aim(self, task);
    tmill_status status = deliver(self, &self->calls);
    if (status == TMILL_OK) status = deliver(self, &self->metrics);
    if (status == TMILL_OK) status = hand_on(&self->rows.unsorted_calls, &group->call_sorter, task->err);
    if (status == TMILL_OK) status = hand_on(&self->rows.samples, &group->sample_sorter, task->err);
    return status;
}

/* In a group of one location, the samples of the first name come in their final order, and need no sorter. */
static void take_leading_samples(thread_writer *self, const tmill__task *task, size_t first) {
    const tmill__plan *plan = &self->all->plan;
    const tmill__partition *partition = &plan->partitions.at[task->partition];
    tmill__sortables *samples = &self->rows.samples;
    if (plan->tasks.at[partition->first].first != plan->tasks.at[partition->end - 1].first) return;
    size_t kept = first;
    for (size_t end = first; first < samples->count; first = end + 1) {
        for (end = first; end < samples->count && !samples->at[end].key[0];) end++;
        if (end > first) tmill__add_sorted_samples(&self->rows, samples->at + first, end - first);
        if (end < samples->count) samples->at[kept++] = samples->at[end];
    }
    samples->count = kept;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    thread_writer *self = worker;
    const tmill__thread_rows *rows = &self->rows;
    size_t earlier_samples = rows->samples.count;
    aim(self, task);
    tmill_status status = tmill__thread_rows_feed(&self->rows, location_state, batch, task->err);
    if (status != TMILL_OK) return status;
    take_leading_samples(self, task, earlier_samples);
    if (rows->unsorted_calls.count + rows->samples.count >= MOST_UNSORTED) return pass_all(self, task);
    status = offer(self, &self->calls);
    return status == TMILL_OK ? offer(self, &self->metrics) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    return feed(worker, task, location_state, NULL);
}

static tmill_status take_calls(void *worker, const tmill__sortable *records, size_t count) {
    thread_writer *self = worker;
    tmill__add_sorted_calls(&self->rows, records, count);
    return offer(self, &self->calls);
}

static tmill_status take_samples(void *worker, const tmill__sortable *records, size_t count) {
    thread_writer *self = worker;
    tmill__add_sorted_samples(&self->rows, records, count);
    return offer(self, &self->metrics);
}

static tmill_status end_file(thread_writer *self, tmill__sorter *sorter, tmill__take_sorted *take,
                             tmill__pending_pages *pending_pages) {
    tmill_status status = tmill__sorter_drain(sorter, take, self, self->task->err);
    tmill__sorter_free(sorter);
    if (status == TMILL_OK) status = deliver(self, pending_pages);
    return status == TMILL_OK ? tmill__table_file_close(&self->encoder, pending_pages, self->task->err) : status;
}

static tmill_status flush(void *worker, const tmill__task *task) {
    thread_writer *self = worker;
    group_output *group = &self->all->groups[task->partition];
    tmill_status status = pass_all(self, task);
    if (status == TMILL_OK && task->ends_location)
        status = end_file(self, &group->call_sorter, take_calls, &self->calls);
    if (status == TMILL_OK && task->ends_partition)
        status = end_file(self, &group->sample_sorter, take_samples, &self->metrics);
    tmill__warn(&self->all->run->selection->trace->diagnostics, TMILL_WARN_HUGE_VALUE, self->rows.huge_values,
                task->location->id, 0, "the group of location %" PRIu64, task->location->id);
    self->rows.huge_values = 0;
    return status;
}

/* Without force, an earlier output is found before the work and not after it. */
static tmill_status open_stage(thread_conversion *all, tmill_error *err) {
    tmill_status status = tmill__stage_open(&all->stage, all->options->folder, all->options->force, err);
    for (size_t i = 0; status == TMILL_OK && !all->options->force && i < 2 * all->plan.locations.count; i++) {
        tmill__path name;
        size_t index = all->plan.locations.at[i / 2]->index;
        uint32_t file = i % 2 ? all->names.of[index].metrics : all->names.of[index].calls;
        status = tmill__make_path(name, err, "%s%s", tmill__pool_text(&all->names.files, file),
                                  tmill__table_extension(all->options));
        if (status == TMILL_OK) status = tmill__stage_claim(&all->stage, name, err);
    }
    return status;
}

tmill_status tmill__write_thread_tables(const tmill__run *run, const tmill__table_options *options, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(thread_writer),
                                   .state_size = sizeof(tmill__thread_state),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = tmill__thread_state_free,
                                   .feed = feed,
                                   .finish = finish,
                                   .flush = flush};
    thread_conversion all = {.run = run, .options = options};
    if (tmill__name_threads(&all.names, run->selection, &all.plan) &&
        tmill__list_metric_names(&run->selection->trace->defs, &all.metric_names))
        all.groups = calloc(all.plan.partitions.count + 1, sizeof *all.groups);
    for (size_t i = 0; all.groups && i < all.plan.partitions.count; i++) {
        all.groups[i].call_sorter = (tmill__sorter){.stage = &all.stage, .keys = 3};
        all.groups[i].sample_sorter = (tmill__sorter){.stage = &all.stage, .keys = 2};
    }
    tmill_status status = all.groups ? TMILL_OK : tmill__no_memory(err);
    if (status == TMILL_OK && tmill__is_leader(run->rank_group)) status = open_stage(&all, err);
    status = tmill__ranks_share_stage(run->rank_group, &all.stage, status, err);
    if (status == TMILL_OK) status = tmill__scan(run, &all.plan, &job, &all, err);
    status = tmill__run_commit(run, &all.stage, status, err);
    for (size_t i = 0; all.groups && i < all.plan.partitions.count; i++) {
        tmill__table_file_abandon(&all.groups[i].calls);
        tmill__table_file_abandon(&all.groups[i].metrics);
        tmill__sorter_free(&all.groups[i].call_sorter);
        tmill__sorter_free(&all.groups[i].sample_sorter);
    }
    free(all.groups);
    tmill__pool_free(&all.metric_names);
    tmill__thread_names_free(&all.names);
    tmill__plan_free(&all.plan);
    tmill__stage_close(&all.stage);
    return status;
}
