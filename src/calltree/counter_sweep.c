/* Lays counters over calls, in two scans.
 *
 * The first turns each location's calls into a timeline of the innermost call path. Counters that the location records
 * for itself walk that timeline as it grows, and what they have passed is dropped.
 *
 * The second reads the sensors: counters that speak for other locations than their recorder. The timelines that those
 * cover are kept in a spool. A sensor of one location walks its timeline. A sensor of several leaves an outline in the
 * spool, and when all sensors of those locations are read, counter_sharing.c lays them over the calls together.
 *
 * Both scans ignore the window, which needs the samples around its ends, and clip the timelines to it. */
#include "calltree/counter_sweep.h"

#include "calltree/counter_scopes.h"
#include "calltree/counter_sharing.h"
#include "engine/overlaps.h"

/* The locations that one or more sensors cover. */
typedef struct {
    tmill__locations members, recorders;
    size_t recorders_read; /* under the sweep's lock */

    /* If there are several members. */
    const tmill__path_timeline **timelines;
    tmill__move_bins bins;
} coverage;

typedef struct {
    const tmill__selection *selection; /* the user's */
    const tmill__counters *counters;
    const tmill__locations *calling;
    const tmill__id_map *aliases;
    tmill__profiler *profiler; /* or NULL */
    tmill__sweep *sweep;
    pthread_mutex_t lock; /* for the tree */
    tmill__list_store store;
    tmill__pool scopes, member_lists;
    TMILL_ARRAY(uint32_t) coverage_of; /* by scope */
    TMILL_ARRAY(coverage) coverages;   /* by member list */
    tmill__map coverage_by_sensor;     /* sensor_key() -> coverage */
    bool keeps_timelines;              /* of all locations, since a thread may turn out to be a sensor */
    bool second_scan;
} sweeping;

typedef struct {
    sweeping *all;
    tmill__map children; /* a cache of the tree, by the regions' own ids */
    tmill__metric_groups groups;
} sweep_worker;

/* It passes from one location to the next, since the profiler keeps its tree. */
typedef struct {
    tmill__id_map place_of; /* metric -> place in `walks` */
    TMILL_ARRAY(tmill__series_walk *) walks;
    tmill__pairer pairer; /* The location state's own is the profiler's. */
    bool is_pairing;
    tmill__local_profile profile;
} sweep_state;

typedef struct {
    sweep_worker *worker;
    sweep_state *state;
    const tmill__location *location;
    tmill__swept_location *own;
    uint64_t from, until; /* the window */
    tmill__path_timeline *timeline;
    bool keeps_timeline;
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
    for (size_t i = 0; i < added.members.count; i++)
        all->sweep->locations[added.members.at[i]->index].keeps_timeline = true;
    if (ok && number == all->coverages.count && (ok = TMILL_PUSH(all->coverages, added))) return true;
    free(added.members.at);
    return ok;
}

static bool add_recorder(sweeping *all, uint32_t number, const tmill__location *recorder) {
    tmill__swept_location *own = &all->sweep->locations[recorder->index];
    for (size_t i = 0; i < own->coverages.count; i++)
        if (own->coverages.at[i] == number) return true;
    return TMILL_PUSH(own->coverages, number) && TMILL_PUSH(all->coverages.at[number].recorders, recorder);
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
                            all->coverage_of.at[number]) ||
            !add_recorder(all, all->coverage_of.at[number], recorder))
            return false;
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

/* NULL when memory runs out. */
static tmill__series *add_series(const feeding *self, const tmill__def_metric_instance *instance, uint32_t counter) {
    const sweeping *all = self->worker->all;
    tmill__swept_series *added = TMILL_RESERVE(self->own->series, 1) ? calloc(1, sizeof *added) : NULL;
    if (!added) return NULL;
    self->own->series.at[self->own->series.count++] = added;
    added->counter = counter;
    added->is_own = !all->second_scan;
    added->coverage =
        added->is_own ? TMILL_ABSENT
                      : tmill__map_get(&all->coverage_by_sensor, sensor_key(instance, self->location, added->counter));
    const coverage *covered = added->coverage == TMILL_ABSENT ? NULL : &all->coverages.at[added->coverage];
    if (added->is_own) added->location = self->location;
    if (covered && covered->members.count == 1) added->location = covered->members.at[0];
    if (added->location) added->series.timeline = &all->sweep->locations[added->location->index].timeline;
    if (covered && covered->members.count > 1) added->series.bins = &covered->bins;
    return &added->series;
}

static __attribute__((noinline)) uint32_t meet_metric(feeding *self, uint64_t metric) {
    sweeping *all = self->worker->all;
    const tmill__defs *defs = &all->selection->trace->defs;
    const tmill__def_metric_class *members = tmill__defs_metric_class(defs, metric);
    const tmill__def_metric_instance *instance = tmill__defs_find(defs, TMILL_DEF_METRIC_INSTANCE, metric);
    sweep_state *state = self->state;
    const uint32_t place = (uint32_t)state->walks.count;
    const bool is_for_this_scan = members && is_own(all, instance, self->location) != all->second_scan;
    TMILL_ARRAY(tmill__series *) series = {0};
    self->failed |= !TMILL_RESERVE(state->walks, 1) || !tmill__id_map_put(&state->place_of, metric, place);
    for (uint32_t i = 0; is_for_this_scan && !self->failed && i < members->count; i++) {
        const uint32_t counter = swept_counter(all, members->items[i]);
        if (counter == TMILL_ABSENT) continue;
        tmill__series *added = add_series(self, instance, counter);
        self->failed = !added || !TMILL_PUSH(series, added);
        if (!added) break;
        added->member = tmill__defs_find(defs, TMILL_DEF_METRIC_MEMBER, members->items[i]);
        added->item = i;
    }
    if (!self->failed)
        state->walks.at[state->walks.count++] =
            tmill__start_walk(&all->store, series.at, series.count, self->from, self->until);
    free((void *)series.at);
    return self->failed ? TMILL_ABSENT : place;
}

static void take_samples(feeding *self, const tmill__batch *batch, size_t first_move) {
    tmill__metric_groups *groups = &self->worker->groups;
    self->failed = self->failed || !tmill__group_metrics(groups, batch);
    for (size_t i = 0; !self->failed && i < groups->list.count; i++) {
        const tmill__metric_events *events = &groups->list.at[i];
        uint32_t place = tmill__id_map_get(&self->state->place_of, events->metric);
        if (place == TMILL_ABSENT && (place = meet_metric(self, events->metric)) == TMILL_ABSENT) return;
        tmill__walk_samples(self->state->walks.at[place], events, first_move);
    }
}

/* Makes a call path the innermost. From the end of the window on, none is. */
static inline void move(const feeding *self, uint64_t time, uint32_t node) {
    tmill__move_timeline(self->timeline, TMILL_MIN(TMILL_MAX(time, self->from), self->until),
                         time < self->until && self->from < self->until ? node : 0);
}

/* 0 when memory runs out. */
static __attribute__((noinline)) uint32_t add_child(sweep_worker *worker, uint32_t parent, uint32_t region) {
    sweeping *all = worker->all;
    pthread_mutex_lock(&all->lock);
    const uint32_t node =
        tmill__call_tree_child(&all->sweep->tree, parent, tmill__canonical_region(all->aliases, region));
    pthread_mutex_unlock(&all->lock);
    tmill__list_store_check(&all->store,
                            node && tmill__map_put(&worker->children, tmill__child_key(parent, region), node));
    return node;
}

TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    feeding *self = job;
    const uint32_t known = tmill__map_get(&self->worker->children, tmill__child_key(frame[-1].user, frame->region));
    frame->user = TMILL_LIKELY(known != TMILL_ABSENT) ? known : add_child(self->worker, frame[-1].user, frame->region);
    move(self, frame->start, frame->user);
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    move(job, time, frame[-1].user);
}

static feeding feeding_of(sweep_worker *worker, tmill__location_state *location_state) {
    const sweeping *all = worker->all;
    tmill__swept_location *own = &all->sweep->locations[location_state->location->index];
    return (feeding){.worker = worker,
                     .state = location_state->job_state,
                     .location = location_state->location,
                     .own = own,
                     .timeline = &own->timeline,
                     .from = all->selection->from,
                     .until = all->selection->until,
                     .keeps_timeline = own->keeps_timeline || all->keeps_timelines};
}

/* The last move in the list lies before any later sample, so a series that starts later needs none before that. */
static size_t last_move_of(const tmill__path_timeline *timeline) {
    return TMILL_MAX(tmill__list_length(&timeline->moves), 1) - 1;
}

/* Leaves the timeline complete before the batch's last event. Each event's time gives at most one move. */
static tmill_status take_calls(feeding *self, tmill__location_state *location_state, tmill__batch *batch,
                               tmill_error *err) {
    tmill__path_timeline *timeline = &self->own->timeline;
    const uint64_t end = batch->time[batch->count - 1];
    tmill__pairer *pairer = &self->state->pairer;
    if (!self->state->is_pairing && !tmill__pairer_start(pairer, location_state->selection->trace, self->location))
        return tmill__no_memory(err);
    self->state->is_pairing = true;
    pairer->after_gap |= location_state->pairer.after_gap;
    if (!tmill__nest_overlaps(pairer, &batch, &location_state->nested) ||
        !TMILL_RESERVE(timeline->moves.tail, batch->count + 2))
        return tmill__no_memory(err);
    tmill__path_timeline growing = *timeline; /* These two copies can stay in registers. */
    feeding pairing = *self;
    pairing.timeline = &growing;
    const tmill_status status =
        tmill__pair(pairer, batch, 0, batch->count, &pairing, on_enter, on_leave, tmill__skip_event, err);
    *timeline = growing;
    if (end > self->until) move(self, end, 0);
    if (end > timeline->pending.time) tmill__settle_timeline(timeline);
    self->own->has_calls = pairer->entered;
    return status;
}

static void spool_timeline(const feeding *self) {
    tmill__swept_location *own = self->own;
    size_t needed = self->keeps_timeline ? 0 : last_move_of(&own->timeline);
    for (size_t i = 0; needed && i < self->state->walks.count; i++) {
        const size_t walked = tmill__moves_walked(self->state->walks.at[i]);
        needed = TMILL_MIN(needed, walked);
    }
    tmill__list_spool(&self->worker->all->store, &own->timeline.moves, needed);
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    feeding self = feeding_of(worker, location_state);
    sweeping *all = self.worker->all;
    const size_t first_move = all->second_scan ? 0 : last_move_of(&self.own->timeline);
    tmill_status status = all->second_scan ? TMILL_OK : take_calls(&self, location_state, batch, task->err);
    if (status == TMILL_OK && !all->second_scan && all->profiler)
        status =
            tmill__profiler_feed_whole_calls(all->profiler, &self.state->profile, location_state, batch, task->err);
    if (status != TMILL_OK) return status;
    take_samples(&self, batch, first_move);
    if (!all->second_scan) spool_timeline(&self);
    return self.failed ? tmill__no_memory(task->err) : tmill__list_store_status(&all->store, task->err);
}

/* Lays the sensors of a coverage of several locations over their calls. False when memory runs out. */
static bool share_sensors(sweeping *all, uint32_t number) {
    const coverage *covered = &all->coverages.at[number];
    TMILL_ARRAY(tmill__swept_series *) swept = {0};
    TMILL_ARRAY(tmill__series *) sensors = {0};
    TMILL_ARRAY(tmill__figures_by_path *) functions = {0}, cells = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < covered->recorders.count; at++) {
        const tmill__swept_location *recorder = &all->sweep->locations[covered->recorders.at[at]->index];
        for (size_t i = 0; ok && i < recorder->series.count; i++) {
            tmill__swept_series *one = recorder->series.at[i];
            if (one->coverage == number && one->series.has_samples)
                ok = TMILL_PUSH(swept, one) && TMILL_PUSH(sensors, &one->series) &&
                     TMILL_PUSH(functions, &one->series.paths) && TMILL_PUSH(cells, &one->cells);
        }
    }
    if (ok && sensors.count) {
        const tmill__shared_sensors shared = {
            &all->store, &all->sweep->tree, covered->timelines, covered->members.count, sensors.at, sensors.count};
        const bool overlap = tmill__share_sensors(&shared, TMILL_TO_FUNCTIONS, functions.at);
        if (all->counters->shares_out_sensors) tmill__share_sensors(&shared, TMILL_TO_CELLS, cells.at);
        for (size_t i = 0; i < swept.count; i++) {
            swept.at[i]->shared = overlap;
            for (size_t k = 0; k < cells.at[i]->count; k++)
                cells.at[i]->at[k].location = (uint32_t)covered->members.at[cells.at[i]->at[k].location]->index;
        }
    }
    void *const arrays[] = {(void *)swept.at, (void *)sensors.at, (void *)functions.at, (void *)cells.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    return ok;
}

/* The thread that ends a coverage's last recorder shares its sensors, while the other threads read on. */
static bool end_recorder(sweeping *all, const tmill__swept_location *own) {
    bool ok = true;
    for (size_t i = 0; ok && i < own->coverages.count; i++) {
        coverage *covered = &all->coverages.at[own->coverages.at[i]];
        pthread_mutex_lock(&all->lock);
        const bool is_last = ++covered->recorders_read == covered->recorders.count;
        pthread_mutex_unlock(&all->lock);
        if (is_last && covered->members.count > 1) ok = share_sensors(all, own->coverages.at[i]);
    }
    return ok;
}

static void forget_walks(sweep_state *state) {
    while (state->walks.count) tmill__free_walk(state->walks.at[--state->walks.count]);
    tmill__id_map_free(&state->place_of);
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    const feeding self = feeding_of(worker, location_state);
    sweeping *all = self.worker->all;
    tmill__path_timeline *timeline = &self.own->timeline;
    if (!all->second_scan) {
        if (!TMILL_RESERVE(timeline->moves.tail, 2)) return tmill__no_memory(task->err);
        move(&self, location_state->latest, 0);
        tmill__settle_timeline(timeline);
    }
    for (size_t i = 0; i < self.state->walks.count; i++) tmill__end_walk(self.state->walks.at[i]);
    forget_walks(self.state);
    self.state->is_pairing = false;
    if (all->second_scan)
        tmill__list_store_check(&all->store, end_recorder(all, self.own));
    else if (self.keeps_timeline)
        tmill__list_close(&all->store, &timeline->moves);
    else
        tmill__list_free(&timeline->moves);
    const tmill_status status = tmill__list_store_status(&all->store, task->err);
    if (status != TMILL_OK || all->second_scan || !all->profiler) return status;
    self.state->profile.last_time = location_state->latest;
    return tmill__profiler_end(all->profiler, &self.state->profile, &location_state->pairer, task->err);
}

static bool start(void *worker, void *all) {
    ((sweep_worker *)worker)->all = all;
    return true;
}

static void stop(void *opaque) {
    sweep_worker *worker = opaque;
    tmill__map_free(&worker->children);
    tmill__metric_groups_free(&worker->groups);
}

static void free_state(void *opaque) {
    sweep_state *state = opaque;
    forget_walks(state);
    free((void *)state->walks.at);
    tmill__pairer_free(&state->pairer);
    tmill__local_profile_free(&state->profile);
}

/* Of the user's filters only the exclusions apply. Only the scan that feeds the profiler reports what is untidy. */
static tmill_status scan(const tmill__run *run, sweeping *all, const tmill__locations *locations, tmill_error *err) {
    static const tmill__job job = {.keeps_state = true,
                                   .worker_size = sizeof(sweep_worker),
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
    const bool profiles = all->profiler && !all->second_scan;
    tmill__run alone = profiles ? *run : (tmill__run){.threads = run->threads, .cancel = run->cancel};
    alone.selection = &whole;
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&whole.trace->diagnostics);
    const tmill_status status = locations->count ? tmill__scan_all(&alone, &job, all, err) : TMILL_OK;
    if (!profiles) tmill__rewind_diagnostics(&whole.trace->diagnostics, &before);
    return status;
}

static bool bin_coverages(sweeping *all) {
    for (size_t at = 0; at < all->coverages.count; at++) {
        coverage *covered = &all->coverages.at[at];
        if (covered->members.count < 2) continue;
        covered->timelines = calloc(covered->members.count, sizeof(const tmill__path_timeline *));
        if (!covered->timelines) return false;
        for (size_t i = 0; i < covered->members.count; i++)
            covered->timelines[i] = &all->sweep->locations[covered->members.at[i]->index].timeline;
        tmill__bin_moves(&all->store, covered->timelines, covered->members.count, &covered->bins);
    }
    return true;
}

static void free_series(tmill__swept_location *own) {
    while (own->series.count) {
        tmill__swept_series *swept = own->series.at[--own->series.count];
        tmill__series_free(&swept->series);
        free(swept->cells.at);
        free(swept);
    }
}

/* APEX samples a process's counters on a thread of their own, which shows only in that it has no calls. */
static bool find_sampling_threads(sweeping *all) {
    bool any = false;
    for (size_t at = 0; all->keeps_timelines && at < all->calling->count; at++) {
        tmill__swept_location *own = &all->sweep->locations[all->calling->at[at]->index];
        if (own->has_calls || !own->series.count) continue;
        any = own->only_samples = true;
        free_series(own);
    }
    return !any || find_sensors(all);
}

static tmill_status run_scans(const tmill__run *run, sweeping *all, tmill_error *err) {
    const tmill__trace *trace = run->selection->trace;
    tmill__locations recorders = {0};
    tmill_status status = find_sensors(all) ? scan(run, all, all->calling, err) : tmill__no_memory(err);
    bool ok = status == TMILL_OK && find_sampling_threads(all) && bin_coverages(all);
    for (size_t i = 0; ok && i < trace->locations.count; i++)
        if (all->sweep->locations[i].coverages.count) ok = TMILL_PUSH(recorders, &trace->locations.at[i]);
    if (status == TMILL_OK && !ok) status = tmill__no_memory(err);
    all->second_scan = true;
    if (status == TMILL_OK) status = scan(run, all, &recorders, err);
    free(recorders.at);
    return status;
}

tmill_status tmill__sweep_counters(const tmill__run *run, const tmill__counters *counters,
                                   const tmill__locations *calling, const tmill__id_map *aliases,
                                   tmill__profiler *profiler, tmill__sweep *sweep, tmill_error *err) {
    tmill__trace *trace = run->selection->trace;
    *sweep = (tmill__sweep){.locations = calloc(trace->locations.count + 1, sizeof *sweep->locations)};
    if (!sweep->locations || !tmill__call_tree_init(&sweep->tree)) return tmill__no_memory(err);
    sweep->location_count = trace->locations.count;
    sweeping all = {.selection = run->selection,
                    .counters = counters,
                    .calling = calling,
                    .aliases = aliases,
                    .profiler = profiler,
                    .sweep = sweep};
    pthread_mutex_init(&all.lock, NULL);
    tmill__list_store_init(&all.store);
    const tmill_status status = run_scans(run, &all, err);
    for (size_t i = 0; i < all.coverages.count; i++) {
        free(all.coverages.at[i].members.at);
        free(all.coverages.at[i].recorders.at);
        free((void *)all.coverages.at[i].timelines);
        free(all.coverages.at[i].bins.bits);
    }
    free(all.coverages.at);
    free(all.coverage_of.at);
    tmill__pool_free(&all.scopes);
    tmill__pool_free(&all.member_lists);
    tmill__map_free(&all.coverage_by_sensor);
    tmill__list_store_free(&all.store);
    pthread_mutex_destroy(&all.lock);
    return status;
}

void tmill__sweep_free(tmill__sweep *sweep) {
    for (size_t at = 0; at < sweep->location_count; at++) {
        tmill__swept_location *own = &sweep->locations[at];
        free_series(own);
        free((void *)own->series.at);
        free(own->coverages.at);
        tmill__list_free(&own->timeline.moves);
    }
    free(sweep->locations);
    tmill__call_tree_free(&sweep->tree);
}
