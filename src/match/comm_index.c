/* The scan that fills a comm_index, and the timeline.
 *
 * The time between two events gathers in the call path that was innermost. At each cut, what has gathered is written as
 * one stretch for each path. So a timeline grows with the calls of parallel runtimes, and not with the program's own.
 */
#include "match/collector.h"

#include "engine/overlaps.h"

enum { MOST_CARRIED = 64 }; /* paths whose time may gather over the end of a batch */

typedef struct {
    uint64_t time;                    /* since the last cut */
    uint32_t region;                  /* by which it was last entered */
    uint32_t first_guess, next_guess; /* the paths that were last entered after its enter and after its leave */
    uint32_t slot;                    /* in the statistics */
    tmill__known_call *call;          /* NULL for a region of the program's own */
} gathering_path;

/* One scanning thread's. */
typedef struct tmill__gathered_time {
    tmill__comm_index *index;
    TMILL_ARRAY(gathering_path) paths; /* by node */
    TMILL_ARRAY(uint32_t) touched;     /* the nodes that have time */
    tmill__map known_paths;
    uint32_t *guess;
    tmill__call_counter counter;
} gathered_time;

TMILL_INLINE void put_stretch(tmill__match_spool *timeline, uint32_t label, uint64_t length) {
    const size_t count = timeline->tail.count;
    char *out = timeline->tail.at + count;
    timeline->tail.count = count + sizeof(tmill__stored_stretch);
    memcpy(out, &label, sizeof label);
    memcpy(out + sizeof label, &(uint32_t){(uint32_t)length}, sizeof(uint32_t));
}

static __attribute__((noinline)) void write_any_stretch(tmill__match_store *store, tmill__match_spool *timeline,
                                                        uint32_t label, uint64_t length) {
    if (!tmill__match_spool_room(store, timeline, 2 * sizeof(tmill__stored_stretch))) return;
    if (length >> 32) {
        put_stretch(timeline, label | TMILL_LONG_STRETCH, length >> TMILL_LONG_UNIT_BITS);
        length &= ((uint64_t)1 << TMILL_LONG_UNIT_BITS) - 1;
    }
    put_stretch(timeline, label, length);
}

TMILL_INLINE void write_stretch(tmill__collector *self, uint32_t node, tmill__activity activity, uint64_t length) {
    tmill__match_spool *timeline = &self->out->timeline;
    if (TMILL_LIKELY(!(length >> 32) && tmill__match_spool_has_room(timeline, sizeof(tmill__stored_stretch))))
        put_stretch(timeline, tmill__stretch_label(node, activity), length);
    else
        write_any_stretch(&self->index->store, timeline, tmill__stretch_label(node, activity), length);
}

void tmill__add_stretch(tmill__match_store *store, tmill__match_spool *timeline, uint32_t node, uint64_t length) {
    write_any_stretch(store, timeline, tmill__stretch_label(node, TMILL_OUTSIDE_TEAMS), length);
}

TMILL_INLINE void cut(tmill__collector *self) {
    gathered_time *gathered = self->gathered;
    const tmill__activity activity = self->activity;
    for (size_t i = 0, count = gathered->touched.count; i < count; i++) {
        const uint32_t node = gathered->touched.at[i];
        write_stretch(self, node, activity, gathered->paths.at[node].time);
        gathered->paths.at[node].time = 0;
    }
    gathered->touched.count = 0;
}

TMILL_INLINE void gather(gathered_time *gathered, uint32_t node, uint64_t length) {
    gathering_path *path = &gathered->paths.at[node];
    if (!path->time && length) gathered->touched.at[gathered->touched.count++] = node;
    path->time += length;
}

static void read_cut(tmill__collector *self) {
    const tmill__comm_index *index = self->index;
    const tmill__cuts *cuts = index->cuts ? index->cuts[self->location->index] : NULL;
    uint64_t values[TMILL_CUT_VALUES];
    if (!cuts || !tmill__read_timed(cuts, &self->cuts, values, TMILL_CUT_VALUES))
        self->asked_cut = INT64_MAX;
    else if (index->corrections)
        self->asked_cut = tmill__corrected(&index->corrections[self->location->index], (int64_t)values[0]);
    else
        self->asked_cut = (int64_t)values[0];
}

void tmill__plan_cut(tmill__collector *self) {
    const tmill__filter *filter = self->index->selection->filter;
    tmill__find_activity(self);
    int64_t next = self->is_paused ? self->pause_end : INT64_MAX;
    if (filter->has_from && filter->from_ns > self->now) next = TMILL_MIN(next, filter->from_ns);
    if (filter->has_until && filter->until_ns > self->now) next = TMILL_MIN(next, filter->until_ns);
    while (self->asked_cut <= self->now && self->asked_cut != INT64_MAX) read_cut(self);
    next = TMILL_MIN(next, self->asked_cut);
    self->next_cut = self->is_beginning ? INT64_MIN : next;
}

static __attribute__((noinline)) void pass_cuts(tmill__collector *self, uint32_t node, int64_t time) {
    if (self->is_beginning) tmill__collect_team_begin(self, NULL);
    while (time > self->next_cut) {
        const int64_t until = TMILL_MAX(self->next_cut, self->now);
        gather(self->gathered, node, (uint64_t)(until - self->now));
        self->now = until;
        cut(self);
        self->is_paused &= self->pause_end > until;
        tmill__plan_cut(self);
    }
}

TMILL_INLINE void advance(tmill__collector *self, uint32_t node, int64_t time) {
    if (TMILL_UNLIKELY(time > self->next_cut)) pass_cuts(self, node, time);
    gather(self->gathered, node, (uint64_t)(time - self->now));
    self->now = time;
}

static __attribute__((noinline)) void cut_gathered(tmill__collector *self, uint32_t node, int64_t time) {
    advance(self, node, time);
    cut(self);
}

/* Mostly nothing has gathered since the last cut, and the time is a stretch as it is. */
TMILL_INLINE void advance_and_cut(tmill__collector *self, uint32_t node, int64_t time) {
    if (self->gathered->touched.count || time > self->next_cut) {
        cut_gathered(self, node, time);
    } else if (time != self->now) {
        write_stretch(self, node, self->activity, (uint64_t)(time - self->now));
        self->now = time;
    }
}

void tmill__cut_timeline(tmill__collector *self, uint32_t node, int64_t time) {
    if (self->index->paths) advance_and_cut(self, node, time);
}

void tmill__book_management(tmill__collector *self, uint32_t node, int64_t time) {
    gathered_time *gathered = self->gathered;
    uint64_t length = 0;
    advance(self, node, time);
    if (self->is_paused || self->is_off) return;
    for (size_t i = 0; i < gathered->touched.count; i++) {
        length += gathered->paths.at[gathered->touched.at[i]].time;
        gathered->paths.at[gathered->touched.at[i]].time = 0;
    }
    gathered->touched.count = 0;
    if (length) write_stretch(self, node, TMILL_MANAGING_TEAM, length);
}

static void describe_path(gathered_time *gathered, uint32_t node, uint32_t parent, uint32_t region) {
    const tmill__comm_index *index = gathered->index;
    gathering_path *path = &gathered->paths.at[node];
    path->region = region;
    path->call = tmill__known_call_of(&index->calls, region);
    if (index->statistics) path->slot = tmill__slot_of_call(index->statistics, region, gathered->paths.at[parent].slot);
}

/* Node 0 after a failure. */
static __attribute__((noinline)) uint32_t find_child(gathered_time *gathered, uint32_t parent, uint32_t region) {
    tmill__comm_index *index = gathered->index;
    const uint32_t node = tmill__path_child(index->paths, &gathered->known_paths, parent, region);
    *gathered->guess = node; /* before the paths can move */
    if (!tmill__store_check(&index->store,
                            node && !(node >> TMILL_NODE_BITS) && TMILL_EXTEND(gathered->paths, (size_t)node + 1))) {
        *gathered->guess = 0;
        return 0;
    }
    describe_path(gathered, node, parent, region);
    return node;
}

TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    tmill__collector *self = job;
    gathered_time *gathered = self->gathered;
    uint32_t node = *gathered->guess;
    if (TMILL_UNLIKELY(!node || gathered->paths.at[node].region != frame->region))
        node = find_child(gathered, frame[-1].user, frame->region);
    frame->user = node;
    gathered->guess = &gathered->paths.at[node].first_guess;
    if (self->counts_calls)
        tmill__count_time(&gathered->counter, gathered->paths.at[frame[-1].user].slot, (int64_t)frame->start);
    if (TMILL_UNLIKELY(self->is_beginning)) tmill__collect_team_begin(self, frame);
    if (!gathered->paths.at[node].call) {
        advance(self, frame[-1].user, (int64_t)frame->start);
        return;
    }
    advance_and_cut(self, frame[-1].user, (int64_t)frame->start);
    if (TMILL_UNLIKELY(self->index->calls.has_implicit_tasks))
        tmill__collect_enter(self, frame, tmill__known_call_of(&self->index->calls, frame->region));
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    tmill__collector *self = job;
    gathered_time *gathered = self->gathered;
    gathering_path *path = &gathered->paths.at[frame->user];
    gathered->guess = &path->next_guess;
    if (self->counts_calls) tmill__count_leave(&gathered->counter, path->slot, frame, time);
    if (path->call) {
        advance_and_cut(self, frame->user, (int64_t)time);
        tmill__collect_leave(self, frame, path->call, (int64_t)time);
    } else {
        advance(self, frame->user, (int64_t)time);
    }
    if (TMILL_UNLIKELY(gathered->paths.at[frame[-1].user].call)) {
        cut(self);
        if (!tmill__is_thread_barrier(tmill__known_call_of(&self->index->calls, frame->region)))
            self->last_task_end = (int64_t)time;
    }
}

TMILL_INLINE void on_enter_without_paths(void *job, tmill__frame *frame, uint32_t i) { frame->user = 0; }

TMILL_INLINE void on_leave_without_paths(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i,
                                         bool last) {
    tmill__collector *self = job;
    tmill__known_call *call = tmill__known_call_of(&self->index->calls, frame->region);
    if (call) tmill__collect_leave(self, frame, call, (int64_t)time);
}

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) {
    tmill__collector *self = job;
    if (self->batch->kind[i] != TMILL_EV_METRIC) tmill__collect_record(self, frame, i);
}

static int by_index(const void *left, const void *right) {
    return TMILL_ORDER((*(const tmill__location *const *)left)->index, (*(const tmill__location *const *)right)->index);
}

static bool is_selected(const tmill__selection *selection, const tmill__location *location) {
    const tmill__locations *all = &selection->locations;
    return all->count && bsearch(&location, all->at, all->count, sizeof(tmill__location *), by_index);
}

static void start_location(tmill__collector *self, tmill__comm_index *index, const tmill__location *location) {
    const uint32_t process = index->processes.of[location->index];
    const tmill__process *members = &index->processes.list.at[process];
    tmill__timed_reader_free(&self->cuts);
    *self = (tmill__collector){.index = index,
                               .out = &index->locations[location->index],
                               .location = location,
                               .process = process,
                               .asked_cut = INT64_MIN,
                               .unstored = self->unstored,
                               .calls.calls = self->calls.calls,
                               .teams = self->teams,
                               .carried = self->carried};
    self->unstored.count = self->teams.count = self->carried.count = self->calls.calls.count = 0;
    self->counts_calls = index->statistics && tmill__kind_of_location(location->def) != TMILL_GPU_LOCATION &&
                         is_selected(index->selection, location);
    self->follows_threads =
        index->paths && members->count > 1 &&
        tmill__kind_of_location(index->processes.members[members->first + 1]->def) == TMILL_CPU_LOCATION;
}

/* Makes this thread ready for `events` more events of a location, whose earlier ones another thread may have had. */
static bool take_up(gathered_time *gathered, tmill__location_state *location_state, size_t events) {
    tmill__collector *self = location_state->job_state;
    tmill__pairer *pairer = &location_state->pairer;
    if (!self->out) start_location(self, gathered->index, location_state->location);
    if (!TMILL_RESERVE(pairer->frames, events)) return false; /* so that the frames stay in place */
    if (!TMILL_RESERVE(self->unstored, 1)) return false;
    self->gathered = gathered;
    self->base = pairer->frames.at;
    if (!self->index->paths) return true;
    uint32_t highest = 0;
    for (size_t depth = 1; depth < pairer->frames.count; depth++) highest = TMILL_MAX(highest, self->base[depth].user);
    for (size_t i = 0; i < self->carried.count; i++) highest = TMILL_MAX(highest, self->carried.at[i].node);
    for (size_t i = 0; i < self->teams.count; i++) highest = TMILL_MAX(highest, self->teams.at[i].node);
    highest = TMILL_MAX(highest, self->joined_node);
    if (!TMILL_EXTEND(gathered->paths, (size_t)highest + 1) ||
        !TMILL_RESERVE(gathered->touched, 2 * events + pairer->frames.count + MOST_CARRIED + 2))
        return false;
    for (size_t depth = 1; depth < pairer->frames.count; depth++)
        if (self->base[depth].user)
            describe_path(gathered, self->base[depth].user, self->base[depth - 1].user, self->base[depth].region);
    for (size_t i = 0; i < self->carried.count; i++)
        gather(gathered, self->carried.at[i].node, (uint64_t)self->carried.at[i].length);
    self->carried.count = 0;
    gathered->guess = &gathered->paths.at[tmill__pairer_top(pairer)->user].first_guess;
    return true;
}

static void put_down(gathered_time *gathered, tmill__collector *self) {
    if (gathered->touched.count > MOST_CARRIED || !TMILL_RESERVE(self->carried, MOST_CARRIED)) cut(self);
    for (size_t i = 0; i < gathered->touched.count; i++) {
        gathering_path *path = &gathered->paths.at[gathered->touched.at[i]];
        self->carried.at[self->carried.count++] =
            (tmill__stretch){.node = gathered->touched.at[i], .length = (int64_t)path->time};
        path->time = 0;
    }
    gathered->touched.count = 0;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    tmill__collector *self = location_state->job_state;
    if (!tmill__nest_overlaps(&location_state->pairer, &batch, &location_state->nested) ||
        !take_up(worker, location_state, batch->count))
        return tmill__no_memory(task->err);
    tmill__comm_index *index = self->index;
    self->batch = batch;
    self->first_selected = 0;
    self->end_selected = batch->count;
    while (self->first_selected < batch->count && batch->time[self->first_selected] < index->selection->from)
        self->first_selected++;
    while (self->end_selected && batch->time[self->end_selected - 1] > index->selection->until) self->end_selected--;
    tmill__location_to_ns(location_state, batch);
    if (index->corrections)
        tmill__correct_times(&index->corrections[self->location->index], (int64_t *)batch->time, batch->count);
    if (!self->out->has_events) {
        self->out->has_events = true;
        self->out->first = self->now = (int64_t)batch->time[0];
        tmill__plan_cut(self);
    }
    self->out->last = (int64_t)batch->time[batch->count - 1];
    tmill__pairer *pairer = &location_state->pairer;
    tmill__call_counter *counter = &self->gathered->counter;
    if (self->counts_calls) tmill__resume_counting(counter, &self->calls, (int64_t)batch->time[0]);
    const tmill_status status =
        index->paths ? tmill__pair(pairer, batch, 0, batch->count, self, on_enter, on_leave, on_other, task->err)
                     : tmill__pair(pairer, batch, 0, batch->count, self, on_enter_without_paths, on_leave_without_paths,
                                   on_other, task->err);
    if (index->paths) put_down(worker, self);
    if (self->counts_calls) tmill__store_check(&index->store, tmill__pause_counting(counter, &self->calls));
    return status == TMILL_OK ? tmill__store_status(&index->store, task->err) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    tmill__collector *self = location_state->job_state;
    if (!take_up(worker, location_state, 0)) return tmill__no_memory(task->err);
    tmill__location_ops *out = self->out;
    tmill__frame *frames = location_state->pairer.frames.at;
    tmill__call_counter *counter = &self->gathered->counter;
    if (self->counts_calls) tmill__resume_counting(counter, &self->calls, out->last);
    for (size_t depth = tmill__pairer_depth(&location_state->pairer); depth; depth--)
        (self->index->paths ? on_leave : on_leave_without_paths)(self, &frames[depth], depth, (uint64_t)out->last, 0,
                                                                 true);
    if (self->counts_calls && tmill__store_check(&self->index->store, tmill__pause_counting(counter, &self->calls)))
        tmill__find_contention(self->index->statistics, &self->calls, (uint32_t)self->location->index, out->first,
                               out->last);
    if (out->has_events) {
        tmill__cut_timeline(self, 0, out->last);
        tmill__collect_end(self);
    }
    out->has_calls = location_state->pairer.entered > 0;
    tmill__match_spool_close(&self->index->store, &out->ops);
    tmill__match_spool_close(&self->index->store, &out->timeline);
    self->out = NULL;
    return tmill__store_status(&self->index->store, task->err);
}

static bool start(void *worker, void *index) {
    gathered_time *gathered = worker;
    gathered->index = index;
    return !gathered->index->statistics || tmill__call_counter_start(&gathered->counter, gathered->index->statistics);
}

static void stop(void *worker) {
    gathered_time *gathered = worker;
    tmill__call_counter_stop(&gathered->counter);
    tmill__map_free(&gathered->known_paths);
    free(gathered->paths.at);
    free(gathered->touched.at);
}

static void free_collector(void *state) {
    tmill__collector *self = state;
    tmill__timed_reader_free(&self->cuts);
    free(self->unstored.at);
    free(self->calls.calls.at);
    free(self->teams.at);
    free(self->carried.at);
}

static bool choose_locations(const tmill__comm_index *index, bool all_processes, tmill__locations *chosen) {
    const tmill__locations *selected = &index->selection->locations;
    const tmill__trace *trace = index->selection->trace;
    bool *wanted = calloc(index->processes.list.count + 1, sizeof *wanted), ok = wanted;
    for (size_t i = 0; ok && i < selected->count; i++) wanted[index->processes.of[selected->at[i]->index]] = true;
    for (size_t i = 0; ok && i < trace->locations.count; i++)
        if (tmill__has_calls(&trace->locations.at[i]) && (all_processes || wanted[index->processes.of[i]]))
            ok = TMILL_PUSH(*chosen, &trace->locations.at[i]);
    free(wanted);
    return ok;
}

tmill_status tmill__comm_index_read(const tmill__run *run, bool all_processes, tmill__comm_index *index,
                                    tmill_error *err) {
    static const tmill__job job = {.keeps_state = true,
                                   .worker_size = sizeof(gathered_time),
                                   .state_size = sizeof(tmill__collector),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_collector,
                                   .feed = feed,
                                   .finish = finish};
    tmill__trace *trace = run->selection->trace;
    tmill__locations chosen = {0};
    index->selection = run->selection;
    tmill__store_init(&index->store, trace->locations.count);
    index->locations = calloc(trace->locations.count + 1, sizeof *index->locations);
    const bool ok = index->locations && tmill__processes_find(&index->processes, trace) &&
                    tmill__find_known_calls(&index->calls, &trace->defs) &&
                    choose_locations(index, all_processes, &chosen);
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    const tmill_status status = ok ? tmill__scan_unfiltered(run, &chosen, &job, index, err) : tmill__no_memory(err);
    if (!index->paths) tmill__rewind_diagnostics(&trace->diagnostics, &before);
    free(chosen.at);
    return status;
}

void tmill__comm_index_free(tmill__comm_index *index) {
    if (!index->selection) return;
    for (size_t i = 0; index->locations && i < index->selection->trace->locations.count; i++) {
        tmill__match_spool_free(&index->locations[i].ops);
        tmill__match_spool_free(&index->locations[i].timeline);
        free(index->locations[i].calls_by_name);
    }
    free(index->locations);
    tmill__processes_free(&index->processes);
    tmill__known_calls_free(&index->calls);
    tmill__store_free(&index->store);
    *index = (tmill__comm_index){.paths = index->paths, .corrections = index->corrections, .cuts = index->cuts};
}
