/* Delay costs: each wait is charged to the call paths whose extra time made its partner late.
 *
 * A wait is shared out over the late side's delays and inner waits, in proportion to their lengths. What goes to a
 * delay is its short-term cost. What goes to an inner wait is added to that wait's account, and is shared out with it
 * in turn, as long-term cost. The log is read backwards, so each account is complete when its wait is reached.
 *
 * All inner waits of one interval get the same multiple of their lengths. So a location has only a rate, which is
 * raised where an interval ends and lowered where it starts. Rates and costs are kept apart by finding. */
#include "analysis/backwards.h"
#include "engine/threads.h"

#include <malloc.h>

enum { MOST_KEYS = TMILL_MAX_FINDINGS + TMILL_FINDING_STATES };

/* A part of a location's rate, which holds while the location has passed fewer than `until` waits. */
typedef struct {
    uint64_t until;
    size_t rates; /* its place in the tracer's numbers */
} rate_part;

typedef struct {
    uint64_t passed;              /* waits, counted from the last */
    TMILL_ARRAY(rate_part) parts; /* the first to expire last */
    size_t rates;                 /* the sum of those, as a place in the numbers plus 1; or 0 */
} location_rates;

typedef struct {
    uint32_t location, node;
    size_t costs; /* the place of its short-term costs, which the long-term ones follow */
} cost_cell;

typedef struct {
    tmill__analysis *analysis;
    size_t keys;
    uint32_t states[MOST_KEYS];
    location_rates *locations;
    TMILL_ARRAY(double) numbers; /* in runs of one for each key */
    TMILL_ARRAY(size_t) spare;   /* runs of zeros */
    TMILL_ARRAY(cost_cell) cells;
    tmill__map cell_places;
} cost_tracer;

/* The place of `runs` runs of zeros, or SIZE_MAX. */
static size_t take_numbers(cost_tracer *self, size_t runs) {
    const size_t place = self->numbers.count;
    if (runs == 1 && self->spare.count) return self->spare.at[--self->spare.count];
    return tmill__analysis_check(self->analysis, TMILL_EXTEND(self->numbers, place + runs * self->keys)) ? place
                                                                                                         : SIZE_MAX;
}

/* NULL if no later wait has an interval that holds the location's next wait. */
static const double *pass_wait(cost_tracer *self, location_rates *own) {
    const size_t keys = self->keys;
    while (own->parts.count && own->parts.at[own->parts.count - 1].until <= own->passed) {
        const size_t place = own->parts.at[--own->parts.count].rates;
        double *rates = self->numbers.at + own->rates - 1, *part = self->numbers.at + place;
        /* Rounding leaves a residue where the rate should return to 0. */
        for (size_t k = 0; k < keys; k++) {
            rates[k] = own->parts.count && rates[k] - part[k] > 1e-12 * part[k] ? rates[k] - part[k] : 0;
            part[k] = 0;
        }
        tmill__analysis_check(self->analysis, TMILL_PUSH(self->spare, place));
    }
    own->passed++;
    return own->parts.count ? self->numbers.at + own->rates - 1 : NULL;
}

static void raise_rates(cost_tracer *self, location_rates *late, uint64_t inner_waits, const double *rates) {
    const uint64_t until = late->passed + inner_waits;
    size_t low = 0;
    for (size_t end = late->parts.count; low < end;) {
        const size_t middle = low + (end - low) / 2;
        if (late->parts.at[middle].until > until)
            low = middle + 1;
        else
            end = middle;
    }
    if (!late->rates && !(late->rates = take_numbers(self, 1) + 1)) return;
    if (low == late->parts.count || late->parts.at[low].until != until) {
        const size_t place = take_numbers(self, 1);
        if (place == SIZE_MAX || !tmill__analysis_check(self->analysis, TMILL_RESERVE(late->parts, 1))) return;
        memmove(late->parts.at + low + 1, late->parts.at + low, (late->parts.count++ - low) * sizeof(rate_part));
        late->parts.at[low] = (rate_part){until, place};
    }
    double *all = self->numbers.at + late->rates - 1, *part = self->numbers.at + late->parts.at[low].rates;
    for (size_t k = 0; k < self->keys; k++) all[k] += rates[k], part[k] += rates[k];
}

/* NULL when memory runs out. */
TMILL_INLINE double *costs_at(cost_tracer *self, uint32_t location, uint32_t node) {
    const uint64_t key = (uint64_t)location << 32 | node;
    const uint32_t place = tmill__map_get(&self->cell_places, key);
    if (TMILL_LIKELY(place < self->cells.count)) return self->numbers.at + self->cells.at[place].costs;
    const cost_cell cell = {location, node, take_numbers(self, 2)};
    const bool ok = cell.costs != SIZE_MAX && tmill__map_put(&self->cell_places, key, (uint32_t)self->cells.count) &&
                    TMILL_PUSH(self->cells, cell);
    return tmill__analysis_check(self->analysis, ok) ? self->numbers.at + cell.costs : NULL;
}

static void share_out(cost_tracer *self, const uint64_t *fields, const char *delays, int64_t end) {
    const tmill__analysis *analysis = self->analysis;
    const size_t keys = self->keys;
    const double *rates = pass_wait(self, &self->locations[fields[TMILL_LOG_LOCATION]]);
    const double length = (double)(int64_t)fields[TMILL_LOG_LENGTH], excess = (double)(int64_t)fields[TMILL_LOG_EXCESS];
    const tmill__finding *group = fields[TMILL_LOG_GROUP] ? &analysis->groups.at[fields[TMILL_LOG_GROUP] - 1] : NULL;
    const bool has_account = rates;
    if (!fields[TMILL_LOG_EXCESS] || (!group && !has_account)) return;
    double own = 0, account[MOST_KEYS];
    for (size_t k = 0; k < keys; k++) account[k] = has_account ? rates[k] * length : 0;
    if (group)
        own = (double)tmill__overlap((tmill__span){end - (int64_t)fields[TMILL_LOG_LENGTH], end}, analysis->window);
    /* The two ends of a message need not have been in step, so no more is charged than the excess itself. */
    if (group && group->state <= TMILL_LATE_RECEIVER && excess < length) own *= excess / length;
    for (size_t i = 0; i < fields[TMILL_LOG_DELAYS]; i++) {
        uint64_t word = 0;
        memcpy(&word, delays + i * sizeof word, sizeof word);
        const double fraction = (double)(int64_t)(word & TMILL_WHOLE_FRACTION) * (1 / (double)TMILL_WHOLE_FRACTION);
        double *costs = costs_at(self, (uint32_t)fields[TMILL_LOG_LATE], (uint32_t)(word >> TMILL_FRACTION_BITS));
        if (!costs) return;
        if (group) costs[group->key] += own * fraction;
        for (size_t k = 0; has_account && k < keys; k++) costs[keys + k] += account[k] * fraction;
    }
    if (!fields[TMILL_LOG_INNER_WAITS]) return;
    if (group) account[group->key] += own;
    for (size_t k = 0; k < keys; k++) account[k] *= 1 / excess;
    raise_rates(self, &self->locations[fields[TMILL_LOG_LATE]], fields[TMILL_LOG_INNER_WAITS], account);
}

static uint64_t rounded(double time) { return time < 0x1p63 ? (uint64_t)(time + 0.5) : (uint64_t)1 << 63; }

static int by_root_cause(const void *left, const void *right, void *analysis) {
    const tmill__root_cause *a = left, *b = right;
    return a->time != b->time ? TMILL_ORDER(b->time, a->time) : tmill__by_falling_time(a, b, analysis);
}

static int by_cost(const void *left, const void *right, void *analysis) {
    const int order = tmill__by_falling_time(left, right, analysis);
    return order ? order
                 : TMILL_ORDER(((const tmill__delay_cost *)left)->state, ((const tmill__delay_cost *)right)->state);
}

static void list_place(tmill__analysis *analysis, tmill__causes *causes, tmill__place place) {
    uint32_t at = causes->count;
    causes->total = tmill__add_ticks(causes->total, place.time);
    causes->count += causes->count < TMILL_MAX_CAUSES;
    for (; at && tmill__by_falling_time(&place, &causes->places[at - 1], analysis) < 0; at--)
        if (at < TMILL_MAX_CAUSES) causes->places[at] = causes->places[at - 1];
    if (at < TMILL_MAX_CAUSES) causes->places[at] = place;
}

/* Adds up the costs of the keys from `first` to before `end` by call path, in the analysis's `root_causes`. */
static tmill__causes find_causes(cost_tracer *self, size_t first, size_t end) {
    tmill__analysis *analysis = self->analysis;
    tmill__causes causes = {0};
    uint32_t *places = calloc(analysis->paths.facts.count, sizeof *places); /* by node, plus 1 */
    analysis->root_causes.count = 0;
    if (!tmill__analysis_check(analysis, places)) return causes;
    for (size_t i = 0; i < self->cells.count; i++) {
        const cost_cell *cell = &self->cells.at[i];
        double cost = 0;
        for (size_t k = first; k < end; k++)
            cost += self->numbers.at[cell->costs + k] + self->numbers.at[cell->costs + self->keys + k];
        const tmill__place place = {cell->location, cell->node, rounded(cost)};
        if (!place.time) continue;
        list_place(analysis, &causes, place);
        if (!places[cell->node]) {
            if (!tmill__analysis_check(analysis,
                                       TMILL_PUSH(analysis->root_causes, (tmill__root_cause){.largest = place})))
                break;
            places[cell->node] = (uint32_t)analysis->root_causes.count;
        }
        tmill__root_cause *cause = &analysis->root_causes.at[places[cell->node] - 1];
        cause->time = tmill__add_ticks(cause->time, place.time);
        cause->locations++;
        if (tmill__by_falling_time(&place, &cause->largest, analysis) < 0) cause->largest = place;
    }
    free(places);
    for (size_t i = 0; i < analysis->root_causes.count; i++)
        if (!i || by_root_cause(&analysis->root_causes.at[i], &causes.first, analysis) < 0)
            causes.first = analysis->root_causes.at[i];
    return causes;
}

/* The time to fork and join a team is its own cause. It counts among the root causes, but is no delay cost. */
static void charge_team_overheads(cost_tracer *self) {
    const tmill__analysis *analysis = self->analysis;
    for (size_t i = 0; i < analysis->details.count; i++) {
        const tmill__detail_row *row = &analysis->details.at[i];
        if (row->kind != TMILL_TEAM_MANAGEMENT || !row->place.time) continue;
        const uint32_t key = analysis->groups.at[row->group].key;
        double *costs = key < analysis->findings.count ? costs_at(self, row->place.location, row->place.node) : NULL;
        if (costs) costs[key] += (double)row->place.time;
    }
}

static void list_costs(cost_tracer *self) {
    tmill__analysis *analysis = self->analysis;
    for (size_t i = 0; i < analysis->findings.count; i++) {
        const tmill__place late = {analysis->findings.at[i].worst_late.location,
                                   analysis->findings.at[i].worst_late.node, 0};
        analysis->causes[i] = find_causes(self, i, i + 1);
        /* If no call path took longer on the late side, all that is known is who was late. */
        if (!analysis->causes[i].count) analysis->causes[i] = (tmill__causes){{late}, 1, 0, {late, 0, 1}};
    }
    find_causes(self, 0, self->keys);
    for (size_t i = 0; i < self->cells.count; i++) {
        const cost_cell *cell = &self->cells.at[i];
        double sums[TMILL_FINDING_STATES][2] = {{0}};
        for (size_t k = 0; k < 2 * self->keys; k++)
            sums[self->states[k % self->keys]][k / self->keys] += self->numbers.at[cell->costs + k];
        for (uint32_t state = 0; state < TMILL_WAIT_STATES; state++) {
            const uint64_t short_term = rounded(sums[state][0]),
                           total = tmill__add_ticks(short_term, rounded(sums[state][1]));
            if (total)
                tmill__analysis_check(
                    analysis, TMILL_PUSH(analysis->delay_costs,
                                         (tmill__delay_cost){{cell->location, cell->node, total}, short_term, state}));
        }
    }
}

/* Sorting takes as much memory again, so it waits until the tracer's is free. */
static void sort_costs(tmill__analysis *analysis) {
    malloc_trim(0);
    if (analysis->root_causes.count)
        qsort_r(analysis->root_causes.at, analysis->root_causes.count, sizeof(tmill__root_cause), by_root_cause,
                analysis);
    if (analysis->delay_costs.count)
        qsort_r(analysis->delay_costs.at, analysis->delay_costs.count, sizeof(tmill__delay_cost), by_cost, analysis);
}

/* Either of `costs` and `path` may be NULL. */
static tmill_status read_log(const tmill__run *run, const tmill__wait_log *log, cost_tracer *costs,
                             tmill__critical_tracer *path, tmill_error *err) {
    tmill__match_store *store = &log->grafter.analysis->index.store;
    const int64_t run_start = log->grafter.analysis->run.from;
    tmill__match_spool_reader reader = {0};
    tmill_status status = TMILL_OK;
    while (status == TMILL_OK && tmill__match_spool_read(store, &log->records, &reader, true)) {
        while (reader.end > reader.start && tmill__store_is_sound(store)) {
            uint64_t fields[TMILL_LOG_FIELDS];
            reader.end = tmill__read_record(reader.end, fields);
            const int64_t end = (int64_t)(fields[TMILL_LOG_END] + (uint64_t)run_start);
            if (path) tmill__follow_record(path, fields, end);
            if (costs && fields[TMILL_LOG_LENGTH]) share_out(costs, fields, reader.end, end);
        }
        status = tmill__run_check(run, err);
    }
    free(reader.loaded.at);
    return status;
}

typedef struct {
    const tmill__run *run;
    const tmill__wait_log *log;
    cost_tracer *costs;
    tmill__critical_tracer *path; /* followed in the same reading; may be NULL */
    tmill_status status;
    tmill_error err;
} cost_job;

/* It works on its own stack and in memory of its own, so that it shares no cache line with another thread. */
static void *find_costs(void *context) {
    cost_job *job = context;
    cost_tracer self = *job->costs;
    self.locations = calloc(self.analysis->trace->locations.count + 1, sizeof *self.locations);
    job->status =
        self.locations ? read_log(job->run, job->log, &self, job->path, &job->err) : tmill__no_memory(&job->err);
    *job->costs = self;
    return NULL;
}

/* The costs and the critical path need nothing of each other, so each may have a thread. */
static tmill_status find_costs_and_path(const tmill__run *run, cost_tracer *costs, tmill__critical_tracer *path,
                                        tmill_error *err) {
    cost_job job = {.run = run, .log = path->log, .costs = costs};
    tmill_status status = TMILL_OK;
    pthread_t thread;
    if (run->threads > 1 && tmill__start_thread(&thread, find_costs, &job)) {
        status = read_log(run, path->log, NULL, path, err);
        pthread_join(thread, NULL);
    } else {
        job.path = path;
        find_costs(&job);
    }
    if (status == TMILL_OK && (status = job.status) != TMILL_OK && err) *err = job.err;
    while (status == TMILL_OK && tmill__rewind_critical_path(path)) status = read_log(run, path->log, NULL, path, err);
    return status;
}

tmill_status tmill__trace_backwards(const tmill__run *run, tmill__analysis *analysis, tmill__wait_log *log,
                                    tmill_error *err) {
    const size_t count = analysis->trace->locations.count;
    tmill__match_store *store = &analysis->index.store;
    cost_tracer self = {.analysis = analysis};
    tmill__critical_tracer path;
    for (size_t i = 0; i < analysis->groups.count; i++) {
        self.states[analysis->groups.at[i].key] = analysis->groups.at[i].state;
        self.keys = TMILL_MAX(self.keys, (size_t)analysis->groups.at[i].key + 1);
    }
    malloc_trim(0); /* The costs are mapped afresh, so the heap gives back what the replay has left. */
    tmill_status status = tmill__start_critical_path(&path, analysis, log) ? TMILL_OK : tmill__no_memory(err);
    if (status == TMILL_OK) status = find_costs_and_path(run, &self, &path, err);
    tmill__end_critical_path(&path);
    if (status == TMILL_OK) charge_team_overheads(&self);
    tmill__map_free(&self.cell_places);
    /* So are their lists, for which the log and the timelines make room. */
    tmill__match_spool_free(&log->records);
    for (size_t i = 0; i < count; i++) tmill__match_spool_free(&analysis->index.locations[i].timeline);
    malloc_trim(0);
    if (status == TMILL_OK && tmill__store_is_sound(store)) list_costs(&self);
    for (size_t i = 0; self.locations && i < count; i++) free(self.locations[i].parts.at);
    void *const arrays[] = {self.locations, self.numbers.at, self.spare.at, self.cells.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    sort_costs(analysis);
    return status == TMILL_OK ? tmill__store_status(store, err) : status;
}
