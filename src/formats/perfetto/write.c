/* Writes a trace for Perfetto. A first pass matches sends with receives, to number the flows. Then all locations form
 * one partition of a scan: threads encode its tasks in parallel, and write them to the file in the plan's order. */
#include "engine/coverage.h"
#include "engine/overlaps.h"
#include "formats/perfetto/timeline.h"

#include <inttypes.h>

/* Once it is a task's turn, it writes WRITE_SIZE at a time, which fits the cache. Before that it buffers up to
 * MOST_BUFFERED, and then waits. */
enum { WRITE_SIZE = 256 << 10, MOST_BUFFERED = 16 << 20 };

static bool start(void *worker, void *context) {
    tmill__timeline *all = context;
    const tmill__selection *selection = all->run->selection;
    *(tmill__timeline_encoder *)worker =
        (tmill__timeline_encoder){.all = all, .trace = selection->trace, .texts.selection = selection};
    return true;
}

static void stop(void *worker) {
    tmill__timeline_encoder *self = worker;
    self->all->earliest = TMILL_MIN(self->all->earliest, self->earliest);
    tmill__losses_merge(&self->all->losses, &self->losses);
    tmill__texts_free(&self->texts);
    tmill__id_map_free(&self->name_uses);
    tmill__id_map_free(&self->regions);
    tmill__map_free(&self->known);
    tmill__pool_free(&self->quoted);
    free(self->out.at);
    free(self->last.at);
    free(self->scratch.at);
    free(self->line.at);
    free(self->arguments.at);
    free(self->openings.at);
}

static void free_track(void *state) {
    tmill__timeline_track *track = state;
    tmill__map_free(&track->counter_of);
    tmill__pool_free(&track->counter_names);
    free(track->attributes.at);
    free(track->counters.at);
    free(track->openings.at);
    free(track->held.at);
}

static tmill_status write_out(tmill__timeline_encoder *self, tmill_error *err) {
    if (self->failed || self->texts.failed || self->scratch.failed || self->line.failed || self->openings.failed)
        return tmill__no_memory(err);
    if (self->last.count) tmill__buffer_add(&self->all->last, self->last.at, self->last.count);
    self->all->last.failed |= self->last.failed;
    self->last.count = 0;
    return tmill__output_write(&self->all->file.output, &self->out, err);
}

static tmill_status write_in_turn(tmill__timeline_encoder *self, const tmill__task *task) {
    tmill_status status = tmill__task_wait_turn(task);
    return status == TMILL_OK ? write_out(self, task->err) : status;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    tmill__timeline_encoder *self = worker;
    self->track = location_state->job_state;
    tmill__timeline_switch_to(self, location_state->location);
    if (!tmill__nest_overlaps(&location_state->pairer, &batch, &location_state->nested))
        return tmill__no_memory(task->err);
    tmill_status status = tmill__timeline_add_batch(self, location_state, batch, task->err);
    bool writes = self->out.count >= MOST_BUFFERED ||
                  (self->out.count >= WRITE_SIZE && tmill__task_has_turn(task) && !tmill__task_is_awaited(task));
    return status == TMILL_OK && writes ? write_in_turn(self, task) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    tmill__timeline_encoder *self = worker;
    if (!tmill__pairer_depth(&location_state->pairer)) return TMILL_OK;
    self->track = location_state->job_state;
    tmill__timeline_switch_to(self, location_state->location);
    tmill__timeline_close_calls(self, location_state);
    return TMILL_OK;
}

static tmill_status flush(void *worker, const tmill__task *task) {
    tmill__timeline_encoder *self = worker;
    self->in_task = false;
    return write_in_turn(self, task);
}

static tmill_status end_file(tmill__timeline *all, tmill_error *err) {
    tmill__buffer coverage = {0};
    tmill__describe_coverage(all->run->selection, true, &coverage);
    all->encoding->end_file(&all->last, tmill__buffer_string(&coverage));
    all->last.failed |= coverage.failed;
    free(coverage.at);
    return tmill__output_write(&all->file.output, &all->last, err);
}

static tmill_status write_file(tmill__timeline *all, const tmill__plan *plan, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(tmill__timeline_encoder),
                                   .state_size = sizeof(tmill__timeline_track),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_track,
                                   .feed = feed,
                                   .finish = finish,
                                   .flush = flush};
    tmill__timeline_encoder own;
    start(&own, all);
    all->encoding->start_file(&own);
    tmill__timeline_add_tracks(&own);
    tmill__timeline_add_markers(&own);
    tmill_status status = write_out(&own, err);
    if (status == TMILL_OK) status = tmill__scan(all->run, plan, &job, all, err);
    if (status == TMILL_OK) status = end_file(all, err);
    stop(&own);
    return status;
}

/* Perfetto drops negative times. Those are found only while writing, so a trace that has any is written again, with all
 * times shifted. */
static tmill_status write_until_right(tmill__timeline *all, const tmill__plan *plan,
                                      const tmill__write_options *options, tmill_error *err) {
    static const char *const marks[] = {".pftrace", ".perfetto-trace", TMILL_PERFETTO_START, TMILL_CHROME_START, NULL};
    tmill__trace *trace = all->run->selection->trace;
    tmill__diagnostics *diagnostics = &trace->diagnostics;
    for (;;) {
        all->losses = (tmill__losses){0};
        tmill_status status = tmill__lone_file_begin(&all->file, trace, options, marks, err);
        if (status == TMILL_OK && !all->flows) status = tmill__find_flows(all->run, &all->flows, err);
        const tmill__diagnostics_mark before = tmill__mark_diagnostics(diagnostics);
        if (status == TMILL_OK) status = write_file(all, plan, err);
        if (status != TMILL_OK || all->earliest + all->shift >= 0)
            return tmill__lone_file_end(&all->file, all->run, status, err);
        (void)tmill__lone_file_end(&all->file, all->run, TMILL_ERR_CANCELLED, err);
        all->shift = -all->earliest;
        tmill__rewind_diagnostics(diagnostics, &before);
    }
}

tmill_status tmill__write_perfetto(const tmill__run *run, const tmill__write_options *options, tmill_error *err) {
    const tmill__locations *locations = &run->selection->locations;
    tmill__trace *trace = run->selection->trace;
    tmill__timeline all = {
        .run = run,
        .encoding = tmill__ends_with(options->path, ".json") ? &tmill__perfetto_json : &tmill__perfetto_protobuf,
        .pids = calloc(trace->locations.count + 1, sizeof *all.pids),
    };
    tmill__plan plan = {0};
    tmill_status status = all.pids && tmill__plan_add_partition(&plan, locations->at, locations->count, false)
                              ? write_until_right(&all, &plan, options, err)
                              : tmill__no_memory(err);
    tmill__warn_losses(trace, &all.losses);
    tmill__warn(&trace->diagnostics, TMILL_WARN_MOVED, all.shift != 0, 0, 0,
                "an event before the clock's offset, so all times are %" PRId64 " ns later", all.shift);
    tmill__flows_free(all.flows);
    tmill__plan_free(&plan);
    free(all.last.at);
    free(all.pids);
    return status;
}
