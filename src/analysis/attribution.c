/* The second pass: the time between two events goes to the call path that was innermost. */
#include "analysis/attribution.h"

/* What the loop keeps in registers. The attributor has its own copies, which only the slow steps use. */
typedef struct {
    tmill__attributor *self;
    const tmill__batch *batch;
    tmill__open_path *paths;
    uint32_t *touched, *guess;
    int64_t now, next_cut;
    uint64_t counting; /* 1 if calls that end now are in the histograms */
    bool follows_teams;
} looping;

TMILL_INLINE void store(const looping *loop) {
    loop->self->lane->now = loop->now;
    loop->self->touched.count = (size_t)(loop->touched - loop->self->touched.at);
}

TMILL_INLINE void load(looping *loop) {
    const tmill__attributor *self = loop->self;
    loop->paths = self->paths.at;
    loop->touched = self->touched.at + self->touched.count;
    loop->now = self->lane->now;
    loop->next_cut = self->lane->next_cut;
    loop->counting = self->lane->watching >> TMILL_WATCH_WINDOW & self->analysis->threads[self->location].selected;
}

TMILL_INLINE tmill__open_path *advance(looping *loop, uint32_t node, int64_t time) {
    if (TMILL_UNLIKELY(time > loop->next_cut)) {
        store(loop);
        tmill__pass_cuts(loop->self, node, time);
        load(loop);
    }
    tmill__open_path *path = &loop->paths[node];
    *loop->touched = node;
    loop->touched += !path->pending;
    path->pending += (uint64_t)(time - loop->now);
    loop->now = time;
    return path;
}

/* Node 0 after a failure. */
static __attribute__((noinline)) uint32_t find_child(tmill__attributor *self, uint32_t *guess, uint32_t parent,
                                                     uint32_t region) {
    if (!parent) parent = self->lane->root;
    uint32_t node = self->failed ? 0 : tmill__path_child(&self->analysis->paths, &self->known_paths, parent, region);
    *guess = node; /* before the paths can move */
    if (node >= self->paths.count) tmill__learn_paths(self);
    if (self->failed) return 0;
    self->paths.at[node].region = region;
    return node;
}

TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    looping *loop = job;
    advance(loop, frame[-1].user, (int64_t)frame->start);
    uint32_t node = *loop->guess;
    if (TMILL_UNLIKELY(!node || loop->paths[node].region != frame->region)) {
        node = find_child(loop->self, loop->guess, frame[-1].user, frame->region);
        loop->paths = loop->self->paths.at;
    }
    frame->user = node;
    loop->guess = &loop->paths[node].first_guess;
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    looping *loop = job;
    tmill__open_path *path = advance(loop, frame->user, (int64_t)time);
    const uint64_t duration = time - frame->start;
    path->calls.count++;
    path->calls.sum += duration;
    path->calls.least = TMILL_MIN(path->calls.least, duration);
    path->durations[tmill__bit_width(duration)] += loop->counting;
    loop->guess = &path->next_guess;
}

static void follow_team(tmill__attributor *self, bool begins, bool outside_calls) {
    tmill__attributed_lane *lane = self->lane;
    const tmill__location_ops *read = &self->analysis->traffic.lanes[self->location];
    tmill__book(self);
    lane->teams = begins ? lane->teams + 1 : lane->teams - (lane->teams > 0);
    while (begins && lane->next_contact < read->contacts.count) {
        const tmill__contact *contact = &read->contacts.at[lane->next_contact++];
        if (contact->kind != TMILL_TEAM_BEGIN) continue;
        if (outside_calls) lane->root = (uint32_t)contact->bytes;
        return;
    }
}

TMILL_INLINE void guess_first(looping *loop, uint32_t parent) {
    loop->guess = &loop->paths[parent ? parent : loop->self->lane->root].first_guess;
}

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) {
    looping *loop = job;
    if (TMILL_LIKELY(!loop->follows_teams)) return;
    const unsigned kind = loop->batch->kind[i];
    if (kind != TMILL_EV_THREAD_TEAM_BEGIN && kind != TMILL_EV_THREAD_TEAM_END) return;
    advance(loop, frame->user, (int64_t)loop->batch->time[i]);
    store(loop);
    follow_team(loop->self, kind == TMILL_EV_THREAD_TEAM_BEGIN, !frame->user);
    load(loop);
    guess_first(loop, frame->user);
}

/* Makes ready for `events` more events of the location state. False when memory runs out. */
static bool take_up(looping *loop, tmill__location_state *location_state, size_t events) {
    tmill__attributor *self = loop->self;
    self->lane = location_state->job_state;
    self->location = (uint32_t)location_state->location->index;
    tmill__learn_paths(self);
    if (self->failed || !TMILL_RESERVE(self->touched, 2 * events + location_state->pairer.frames.count + 2))
        return false;
    if (!self->lane->started) {
        self->lane->now = self->analysis->traffic.lanes[self->location].first;
        tmill__start_lane(self);
    }
    load(loop);
    guess_first(loop, tmill__pairer_top(&location_state->pairer)->user);
    loop->follows_teams = self->analysis->traffic.lanes[self->location].is_worker;
    return true;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    looping loop = {.self = worker, .batch = batch};
    if (!take_up(&loop, location_state, batch->count)) return tmill__no_memory(task->err);
    tmill__location_to_ns(location_state, batch);
    const int64_t shift = loop.self->analysis->traffic.lanes[loop.self->location].shift;
    for (uint32_t i = 0; shift && i < batch->count; i++) batch->time[i] += (uint64_t)shift;
    looping own = loop; /* whose address stays in this function */
    tmill_status status =
        tmill__pair(&location_state->pairer, batch, 0, batch->count, &own, on_enter, on_leave, on_other, task->err);
    store(&own);
    tmill__book(worker);
    return loop.self->failed ? tmill__no_memory(task->err) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    looping loop = {.self = worker};
    if (!take_up(&loop, location_state, 0)) return tmill__no_memory(task->err);
    const int64_t last = TMILL_MAX(loop.self->analysis->traffic.lanes[loop.self->location].last, loop.now);
    for (size_t depth = tmill__pairer_depth(&location_state->pairer); depth; depth--)
        on_leave(&loop, &location_state->pairer.frames.at[depth], depth, (uint64_t)last, 0, true);
    advance(&loop, 0, last);
    store(&loop);
    tmill__end_lane(worker);
    return loop.self->failed ? tmill__no_memory(task->err) : TMILL_OK;
}

static bool start(void *worker, void *context) {
    *(tmill__attributor *)worker = *(const tmill__attributor *)context;
    return true;
}

static void free_lane(void *state) {
    tmill__attributed_lane *lane = state;
    free(lane->calls.at);
    free(lane->called.at);
    free(lane->spent.at);
    free(lane->spent_in.at);
}

static int by_place(const void *left, const void *right) {
    const tmill__switch *a = left, *b = right;
    return a->location != b->location ? TMILL_ORDER(a->location, b->location) : TMILL_ORDER(a->time, b->time);
}

tmill_status tmill__attribute_time(const tmill__run *run, tmill__analysis *analysis, tmill__watches *watches,
                                   tmill_error *err) {
    static const tmill__job job = {.keeps_state = true,
                                   .worker_size = sizeof(tmill__attributor),
                                   .state_size = sizeof(tmill__attributed_lane),
                                   .start = start,
                                   .stop = tmill__attributor_end,
                                   .free_state = free_lane,
                                   .feed = feed,
                                   .finish = finish};
    tmill__locations chosen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < analysis->trace->locations.count; i++)
        if (tmill__has_calls(&analysis->trace->locations.at[i]))
            ok = TMILL_PUSH(chosen, &analysis->trace->locations.at[i]);
    if (watches->switches.count) qsort(watches->switches.at, watches->switches.count, sizeof(tmill__switch), by_place);
    tmill_status status =
        ok ? tmill__scan_unfiltered(run, &chosen, &job, &(tmill__attributor){.analysis = analysis, .watches = watches},
                                    err)
           : tmill__no_memory(err);
    free(chosen.at);
    return status == TMILL_OK && analysis->paths.tree.failed ? tmill__no_memory(err) : status;
}
