/* A counter is settled once no further sample can change its kind: by its unit or declaration, or by its first fall.
 * Each thread follows only the counters that it has not seen settled, which gives the same kinds in any order. */
#include "calltree/counter_survey.h"

#include "calltree/counter_samples.h"

#include <math.h>

enum { SEVERAL = INT32_MAX };

typedef struct {
    const tmill__defs *defs;
    tmill__counters *counters;
    tmill__event_counts *event_counts; /* or NULL */
} survey;

typedef struct {
    tmill__counter_behaviour behaviour;
    bool is_settled;
} surveyed_counter;

typedef struct {
    const survey *all;
    surveyed_counter *counters; /* by number */
    size_t unsettled;
    tmill__map sole_instance; /* a recorder's id -> its only metric instance, or SEVERAL */
    bool has_bare_classes;    /* which no instance names, so that any location may record them */
    tmill__metric_groups groups;
    tmill__event_counts event_counts;
} surveyor;

typedef struct {
    uint32_t counter; /* or TMILL_ABSENT, as after a metric's last */
    uint32_t item;
    bool has_sample;
    tmill__last_sample last;
} surveyed_series;

typedef struct {
    tmill__id_map first_series; /* by metric */
    TMILL_ARRAY(surveyed_series) series;
} surveyed_location;

/* Whether a counter that only rose would be read like one that fell. */
static bool is_settled_at_once(const tmill__named_counter *counter) {
    const tmill__counter_behaviour rising = {UINT32_MAX, UINT32_MAX, 0}, falling = {1, 0, 1};
    return tmill__kind_of_counter(counter->member, &counter->unit, &rising) ==
           tmill__kind_of_counter(counter->member, &counter->unit, &falling);
}

static bool find_sole_instances(surveyor *self) {
    const tmill__defs *defs = self->all->defs;
    const tmill__def_metric_instance *instance = NULL;
    const tmill__def_metric_class *members = NULL;
    tmill__map instantiated = {0};
    bool ok = true;
    for (size_t next = 0; ok && (instance = tmill__defs_next_distinct(defs, TMILL_DEF_METRIC_INSTANCE, &next));) {
        const bool is_first = tmill__map_get(&self->sole_instance, instance->recorder) == TMILL_ABSENT;
        const uint32_t sole = is_first && instance->self < SEVERAL ? (uint32_t)instance->self : SEVERAL;
        ok = tmill__map_put(&self->sole_instance, instance->recorder, sole) &&
             tmill__map_put(&instantiated, instance->metric_class, 0);
    }
    for (size_t next = 0; (members = tmill__defs_next_distinct(defs, TMILL_DEF_METRIC_CLASS, &next));)
        self->has_bare_classes |= tmill__map_get(&instantiated, members->self) == TMILL_ABSENT;
    tmill__map_free(&instantiated);
    return ok;
}

static bool start(void *worker, void *context) {
    surveyor *self = worker;
    const survey *all = self->all = context;
    self->event_counts.first = UINT64_MAX;
    self->counters = calloc(all->counters->list.count, sizeof *self->counters);
    for (size_t i = 0; self->counters && i < all->counters->list.count; i++) {
        self->counters[i].is_settled = is_settled_at_once(&all->counters->list.at[i]);
        self->unsettled += !self->counters[i].is_settled;
    }
    return self->counters && find_sole_instances(self);
}

static void stop(void *worker) {
    surveyor *self = worker;
    for (size_t i = 0; self->counters && i < self->all->counters->list.count; i++) {
        tmill__counter_behaviour *sum = &self->all->counters->list.at[i].behaviour;
        sum->steps += self->counters[i].behaviour.steps;
        sum->rises += self->counters[i].behaviour.rises;
        sum->falls += self->counters[i].behaviour.falls;
    }
    if (self->all->event_counts) tmill__event_counts_merge(self->all->event_counts, &self->event_counts);
    free(self->counters);
    tmill__map_free(&self->sole_instance);
    tmill__metric_groups_free(&self->groups);
}

static void free_state(void *state) {
    surveyed_location *location = state;
    tmill__id_map_free(&location->first_series);
    free(location->series.at);
}

/* The metric's first series on this location, or NULL when memory runs out. */
static surveyed_series *series_of(const survey *all, surveyed_location *location, uint64_t metric) {
    uint32_t first = tmill__id_map_get(&location->first_series, metric);
    if (first != TMILL_ABSENT) return &location->series.at[first];
    first = (uint32_t)location->series.count;
    const tmill__def_metric_class *members = tmill__defs_metric_class(all->defs, metric);
    for (uint32_t i = 0; members && i < members->count; i++) {
        const uint32_t counter = tmill__id_map_get(&all->counters->of_member, members->items[i]);
        if (counter != TMILL_ABSENT && !TMILL_PUSH(location->series, (surveyed_series){.counter = counter, .item = i}))
            return NULL;
    }
    const bool ok = TMILL_PUSH(location->series, (surveyed_series){.counter = TMILL_ABSENT}) &&
                    tmill__id_map_put(&location->first_series, metric, first);
    return ok ? &location->series.at[first] : NULL;
}

/* Numbers of one type that are not negative are in the order of their bits. This passes such samples from event `first`
 * on for as long as they do not fall, and returns the first that is left. */
static size_t pass_rising(surveyed_series *series, const tmill__metric_events *events, size_t first,
                          tmill__counter_behaviour *behaviour) {
    const uint64_t type = series->last.type;
    const uint64_t limit = type == TMILL_VALUE_TYPE_DOUBLE   ? tmill__real_bits(INFINITY)
                           : type == TMILL_VALUE_TYPE_UINT64 ? UINT64_MAX
                           : type == TMILL_VALUE_TYPE_INT64  ? (uint64_t)1 << 53
                                                             : 0;
    if (series->item >= events->least_items || series->last.bits >= limit) return first;
    const uint64_t *values = tmill__item_words(events, series->item);
    uint64_t bits = series->last.bits, rises = 0;
    size_t i = first;
#pragma GCC unroll 4
    for (; i < events->count; i++) {
        const uint64_t *value = values + events->ref[i];
        if (value[0] != type || value[1] >= limit || value[1] < bits) break;
        rises += value[1] > bits;
        bits = value[1];
    }
    if (i > first) tmill__read_sample(tmill__metric_event(events, i - 1), series->item, &series->last);
    behaviour->steps += i - first;
    behaviour->rises += rises;
    return i;
}

static void follow_series(surveyed_series *series, const tmill__metric_events *events,
                          tmill__counter_behaviour *behaviour) {
    for (size_t i = 0; !behaviour->falls && i < events->count; i++) {
        if (series->has_sample && (i = pass_rising(series, events, i, behaviour)) == events->count) return;
        tmill__last_sample sample;
        if (!tmill__read_sample(tmill__metric_event(events, i), series->item, &sample)) continue;
        const double change = series->has_sample ? tmill__change_between(&series->last, &sample) : 0;
        behaviour->steps += series->has_sample;
        behaviour->rises += change > 0;
        behaviour->falls += change < 0;
        series->has_sample = true;
        series->last = sample;
    }
}

/* Whether the batch is of a location that is declared to record one sensor and has kept to that, and that sensor is
 * settled. Reading each event's metric would slow `info` by a sixth, so only the batch's ends are looked at. */
static bool is_settled_sensor(const surveyor *self, const tmill__location_state *location_state,
                              const tmill__batch *batch) {
    const surveyed_location *location = location_state->job_state;
    const uint32_t metric = tmill__map_get(&self->sole_instance, location_state->location->id);
    if (self->has_bare_classes || metric >= SEVERAL || tmill__id_map_get(&location->first_series, metric) != 0)
        return false;
    const surveyed_series *series = location->series.at;
    for (; series->counter != TMILL_ABSENT; series++)
        if (!self->counters[series->counter].is_settled) return false;
    const uint32_t last = batch->count - 1;
    return series + 1 == location->series.at + location->series.count && batch->kind[0] == TMILL_EV_METRIC &&
           batch->kind[last] == TMILL_EV_METRIC && batch->words.at[batch->ref[0]] == metric &&
           batch->words.at[batch->ref[last]] == metric;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    surveyor *self = worker;
    if (self->all->event_counts) {
        tmill__location_clamp(location_state, batch);
        tmill__event_counts_add(&self->event_counts, batch);
    }
    if (!self->unsettled || is_settled_sensor(self, location_state, batch)) return TMILL_OK;
    if (!tmill__group_metrics(&self->groups, batch)) return tmill__no_memory(task->err);
    for (size_t i = 0; i < self->groups.list.count; i++) {
        const tmill__metric_events *events = &self->groups.list.at[i];
        surveyed_series *series = series_of(self->all, location_state->job_state, events->metric);
        if (!series) return tmill__no_memory(task->err);
        for (; series->counter != TMILL_ABSENT; series++) {
            surveyed_counter *counter = &self->counters[series->counter];
            if (counter->is_settled) continue;
            follow_series(series, events, &counter->behaviour);
            counter->is_settled = counter->behaviour.falls;
            self->unsettled -= counter->is_settled;
        }
    }
    return TMILL_OK;
}

static const tmill__job survey_job = {.as_stored = true,
                                      .worker_size = sizeof(surveyor),
                                      .state_size = sizeof(surveyed_location),
                                      .start = start,
                                      .stop = stop,
                                      .free_state = free_state,
                                      .feed = feed};

static void apply_rule(tmill__counters *counters) {
    for (size_t i = 0; i < counters->list.count; i++) {
        tmill__named_counter *counter = &counters->list.at[i];
        if (!counter->is_unread)
            counter->kind = tmill__kind_of_counter(counter->member, &counter->unit, &counter->behaviour);
    }
}

static bool needs_samples(const tmill__counters *counters) {
    for (size_t i = 0; i < counters->list.count; i++)
        if (!is_settled_at_once(&counters->list.at[i])) return true;
    return false;
}

/* What is untidy in the trace is for the caller's own scan to report. */
static tmill_status scan_all_samples(const tmill__run *run, tmill__counters *counters, tmill_error *err) {
    tmill__trace *trace = run->selection->trace;
    tmill__locations locations = {0};
    if (!needs_samples(counters)) return TMILL_OK;
    if (!TMILL_RESERVE(locations, trace->locations.count + 1)) return tmill__no_memory(err);
    for (; locations.count < trace->locations.count; locations.count++)
        locations.at[locations.count] = &trace->locations.at[locations.count];
    const tmill__run alone = {.selection = run->selection, .threads = run->threads, .cancel = run->cancel};
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    const tmill_status status =
        tmill__scan_unfiltered(&alone, &locations, &survey_job, &(survey){&trace->defs, counters, NULL}, err);
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    free(locations.at);
    return status;
}

tmill_status tmill__survey_counters(const tmill__run *run, tmill__counters *counters, tmill_error *err) {
    if (!tmill__list_counters(run->selection, counters)) return tmill__no_memory(err);
    const tmill_status status = scan_all_samples(run, counters, err);
    apply_rule(counters);
    return status;
}

tmill_status tmill__count_and_survey(const tmill__run *run, bool recount, tmill__event_counts *event_counts,
                                     tmill__counters *counters, tmill_error *err) {
    const tmill__selection *selection = run->selection;
    const tmill__trace *trace = selection->trace;
    if (!tmill__list_counters(selection, counters)) return tmill__no_memory(err);
    if (!needs_samples(counters)) {
        apply_rule(counters);
        return tmill__count_events(run, recount, event_counts, err);
    }
    tmill_status status = TMILL_OK;
    bool stored = false;
    if (!recount && trace->format->stored_event_counts && tmill__selects_all(selection))
        status = trace->format->stored_event_counts(selection->trace, event_counts, &stored, err);
    if (!stored) *event_counts = (tmill__event_counts){.first = UINT64_MAX};
    if (status == TMILL_OK && !stored)
        status = tmill__scan_all(run, &survey_job, &(survey){&trace->defs, counters, event_counts}, err);
    event_counts->from_summary = stored;
    if (!event_counts->events) event_counts->first = event_counts->last = trace->clock.offset;
    const bool read_all = !stored && selection->locations.count == trace->locations.count &&
                          !selection->filter->has_from && !selection->filter->has_until;
    for (size_t i = 0; !read_all && i < counters->list.count; i++) {
        tmill__named_counter *counter = &counters->list.at[i];
        counter->is_unread = !counter->behaviour.falls && !is_settled_at_once(counter);
    }
    apply_rule(counters);
    return status;
}
