/* Lays counters over calls, in two scans.
 *
 * The first turns each location's calls into a timeline of the innermost call path. Counters that the location records
 * for itself walk that timeline as it grows, and what they have passed is dropped.
 *
 * The second reads the sensors: counters that speak for other locations than their recorder. A sensor that covers
 * several walks one merged timeline, in which a function is open while any of them is in it. So what the sensor
 * measured counts once for a function, however many threads ran it. Those timelines are held whole, at 16 bytes for
 * each edge.
 *
 * Both scans ignore the window, which needs the samples around its ends, and clip the timelines to it. */
#include "calltree/counter_sweep.h"

#include "base/heap.h"
#include "calltree/counter_scopes.h"
#include "engine/overlaps.h"

enum { DROP_AT = 1 << 14 }; /* boundaries */

/* The locations that one or more sensors cover. */
typedef struct {
    tmill__locations members;
    tmill__boundaries merged; /* if there are several */
    bool overlap;             /* Two of them were in calls at once. */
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
    tmill__map children; /* a cache of the tree, by the regions' own ids */
} sweep_worker;

typedef struct {
    tmill__id_map first_place;    /* metric -> where its members start in `places` */
    TMILL_ARRAY(uint32_t) places; /* the number of members, and then each one's series or TMILL_ABSENT */
    uint32_t node;                /* the innermost call path */
    bool in_window, over;
} sweep_state;

typedef struct {
    sweep_worker *worker;
    sweep_state *state;
    const tmill__location *location;
    tmill__swept_location *own;
    const tmill__batch *batch;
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
        all->sweep->locations[added.members.at[i]->index].is_covered = true;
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

/* False if the series is for the other scan. */
static bool aim_series(const feeding *self, const tmill__def_metric_instance *instance, tmill__swept_series *added) {
    const sweeping *all = self->worker->all;
    added->is_own = is_own(all, instance, self->location);
    if (added->is_own == all->second_scan) return false;
    const uint32_t number =
        added->is_own ? TMILL_ABSENT
                      : tmill__map_get(&all->coverage_by_sensor, sensor_key(instance, self->location, added->counter));
    const coverage *covered = number == TMILL_ABSENT ? NULL : &all->coverages.at[number];
    if (added->is_own) added->location = self->location;
    if (covered && covered->members.count == 1) added->location = covered->members.at[0];
    if (added->location) added->series.timeline = &all->sweep->locations[added->location->index].timeline;
    if (covered && covered->members.count > 1) added->series.timeline = &covered->merged;
    added->shared = covered && covered->overlap;
    return true;
}

static __attribute__((noinline)) uint32_t meet_metric(feeding *self, uint64_t metric) {
    const sweeping *all = self->worker->all;
    const tmill__defs *defs = &all->selection->trace->defs;
    const tmill__def_metric_class *members = tmill__defs_metric_class(defs, metric);
    const tmill__def_metric_instance *instance = tmill__defs_find(defs, TMILL_DEF_METRIC_INSTANCE, metric);
    sweep_state *state = self->state;
    const uint32_t first = (uint32_t)state->places.count;
    bool ok = TMILL_PUSH(state->places, members ? (uint32_t)members->count : 0);
    for (uint64_t i = 0; ok && members && i < members->count; i++) {
        tmill__swept_series added = {
            .series = {.member = tmill__defs_find(defs, TMILL_DEF_METRIC_MEMBER, members->items[i]),
                       .from = all->selection->from,
                       .until = all->selection->until},
            .counter = swept_counter(all, members->items[i])};
        const bool wanted = added.counter != TMILL_ABSENT && aim_series(self, instance, &added);
        ok = TMILL_PUSH(state->places, wanted ? (uint32_t)self->own->series.count : TMILL_ABSENT) &&
             (!wanted || TMILL_PUSH(self->own->series, added));
    }
    self->failed |= !ok || !tmill__id_map_put(&state->first_place, metric, first);
    return self->failed ? TMILL_ABSENT : first;
}

static inline void take_samples(feeding *self, uint32_t i) {
    const tmill__ev_metric *event = (const void *)(self->batch->words.at + self->batch->ref[i]);
    uint32_t first = tmill__id_map_get(&self->state->first_place, event->metric);
    if (first == TMILL_ABSENT && (first = meet_metric(self, event->metric)) == TMILL_ABSENT) return;
    const uint32_t *places = self->state->places.at + first;
    for (uint64_t k = 0; k < event->count && k < places[0]; k++)
        if (places[k + 1] != TMILL_ABSENT)
            tmill__series_add(&self->own->series.at[places[k + 1]].series, self->batch->time[i], event->items[2 * k],
                              event->items[2 * k + 1]);
}

static inline void add_boundary(feeding *self, uint64_t time, uint32_t closes, uint32_t opens) {
    self->failed |= !TMILL_PUSH(self->own->timeline.list, (tmill__boundary){time, closes, opens});
}

/* Adds the ends of the window that lie before an event. True if the event is in the window. */
static inline bool reach(feeding *self, uint64_t time) {
    const tmill__selection *selection = self->worker->all->selection;
    sweep_state *state = self->state;
    if (state->over || time < selection->from) return false;
    if (!state->in_window && state->node) add_boundary(self, selection->from, 0, state->node);
    state->in_window = true;
    state->over = time > selection->until;
    if (state->over && state->node) add_boundary(self, selection->until, state->node, 0);
    return !state->over;
}

static inline void move(feeding *self, uint64_t time, uint32_t node) {
    if (reach(self, time)) add_boundary(self, time, self->state->node, node);
    self->state->node = node;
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
    frame->user = child_path(job, frame[-1].user, frame->region);
    move(job, frame->start, frame->user);
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    move(job, time, frame[-1].user);
}

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) {
    feeding *self = job;
    if (self->batch->kind[i] != TMILL_EV_METRIC) return;
    reach(self, self->batch->time[i]);
    take_samples(self, i);
}

/* The last boundary stays, so that a series that starts later knows the open call path. */
static void drop_passed(tmill__swept_location *own) {
    tmill__boundaries *timeline = &own->timeline;
    if (own->is_covered || timeline->list.count < DROP_AT) return;
    size_t passed = timeline->list.count - 1;
    for (size_t i = 0; i < own->series.count; i++)
        if (own->series.at[i].series.samples)
            passed = TMILL_MIN(passed, own->series.at[i].series.passed - timeline->dropped);
    if (passed < timeline->list.count / 2) return;
    memmove(timeline->list.at, timeline->list.at + passed,
            (timeline->list.count -= passed) * sizeof *timeline->list.at);
    timeline->dropped += passed;
}

static feeding feeding_of(sweep_worker *worker, tmill__location_state *location_state, const tmill__batch *batch) {
    const tmill__location *location = location_state->location;
    return (feeding){
        worker, location_state->job_state, location, &worker->all->sweep->locations[location->index], batch, false};
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    feeding self = feeding_of(worker, location_state, batch);
    tmill_status status = TMILL_OK;
    if (self.worker->all->second_scan || !self.worker->all->calling->count) {
        for (uint32_t i = 0; i < batch->count; i++)
            if (batch->kind[i] == TMILL_EV_METRIC) take_samples(&self, i);
    } else {
        self.failed = !tmill__nest_overlaps(&location_state->pairer, &batch, &location_state->nested);
        self.batch = batch;
        status = tmill__pair(&location_state->pairer, batch, 0, batch->count, &self, on_enter, on_leave, on_other,
                             task->err);
        self.own->has_calls = location_state->pairer.entered;
        if (!self.worker->all->keeps_timelines) drop_passed(self.own);
    }
    return self.failed ? tmill__no_memory(task->err) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    feeding self = feeding_of(worker, location_state, NULL);
    const tmill__pairer *pairer = &location_state->pairer;
    for (size_t depth = tmill__pairer_depth(pairer); depth; depth--)
        move(&self, location_state->latest, pairer->frames.at[depth - 1].user);
    for (size_t i = 0; i < self.own->series.count; i++) {
        tmill__series_end(&self.own->series.at[i].series);
        self.failed |= self.own->series.at[i].series.failed;
    }
    if (!self.own->is_covered && !self.worker->all->keeps_timelines) {
        free(self.own->timeline.list.at);
        self.own->timeline = (tmill__boundaries){0};
    }
    return self.failed ? tmill__no_memory(task->err) : TMILL_OK;
}

static bool start(void *worker, void *all) {
    ((sweep_worker *)worker)->all = all;
    return true;
}

static void stop(void *worker) { tmill__map_free(&((sweep_worker *)worker)->children); }

static void free_state(void *opaque) {
    sweep_state *state = opaque;
    tmill__id_map_free(&state->first_place);
    free(state->places.at);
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

typedef struct {
    const tmill__boundary *next, *end;
} timeline_cursor;

static bool comes_first(const void *left, const void *right) {
    const timeline_cursor *a = left, *b = right;
    return a->next->time < b->next->time || (a->next->time == b->next->time && a < b);
}

/* `open` counts the calls of each function on all locations, and `keys` has each node's function. A boundary may leave
 * or enter several calls at an end of the window. */
static bool merge_boundary(const tmill__node *nodes, const uint32_t *keys, uint32_t *open,
                           const tmill__boundary *boundary, tmill__boundaries *merged) {
    bool ok = true;
    for (uint32_t left = boundary->closes, entered = boundary->opens; ok && left != entered;) {
        if (nodes[entered].depth >= nodes[left].depth) {
            if (!open[keys[entered]]++)
                ok = TMILL_PUSH(merged->list, (tmill__boundary){boundary->time, 0, keys[entered]});
            entered = nodes[entered].parent;
        } else {
            if (!--open[keys[left]]) ok = TMILL_PUSH(merged->list, (tmill__boundary){boundary->time, keys[left], 0});
            left = nodes[left].parent;
        }
    }
    return ok;
}

/* Each timeline ends outside any call, so `open` is all zeros before and after. */
static bool merge_timelines(const tmill__sweep *sweep, const uint32_t *keys, uint32_t *open, coverage *covered) {
    timeline_cursor *cursors = calloc(covered->members.count, sizeof *cursors);
    void **heap = calloc(covered->members.count, sizeof *heap);
    size_t live = 0, active = 0;
    uint64_t time = 0;
    bool ok = cursors && heap;
    for (size_t i = 0; ok && i < covered->members.count; i++) {
        const tmill__boundaries *timeline = &sweep->locations[covered->members.at[i]->index].timeline;
        if (!timeline->list.count) continue;
        cursors[i] = (timeline_cursor){timeline->list.at, timeline->list.at + timeline->list.count};
        heap[live++] = &cursors[i];
    }
    if (ok) tmill__heap_build(heap, live, comes_first);
    while (ok && live) {
        timeline_cursor *first = heap[0];
        const tmill__boundary *boundary = first->next++;
        covered->overlap |= active > 1 && boundary->time > time;
        time = boundary->time;
        active += (size_t)!boundary->closes - (size_t)!boundary->opens;
        ok = merge_boundary(sweep->tree.nodes.at, keys, open, boundary, &covered->merged);
        if (first->next == first->end) heap[0] = heap[--live];
        tmill__heap_sink(heap, live, 0, comes_first);
    }
    free(cursors);
    free(heap);
    return ok;
}

static bool merge_coverages(sweeping *all) {
    const tmill__call_tree *tree = &all->sweep->tree;
    uint32_t *keys = calloc(2 * tree->nodes.count, sizeof *keys);
    tmill__id_map first_node = {0};
    bool ok = keys;
    for (uint32_t node = 1; ok && node < tree->nodes.count; node++) {
        keys[node] = TMILL_MIN(node, tmill__id_map_get(&first_node, tree->nodes.at[node].region));
        ok = tmill__id_map_put(&first_node, tree->nodes.at[node].region, keys[node]);
    }
    for (size_t i = 0; ok && i < all->coverages.count; i++)
        if (all->coverages.at[i].members.count > 1)
            ok = merge_timelines(all->sweep, keys, keys + tree->nodes.count, &all->coverages.at[i]);
    tmill__id_map_free(&first_node);
    free(keys);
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
        free(all.coverages.at[i].merged.list.at);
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
    }
    free(sweep->locations);
    tmill__call_tree_free(&sweep->tree);
}
