/* The statistics of the functions, which need every call.
 *
 * The index's scan gathers them if their bins can be told beforehand from the first and the last chunk of each thread.
 * They take a scan of their own if that is too dear or turns out wrong, and for streams, whose kernels may overlap. Of
 * very many functions, only those in which the replay has found most time are followed. */
#include "analysis/steps.h"

enum {
    LEAST_CHUNKS = 3,            /* of the mean thread, for its ends to cost much less than a scan */
    MOST_FORESEEN_BINS = 1 << 20 /* of all defined functions, most of which may never be called */
};

typedef struct {
    const tmill__analysis *analysis;
    tmill__call_statistics *statistics;
} statistics_scan;

typedef struct {
    const tmill__analysis *analysis;
    tmill__call_counter counter;
} statistics_worker;

/* A frame's `user` is its slot. */
TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    tmill__call_counter *counter = job;
    tmill__count_time(counter, frame[-1].user, (int64_t)frame->start);
    frame->user = tmill__slot_of_call(counter->all, frame->region, frame[-1].user);
}

TMILL_INLINE void on_leave(void *counter, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    tmill__count_leave(counter, frame->user, frame, time);
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    statistics_worker *self = worker;
    tmill__location_to_ns(location_state, batch);
    if (self->analysis->corrections)
        tmill__correct_times(&self->analysis->corrections[location_state->location->index], (int64_t *)batch->time,
                             batch->count);
    tmill__resume_counting(&self->counter, location_state->job_state, (int64_t)batch->time[0]);
    location_state->pairer.keeps_overlaps = true;
    const tmill_status status = tmill__pair(&location_state->pairer, batch, 0, batch->count, &self->counter, on_enter,
                                            on_leave, tmill__skip_event, task->err);
    return tmill__pause_counting(&self->counter, location_state->job_state) ? status : tmill__no_memory(task->err);
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    statistics_worker *self = worker;
    const uint32_t location = (uint32_t)location_state->location->index;
    const tmill__location_ops *ops = &self->analysis->index.locations[location];
    tmill__location_calls *calls = location_state->job_state;
    tmill__resume_counting(&self->counter, calls, ops->last);
    for (size_t depth = tmill__pairer_depth(&location_state->pairer); depth; depth--)
        on_leave(&self->counter, &location_state->pairer.frames.at[depth], depth,
                 (uint64_t)TMILL_MAX(ops->last, self->counter.position.now), 0, true);
    if (!tmill__pause_counting(&self->counter, calls)) return tmill__no_memory(task->err);
    tmill__find_contention(self->counter.all, calls, location, ops->first, ops->last);
    return TMILL_OK;
}

static bool start(void *worker, void *context) {
    statistics_worker *self = worker;
    const statistics_scan *scan = context;
    self->analysis = scan->analysis;
    return tmill__call_counter_start(&self->counter, scan->statistics);
}

static void stop(void *worker) { tmill__call_counter_stop(&((statistics_worker *)worker)->counter); }

static void free_location(void *state) { free(((tmill__location_calls *)state)->calls.at); }

static bool is_stream(const tmill__location *location) {
    return tmill__kind_of_location(location->def) == TMILL_GPU_LOCATION;
}

static tmill_status scan_calls(const tmill__run *run, const tmill__analysis *analysis,
                               tmill__call_statistics *statistics, bool only_streams, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(statistics_worker),
                                   .state_size = sizeof(tmill__location_calls),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_location,
                                   .feed = feed,
                                   .finish = finish};
    tmill__trace *trace = analysis->trace;
    tmill__locations chosen = {0};
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < trace->locations.count; i++)
        if (analysis->threads[i].selected && analysis->index.locations[i].has_calls &&
            (!only_streams || is_stream(&trace->locations.at[i])) && !TMILL_PUSH(chosen, &trace->locations.at[i]))
            status = tmill__no_memory(err);
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    if (status == TMILL_OK && chosen.count)
        status = tmill__scan_unfiltered(run, &chosen, &job, &(statistics_scan){analysis, statistics}, err);
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    free(chosen.at);
    return status;
}

static void set_bins(tmill__call_statistics *statistics, tmill__binned_window window) {
    *statistics = (tmill__call_statistics){.from = window.span.from,
                                           .until = window.span.until,
                                           .bin_length = window.bin_length,
                                           .bins = window.bins,
                                           .lock = PTHREAD_MUTEX_INITIALIZER};
}

/* Gives each region the slot of the one that stands for it. With `follows_all`, that is followed if it is not yet. */
static bool give_slots(const tmill__analysis *analysis, tmill__call_statistics *statistics, bool follows_all) {
    const tmill__paths *paths = &analysis->paths;
    const tmill__def_region *region = NULL;
    bool ok = true;
    for (size_t next = 0;
         ok && (region = tmill__defs_next_distinct(&analysis->trace->defs, TMILL_DEF_REGION, &next));) {
        const uint32_t canonical = tmill__canonical_region(&paths->aliases, (uint32_t)region->self);
        const bool is_excluded = tmill__id_map_get(&paths->selection->excluded, canonical) != TMILL_ABSENT;
        if (follows_all && !is_excluded && canonical < TMILL_GAP_REGION &&
            tmill__id_map_get(&statistics->slots, canonical) == TMILL_ABSENT)
            ok = statistics->functions.count < TMILL_MIN(TMILL_MAX_LISTED, MOST_FORESEEN_BINS / statistics->bins) &&
                 tmill__follow_function(statistics, canonical);
        const uint32_t slot = is_excluded ? TMILL_EXCLUDED_SLOT : tmill__id_map_get(&statistics->slots, canonical);
        if (ok && slot != TMILL_ABSENT) ok = tmill__id_map_put(&statistics->slots, region->self, slot);
    }
    return ok;
}

/* Widens *run to a location's first event or to its last. False if they cannot be read. */
static bool reach_end(tmill__trace *trace, const tmill__location *location, bool is_last, void **cursor,
                      tmill__batch *batch, tmill__span *run) {
    const uint64_t chunk = is_last ? location->chunks - 1 : 0;
    tmill_error ignored;
    if (trace->format->seek(trace, &(tmill__range){location, chunk, chunk + 1, !is_last}, cursor, &ignored) != TMILL_OK)
        return false;
    do {
        if (!tmill__batch_reset(batch, TMILL_BATCH_EVENTS) || trace->format->next(*cursor, batch, &ignored) != TMILL_OK)
            return false;
        if (!batch->count) break;
        const int64_t time = tmill__time_ns(&trace->clock, batch->time[is_last ? batch->count - 1 : 0]);
        *run = (tmill__span){TMILL_MIN(run->from, time), TMILL_MAX(run->until, time)};
    } while (is_last);
    return true;
}

static bool is_thread(const tmill__location *location) { return tmill__has_calls(location) && !is_stream(location); }

/* False if it cannot be told, or not cheaply. Whatever is wrong with the trace, the scan reports later. */
static bool foresee_run(tmill__trace *trace, tmill__span *run) {
    uint64_t all_bytes = 0, last_bytes = 0;
    for (size_t i = 0; i < trace->locations.count; i++) {
        const tmill__location *location = &trace->locations.at[i];
        all_bytes += is_thread(location) ? location->estimated_bytes : 0;
        last_bytes += is_thread(location) ? location->estimated_bytes / location->chunks : 0;
    }
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    tmill__batch batch = {0};
    void *cursor = NULL;
    bool ok = !trace->options.salvage && last_bytes <= all_bytes / LEAST_CHUNKS;
    *run = (tmill__span){INT64_MAX, INT64_MIN};
    for (size_t i = 0; ok && i < 2 * trace->locations.count; i++) {
        const tmill__location *location = &trace->locations.at[i / 2];
        if (is_thread(location) && location->estimated_bytes)
            ok = reach_end(trace, location, i % 2, &cursor, &batch, run);
    }
    if (cursor) trace->format->close_cursor(cursor);
    tmill__batch_free(&batch);
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    return ok && run->from <= run->until;
}

bool tmill__foresee_statistics(const tmill__run *run, const tmill__analysis *analysis, unsigned bins,
                               tmill__call_statistics *early) {
    tmill__span span;
    if (!foresee_run(analysis->trace, &span)) return false;
    set_bins(early, tmill__window_in_run(analysis, run->selection->filter, span, bins));
    if (give_slots(analysis, early, true)) return true;
    tmill__call_statistics_free(early);
    return false;
}

/* A trace may call regions that it does not define. */
static bool was_foreseen(const tmill__analysis *analysis, const tmill__call_statistics *early) {
    const tmill__paths *paths = &analysis->paths;
    bool ok = early->bins && !analysis->corrections && early->from == analysis->window.from &&
              early->until == analysis->window.until;
    for (size_t i = 1; ok && i < paths->regions.count; i++)
        ok = paths->regions.at[i] >= TMILL_GAP_REGION ||
             tmill__id_map_get(&early->slots, paths->regions.at[i]) != TMILL_ABSENT;
    return ok;
}

typedef struct {
    uint64_t time;
    uint32_t region;
} function_time;

static int by_time(const void *left, const void *right) {
    const function_time *a = left, *b = right;
    return a->time != b->time ? TMILL_ORDER(b->time, a->time) : TMILL_ORDER(a->region, b->region);
}

static int by_activity(const void *left, const void *right) {
    const tmill__function_activity *a = left, *b = right;
    return by_time(&(function_time){a->time, a->region}, &(function_time){b->time, b->region});
}

static bool choose_functions(tmill__analysis *analysis, tmill__call_statistics *statistics) {
    const tmill__paths *paths = &analysis->paths;
    function_time *times = calloc(paths->regions.count, sizeof *times);
    bool ok = times;
    for (size_t i = 0; ok && i < paths->regions.count; i++) times[i].region = paths->regions.at[i];
    for (size_t node = 0; ok && node < analysis->path_times.count; node++)
        times[paths->facts.at[node].function].time += (uint64_t)analysis->path_times.at[node].selected;
    if (ok) qsort(times + 1, paths->regions.count - 1, sizeof *times, by_time);
    for (size_t i = 1; ok && i < paths->regions.count; i++) {
        if (times[i].region >= TMILL_GAP_REGION) continue;
        if (statistics->functions.count == TMILL_MAX_LISTED) {
            analysis->omitted_functions.count += times[i].time > 0;
            analysis->omitted_functions.sum += times[i].time;
            continue;
        }
        ok = tmill__follow_function(statistics, times[i].region);
    }
    free(times);
    return ok && give_slots(analysis, statistics, false);
}

static void drop_inactive(tmill__analysis *analysis) {
    size_t kept = 0;
    for (size_t i = 0; i < analysis->functions.count; i++) {
        tmill__function_activity *function = &analysis->functions.at[i];
        bool is_active = false;
        for (size_t k = 0; k < analysis->bins; k++)
            function->time = tmill__add_ticks(function->time, function->bins[k]);
        for (size_t k = 0; k < TMILL_BUCKETS; k++) is_active |= function->durations[k] > 0;
        if (is_active || function->time)
            analysis->functions.at[kept++] = *function;
        else
            free(function->bins);
    }
    analysis->functions.count = kept;
    if (kept) qsort(analysis->functions.at, kept, sizeof *analysis->functions.at, by_activity);
}

tmill_status tmill__find_statistics(const tmill__run *run, tmill__analysis *analysis, tmill__call_statistics *early,
                                    tmill_error *err) {
    const bool has_threads = was_foreseen(analysis, early);
    if (!has_threads) {
        tmill__call_statistics_free(early);
        set_bins(early, (tmill__binned_window){analysis->window, analysis->bin_length, analysis->bins});
        if (!choose_functions(analysis, early)) return tmill__no_memory(err);
    }
    const tmill_status status = scan_calls(run, analysis, early, has_threads, err);
    analysis->functions = early->functions;
    early->functions = (tmill__function_activities){0};
    drop_inactive(analysis);
    return status;
}
