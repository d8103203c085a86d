/* A profile does not say how long the run took, so a census is taken along with it. */
#include "analysis/diff.h"

#include "engine/census.h"
#include "engine/profiler.h"

static const tmill__profile_options options = {.no_counters = true};

typedef struct {
    tmill__profiler *profiler;
    tmill__census own, *total;
} reader;

static bool start(void *worker, void *first) {
    *(reader *)worker = *(const reader *)first;
    return true;
}

static void stop(void *worker) { tmill__census_merge(((reader *)worker)->total, &((reader *)worker)->own); }

static tmill_status feed(void *worker, const tmill__task *task, tmill__walk *walk, tmill__batch *batch) {
    reader *self = worker;
    tmill__census_add(&self->own, batch);
    if (!tmill__has_calls(walk->location)) return TMILL_OK;
    return tmill__profiler_feed(self->profiler, walk->state, &walk->pairer, batch, task->err);
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__walk *walk) {
    tmill__local_profile *local = walk->state;
    if (!tmill__has_calls(walk->location)) return TMILL_OK;
    local->last_time = TMILL_MIN(walk->latest, walk->selection->until);
    return tmill__profiler_end(((reader *)worker)->profiler, local, &walk->pairer, task->err);
}

static tmill_status read_events(const tmill__run *run, tmill__profile *profile, tmill__census *census,
                                tmill_error *err) {
    static const tmill__job job = {.keeps_state = true,
                                   .worker_size = sizeof(reader),
                                   .state_size = sizeof(tmill__local_profile),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = tmill__local_profile_free,
                                   .feed = feed,
                                   .finish = finish};
    tmill__profiler profiler;
    if (!tmill__profile_init(profile, run->selection->trace)) return tmill__no_memory(err);
    tmill_status status = tmill__profiler_init(&profiler, profile, run->selection, options)
                              ? tmill__scan_all(run, &job, &(reader){&profiler, *census, census}, err)
                              : tmill__no_memory(err);
    tmill__profiler_free(&profiler);
    return status == TMILL_OK ? tmill__profile_finish(profile, err) : status;
}

static tmill_status read_summaries(const tmill__run *run, tmill__profile *profile, tmill__census *census,
                                   tmill_error *err) {
    tmill_status status = tmill__count_events(run, false, census, err);
    tmill__notes_forget(&run->selection->trace->notes, TMILL_WALK_NOTES); /* the profile brings them again */
    return status == TMILL_OK ? tmill__profile_trace(run, options, profile, err) : status;
}

tmill_status tmill__diff_read(const tmill__run *run, tmill__profile *profile, int64_t *duration, tmill_error *err) {
    const tmill__trace *trace = run->selection->trace;
    tmill__census census = {.first = UINT64_MAX};
    bool stored = trace->format->stored_profile && tmill__selects_all(run->selection);
    tmill_status status = (stored ? read_summaries : read_events)(run, profile, &census, err);
    *duration = census.events ? tmill__span_ns(&trace->clock, census.last - census.first) : 0;
    return status;
}
