/* The waits between hosts and streams.
 *
 * There are four. A synchronisation waits for the last work that ends during it. A stream that has run dry waits for
 * the launch of its next work. If that was launched well before, and began when another stream of the device finished,
 * it is taken to have waited for that too. And a thread that takes over the launches of a stream, as PyTorch's backward
 * pass does, is taken to have waited for the thread before it.
 *
 * One sweep reads a process's work and synchronisations by their starts. It keeps the work that is still running, and
 * the last that has ended. A stream also gets a new timeline, in which its work is under the call paths of the
 * launches, and its collectives get the call paths of their kernels. */
#include "analysis/devices.h"

enum {
    KERNELS_NAME = TMILL_CALL_NAMES - 1, /* among the names of collectives without records */
    LAUNCH_LATENCY = 20000, /* ns; work that starts this soon after its launch was held up by nothing else */
    MOST_CANDIDATES = 64    /* for the work that a call or a stream waited for */
};

typedef struct {
    int64_t start, end;
    int64_t launch_start;
    uint64_t launch_place; /* TMILL_NONE64 if it has no launch */
    uint32_t location, node, launcher;
} seen_work;

typedef struct {
    tmill__gpu_call call;
    int64_t due; /* when the sweep has seen all work that it can have waited for */
} open_sync;

typedef struct {
    bool has_begun;
    int64_t busy_until;     /* for a thread: when its latest synchronisation is due */
    uint32_t node;          /* of its latest work */
    tmill__gpu_call launch; /* its latest */
    int64_t launcher_since; /* when the thread of that took over */
    tmill__match_spool timeline;
    tmill__op_rewriter *ops; /* NULL if it has no collective */
} swept_location;

typedef struct {
    tmill__analysis *analysis;
    tmill__devices *devices;
    const tmill__timed_spool *syncs;
    tmill__timed_reader sync_reader;
    tmill__gpu_call next_sync;
    TMILL_ARRAY(open_sync) open;    /* the first to be due last */
    TMILL_ARRAY(seen_work) running; /* the first to end last */
    seen_work ended[MOST_CANDIDATES];
    uint64_t ended_count;
    tmill__map places; /* of the process's locations */
    swept_location *locations;
    tmill__map known_paths;
    uint32_t gap_node;
} wait_finder;

static swept_location *swept(const wait_finder *self, uint32_t location) {
    return &self->locations[tmill__map_get(&self->places, location)];
}

static void correct_call(const wait_finder *self, tmill__gpu_call *call) {
    call->start = tmill__on_common_clock(self->analysis, call->location, call->start);
    call->end = tmill__on_common_clock(self->analysis, call->location, call->end);
}

/* A wait that ends before the last one of its spool, as where launches overtake each other, is left out. */
static void add_wait(wait_finder *self, tmill__timed_spool *spool, const tmill__device_wait *wait) {
    const int64_t end = tmill__end_of_wait(wait);
    if (wait->time <= wait->enter || wait->location == wait->late || (spool->count && end < spool->latest)) return;
    uint64_t values[TMILL_DEVICE_WAIT_VALUES] = {(uint64_t)end,
                                                 (uint64_t)(end - wait->enter),
                                                 (uint64_t)(wait->time - end),
                                                 (uint64_t)(wait->leave - end),
                                                 wait->location,
                                                 wait->node,
                                                 wait->late,
                                                 (uint64_t)wait->late_node << 8 | wait->state};
    tmill__write_timed(&self->devices->launches.store, spool, values, TMILL_DEVICE_WAIT_VALUES);
    self->devices->locations[wait->location].synchronises |= wait->state == TMILL_WAIT_DEVICE;
}

static void end_work_by(wait_finder *self, int64_t time) {
    while (self->running.count && self->running.at[self->running.count - 1].end <= time)
        self->ended[self->ended_count++ % MOST_CANDIDATES] = self->running.at[--self->running.count];
}

/* The work that ended this many before the last, or NULL. */
static const seen_work *ended_work(const wait_finder *self, uint64_t age) {
    return age < TMILL_MIN(self->ended_count, MOST_CANDIDATES)
               ? &self->ended[(self->ended_count - 1 - age) % MOST_CANDIDATES]
               : NULL;
}

/* The clocks of a host and its device disagree a little, so the call's end is taken 1% later. */
static int64_t latest_end(const tmill__gpu_call *sync) { return sync->end + (sync->end - sync->start) / 100; }

static void link_sync(wait_finder *self, const tmill__gpu_call *call) {
    const seen_work *found = NULL, *work = NULL;
    for (uint64_t age = 0; (work = ended_work(self, age)) && work->end > call->start; age++) {
        const bool is_own = work->launch_place == call->place;
        if (work->start >= call->end || work->end > latest_end(call) ||
            (work->launch_place != TMILL_NONE64 && work->launch_start > call->start &&
             work->launcher != call->location) ||
            (call->role == TMILL_STREAM_SYNC && call->stream != TMILL_ABSENT && call->stream != work->location))
            continue;
        if (!found || is_own) found = work;
        if (is_own || call->role != TMILL_BLOCKING_COPY) break;
    }
    if (found)
        add_wait(self, &self->devices->locations[call->location].waits,
                 &(tmill__device_wait){call->start, found->end, call->end, call->location, call->node, found->location,
                                       found->node, TMILL_WAIT_DEVICE});
}

static void link_syncs_before(wait_finder *self, int64_t time) {
    while (self->open.count && self->open.at[self->open.count - 1].due < time) {
        const open_sync *sync = &self->open.at[--self->open.count];
        end_work_by(self, sync->due);
        link_sync(self, &sync->call);
    }
}

/* A thread's synchronisations are due in their order. */
static void open_next_sync(wait_finder *self) {
    swept_location *thread = swept(self, self->next_sync.location);
    const int64_t due = latest_end(&self->next_sync);
    thread->busy_until = thread->has_begun ? TMILL_MAX(thread->busy_until, due) : due;
    thread->has_begun = true;
    if (!tmill__analysis_check(self->analysis, TMILL_RESERVE(self->open, 1))) return;
    size_t at = self->open.count++;
    for (; at && self->open.at[at - 1].due <= thread->busy_until; at--) self->open.at[at] = self->open.at[at - 1];
    self->open.at[at] = (open_sync){self->next_sync, thread->busy_until};
}

static void read_sync(wait_finder *self) {
    self->next_sync = tmill__read_gpu_call(self->syncs, &self->sync_reader);
    if (self->next_sync.role) correct_call(self, &self->next_sync);
}

/* MPI's own use of a GPU is part of the MPI call. */
static void sweep_to(wait_finder *self, int64_t time) {
    for (; self->next_sync.role && self->next_sync.start < time; read_sync(self)) {
        link_syncs_before(self, self->next_sync.start);
        if (!self->next_sync.is_in_mpi) open_next_sync(self);
    }
    link_syncs_before(self, time);
    end_work_by(self, time);
}

/* The last work on another stream of the device that ended after `time`, or NULL. */
static const seen_work *find_predecessor(const wait_finder *self, uint32_t stream, int64_t time) {
    const seen_work *work = NULL;
    for (uint64_t age = 0; (work = ended_work(self, age)) && work->end > time; age++)
        if (work->location != stream && self->devices->of[work->location] == self->devices->of[stream]) return work;
    return NULL;
}

static void link_start(wait_finder *self, const tmill__device_work *work, const tmill__gpu_call *launch,
                       int64_t free_since) {
    tmill__device_wait wait = {free_since, free_since, 0, work->location, self->gap_node, .state = TMILL_IDLE_DEVICE};
    /* A blocking copy that was called while its stream was busy is in the queue already. */
    if (launch && (launch->role != TMILL_BLOCKING_COPY || launch->start > free_since))
        wait.time = TMILL_MAX(TMILL_MIN(launch->end, work->start), free_since);
    const int64_t ready =
        launch && launch->role == TMILL_BLOCKING_COPY ? TMILL_MAX(launch->start, free_since) : wait.time;
    const seen_work *before =
        work->start - ready > LAUNCH_LATENCY ? find_predecessor(self, work->location, ready + LAUNCH_LATENCY) : NULL;
    tmill__timed_spool *waits = &self->devices->locations[work->location].waits;
    if (launch && !launch->is_in_mpi) {
        wait.leave = wait.time = before ? ready : wait.time;
        wait.late = launch->location;
        wait.late_node = launch->node;
        add_wait(self, waits, &wait);
        wait.enter = wait.time;
    }
    if (!before) return;
    wait.leave = wait.time = TMILL_MIN(before->end, work->start);
    wait.late = before->location;
    wait.late_node = before->node;
    add_wait(self, waits, &wait);
}

static void link_handover(wait_finder *self, uint32_t stream, swept_location *own, const tmill__gpu_call *launch) {
    const tmill__gpu_call *before = &own->launch;
    const tmill__location_ops *ops = self->analysis->index.locations;
    if (before->role && before->location != launch->location && before->end <= launch->start &&
        !ops[before->location].is_worker && !ops[launch->location].is_worker)
        add_wait(self, &self->devices->locations[stream].handovers,
                 &(tmill__device_wait){own->launcher_since, before->end, before->end, launch->location, 0,
                                       before->location, before->node, TMILL_WAIT_LAUNCHER});
    if (!before->role || before->location != launch->location) own->launcher_since = launch->start;
    own->launch = *launch;
}

/* A recorded collective belongs to the last work that began before it. */
static void copy_collectives_before(swept_location *own, int64_t time) {
    for (; own->ops->has_next && own->ops->next.enter < time; tmill__copy_next_op(own->ops))
        if (own->node) own->ops->next.node = own->node;
}

static void add_collective(wait_finder *self, const seen_work *work, tmill__op_rewriter *out) {
    tmill__location_ops *ops = &self->analysis->index.locations[work->location];
    if (!ops->calls_by_name) ops->calls_by_name = calloc(TMILL_CALL_NAMES, sizeof *ops->calls_by_name);
    if (!tmill__analysis_check(self->analysis, ops->calls_by_name)) return;
    ops->calls_by_name[KERNELS_NAME]++;
    tmill__put_op(out, &(tmill__sync_op){.time = work->end,
                                         .enter = work->start,
                                         .leave = work->end,
                                         .node = work->node,
                                         .comm = TMILL_NONE32,
                                         .peer = TMILL_NONE32,
                                         .tag = KERNELS_NAME,
                                         .flags = TMILL_ENDS_CALL | TMILL_CAN_WAIT | TMILL_BY_NAME,
                                         .kind = TMILL_COLLECTIVE,
                                         .operation = TMILL_COLLECTIVE_BY_STATE + TMILL_WAIT_NXN});
}

static void add_running(wait_finder *self, const seen_work *work) {
    if (!tmill__analysis_check(self->analysis, TMILL_RESERVE(self->running, 1))) return;
    size_t at = self->running.count++;
    for (; at && self->running.at[at - 1].end <= work->end; at--) self->running.at[at] = self->running.at[at - 1];
    self->running.at[at] = *work;
}

/* Where work overlaps on one stream, the timeline has the one that began first. */
static void follow_work(wait_finder *self, const tmill__device_work *work, const tmill__gpu_call *launch,
                        bool is_collective) {
    tmill__analysis *analysis = self->analysis;
    tmill__location_ops *ops = &analysis->index.locations[work->location];
    swept_location *own = swept(self, work->location);
    const uint32_t node =
        tmill__path_child(&analysis->paths, &self->known_paths, launch ? launch->node : 0, work->region);
    if (!tmill__analysis_check(analysis, node && !(node >> TMILL_NODE_BITS))) return;
    const seen_work seen = {
        work->start,    work->end, launch ? launch->start : 0,   launch ? launch->place : TMILL_NONE64,
        work->location, node,      launch ? launch->location : 0};
    if (!own->has_begun)
        ops->first = own->busy_until = launch ? TMILL_MIN(analysis->run.from, work->start) : work->start;
    own->has_begun = true;
    if (!own->ops && (is_collective || ops->op_count))
        own->ops = tmill__start_rewriting(&analysis->index, work->location);
    if (own->ops) copy_collectives_before(own, work->start);
    if (own->ops && is_collective) add_collective(self, &seen, own->ops);
    own->node = node;
    if (launch) self->devices->locations[launch->location].drives = true;
    if (launch && !launch->is_in_mpi) link_handover(self, work->location, own, launch);
    if (work->start > own->busy_until) {
        link_start(self, work, launch, own->busy_until);
        tmill__add_stretch(&analysis->index.store, &own->timeline, self->gap_node,
                           (uint64_t)(work->start - own->busy_until));
        own->busy_until = work->start;
    }
    if (work->end > own->busy_until) {
        tmill__add_stretch(&analysis->index.store, &own->timeline, node, (uint64_t)(work->end - own->busy_until));
        own->busy_until = work->end;
    }
    add_running(self, &seen);
}

static uint64_t read_place(const tmill__timed_spool *spool, tmill__timed_reader *reader) {
    uint64_t values[TMILL_PLACE_VALUES];
    return tmill__read_timed(spool, reader, values, TMILL_PLACE_VALUES) ? values[0] : TMILL_NONE64;
}

static void sweep(wait_finder *self, uint32_t process) {
    const tmill__timed_spool *collectives = &self->devices->processes[process].collectives;
    tmill__timed_reader places = {0};
    tmill__work_reader reader;
    tmill__device_work work;
    tmill__open_work(&self->devices->launches, process, &reader);
    read_sync(self);
    for (uint64_t place = 0, collective = read_place(collectives, &places);
         tmill__store_is_sound(&self->analysis->index.store) && tmill__read_work(&reader, &work); place++) {
        tmill__gpu_call *launch = tmill__launch_of(&reader, &work);
        const tmill__span span = tmill__work_span(self->analysis, &work);
        work.start = span.from;
        work.end = span.until;
        if (launch) correct_call(self, launch);
        sweep_to(self, work.start);
        tmill__account_work(self->analysis, &work, launch);
        follow_work(self, &work, launch, place == collective);
        if (place == collective) collective = read_place(collectives, &places);
    }
    sweep_to(self, INT64_MAX);
    tmill__close_work(&reader);
    tmill__timed_reader_free(&places);
}

static void finish_location(wait_finder *self, uint32_t location, swept_location *own) {
    tmill__comm_index *index = &self->analysis->index;
    tmill__match_spool_close(&self->devices->launches.store, &self->devices->locations[location].waits.bytes);
    tmill__match_spool_close(&self->devices->launches.store, &self->devices->locations[location].handovers.bytes);
    if (!tmill__runs_device_work(self->analysis, location)) return;
    if (own->ops) copy_collectives_before(own, INT64_MAX);
    tmill__finish_rewriting(own->ops);
    tmill__match_spool_close(&index->store, &own->timeline);
    tmill__match_spool_free(&index->locations[location].timeline);
    index->locations[location].timeline = own->timeline;
    index->locations[location].last = own->busy_until;
}

void tmill__find_device_waits(tmill__analysis *analysis, uint32_t process) {
    const tmill__processes *processes = &analysis->index.processes;
    const tmill__location *const *members = processes->members + processes->list.at[process].first;
    const uint32_t count = processes->list.at[process].count;
    wait_finder self = {analysis, analysis->devices, &analysis->devices->launches.processes.at[process].syncs,
                        .locations = calloc(count, sizeof *self.locations)};
    self.gap_node = tmill__path_child(&analysis->paths, &self.known_paths, 0, TMILL_GAP_REGION);
    bool ok = self.locations && self.gap_node;
    for (uint32_t i = 0; ok && i < count; i++) ok = tmill__map_put(&self.places, members[i]->index, i);
    if (tmill__analysis_check(analysis, ok)) sweep(&self, process);
    for (uint32_t i = 0; ok && i < count; i++) finish_location(&self, (uint32_t)members[i]->index, &self.locations[i]);
    tmill__timed_reader_free(&self.sync_reader);
    tmill__map_free(&self.known_paths);
    tmill__map_free(&self.places);
    free(self.locations);
    free(self.open.at);
    free(self.running.at);
}
