/* FastOTF2Converter's layout: a file of calls for each location, and one of samples for each group.
 *
 * A partition is a group, and a task never holds two locations. Calls go straight to their file, unless they are to be
 * sorted by start. Samples are ordered by name and then time across the whole group, so each task collects them into
 * blocks and adds those to the group's store, and the group's last task writes the file. If
 * other threads have nothing left to do by then, a large file gets a second thread for its system calls. */
#include "engine/coverage.h"
#include "tables/table_file.h"
#include "tables/threads/collector.h"
#include "tables/threads/names.h"

#include <inttypes.h>

enum { MOST_UNSORTED = 1 << 18 }; /* records that wait for the task's turn */

enum { MOST_HELD = 64 << 20 }; /* bytes of samples that the groups in progress keep in memory together */

enum { LEAST_WRITTEN_BEHIND = 8 << 20 }; /* bytes of samples that are worth a second thread */

/* What a group's tasks share, each in its turn. Only the store needs no turn. */
typedef struct {
    tmill__table_file calls, metrics;
    tmill__sorter call_sorter;
    tmill__sample_store samples;
} group_output;

typedef struct {
    const tmill__run *run;
    const tmill__table_options *options;
    tmill__stage stage;
    tmill__plan plan;
    tmill__thread_names names;
    tmill__pool metric_names;
    group_output *groups;
    atomic_size_t ended_groups; /* by this process */
} thread_conversion;

typedef struct {
    thread_conversion *all;
    const tmill__task *task;
    const tmill__location *location;
    tmill__thread_rows rows;
    tmill__sample_collector collector;
    bool after_reals; /* the last sorted samples were not integers */
    tmill__encoder encoder;
    tmill__pending_pages calls, metrics;
} thread_writer;

static bool start(void *worker, void *context) {
    thread_writer *self = worker;
    thread_conversion *all = self->all = context;
    tmill__thread_rows_init(&self->rows, all->run->selection, all->options, &all->metric_names);
    self->encoder = tmill__encoder_make(&all->stage, all->options, &self->rows.texts);
    self->collector.rows = &self->rows;
    self->calls.rows = &self->rows.calls;
    self->metrics.rows = &self->rows.metrics;
    return true;
}

static void stop(void *worker) {
    thread_writer *self = worker;
    tmill__thread_rows_free(&self->rows);
    tmill__collector_free(&self->collector);
    tmill__encoder_free(&self->encoder);
    tmill__pending_pages_free(&self->calls);
    tmill__pending_pages_free(&self->metrics);
}

/* Points the pending pages at the task's files. All rows that wait are of its one location. */
static group_output *choose_files(thread_writer *self, const tmill__task *task) {
    const tmill__thread_names *names = &self->all->names;
    group_output *group = &self->all->groups[task->partition];
    self->task = task;
    if (self->location == task->location) return group;
    self->location = task->location;
    const tmill__plan *plan = &self->all->plan;
    const tmill__partition *partition = &plan->partitions.at[task->partition];
    tmill__collector_start_group(&self->collector,
                                 plan->tasks.at[partition->end - 1].first - plan->tasks.at[partition->first].first + 1);
    self->calls.file = &group->calls;
    self->calls.name = tmill__pool_text(&names->files, names->of[task->location->index].calls);
    self->metrics.file = &group->metrics;
    self->metrics.name = tmill__pool_text(&names->files, names->of[task->location->index].metrics);
    tmill__thread_rows_lead(&self->rows, task->location);
    return group;
}

static tmill_status offer(thread_writer *self, tmill__pending_pages *pending_pages) {
    tmill_status status = tmill__run_check(self->all->run, self->task->err);
    return status == TMILL_OK ? tmill__offer_rows(&self->encoder, pending_pages, self->task, self->task->err) : status;
}

static tmill_status write_pending(thread_writer *self, tmill__pending_pages *pending_pages) {
    return tmill__write_pending_pages(&self->encoder, pending_pages, 1, self->task, self->task->err);
}

static bool has_rows(const tmill__pending_pages *pending_pages) {
    return pending_pages->rows->count || pending_pages->unwritten_rows;
}

/* Writes the rows that are in order, and adds the rest to what the group has to sort. That takes the task's turn,
 * unless there are only samples to sort and the caller does not need it. */
static tmill_status hand_over(thread_writer *self, const tmill__task *task, bool needs_turn) {
    group_output *group = choose_files(self, task);
    tmill__collector_end_blocks(&self->collector);
    tmill_status status = tmill__sample_store_add(&group->samples, &self->collector.packed, task->planned, task->err);
    if (!needs_turn && !has_rows(&self->calls) && !has_rows(&self->metrics) && !self->rows.unsorted_calls.count)
        return status;
    if (status == TMILL_OK) status = write_pending(self, &self->calls);
    if (status == TMILL_OK) status = write_pending(self, &self->metrics);
    if (status == TMILL_OK)
        status = tmill__sorter_add(&group->call_sorter, self->rows.unsorted_calls.at, self->rows.unsorted_calls.count,
                                   task->err);
    self->rows.unsorted_calls.count = 0;
    return status;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    thread_writer *self = worker;
    choose_files(self, task);
    tmill_status status = tmill__add_thread_calls(&self->rows, location_state, batch, task->err);
    if (status != TMILL_OK) return status;
    if (!tmill__collect_samples(&self->collector, location_state->job_state, batch)) return tmill__no_memory(task->err);
    if (self->rows.unsorted_calls.count + self->collector.held >= MOST_UNSORTED) return hand_over(self, task, false);
    status = offer(self, &self->calls);
    return status == TMILL_OK ? offer(self, &self->metrics) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    thread_writer *self = worker;
    choose_files(self, task);
    return tmill__add_open_thread_calls(&self->rows, &location_state->pairer, task->err);
}

static tmill_status take_calls(void *worker, const tmill__sortable *records, size_t count) {
    thread_writer *self = worker;
    tmill__add_sorted_calls(&self->rows, records, count);
    return offer(self, &self->calls);
}

/* Integers leave zeros in the column of doubles, and those cost nothing only at the start of a row group. So integers
 * that follow doubles start a new row group, unless the present one is still small. */
static tmill_status take_samples(void *worker, const tmill__sample_block *block) {
    thread_writer *self = worker;
    const bool integers = block->kind == TMILL_NUMBER_INTEGER;
    tmill_status status = TMILL_OK;
    if (integers && self->after_reals && self->metrics.unwritten_rows) status = write_pending(self, &self->metrics);
    self->after_reals = !integers;
    tmill__add_sample_rows(&self->rows, block);
    return status == TMILL_OK ? offer(self, &self->metrics) : status;
}

static tmill_status end_file(thread_writer *self, tmill__pending_pages *pending_pages) {
    tmill_status status = write_pending(self, pending_pages);
    return status == TMILL_OK ? tmill__table_file_close(&self->encoder, pending_pages, self->task->err) : status;
}

static tmill_status end_location(thread_writer *self, group_output *group) {
    tmill_status status = tmill__sorter_drain(&group->call_sorter, take_calls, self, self->task->err);
    tmill__sorter_free(&group->call_sorter);
    return status == TMILL_OK ? end_file(self, &self->calls) : status;
}

static tmill_status end_group(thread_writer *self, group_output *group) {
    const bool has_spare_thread = self->all->plan.partitions.count - self->all->ended_groups < self->all->run->threads;
    if (has_spare_thread && tmill__sample_store_size(&group->samples) >= LEAST_WRITTEN_BEHIND)
        group->metrics.behind = tmill__write_behind_start();
    tmill_status status = tmill__sample_store_drain(&group->samples, take_samples, self, self->task->err);
    tmill__sample_store_recycle(&group->samples, &self->collector.packed);
    status = tmill__write_behind_end(group->metrics.behind, status, self->task->err);
    group->metrics.behind = NULL;
    self->all->ended_groups++;
    return status == TMILL_OK ? end_file(self, &self->metrics) : status;
}

static tmill_status flush(void *worker, const tmill__task *task) {
    thread_writer *self = worker;
    group_output *group = &self->all->groups[task->partition];
    tmill_status status = hand_over(self, task, task->ends_location);
    if (status == TMILL_OK && task->ends_location) status = end_location(self, group);
    if (status == TMILL_OK && task->ends_partition) status = end_group(self, group);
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
    return status == TMILL_OK && all->options->csv ? tmill__stage_claim(&all->stage, TMILL_COVERAGE_FILE, err) : status;
}

static tmill_status write_coverage(const thread_conversion *all, tmill_error *err) {
    const tmill__selection *selection = all->run->selection;
    const tmill__trace *trace = selection->trace;
    const bool is_plain_input = !trace->origin.notes && !trace->max_error_ns && !trace->lossy_unbounded;
    if (!all->options->csv || (all->options->as_fastotf2 && is_plain_input)) return TMILL_OK;
    return tmill__stage_coverage(&all->stage, TMILL_COVERAGE_FILE, selection, err);
}

tmill_status tmill__write_thread_tables(const tmill__run *run, const tmill__table_options *options, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(thread_writer),
                                   .state_size = sizeof(tmill__location_series),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = tmill__location_series_free,
                                   .feed = feed,
                                   .finish = finish,
                                   .flush = flush};
    thread_conversion all = {.run = run, .options = options};
    if (tmill__name_threads(&all.names, run->selection, &all.plan) &&
        tmill__list_metric_names(&run->selection->trace->defs, &all.metric_names))
        all.groups = calloc(all.plan.partitions.count + 1, sizeof *all.groups);
    for (size_t i = 0; all.groups && i < all.plan.partitions.count; i++) {
        all.groups[i].call_sorter = (tmill__sorter){.stage = &all.stage, .keys = 3};
        all.groups[i].samples =
            tmill__sample_store_make(&all.stage, tmill__thread_time_bias(options),
                                     MOST_HELD / TMILL_MAX(TMILL_MIN(run->threads, all.plan.partitions.count), 1));
    }
    tmill_status status = all.groups ? TMILL_OK : tmill__no_memory(err);
    if (status == TMILL_OK && tmill__is_leader(run->rank_group)) status = open_stage(&all, err);
    status = tmill__ranks_share_stage(run->rank_group, &all.stage, status, err);
    if (status == TMILL_OK) status = tmill__scan(run, &all.plan, &job, &all, err);
    if (status == TMILL_OK && tmill__is_leader(run->rank_group)) status = write_coverage(&all, err);
    status = tmill__run_commit(run, &all.stage, status, err);
    for (size_t i = 0; all.groups && i < all.plan.partitions.count; i++) {
        tmill__table_file_abandon(&all.groups[i].calls);
        tmill__table_file_abandon(&all.groups[i].metrics);
        tmill__sorter_free(&all.groups[i].call_sorter);
        tmill__sample_store_free(&all.groups[i].samples);
    }
    free(all.groups);
    tmill__pool_free(&all.metric_names);
    tmill__thread_names_free(&all.names);
    tmill__plan_free(&all.plan);
    tmill__stage_close(&all.stage);
    return status;
}
