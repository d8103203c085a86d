/* What becomes of the time that has gathered in call paths. */
#include "analysis/attribution.h"

static bool is_watching(const tmill__attributed_lane *lane, unsigned watch) { return lane->watching >> watch & 1; }

static size_t activity_size(const tmill__analysis *analysis) {
    return sizeof(tmill__function_activity) + analysis->bins * sizeof(uint64_t);
}

void tmill__learn_paths(tmill__attributor *self) {
    tmill__paths *paths = &self->analysis->paths;
    pthread_mutex_lock(&paths->lock);
    size_t node = self->paths.count;
    bool ok = TMILL_EXTEND(self->functions, paths->regions.count) &&
              TMILL_EXTEND(self->lane->calls, paths->regions.count) && TMILL_EXTEND(self->times, paths->facts.count) &&
              TMILL_EXTEND(self->paths, paths->facts.count);
    for (; ok && node < self->paths.count; node++) {
        tmill__open_path *path = &self->paths.at[node];
        *path = (tmill__open_path){
            .calls.least = UINT64_MAX, .durations = self->spare_durations, .facts = paths->facts.at[node]};
        tmill__function_activity **activity = &self->functions.at[path->facts.function];
        self->failed |= !*activity && !(*activity = calloc(1, activity_size(self->analysis)));
        if (*activity && path->facts.shown == node) path->durations = (*activity)->durations;
    }
    pthread_mutex_unlock(&paths->lock);
    self->failed |= !ok;
}

static void book_watched(tmill__attributor *self, uint32_t watch, uint32_t node, uint64_t time) {
    const uint64_t key = (uint64_t)watch << 32 | node;
    uint32_t at = tmill__map_get(&self->seen_places, key);
    if (at != TMILL_ABSENT)
        self->seen.at[at].time += time;
    else
        self->failed |= !TMILL_PUSH(self->seen, (tmill__watched){watch, node, time}) ||
                        !tmill__map_put(&self->seen_places, key, (uint32_t)self->seen.count - 1);
}

static void book_calls(tmill__attributor *self, uint32_t function, const tmill__call_totals *calls) {
    tmill__call_totals *own = &self->lane->calls.at[function];
    if (!own->count) self->failed |= !TMILL_PUSH(self->lane->called, function);
    own->least = own->count ? TMILL_MIN(own->least, calls->least) : calls->least;
    own->count += calls->count;
    own->sum += calls->sum;
}

static void book_spent(tmill__attributor *self, uint32_t node, uint64_t time) {
    tmill__attributed_lane *lane = self->lane;
    self->failed |=
        !TMILL_EXTEND(lane->spent, (size_t)node + 1) || (!lane->spent.at[node] && !TMILL_PUSH(lane->spent_in, node));
    if (!self->failed) lane->spent.at[node] += time;
}

static void keep_most(tmill__place *most, tmill__place place) {
    if (place.time > most->time || (place.time == most->time && place.location < most->location)) *most = place;
}

/* A process's first thread works even where no call is recorded. The others work only in calls, and in teams. */
static tmill__use use_outside_calls(const tmill__attributor *self, bool *idle) {
    const tmill__traffic *traffic = &self->analysis->traffic;
    const tmill__process *process = &traffic->processes.list.at[traffic->processes.of[self->location]];
    const bool is_main = traffic->processes.members[process->first]->index == self->location;
    *idle = traffic->lanes[self->location].is_worker && !is_main && !self->lane->teams;
    return is_main ? TMILL_USEFUL : self->lane->teams ? TMILL_USED_BY_THREADING : TMILL_UNUSED;
}

void tmill__book(tmill__attributor *self) {
    const tmill__attributed_lane *lane = self->lane;
    tmill__thread_times *thread = &self->analysis->threads[self->location];
    const bool in_window = is_watching(lane, TMILL_WATCH_WINDOW), shown = in_window && thread->selected;
    const bool counts = in_window && thread->counts, critical = is_watching(lane, TMILL_WATCH_CRITICAL);
    const uint32_t findings = (uint32_t)lane->watching;
    const bool compares = counts && tmill__hides_waits(self->analysis);
    uint64_t used[TMILL_USES] = {0};
    bool idle = false;
    const tmill__use outside = use_outside_calls(self, &idle);
    for (size_t i = 0; i < self->touched.count && !self->failed; i++) {
        const uint32_t node = self->touched.at[i];
        tmill__open_path *path = &self->paths.at[node];
        tmill__path_times *times = &self->times.at[path->facts.shown];
        used[node ? path->facts.use : outside] += path->pending;
        if (counts) times->total = tmill__add_ticks(times->total, path->pending);
        if (compares && path->pending && path->facts.use == TMILL_USEFUL)
            book_spent(self, path->facts.shown, path->pending);
        if (critical) times->critical += path->pending;
        if (shown) self->functions.at[path->facts.function]->bins[lane->bin] += path->pending;
        if (shown && path->calls.count && path->facts.shown == node)
            book_calls(self, path->facts.function, &path->calls);
        for (uint32_t left = path->pending ? findings : 0; left; left &= left - 1)
            book_watched(self, (uint32_t)__builtin_ctz(left), path->facts.shown, path->pending);
        path->pending = 0;
        path->calls = (tmill__call_totals){.least = UINT64_MAX};
    }
    self->touched.count = 0;
    for (size_t use = 0; is_watching(lane, TMILL_WATCH_MEASURED) && !idle && use < TMILL_USES; use++)
        thread->used[use] += used[use];
}

/* Sets what is watched just after `now`, and finds the next cut. */
static void switch_watches(tmill__attributor *self) {
    const tmill__analysis *analysis = self->analysis;
    tmill__attributed_lane *lane = self->lane;
    const tmill__span spans[] = {analysis->window, analysis->measured};
    lane->next_cut = INT64_MAX;
    for (; lane->next_switch < self->watches->switches.count; lane->next_switch++) {
        const tmill__switch *next = &self->watches->switches.at[lane->next_switch];
        if (next->location == self->location && next->time > lane->now) lane->next_cut = next->time;
        if (next->location != self->location || next->time > lane->now) break;
        lane->watching ^= (uint64_t)1 << next->watch;
    }
    for (const tmill__edges *edges = &self->watches->critical[self->location]; lane->edges_passed < edges->count;
         lane->edges_passed++) {
        const int64_t next = edges->at[edges->count - 1 - lane->edges_passed];
        if (next > lane->now) {
            lane->next_cut = TMILL_MIN(lane->next_cut, next);
            break;
        }
        lane->watching ^= (uint64_t)1 << TMILL_WATCH_CRITICAL;
    }
    for (unsigned i = 0; i < TMILL_COUNT(spans); i++) {
        const uint64_t bit = (uint64_t)1 << (TMILL_WATCH_WINDOW + i);
        const bool at_start = lane->now == spans[i].from && !lane->started; /* which counts even if the span is empty */
        const bool inside = at_start || (lane->now >= spans[i].from && lane->now < spans[i].until);
        lane->watching = inside ? lane->watching | bit : lane->watching & ~bit;
        if (inside || lane->now < spans[i].from)
            lane->next_cut = TMILL_MIN(lane->next_cut, inside ? spans[i].until : spans[i].from);
    }
    if (!is_watching(lane, TMILL_WATCH_WINDOW)) return;
    lane->bin = (uint32_t)((lane->now - analysis->window.from) / analysis->bin_length);
    if (lane->bin + 1 < analysis->bins)
        lane->next_cut = TMILL_MIN(lane->next_cut, analysis->window.from + (lane->bin + 1) * analysis->bin_length);
}

void tmill__start_lane(tmill__attributor *self) {
    tmill__attributed_lane *lane = self->lane;
    size_t low = 0, high = self->watches->switches.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (self->watches->switches.at[middle].location < self->location)
            low = middle + 1;
        else
            high = middle;
    }
    *lane = (tmill__attributed_lane){.now = lane->now,
                                     .next_switch = low,
                                     .calls = lane->calls,
                                     .called = lane->called,
                                     .spent = lane->spent,
                                     .spent_in = lane->spent_in};
    switch_watches(self);
    lane->started = true;
}

void tmill__pass_cuts(tmill__attributor *self, uint32_t node, int64_t time) {
    tmill__attributed_lane *lane = self->lane;
    while (time > lane->next_cut) {
        self->paths.at[node].pending += (uint64_t)(lane->next_cut - lane->now);
        self->touched.at[self->touched.count++] = node;
        tmill__book(self);
        lane->now = lane->next_cut;
        switch_watches(self);
    }
}

static void note_contention(tmill__function_activity *activity, double score, uint32_t location) {
    if (score < activity->contention || (score == activity->contention && location > activity->contended)) return;
    activity->contention = score;
    activity->contended = location;
}

/* Pallas's score is the share of a thread's time that it would save if every call were as quick as the quickest. */
void tmill__end_lane(tmill__attributor *self) {
    tmill__attributed_lane *lane = self->lane;
    const tmill__location_ops *events = &self->analysis->traffic.lanes[self->location];
    const int64_t length = tmill__overlap((tmill__span){events->first, events->last}, self->analysis->window);
    tmill__book(self);
    for (size_t i = 0; i < lane->called.count && !self->failed; i++) {
        tmill__call_totals *calls = &lane->calls.at[lane->called.at[i]];
        const uint64_t excess = calls->sum - calls->count * calls->least;
        if (excess && excess <= (uint64_t)length) /* recursion can give more, which means nothing */
            note_contention(self->functions.at[lane->called.at[i]], (double)excess / (double)length, self->location);
        *calls = (tmill__call_totals){0};
    }
    for (size_t i = 0; i < lane->spent_in.count && !self->failed; i++) {
        const uint32_t node = lane->spent_in.at[i];
        keep_most(&self->times.at[node].most, (tmill__place){self->location, node, lane->spent.at[node]});
        lane->spent.at[node] = 0;
    }
    lane->called.count = lane->spent_in.count = 0;
    lane->started = false;
}

/* Takes `own` over, or frees it. */
static void merge_activity(tmill__analysis *analysis, size_t function, tmill__function_activity *own) {
    tmill__function_activity *all = analysis->functions.at[function];
    bool is_active = false;
    for (size_t i = 0; i < analysis->bins; i++) own->time = tmill__add_ticks(own->time, own->bins[i]);
    for (size_t i = 0; i < TMILL_BUCKETS; i++) is_active |= own->durations[i] > 0;
    if (!all && (is_active || own->time)) {
        analysis->functions.at[function] = own;
        return;
    }
    for (size_t i = 0; all && i < analysis->bins; i++) all->bins[i] += own->bins[i];
    for (size_t i = 0; all && i < TMILL_BUCKETS; i++) all->durations[i] += own->durations[i];
    if (all) all->time = tmill__add_ticks(all->time, own->time);
    if (all && own->contention > 0) note_contention(all, own->contention, own->contended);
    free(own);
}

void tmill__attributor_end(void *worker) {
    tmill__attributor *self = worker;
    tmill__analysis *analysis = self->analysis;
    bool ok = !self->failed && TMILL_EXTEND(analysis->functions, self->functions.count) &&
              TMILL_EXTEND(analysis->path_times, self->times.count);
    for (size_t i = 0; i < self->functions.count; i++)
        ok && self->functions.at[i] ? merge_activity(analysis, i, self->functions.at[i]) : free(self->functions.at[i]);
    for (size_t node = 0; ok && node < self->times.count; node++) {
        keep_most(&analysis->path_times.at[node].most, self->times.at[node].most);
        analysis->path_times.at[node].critical += self->times.at[node].critical;
        analysis->path_times.at[node].total =
            tmill__add_ticks(analysis->path_times.at[node].total, self->times.at[node].total);
    }
    for (size_t i = 0; ok && i < self->seen.count; i++) ok = TMILL_PUSH(self->watches->seen, self->seen.at[i]);
    analysis->paths.tree.failed |= !ok;
    tmill__map_free(&self->known_paths);
    tmill__map_free(&self->seen_places);
    void *const arrays[] = {self->paths.at, self->touched.at, self->times.at, self->functions.at, self->seen.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
}
