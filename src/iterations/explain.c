/* Finds what differs in the slowest steps.
 *
 * Each location's exclusive time is added up by function within those steps, and within a few ordinary steps from all
 * over the run. The functions that gained most are kept. When one rank is slow all the others wait for it as long, so a
 * function that waits comes after one that works, if that explains a good part of the delay. Events outside those steps
 * are only paired, and those after the last are not read. */
#include "iterations/loop.h"

#include "calltree/tree.h"
#include "engine/processes.h"
#include "model/names.h"

enum {
    USUAL_STEPS = 15,
    USUAL = TMILL_MAX_EXPLAINED, /* the slot of the ordinary steps, after those of the outliers */
    LEAST_PART = 10,             /* A difference is at least this part of the step's delay, */
    CAUSE_PART = 4               /* and this part to come before those that wait. */
};

typedef struct {
    int64_t start, end;
    uint32_t slot;
} explained_window;

typedef struct {
    const tmill__selection *selection;
    const tmill__id_map *aliases;
    tmill__iterations *iterations;
    tmill__processes processes;
    explained_window windows[TMILL_MAX_EXPLAINED + USUAL_STEPS]; /* by time */
    uint32_t window_count, usual_count;
    uint64_t next_usual; /* the first step that may be the next ordinary one */
    pthread_mutex_t lock;
} explainer;

typedef struct {
    uint32_t region, slot;
    int64_t time;
    uint64_t calls;
} function_sum;

/* The state of one location. */
typedef struct {
    const explainer *explainer;
    uint32_t window;
    uint32_t active_slots; /* a bit for each in which it had an event */
    int64_t now;
    TMILL_ARRAY(function_sum) sums;
    tmill__map places; /* of the sums, by slot and region */
    bool has_started, failed;
} step_sums;

static void charge(step_sums *self, uint32_t region, int64_t until, unsigned calls) {
    const explainer *shared = self->explainer;
    const uint32_t slot = shared->windows[self->window].slot;
    region = tmill__id_map_get(&shared->iterations->markers, region) != TMILL_ABSENT
                 ? TMILL_STEP_MARKER
                 : tmill__canonical_region(shared->aliases, region);
    uint32_t place = tmill__map_get(&self->places, tmill__child_key(slot, region));
    if (place == TMILL_ABSENT) {
        place = (uint32_t)self->sums.count;
        self->failed |= !TMILL_PUSH(self->sums, (function_sum){.region = region, .slot = slot}) ||
                        !tmill__map_put(&self->places, tmill__child_key(slot, region), place);
        if (self->failed) return;
    }
    self->sums.at[place].time += TMILL_MAX(until - self->now, 0);
    self->sums.at[place].calls += calls;
    self->now = TMILL_MAX(self->now, until);
}

static void enter(void *job, tmill__frame *frame, uint32_t i) {
    charge(job, frame[-1].region, (int64_t)frame->start, 0);
    charge(job, frame->region, (int64_t)frame->start, 1);
}

static void leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    charge(job, frame->region, (int64_t)time, 0);
}

static int64_t on_clock_of(const explainer *self, const tmill__location *location, int64_t time) {
    const tmill__correction *corrections = self->iterations->corrections;
    return corrections ? tmill__as_recorded(&corrections[location->index], time) : time;
}

static uint32_t first_at(const tmill__batch *batch, uint32_t from, int64_t time) {
    while (from < batch->count && (int64_t)batch->time[from] < time) from++;
    return from;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *state, tmill__batch *batch) {
    const explainer *shared = *(explainer **)worker;
    step_sums *self = state->job_state;
    tmill__pairer *pairer = &state->pairer;
    tmill_status status = TMILL_OK;
    self->explainer = shared;
    pairer->frames.at[0].region = TMILL_NONE32;
    if (!batch->count || self->window == shared->window_count) return TMILL_OK;
    if (!self->has_started) self->now = tmill__time_ns(&shared->selection->trace->clock, batch->time[0]);
    self->has_started = true;
    if (tmill__time_ns(&shared->selection->trace->clock, batch->time[batch->count - 1]) <
            on_clock_of(shared, state->location, shared->windows[self->window].start) &&
        tmill__pair_if_tidy(pairer, batch))
        return TMILL_OK;
    tmill__location_to_ns(state, batch);
    for (uint32_t at = 0; status == TMILL_OK && at < batch->count && self->window < shared->window_count;) {
        const explained_window *window = &shared->windows[self->window];
        const int64_t start = on_clock_of(shared, state->location, window->start),
                      end = on_clock_of(shared, state->location, window->end);
        const uint32_t first = first_at(batch, at, start), after = first_at(batch, first, end);
        status = tmill__pair(pairer, batch, at, first, NULL, tmill__skip_event, tmill__skip_leave, tmill__skip_event,
                             task->err);
        self->now = TMILL_MAX(self->now, start);
        self->active_slots |= (uint32_t)(after > first) << window->slot;
        if (status == TMILL_OK)
            status = tmill__pair(pairer, batch, first, after, self, enter, leave, tmill__skip_event, task->err);
        at = after;
        if (at < batch->count) charge(self, tmill__pairer_top(pairer)->region, end, 0), self->window++;
    }
    state->over |= self->window == shared->window_count;
    return self->failed ? tmill__no_memory(task->err) : status;
}

static bool is_waiting(const explainer *self, uint32_t region) {
    const tmill__defs *defs = &self->selection->trace->defs;
    tmill__spare spare;
    if (region == TMILL_NONE32) return false;
    if (region == TMILL_STEP_MARKER) region = self->iterations->marker_region;
    const tmill__region_class class = tmill__classify_region(defs, region);
    return (class.use != TMILL_USEFUL && class.kind != TMILL_IN_MPI_IO) ||
           (class.category == TMILL_CATEGORY_GPU &&
            strstr(tmill__name(defs, TMILL_IS_REGION, region, spare), "Synchronize"));
}

static bool comes_before(const tmill__step_difference *a, const tmill__step_difference *b, int64_t delay) {
    const bool a_is_cause = !a->is_waiting && a->extra >= delay / CAUSE_PART,
               b_is_cause = !b->is_waiting && b->extra >= delay / CAUSE_PART;
    if (a_is_cause != b_is_cause) return a_is_cause;
    if (a->extra != b->extra) return a->extra > b->extra;
    return a->location != b->location ? a->location < b->location : a->region < b->region;
}

/* Keeps the first few, with each function once. The result does not depend on the order in which they come. */
static void add_difference(tmill__outlier *outlier, tmill__step_difference added, int64_t delay) {
    tmill__step_difference *list = outlier->differences;
    uint32_t at = 0;
    while (at < outlier->difference_count && list[at].region != added.region) at++;
    if (at == TMILL_MAX_DIFFERENCES) at--;
    if (at == outlier->difference_count)
        outlier->difference_count++;
    else if (!comes_before(&added, &list[at], delay))
        return;
    for (; at && comes_before(&added, &list[at - 1], delay); at--) list[at] = list[at - 1];
    list[at] = added;
}

/* A thread that sleeps through a step gains as much as the step does, and so does a worker or a stream between calls.
 */
static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *state) {
    explainer *shared = *(explainer **)worker;
    const step_sums *self = state->job_state;
    const uint32_t location = (uint32_t)state->location->index;
    const bool is_main = tmill__kind_of_location(state->location->def) == TMILL_CPU_LOCATION &&
                         (location == shared->iterations->location ||
                          tmill__main_thread(&shared->processes, shared->processes.of[location])->index == location);
    for (size_t i = 0; i < self->sums.count; i++) {
        const function_sum *sum = &self->sums.at[i];
        if (sum->slot == USUAL || !(self->active_slots >> sum->slot & 1)) continue;
        if (sum->region == TMILL_NONE32 && (!is_main || !state->pairer.entered)) continue;
        const uint32_t place = tmill__map_get(&self->places, tmill__child_key(USUAL, sum->region));
        const function_sum usual = place == TMILL_ABSENT ? (function_sum){0} : self->sums.at[place];
        tmill__outlier *outlier = &shared->iterations->outliers.at[sum->slot];
        const int64_t delay = outlier->step.end - outlier->step.start - shared->iterations->median;
        const int64_t usual_time = usual.time / shared->usual_count, extra = sum->time - usual_time;
        if (extra <= delay / LEAST_PART) continue;
        const tmill__step_difference difference = {sum->region,
                                                   location,
                                                   extra,
                                                   usual_time,
                                                   sum->calls,
                                                   (double)usual.calls / shared->usual_count,
                                                   is_waiting(shared, sum->region)};
        pthread_mutex_lock(&shared->lock);
        add_difference(outlier, difference, delay);
        pthread_mutex_unlock(&shared->lock);
    }
    return TMILL_OK;
}

static void free_state(void *state) {
    step_sums *self = state;
    free(self->sums.at);
    tmill__map_free(&self->places);
}

/* At least half of the steps are within the deviation of the median. The last is left out, as its end is a guess. */
static tmill_status add_if_usual(void *context, uint64_t number, tmill__step step, tmill_error *err) {
    explainer *self = context;
    const tmill__iterations *iterations = self->iterations;
    if (number < self->next_usual || self->usual_count == USUAL_STEPS ||
        (number + 1 == iterations->total && self->usual_count) ||
        llabs(step.end - step.start - iterations->median) > iterations->deviation + 1)
        return TMILL_OK;
    self->windows[self->window_count++] = (explained_window){step.start, step.end, USUAL};
    self->usual_count++;
    self->next_usual = number + iterations->count / USUAL_STEPS;
    return TMILL_OK;
}

tmill_status tmill__explain_outliers(const tmill__run *run, const tmill__id_map *aliases, tmill__iterations *iterations,
                                     tmill_error *err) {
    explainer self = {
        .selection = run->selection, .aliases = aliases, .iterations = iterations, .lock = PTHREAD_MUTEX_INITIALIZER};
    const tmill__job job = {.state_size = sizeof(step_sums), .free_state = free_state, .feed = feed, .finish = finish};
    const tmill__trace *trace = run->selection->trace;
    tmill__locations locations = {0};
    if (!iterations->outliers.count) return TMILL_OK;
    for (uint32_t i = 0; i < iterations->outliers.count && i < TMILL_MAX_EXPLAINED; i++)
        self.windows[self.window_count++] =
            (explained_window){iterations->outliers.at[i].step.start, iterations->outliers.at[i].step.end, i};
    tmill_status status =
        tmill__visit_steps(iterations, iterations->first, iterations->count, add_if_usual, &self, err);
    qsort(self.windows, self.window_count, sizeof *self.windows, tmill__by_signed);
    bool ok = tmill__processes_find(&self.processes, trace);
    /* The selection's own locations may be narrowed to its window. */
    for (size_t i = 0; ok && i < run->selection->locations.count; i++) {
        const tmill__location *location = &trace->locations.at[run->selection->locations.at[i]->index];
        if (tmill__kind_of_location(location->def) != TMILL_METRICS_LOCATION) ok = TMILL_PUSH(locations, location);
    }
    if (status == TMILL_OK && !ok) status = tmill__no_memory(err);
    if (status == TMILL_OK && self.usual_count)
        status = tmill__scan_quietly(run, locations.at, locations.count, job, &self, err);
    tmill__processes_free(&self.processes);
    free(locations.at);
    return status;
}
