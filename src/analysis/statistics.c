/* Each function's time by bin, the lengths of its calls and its contention. These need every call, so they take a scan
 * of their own. Of very many functions, only those in which the replay has found most time are followed. */
#include "analysis/steps.h"

enum { EXCLUDED = TMILL_MAX_LISTED + 1 };

typedef struct {
    uint64_t count, sum, least;
} call_totals;

/* Slot 0 is for what is not followed, and slot n for the analysis's function n - 1. */
typedef struct tmill__statistics {
    tmill__analysis *analysis;
    tmill__id_map slots; /* by region: a slot, or EXCLUDED; none for slot 0 */
    pthread_mutex_t lock;
    tmill__run run;
    pthread_t thread;
    bool has_thread;
    tmill_status status;
    tmill_error err;
} statistics;

typedef struct {
    call_totals calls;
    uint64_t durations[TMILL_BUCKETS];
} slot_sums;

/* One scanning thread's. Its sums are handed over to the location after each batch. */
typedef struct {
    statistics *all;
    slot_sums *slots;
    uint64_t *bins;             /* by slot, then by bin */
    TMILL_ARRAY(uint32_t) used; /* slots with calls since the last hand-over */
    struct location_sums *location;
} counter;

typedef struct location_sums {
    TMILL_ARRAY(call_totals) calls; /* by slot */
    int64_t now, next_cut;
    uint32_t bin;
    bool has_started, in_window;
} location_sums;

static void find_bin(const tmill__analysis *analysis, location_sums *own, bool is_first) {
    const tmill__span window = analysis->window;
    own->in_window = own->now >= window.from && (own->now < window.until || (is_first && own->now == window.from));
    own->bin = own->in_window ? (uint32_t)((own->now - window.from) / analysis->bin_length) : analysis->bins;
    own->next_cut = own->in_window ? TMILL_MIN(window.from + (own->bin + 1) * analysis->bin_length, window.until)
                    : own->now < window.from ? window.from
                                             : INT64_MAX;
}

TMILL_INLINE void advance(counter *self, uint32_t slot, int64_t time) {
    const tmill__analysis *analysis = self->all->analysis;
    location_sums *own = self->location;
    uint64_t *bins = self->bins + (size_t)slot * (analysis->bins + 1);
    while (TMILL_UNLIKELY(time > own->next_cut)) {
        bins[own->bin] += (uint64_t)(own->next_cut - own->now);
        own->now = own->next_cut;
        find_bin(analysis, own, false);
    }
    bins[own->bin] += (uint64_t)(time - own->now);
    own->now = time;
}

/* A frame's `user` is its slot times 2, plus 1 if it is excluded and so has the slot of its caller. */
TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    counter *self = job;
    const uint32_t slot = tmill__id_map_get(&self->all->slots, frame->region);
    advance(self, frame[-1].user / 2, (int64_t)frame->start);
    frame->user = slot == TMILL_ABSENT ? 0 : slot == EXCLUDED ? frame[-1].user | 1 : 2 * slot;
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    counter *self = job;
    const uint32_t slot = frame->user / 2;
    const uint64_t duration = time - frame->start;
    slot_sums *sums = &self->slots[slot];
    advance(self, slot, (int64_t)time);
    if (frame->user & 1 || !self->location->in_window) return;
    if (TMILL_UNLIKELY(!sums->calls.count++)) {
        self->used.at[self->used.count++] = slot;
        sums->calls.least = duration;
    }
    sums->calls.sum += duration;
    sums->calls.least = TMILL_MIN(sums->calls.least, duration);
    sums->durations[tmill__bit_width(duration)]++;
}

static bool hand_over(counter *self) {
    location_sums *own = self->location;
    for (size_t i = 0; i < self->used.count; i++) {
        call_totals *calls = &self->slots[self->used.at[i]].calls;
        if (!TMILL_EXTEND(own->calls, (size_t)self->used.at[i] + 1)) return false;
        call_totals *all = &own->calls.at[self->used.at[i]];
        *all = (call_totals){all->count + calls->count, all->sum + calls->sum,
                             all->count ? TMILL_MIN(all->least, calls->least) : calls->least};
        *calls = (call_totals){0};
    }
    self->used.count = 0;
    return true;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    counter *self = worker;
    const tmill__analysis *analysis = self->all->analysis;
    location_sums *own = self->location = location_state->job_state;
    tmill__location_to_ns(location_state, batch);
    if (analysis->corrections)
        tmill__correct_times(&analysis->corrections[location_state->location->index], (int64_t *)batch->time,
                             batch->count);
    if (!own->has_started) {
        own->has_started = true;
        own->now = (int64_t)batch->time[0];
        find_bin(analysis, own, true);
    }
    location_state->pairer.keeps_overlaps = true;
    const tmill_status status = tmill__pair(&location_state->pairer, batch, 0, batch->count, self, on_enter, on_leave,
                                            tmill__skip_event, task->err);
    return hand_over(self) ? status : tmill__no_memory(task->err);
}

/* Pallas's score is the share of a thread's time that it would save if every call were as quick as the quickest. */
static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    counter *self = worker;
    tmill__analysis *analysis = self->all->analysis;
    const uint32_t location = (uint32_t)location_state->location->index;
    const tmill__location_ops *ops = &analysis->index.locations[location];
    const int64_t length = tmill__overlap((tmill__span){ops->first, ops->last}, analysis->window);
    location_sums *own = self->location = location_state->job_state;
    for (size_t depth = tmill__pairer_depth(&location_state->pairer); depth; depth--)
        on_leave(self, &location_state->pairer.frames.at[depth], depth, (uint64_t)TMILL_MAX(ops->last, own->now), 0,
                 true);
    if (!hand_over(self)) return tmill__no_memory(task->err);
    pthread_mutex_lock(&self->all->lock);
    for (size_t slot = 1; slot < own->calls.count; slot++) {
        tmill__function_activity *function = &analysis->functions.at[slot - 1];
        const uint64_t excess = own->calls.at[slot].sum - own->calls.at[slot].count * own->calls.at[slot].least;
        if (!excess || excess > (uint64_t)length) continue; /* Recursion can give more, which means nothing. */
        const double score = (double)excess / (double)length;
        if (score > function->contention || (score == function->contention && location < function->contended))
            function->contention = score, function->contended = location;
    }
    pthread_mutex_unlock(&self->all->lock);
    return TMILL_OK;
}

static bool start(void *worker, void *context) {
    counter *self = worker;
    self->all = context;
    const size_t slots = self->all->analysis->functions.count + 1;
    self->slots = calloc(slots, sizeof *self->slots);
    self->bins = calloc(slots * (self->all->analysis->bins + 1), sizeof *self->bins);
    return self->slots && self->bins && TMILL_RESERVE(self->used, slots);
}

static void stop(void *worker) {
    counter *self = worker;
    const tmill__analysis *analysis = self->all->analysis;
    for (size_t i = 0; self->slots && self->bins && i < analysis->functions.count; i++) {
        tmill__function_activity *function = &analysis->functions.at[i];
        for (size_t k = 0; k < TMILL_BUCKETS; k++) function->durations[k] += self->slots[i + 1].durations[k];
        for (size_t k = 0; k < analysis->bins; k++) function->bins[k] += self->bins[(i + 1) * (analysis->bins + 1) + k];
    }
    free(self->slots);
    free(self->bins);
    free(self->used.at);
}

static void free_location(void *state) { free(((location_sums *)state)->calls.at); }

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

static bool choose_functions(statistics *self) {
    tmill__analysis *analysis = self->analysis;
    const tmill__paths *paths = &analysis->paths;
    function_time *times = calloc(paths->regions.count, sizeof *times);
    bool ok = times;
    for (size_t i = 0; ok && i < paths->regions.count; i++) times[i].region = paths->regions.at[i];
    for (size_t node = 0; ok && node < analysis->path_times.count; node++)
        times[paths->facts.at[node].function].time += (uint64_t)analysis->path_times.at[node].selected;
    if (ok) qsort(times + 1, paths->regions.count - 1, sizeof *times, by_time);
    for (size_t i = 1; ok && i < paths->regions.count; i++) {
        if (times[i].region >= TMILL_GAP_REGION) continue;
        if (analysis->functions.count == TMILL_MAX_LISTED) {
            analysis->omitted_functions.count += times[i].time > 0;
            analysis->omitted_functions.sum += times[i].time;
            continue;
        }
        ok = TMILL_PUSH(analysis->functions, (tmill__function_activity){.region = times[i].region}) &&
             (analysis->functions.at[analysis->functions.count - 1].bins = calloc(analysis->bins, sizeof(uint64_t))) &&
             tmill__id_map_put(&self->slots, times[i].region, (uint32_t)analysis->functions.count);
    }
    const tmill__def_region *region = NULL;
    for (size_t next = 0;
         ok && (region = tmill__defs_next_distinct(&analysis->trace->defs, TMILL_DEF_REGION, &next));) {
        const uint32_t canonical = tmill__canonical_region(&paths->aliases, (uint32_t)region->self);
        const uint32_t slot = tmill__id_map_get(&paths->selection->excluded, canonical) != TMILL_ABSENT
                                  ? EXCLUDED
                                  : tmill__id_map_get(&self->slots, canonical);
        if (slot != TMILL_ABSENT) ok = tmill__id_map_put(&self->slots, region->self, slot);
    }
    free(times);
    return ok;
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

static void *scan(void *context) {
    static const tmill__job job = {.worker_size = sizeof(counter),
                                   .state_size = sizeof(location_sums),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_location,
                                   .feed = feed,
                                   .finish = finish};
    statistics *self = context;
    tmill__analysis *analysis = self->analysis;
    tmill__locations chosen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < analysis->trace->locations.count; i++)
        if (analysis->threads[i].selected && analysis->index.locations[i].has_calls)
            ok = TMILL_PUSH(chosen, &analysis->trace->locations.at[i]);
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&analysis->trace->diagnostics);
    self->status =
        ok ? tmill__scan_unfiltered(&self->run, &chosen, &job, self, &self->err) : tmill__no_memory(&self->err);
    tmill__rewind_diagnostics(&analysis->trace->diagnostics, &before);
    free(chosen.at);
    return NULL;
}

/* NULL when memory runs out. */
static statistics *prepare(const tmill__run *run, tmill__analysis *analysis) {
    statistics *self = malloc(sizeof *self);
    if (!self) return NULL;
    *self = (statistics){.analysis = analysis, .lock = PTHREAD_MUTEX_INITIALIZER, .run = *run};
    if (!choose_functions(self)) self->status = tmill__no_memory(&self->err);
    return self;
}

statistics *tmill__start_statistics(const tmill__run *run, tmill__analysis *analysis) {
    statistics *self =
        run->threads > 1 && analysis->paths.regions.count <= TMILL_MAX_LISTED ? prepare(run, analysis) : NULL;
    if (!self || self->status != TMILL_OK) return self;
    self->run.threads--;
    self->has_thread = !pthread_create(&self->thread, NULL, scan, self);
    return self;
}

tmill_status tmill__end_statistics(statistics *self, tmill_error *err) {
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    else if (self->status == TMILL_OK)
        scan(self);
    const tmill_status status = self->status;
    if (status == TMILL_OK)
        drop_inactive(self->analysis);
    else if (err)
        *err = self->err;
    self->analysis->has_statistics = true;
    tmill__id_map_free(&self->slots);
    free(self);
    return status;
}

tmill_status tmill__find_statistics(const tmill__run *run, tmill__analysis *analysis, tmill_error *err) {
    statistics *self = prepare(run, analysis);
    return self ? tmill__end_statistics(self, err) : tmill__no_memory(err);
}
