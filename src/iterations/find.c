/* Chooses the location and the function that mark the steps, and times them.
 *
 * A step lasts from one call of the marker to the next. The last has no next, so it ends with the last call beside the
 * marker that most steps make, and has no more of those than an earlier step had. */
#include "iterations/loop.h"

#include "engine/processes.h"
#include "model/names.h"

#include <fnmatch.h>
#include <inttypes.h>

enum { MAIN_PROBES = 2, MOST_PROBES = MAIN_PROBES + 2 };
static const char profiler_step[] = "ProfilerStep#*"; /* PyTorch's */

static bool start_worker(void *worker, void *context) { return *(void **)worker = context, true; }

tmill_status tmill__scan_quietly(const tmill__run *run, const tmill__location **locations, size_t count, tmill__job job,
                                 void *context, tmill_error *err) {
    tmill__diagnostics *diagnostics = &run->selection->trace->diagnostics;
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(diagnostics);
    const tmill__run quiet = {.selection = run->selection, .threads = run->threads, .cancel = run->cancel};
    job.start = start_worker;
    job.worker_size = sizeof context;
    const tmill_status status =
        tmill__scan_unfiltered(&quiet, &(tmill__locations){locations, count, count}, &job, context, err);
    tmill__rewind_diagnostics(diagnostics, &before);
    return status;
}

typedef struct {
    tmill__iterations *out;
    const tmill__loop *loop; /* NULL if any call of a marker starts a step, wherever it is */
    const tmill__pairer *pairer;
    tmill__id_map sibling_calls; /* by region: how often it was called beside the marker */
    uint64_t marker_calls;
    size_t depth; /* of the marker's latest call */
    bool is_open, in_marker;
    tmill__step step;
    uint64_t first_ordinal, latest_ordinal;
    uint64_t body_calls, most_body_calls; /* the usual calls beside the marker: in this step, and in any before */
    tmill_status status;
    tmill_error *err;
} step_timer;

static void end_step(step_timer *self) {
    if (self->is_open && self->status == TMILL_OK) self->status = tmill__add_step(self->out, self->step, self->err);
    self->most_body_calls = TMILL_MAX(self->most_body_calls, self->body_calls);
    self->is_open = false;
}

/* A frame's `user` says whether it is on the path to the loop's host. */
static void enter(void *job, tmill__frame *frame, uint32_t i) {
    step_timer *self = job;
    const size_t depth = (size_t)(frame - self->pairer->frames.at);
    const tmill__loop *loop = self->loop;
    self->latest_ordinal = frame->ordinal;
    if (loop) {
        frame->user =
            frame[-1].user && depth <= loop->host_path.count && loop->host_path.at[depth - 1] == frame->region;
        if (!frame[-1].user || depth != loop->host_path.count + 1) return;
    }
    if (self->in_marker || tmill__id_map_get(&self->out->markers, frame->region) == TMILL_ABSENT) return;
    self->in_marker = true;
    if (self->marker_calls++ % self->out->stride) return;
    self->step.end = (int64_t)frame->start;
    self->step.calls = frame->ordinal - self->first_ordinal;
    end_step(self);
    self->out->marker_region = frame->region;
    self->out->host = depth > 1 ? frame[-1].region : TMILL_NONE32;
    self->step = (tmill__step){(int64_t)frame->start, (int64_t)frame->start, 1};
    self->first_ordinal = frame->ordinal, self->depth = depth, self->body_calls = 0, self->is_open = true;
}

static void extend_step(step_timer *self, int64_t time) {
    self->step.end = time;
    self->step.calls = self->latest_ordinal + 1 - self->first_ordinal;
}

static void leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    step_timer *self = job;
    if (depth > self->depth) return;
    if (depth < self->depth) {
        if (self->loop) end_step(self);
        return;
    }
    const uint32_t known = tmill__id_map_get(&self->sibling_calls, frame->region),
                   calls = known == TMILL_ABSENT ? 0 : known;
    const bool is_usual = (uint64_t)calls * 2 >= self->out->total;
    self->body_calls += is_usual;
    if (self->in_marker || (is_usual && self->body_calls <= self->most_body_calls)) extend_step(self, (int64_t)time);
    self->in_marker = false;
    if (self->is_open &&
        !tmill__id_map_put(&self->sibling_calls, frame->region, TMILL_MIN(calls + 1, TMILL_ABSENT - 1)))
        self->status = tmill__no_memory(self->err);
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *state, tmill__batch *batch) {
    step_timer *self = *(step_timer **)worker;
    if (!batch->count) return TMILL_OK;
    tmill__location_to_ns(state, batch);
    state->pairer.frames.at[0].user = true;
    self->pairer = &state->pairer, self->err = task->err;
    const tmill_status status =
        tmill__pair(&state->pairer, batch, 0, batch->count, self, enter, leave, tmill__skip_event, task->err);
    if (self->in_marker) extend_step(self, (int64_t)batch->time[batch->count - 1]); /* It may never be left. */
    return status == TMILL_OK ? self->status : status;
}

static tmill_status time_steps(const tmill__run *run, const tmill__location *location, const tmill__loop *loop,
                               tmill__iterations *out, tmill_error *err) {
    step_timer self = {.out = out, .loop = loop};
    out->location = (uint32_t)location->index;
    out->stride = loop ? loop->stride : 1;
    const tmill__job job = {.skips_samples = loop && loop->skips_samples, .feed = feed};
    self.status = tmill__scan_quietly(run, &location, 1, job, &self, err);
    self.err = err;
    end_step(&self);
    tmill__id_map_free(&self.sibling_calls);
    return self.status == TMILL_OK ? tmill__close_steps(out, err) : self.status;
}

static void name_marker(tmill__iterations *out, const char *name) {
    out->marker.count = 0;
    tmill__buffer_add(&out->marker, name, strlen(name) + 1);
}

/* Times the calls that match a pattern, on the first CPU thread that has any, or else on the first GPU stream. */
static tmill_status find_named(const tmill__run *run, const char *pattern, tmill__iterations *out, tmill_error *err) {
    const tmill__trace *trace = run->selection->trace;
    const tmill__def_region *region = NULL;
    tmill_status status = TMILL_OK;
    for (size_t next = 0; (region = tmill__defs_next(&trace->defs, TMILL_DEF_REGION, &next));) {
        tmill__spare spare;
        const char *name = tmill__name(&trace->defs, TMILL_IS_REGION, region->self, spare);
        if (pattern == profiler_step && name[0] != pattern[0]) continue; /* which saves time among a million */
        if (strcmp(pattern, name) != 0 && fnmatch(pattern, name, 0)) continue;
        if (!tmill__id_map_put(&out->markers, region->self, 0)) return tmill__no_memory(err);
        out->is_named = true;
    }
    name_marker(out, pattern);
    for (unsigned kind = TMILL_CPU_LOCATION; out->is_named && kind <= TMILL_GPU_LOCATION; kind++)
        for (size_t i = 0; status == TMILL_OK && !out->total && i < trace->locations.count; i++)
            if (tmill__kind_of_location(trace->locations.at[i].def) == kind)
                status = time_steps(run, &trace->locations.at[i], NULL, out, err);
    return status;
}

/* The main threads of the first two processes, since the first may only hand out work, and then the busiest thread.
 * Last comes the busiest GPU stream: where a host has only the runtime's calls, the loop shows in the kernels' names.
 */
static size_t choose_probes(const tmill__trace *trace, const tmill__processes *processes,
                            const tmill__location **probes) {
    const tmill__location *busiest[TMILL_METRICS_LOCATION + 1] = {0};
    size_t count = 0;
    for (uint32_t i = 0; i < processes->list.count && count < MAIN_PROBES; i++) {
        const tmill__location *thread = tmill__main_thread(processes, i);
        if (thread->estimated_bytes && tmill__kind_of_location(thread->def) == TMILL_CPU_LOCATION)
            probes[count++] = thread;
    }
    for (const tmill__location *at = trace->locations.at; at && at < trace->locations.at + trace->locations.count;
         at++) {
        const tmill__location **best = &busiest[tmill__kind_of_location(at->def)];
        if (at->estimated_bytes > (*best ? (*best)->estimated_bytes : 0)) *best = at;
    }
    const tmill__location *thread = busiest[TMILL_CPU_LOCATION];
    if (thread && thread != probes[0] && thread != probes[1]) probes[count++] = thread;
    if (busiest[TMILL_GPU_LOCATION]) probes[count++] = busiest[TMILL_GPU_LOCATION];
    return count;
}

/* How often a function was called cannot be told from samples, so they are the last resort. */
static tmill_status find_unnamed(const tmill__run *run, tmill__iterations *out, tmill_error *err) {
    const tmill__trace *trace = run->selection->trace;
    const tmill__location *probes[MOST_PROBES] = {0};
    tmill__processes processes = {0};
    tmill__loop loop = {0};
    tmill__spare spare;
    int64_t run_time = 0;
    tmill_status status = tmill__processes_find(&processes, trace) ? TMILL_OK : tmill__no_memory(err);
    const size_t count = status == TMILL_OK ? choose_probes(trace, &processes, probes) : 0;
    tmill__processes_free(&processes);
    tmill__id_map_free(&out->markers);
    out->is_named = false;
    for (size_t i = 0; status == TMILL_OK && !loop.stride && i < (trace->has_stacks ? 2 * count : count); i++) {
        const tmill__location *probe = probes[i % count];
        loop.skips_samples = i < count;
        status = tmill__detect_loop(run, probe, &run_time, &loop, err);
        if (status != TMILL_OK || !loop.stride) continue;
        name_marker(out, tmill__name(&trace->defs, TMILL_IS_REGION, loop.marker, spare));
        status = tmill__id_map_put(&out->markers, loop.marker, 0) ? time_steps(run, probe, &loop, out, err)
                                                                  : tmill__no_memory(err);
    }
    free(loop.host_path.at);
    return status;
}

tmill_status tmill__find_steps(const tmill__run *run, const tmill__correction *corrections, tmill__iterations *out,
                               tmill_error *err) {
    const char *function = run->selection->filter->step_function;
    *out = (tmill__iterations){.corrections = corrections};
    tmill_status status = find_named(run, function ? function : profiler_step, out, err);
    if (status == TMILL_OK && !out->total)
        status = function ? (tmill_status)tmill__fail(err, TMILL_ERR_ARGUMENT, NULL, TMILL_NO_OFFSET,
                                                      "the trace has no call of the step function \"%s\"", function)
                          : find_unnamed(run, out, err);
    return status == TMILL_OK && out->marker.failed ? tmill__no_memory(err) : status;
}

static tmill_status keep_step(void *kept, uint64_t number, tmill__step step, tmill_error *err) {
    return *(tmill__step *)kept = step, TMILL_OK;
}

tmill_status tmill__window_of_steps(const tmill__run *run, tmill__filter *filter, tmill_error *err) {
    tmill__iterations found;
    tmill__step first = {0}, last = {0}, next = {.start = INT64_MAX};
    tmill_status status = tmill__find_steps(run, NULL, &found, err);
    if (status == TMILL_OK && !found.total)
        status = tmill__fail(err, TMILL_ERR_ARGUMENT, run->selection->trace->path, TMILL_NO_OFFSET,
                             "no main loop was found; name a function that each step calls once with --step-function");
    if (filter->last_step == UINT64_MAX) filter->last_step = TMILL_MAX(found.total - 1, filter->first_step);
    if (status == TMILL_OK && filter->last_step >= found.total)
        status = tmill__fail(err, TMILL_ERR_ARGUMENT, run->selection->trace->path, TMILL_NO_OFFSET,
                             "there is no step %" PRIu64 "; the steps are 0 to %" PRIu64, filter->last_step,
                             found.total - 1);
    if (status == TMILL_OK) status = tmill__visit_steps(&found, filter->first_step, 1, keep_step, &first, err);
    if (status == TMILL_OK) status = tmill__visit_steps(&found, filter->last_step, 1, keep_step, &last, err);
    if (status == TMILL_OK && filter->last_step + 1 < found.total)
        status = tmill__visit_steps(&found, filter->last_step + 1, 1, keep_step, &next, err);
    filter->has_from = filter->has_until = true;
    filter->from_ns = first.start;
    /* A window includes both ends, and the call that starts the next step must stay out. */
    filter->until_ns = TMILL_MAX(last.end - (next.start == last.end), first.start);
    filter->step_location = found.location;
    tmill__iterations_free(&found);
    return status;
}
