/* Lays counters over calls, in two scans.
 *
 * The first turns each location's calls into a timeline of the innermost call path. Counters that the location records
 * for itself walk that timeline as it grows, and what they have passed is dropped.
 *
 * The second reads the sensors: counters that speak for other locations than their recorder. A sensor that covers
 * several walks one merged timeline, in which a function is open while any of them is in it. So what the sensor
 * measured counts once for a function, however many threads ran it. Those timelines are held whole, at 24 bytes for
 * each interval. For CUBE, such a sensor also walks the innermost call paths of all its locations, and shares out what
 * it measured among them.
 *
 * Both scans ignore the window, which needs the samples around its ends, and clip the timelines to it. */
#include "calltree/counter_sweep.h"

#include "calltree/counter_scopes.h"
#include "engine/overlaps.h"

enum { DROP_AT = 1 << 14 }; /* intervals */

/* The locations that one or more sensors cover. */
typedef struct {
    tmill__locations members;
    tmill__keyed_timeline merged; /* if there are several */
    bool overlap;                 /* Two of them were in calls at once. */
    tmill__keyed_timeline cells;  /* if there are several, and sensors are shared out */
    size_t first_cell;
} coverage;

typedef struct {
    const tmill__selection *selection; /* the user's */
    const tmill__counters *counters;
    const tmill__locations *calling;
    const tmill__id_map *aliases;
    tmill__sweep *sweep;
    pthread_mutex_t lock; /* for the tree */
    tmill__pool scopes, member_lists;
    TMILL_ARRAY(uint32_t) coverage_of; /* by scope */
    TMILL_ARRAY(coverage) coverages;   /* by member list */
    tmill__map coverage_by_sensor;     /* sensor_key() -> coverage */
    bool keeps_timelines;              /* of all locations, since a thread may turn out to be a sensor */
    bool second_scan;
} sweeping;

typedef struct {
    sweeping *all;
    tmill__map children;              /* a cache of the tree, by the regions' own ids */
    TMILL_ARRAY(uint32_t) next_event; /* by event in the batch: the next of the same metric */
    TMILL_ARRAY(uint32_t) met;        /* the places in `metrics` of those that the batch has */
} sweep_worker;

typedef struct {
    uint32_t first_series, end_series;
    uint32_t first_event, last_event; /* in the batch; the first is TMILL_ABSENT if it has none */
} recorded_metric;

typedef struct {
    tmill__id_map place_of; /* metric -> place in `metrics` */
    TMILL_ARRAY(recorded_metric) metrics;
    size_t open_call;    /* the innermost one's place in `calls`; until it is left, its `end` has its caller's place */
    bool interval_grows; /* The timeline's last interval has not ended. */
} sweep_state;

typedef struct {
    sweep_worker *worker;
    sweep_state *state;
    const tmill__location *location;
    tmill__swept_location *own;
    uint64_t from, until; /* the window */
    bool keeps_timeline, keeps_calls;
    bool failed;
} feeding;

static uint32_t swept_counter(const sweeping *all, uint64_t member) {
    const uint32_t number = tmill__id_map_get(&all->counters->of_member, member);
    return number != TMILL_ABSENT && all->counters->list.at[number].swept ? number : TMILL_ABSENT;
}

static bool is_own(const sweeping *all, const tmill__def_metric_instance *instance, const tmill__location *recorder) {
    return tmill__has_calls(recorder) && !all->sweep->locations[recorder->index].only_samples &&
           (!instance || (instance->metric_scope == TMILL_METRIC_SCOPE_LOCATION && instance->scope == recorder->id));
}

/* A class that no instance names has the scope of its recorder, which then stands in for the instance. */
static uint64_t sensor_key(const tmill__def_metric_instance *instance, const tmill__location *recorder,
                           uint32_t counter) {
    return (instance ? instance->self : recorder->index) << 32 | (uint64_t)counter << 1 | !instance;
}

static bool add_coverage(sweeping *all, const tmill__sensor_scope *scope) {
    coverage added = {0};
    bool ok = TMILL_RESERVE(added.members, 1) &&
              tmill__locations_in_scope(all->selection->trace, scope, all->calling, &added.members);
    const uint32_t number = ok ? tmill__pool_add(&all->member_lists, (const char *)added.members.at,
                                                 added.members.count * sizeof(const tmill__location *))
                               : TMILL_ABSENT;
    ok = number != TMILL_ABSENT && TMILL_PUSH(all->coverage_of, number);
    for (size_t i = 0; i < added.members.count; i++) {
        tmill__swept_location *member = &all->sweep->locations[added.members.at[i]->index];
        member->keeps_timeline |= added.members.count == 1 || all->counters->shares_out_sensors;
        member->keeps_calls |= added.members.count > 1;
    }
    if (ok && number == all->coverages.count && (ok = TMILL_PUSH(all->coverages, added))) return true;
    free(added.members.at);
    return ok;
}

static bool add_sensors(sweeping *all, const tmill__def_metric_class *members,
                        const tmill__def_metric_instance *instance, const tmill__location *recorder) {
    for (uint64_t i = 0; members && i < members->count; i++) {
        const uint32_t counter = swept_counter(all, members->items[i]);
        if (counter == TMILL_ABSENT) continue;
        const tmill__sensor_scope scope = tmill__scope_of_sensor(all->selection->trace, instance, recorder,
                                                                 tmill__pool_text(&all->counters->names, counter));
        const uint32_t number = tmill__pool_add(&all->scopes, (const char *)&scope, sizeof scope);
        if (number == TMILL_ABSENT || (number == all->coverage_of.count && !add_coverage(all, &scope)) ||
            !tmill__map_put(&all->coverage_by_sensor, sensor_key(instance, recorder, counter),
                            all->coverage_of.at[number]))
            return false;
        all->sweep->locations[recorder->index].has_sensors = true;
    }
    return true;
}

static bool find_sensors(sweeping *all) {
    const tmill__trace *trace = all->selection->trace;
    const tmill__def_metric_instance *instance = NULL;
    const tmill__def_metric_class *members = NULL;
    tmill__map instantiated = {0};
    bool ok = true;
    for (size_t next = 0;
         ok && (instance = tmill__defs_next_distinct(&trace->defs, TMILL_DEF_METRIC_INSTANCE, &next));) {
        const tmill__location *recorder = tmill__trace_location(trace, instance->recorder);
        ok = tmill__map_put(&instantiated, instance->metric_class, 0) &&
             (!recorder || is_own(all, instance, recorder) ||
              add_sensors(all, tmill__defs_metric_class(&trace->defs, instance->self), instance, recorder));
    }
    for (size_t next = 0; ok && (members = tmill__defs_next_distinct(&trace->defs, TMILL_DEF_METRIC_CLASS, &next));) {
        if (tmill__map_get(&instantiated, members->self) != TMILL_ABSENT) continue;
        for (size_t i = 0; ok && i < trace->locations.count; i++)
            if (!is_own(all, NULL, &trace->locations.at[i]))
                ok = add_sensors(all, members, NULL, &trace->locations.at[i]);
        for (uint64_t i = 0; members->metric_occurrence == TMILL_OCCURRENCE_ASYNCHRONOUS && i < members->count; i++)
            all->keeps_timelines |= swept_counter(all, members->items[i]) != TMILL_ABSENT;
    }
    tmill__map_free(&instantiated);
    return ok;
}

/* Adds nothing if the series is for the other scan. False when memory runs out. */
static bool add_series(const feeding *self, const tmill__def_metric_instance *instance, tmill__swept_series *added) {
    const sweeping *all = self->worker->all;
    added->is_own = is_own(all, instance, self->location);
    if (added->is_own == all->second_scan) return true;
    const uint32_t number =
        added->is_own ? TMILL_ABSENT
                      : tmill__map_get(&all->coverage_by_sensor, sensor_key(instance, self->location, added->counter));
    const coverage *covered = number == TMILL_ABSENT ? NULL : &all->coverages.at[number];
    if (added->is_own) added->location = self->location;
    if (covered && covered->members.count == 1) added->location = covered->members.at[0];
    if (added->location) added->series.timeline = &all->sweep->locations[added->location->index].timeline;
    if (covered && covered->members.count > 1) added->series.timeline = &covered->merged;
    added->shared = covered && covered->overlap;
    if (!TMILL_PUSH(self->own->series, *added)) return false;
    if (!covered || !covered->cells.list.count) return true;
    added->series.timeline = &covered->cells;
    added->by_cell = true;
    added->first_cell = covered->first_cell;
    return TMILL_PUSH(self->own->series, *added);
}

static __attribute__((noinline)) uint32_t meet_metric(feeding *self, uint64_t metric) {
    const sweeping *all = self->worker->all;
    const tmill__defs *defs = &all->selection->trace->defs;
    const tmill__def_metric_class *members = tmill__defs_metric_class(defs, metric);
    const tmill__def_metric_instance *instance = tmill__defs_find(defs, TMILL_DEF_METRIC_INSTANCE, metric);
    sweep_state *state = self->state;
    const uint32_t place = (uint32_t)state->metrics.count, first_series = (uint32_t)self->own->series.count;
    bool ok = true;
    for (uint64_t i = 0; ok && members && i < members->count; i++) {
        tmill__swept_series added = {
            .series = {.member = tmill__defs_find(defs, TMILL_DEF_METRIC_MEMBER, members->items[i]),
                       .from = self->from,
                       .until = self->until},
            .counter = swept_counter(all, members->items[i]),
            .item = (uint32_t)i};
        if (added.counter != TMILL_ABSENT) ok = add_series(self, instance, &added);
    }
    const recorded_metric added = {first_series, (uint32_t)self->own->series.count, TMILL_ABSENT, 0};
    self->failed |= !ok || !TMILL_PUSH(state->metrics, added) || !tmill__id_map_put(&state->place_of, metric, place);
    return self->failed ? TMILL_ABSENT : place;
}

static inline uint64_t metric_of(const tmill__batch *batch, uint32_t i) {
    return ((const tmill__ev_metric *)(const void *)(batch->words.at + batch->ref[i]))->metric;
}

/* Links the events of one metric from `first` up to the next of another metric, whose place it returns. */
static inline uint32_t link_run(const tmill__batch *batch, uint32_t first, uint32_t *restrict next, uint32_t *last) {
    const uint64_t metric = metric_of(batch, first);
    uint32_t previous = first, i = first + 1;
    for (const uint32_t count = batch->count; i < count; i++) {
        if (batch->kind[i] != TMILL_EV_METRIC) continue;
        if (metric_of(batch, i) != metric) break;
        previous = next[previous] = i;
    }
    *last = previous;
    return i;
}

/* Links the events of each metric, so that a series takes all its samples of the batch in one loop. */
static bool link_events(feeding *self, const tmill__batch *batch) {
    sweep_worker *worker = self->worker;
    worker->met.count = 0;
    if (!TMILL_RESERVE(worker->next_event, batch->count) || !TMILL_RESERVE(worker->met, batch->count)) return false;
    for (uint32_t i = 0; i < batch->count;) {
        if (batch->kind[i] != TMILL_EV_METRIC) {
            i++;
            continue;
        }
        const uint64_t id = metric_of(batch, i);
        uint32_t place = tmill__id_map_get(&self->state->place_of, id);
        if (place == TMILL_ABSENT && (place = meet_metric(self, id)) == TMILL_ABSENT) return false;
        recorded_metric *metric = &self->state->metrics.at[place];
        if (metric->first_event == TMILL_ABSENT) {
            metric->first_event = i;
            worker->met.at[worker->met.count++] = place;
        } else {
            worker->next_event.at[metric->last_event] = i;
        }
        i = link_run(batch, i, worker->next_event.at, &metric->last_event);
    }
    return true;
}

static void take_samples(feeding *self, const tmill__batch *batch) {
    const sweep_worker *worker = self->worker;
    self->failed = self->failed || !link_events(self, batch);
    for (size_t i = 0; !self->failed && i < worker->met.count; i++) {
        recorded_metric *metric = &self->state->metrics.at[worker->met.at[i]];
        const tmill__metric_events events = {batch, worker->next_event.at, metric->first_event};
        worker->next_event.at[metric->last_event] = metric->first_event = TMILL_ABSENT;
        for (uint32_t at = metric->first_series; at < metric->end_series; at++)
            tmill__series_add(&self->own->series.at[at].series, &events, self->own->series.at[at].item);
    }
}

static inline uint64_t clip(const feeding *self, uint64_t time) {
    return TMILL_MIN(TMILL_MAX(time, self->from), self->until);
}

/* Makes a call path the innermost. Its interval lasts to the end of the window, until the next move shortens it. No
 * series has seen an interval that turns out to be empty, since it starts no earlier than their last samples. */
static inline void move(feeding *self, uint64_t time, uint32_t node) {
    tmill__keyed_timeline *timeline = &self->own->timeline;
    const uint64_t clipped = clip(self, time);
    if (time >= self->from && (time <= self->until || self->state->interval_grows)) timeline->end = clipped;
    if (self->state->interval_grows) {
        tmill__keyed_interval *last = &timeline->list.at[timeline->list.count - 1];
        last->end = clipped;
        timeline->list.count -= last->start == clipped;
    }
    const bool starts = node && clipped < self->until;
    self->state->interval_grows =
        starts && TMILL_PUSH(timeline->list, (tmill__keyed_interval){clipped, self->until, node});
    self->failed |= starts != self->state->interval_grows;
}

/* An empty call holds only empty ones, so it is the last of the list when it is left. */
static inline void leave_call(feeding *self, uint64_t time, uint32_t caller) {
    move(self, time, caller);
    if (!self->keeps_calls || self->failed) return;
    tmill__keyed_timeline *calls = &self->own->calls;
    tmill__keyed_interval *call = &calls->list.at[self->state->open_call];
    self->state->open_call = call->end;
    call->end = clip(self, time);
    calls->list.count -= call->start == call->end;
}

static uint32_t child_path(feeding *self, uint32_t parent, uint32_t region) {
    sweeping *all = self->worker->all;
    uint32_t node = tmill__map_get(&self->worker->children, tmill__child_key(parent, region));
    if (node != TMILL_ABSENT) return node;
    pthread_mutex_lock(&all->lock);
    node = tmill__call_tree_child(&all->sweep->tree, parent, tmill__canonical_region(all->aliases, region));
    pthread_mutex_unlock(&all->lock);
    self->failed |= !node || !tmill__map_put(&self->worker->children, tmill__child_key(parent, region), node);
    return node;
}

TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    feeding *self = job;
    frame->user = child_path(self, frame[-1].user, frame->region);
    move(self, frame->start, frame->user);
    if (!self->keeps_calls) return;
    const tmill__keyed_interval call = {clip(self, frame->start), self->state->open_call, frame->user};
    self->state->open_call = self->own->calls.list.count;
    self->failed |= !TMILL_PUSH(self->own->calls.list, call);
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    leave_call(job, time, frame[-1].user);
}

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) {}

/* A series may still be in the last interval that it passed. The last two stay for a series that starts later. */
static void drop_passed(tmill__swept_location *own) {
    tmill__keyed_timeline *timeline = &own->timeline;
    if (timeline->list.count < DROP_AT) return;
    size_t passed = timeline->list.count - 1;
    for (size_t i = 0; i < own->series.count; i++)
        if (own->series.at[i].series.has_samples)
            passed = TMILL_MIN(passed, own->series.at[i].series.passed - timeline->dropped);
    if (passed < timeline->list.count / 2) return;
    const size_t dropped = passed - 1;
    timeline->list.count -= dropped;
    timeline->dropped += dropped;
    memmove(timeline->list.at, timeline->list.at + dropped, timeline->list.count * sizeof *timeline->list.at);
}

static feeding feeding_of(sweep_worker *worker, tmill__location_state *location_state) {
    const sweeping *all = worker->all;
    tmill__swept_location *own = &all->sweep->locations[location_state->location->index];
    return (feeding){.worker = worker,
                     .state = location_state->job_state,
                     .location = location_state->location,
                     .own = own,
                     .from = all->selection->from,
                     .until = all->selection->until,
                     .keeps_timeline = own->keeps_timeline || all->keeps_timelines,
                     .keeps_calls = own->keeps_calls || all->keeps_timelines};
}

static bool reads_calls(const sweeping *all) { return !all->second_scan && all->calling->count; }

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    feeding self = feeding_of(worker, location_state);
    tmill_status status = TMILL_OK;
    if (reads_calls(self.worker->all)) {
        self.failed = !tmill__nest_overlaps(&location_state->pairer, &batch, &location_state->nested);
        status = tmill__pair(&location_state->pairer, batch, 0, batch->count, &self, on_enter, on_leave, on_other,
                             task->err);
        self.own->has_calls = location_state->pairer.entered;
    }
    take_samples(&self, batch);
    if (reads_calls(self.worker->all) && !self.keeps_timeline) drop_passed(self.own);
    return self.failed ? tmill__no_memory(task->err) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    feeding self = feeding_of(worker, location_state);
    const tmill__pairer *pairer = &location_state->pairer;
    for (size_t depth = tmill__pairer_depth(pairer); depth; depth--)
        leave_call(&self, location_state->latest, pairer->frames.at[depth - 1].user);
    for (size_t i = 0; i < self.own->series.count; i++) {
        tmill__series_end(&self.own->series.at[i].series);
        self.failed |= self.own->series.at[i].series.failed;
    }
    self.own->calls.end = self.own->timeline.end;
    if (!self.keeps_timeline) tmill__clear_timeline(&self.own->timeline);
    return self.failed ? tmill__no_memory(task->err) : TMILL_OK;
}

static bool start(void *worker, void *all) {
    ((sweep_worker *)worker)->all = all;
    return true;
}

static void stop(void *opaque) {
    sweep_worker *worker = opaque;
    tmill__map_free(&worker->children);
    free(worker->next_event.at);
    free(worker->met.at);
}

static void free_state(void *opaque) {
    sweep_state *state = opaque;
    tmill__id_map_free(&state->place_of);
    free(state->metrics.at);
}

/* Of the user's filters only the exclusions apply. */
static tmill_status scan(const tmill__run *run, sweeping *all, const tmill__locations *locations, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(sweep_worker),
                                   .state_size = sizeof(sweep_state),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_state,
                                   .feed = feed,
                                   .finish = finish};
    const tmill__filter exclusions = {.exclusions = run->selection->filter->exclusions};
    tmill__selection whole = tmill__select_whole(run->selection->trace);
    whole.locations = *locations;
    if (!all->second_scan && tmill__pool_count(&exclusions.exclusions)) {
        whole.filter = &exclusions;
        whole.excluded = run->selection->excluded;
        whole.cuts_calls = true;
    }
    const tmill__run alone = {.selection = &whole, .threads = run->threads, .cancel = run->cancel};
    return locations->count ? tmill__scan_all(&alone, &job, all, err) : TMILL_OK;
}

static bool list_cells(tmill__sweep *sweep, coverage *covered) {
    covered->first_cell = sweep->cells.count;
    for (size_t i = 0; i < covered->members.count; i++) {
        const uint32_t location = (uint32_t)covered->members.at[i]->index;
        if (!tmill__add_cells(&covered->cells, &sweep->locations[location].timeline, location, &sweep->cells,
                              covered->first_cell))
            return false;
    }
    return tmill__order_cells(&covered->cells);
}

static bool merge_coverages(sweeping *all) {
    tmill__sweep *sweep = all->sweep;
    tmill__call_merger merger = {0};
    const tmill__keyed_timeline **calls = calloc(sweep->location_count + 1, sizeof(const tmill__keyed_timeline *));
    bool ok = calls && tmill__call_merger_start(&merger, &sweep->tree);
    for (size_t at = 0; ok && at < all->coverages.count; at++) {
        coverage *covered = &all->coverages.at[at];
        if (covered->members.count < 2) continue;
        for (size_t i = 0; i < covered->members.count; i++)
            calls[i] = &sweep->locations[covered->members.at[i]->index].calls;
        ok = tmill__merge_calls(&merger, calls, covered->members.count, &covered->merged, &covered->overlap) &&
             (!all->counters->shares_out_sensors || list_cells(sweep, covered));
    }
    for (size_t at = 0; at < sweep->location_count; at++) tmill__clear_timeline(&sweep->locations[at].calls);
    tmill__call_merger_free(&merger);
    free(calls);
    return ok;
}

/* APEX samples a process's counters on a thread of their own, which shows only in that it has no calls. */
static bool find_sampling_threads(sweeping *all) {
    bool any = false;
    for (size_t at = 0; all->keeps_timelines && at < all->calling->count; at++) {
        tmill__swept_location *own = &all->sweep->locations[all->calling->at[at]->index];
        if (own->has_calls || !own->series.count) continue;
        any = own->only_samples = true;
        while (own->series.count) tmill__series_free(&own->series.at[--own->series.count].series);
    }
    return !any || find_sensors(all);
}

static tmill_status run_scans(const tmill__run *run, sweeping *all, tmill_error *err) {
    const tmill__trace *trace = run->selection->trace;
    tmill__locations threads = {0}, recorders = {0};
    bool ok = find_sensors(all);
    for (size_t i = 0; ok && !all->aliases && i < trace->locations.count; i++)
        if (tmill__has_calls(&trace->locations.at[i])) ok = TMILL_PUSH(threads, &trace->locations.at[i]);
    tmill_status status = ok ? scan(run, all, all->aliases ? all->calling : &threads, err) : tmill__no_memory(err);
    ok = status == TMILL_OK && find_sampling_threads(all) && merge_coverages(all);
    for (size_t i = 0; ok && i < trace->locations.count; i++)
        if (all->sweep->locations[i].has_sensors) ok = TMILL_PUSH(recorders, &trace->locations.at[i]);
    if (status == TMILL_OK && !ok) status = tmill__no_memory(err);
    all->second_scan = true;
    if (status == TMILL_OK) status = scan(run, all, &recorders, err);
    free(threads.at);
    free(recorders.at);
    return status;
}

tmill_status tmill__sweep_counters(const tmill__run *run, const tmill__counters *counters,
                                   const tmill__locations *calling, const tmill__id_map *aliases, tmill__sweep *sweep,
                                   tmill_error *err) {
    tmill__trace *trace = run->selection->trace;
    *sweep = (tmill__sweep){.locations = calloc(trace->locations.count + 1, sizeof *sweep->locations)};
    if (!sweep->locations || !tmill__call_tree_init(&sweep->tree)) return tmill__no_memory(err);
    sweep->location_count = trace->locations.count;
    sweeping all = {
        .selection = run->selection, .counters = counters, .calling = calling, .aliases = aliases, .sweep = sweep};
    pthread_mutex_init(&all.lock, NULL);
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    const tmill_status status = run_scans(run, &all, err);
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    for (size_t i = 0; i < all.coverages.count; i++) {
        free(all.coverages.at[i].members.at);
        tmill__clear_timeline(&all.coverages.at[i].merged);
        tmill__clear_timeline(&all.coverages.at[i].cells);
    }
    free(all.coverages.at);
    free(all.coverage_of.at);
    tmill__pool_free(&all.scopes);
    tmill__pool_free(&all.member_lists);
    tmill__map_free(&all.coverage_by_sensor);
    pthread_mutex_destroy(&all.lock);
    return status;
}

void tmill__sweep_free(tmill__sweep *sweep) {
    for (size_t at = 0; at < sweep->location_count; at++) {
        tmill__swept_location *own = &sweep->locations[at];
        for (size_t i = 0; i < own->series.count; i++) tmill__series_free(&own->series.at[i].series);
        free(own->series.at);
        free(own->timeline.list.at);
        free(own->calls.list.at);
    }
    free(sweep->locations);
    free(sweep->cells.at);
    tmill__call_tree_free(&sweep->tree);
}
