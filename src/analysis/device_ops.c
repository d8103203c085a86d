/* The waits between hosts and streams, as operations for the replay.
 *
 * There are four. A synchronisation waits for the last work that ends during it. A stream that has run dry waits for
 * the launch of its next work. If that was launched well before, and began when another stream of the device finished,
 * it is taken to have waited for that. And a thread that takes over the launches of a stream, as PyTorch's backward
 * pass does, is taken to have waited for the thread before it.
 *
 * Each wait has a partner without length, on the late location and at the wait's end. Both are merged into the
 * operations that the scan found, once to learn their places and once to write them, so matching has nothing left to
 * do. A stream also gets a new timeline, in which its work is under the call paths of the launches. */
#include "analysis/devices.h"

enum {
    KERNELS_NAME = TMILL_CALL_NAMES - 1, /* among the names of collectives without records */
    LAUNCH_LATENCY = 20000, /* ns; work that starts this soon after its launch was held up by nothing else */
    MOST_CANDIDATES = 64    /* for the work that a call or a stream waited for */
};

typedef struct {
    int64_t enter, time, leave; /* `time` is when the partner came */
    uint32_t location, node;
    uint8_t state; /* of a wait */
    bool is_sound; /* No other operation of its location is under way at its `time`. */
    tmill__op_ref ref;
} device_op;

typedef struct {
    int64_t busy_until;
    const tmill__gpu_call *launch; /* its latest */
    int64_t launcher_since;        /* when the thread of that took over */
    tmill__match_spool timeline;
    TMILL_ARRAY(uint32_t) ops;  /* places in the weaver's */
    TMILL_ARRAY(uint32_t) work; /* places in the process's */
} location_links;

typedef struct {
    tmill__analysis *analysis;
    const tmill__gpu_activity *activity;
    location_links *locations;
    TMILL_ARRAY(device_op) ops;   /* each wait, and then its partner */
    TMILL_ARRAY(uint32_t) by_end; /* the process's work */
    tmill__map known_paths;
    uint32_t gap_node;
    tmill__map inferred; /* see tmill__infer_collectives() */
} weaver;

static uint32_t node_of(weaver *self, const tmill__device_work *work) {
    const tmill__gpu_call *launch = tmill__launch_of(self->activity, work);
    const uint32_t node =
        tmill__path_child(&self->analysis->paths, &self->known_paths, launch ? launch->node : 0, work->region);
    return tmill__analysis_check(self->analysis, node && !(node >> TMILL_NODE_BITS)) ? node : 0;
}

static void add_wait(weaver *self, device_op wait, uint32_t late, uint32_t late_node) {
    const uint32_t place = (uint32_t)self->ops.count;
    const device_op partner = {wait.time, wait.time, wait.time, late, .node = late_node};
    if (wait.time <= wait.enter || wait.location == late) return;
    tmill__analysis_check(self->analysis, place < TMILL_ABSENT - 2 && TMILL_PUSH(self->ops, wait) &&
                                              TMILL_PUSH(self->ops, partner) &&
                                              TMILL_PUSH(self->locations[wait.location].ops, place) &&
                                              TMILL_PUSH(self->locations[late].ops, place + 1));
}

/* MPI's own use of a GPU is part of the MPI call. */
static bool is_programs(const weaver *self, const tmill__gpu_call *call) {
    return call && self->analysis->paths.facts.at[call->node].use != TMILL_USED_BY_MPI;
}

static int by_end(const void *left, const void *right, void *work) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const int64_t first = (int64_t)((const tmill__device_work *)work)[a].end,
                  second = (int64_t)((const tmill__device_work *)work)[b].end;
    return first != second ? TMILL_ORDER(first, second) : TMILL_ORDER(a, b);
}

/* How many of the process's work have ended by `time`. */
static size_t ended_by(const weaver *self, int64_t time) {
    size_t low = 0;
    for (size_t end = self->by_end.count; low < end;) {
        const size_t middle = low + (end - low) / 2;
        if ((int64_t)self->activity->work.at[self->by_end.at[middle]].end <= time)
            low = middle + 1;
        else
            end = middle;
    }
    return low;
}

/* The clocks of a host and its device disagree a little, so the call's end is taken 1% later. */
static void link_sync(weaver *self, const tmill__gpu_call *call) {
    const int64_t start = (int64_t)call->start, end = (int64_t)call->end;
    const tmill__device_work *found = NULL;
    for (size_t at = ended_by(self, end + (end - start) / 100), tries = MOST_CANDIDATES; at-- && tries--;) {
        const tmill__device_work *work = &self->activity->work.at[self->by_end.at[at]];
        const tmill__gpu_call *launch = tmill__launch_of(self->activity, work);
        if ((int64_t)work->end <= start) break;
        if ((int64_t)work->start >= end ||
            (launch && (int64_t)launch->start > start && launch->location != call->location) ||
            (call->role == TMILL_STREAM_SYNC && call->stream != TMILL_ABSENT && call->stream != work->location))
            continue;
        if (!found || launch == call) found = work;
        if (launch == call || call->role != TMILL_BLOCKING_COPY) break;
    }
    if (found)
        add_wait(self,
                 (device_op){start, (int64_t)found->end, end, call->location, call->node, .state = TMILL_WAIT_DEVICE},
                 found->location, node_of(self, found));
}

/* The last work on another stream of the device that ended in `span`, or NULL. */
static const tmill__device_work *find_predecessor(const weaver *self, uint32_t stream, tmill__span span) {
    const uint32_t *device_of = self->analysis->devices->of;
    for (size_t at = ended_by(self, span.until), tries = MOST_CANDIDATES; at-- && tries--;) {
        const tmill__device_work *work = &self->activity->work.at[self->by_end.at[at]];
        if ((int64_t)work->end <= span.from) break;
        if (work->location != stream && device_of[work->location] == device_of[stream]) return work;
    }
    return NULL;
}

static void link_start(weaver *self, const tmill__device_work *work, const tmill__gpu_call *launch,
                       int64_t free_since) {
    const int64_t start = (int64_t)work->start;
    device_op wait = {free_since, free_since, 0, work->location, self->gap_node, .state = TMILL_IDLE_DEVICE};
    /* A blocking copy that was called while its stream was busy is in the queue already. */
    if (launch && (launch->role != TMILL_BLOCKING_COPY || (int64_t)launch->start > free_since))
        wait.time = TMILL_MAX(TMILL_MIN((int64_t)launch->end, start), free_since);
    const int64_t ready =
        launch && launch->role == TMILL_BLOCKING_COPY ? TMILL_MAX((int64_t)launch->start, free_since) : wait.time;
    const tmill__device_work *before =
        start - ready > LAUNCH_LATENCY
            ? find_predecessor(self, work->location, (tmill__span){ready + LAUNCH_LATENCY, start})
            : NULL;
    if (before) wait.time = (int64_t)before->end;
    wait.leave = wait.time;
    if (before)
        add_wait(self, wait, before->location, node_of(self, before));
    else if (is_programs(self, launch))
        add_wait(self, wait, launch->location, launch->node);
}

static void link_handover(weaver *self, location_links *stream, const tmill__gpu_call *launch) {
    const tmill__gpu_call *before = stream->launch;
    const tmill__location_ops *ops = self->analysis->index.locations;
    stream->launch = launch;
    if (before && before->location == launch->location) return;
    if (before && (int64_t)before->end <= (int64_t)launch->start && !ops[before->location].is_worker &&
        !ops[launch->location].is_worker)
        add_wait(self,
                 (device_op){stream->launcher_since, (int64_t)before->end, (int64_t)before->end, launch->location,
                             .state = TMILL_WAIT_LAUNCHER},
                 before->location, before->node);
    stream->launcher_since = (int64_t)launch->start;
}

/* Where work overlaps on one stream, the timeline has the one that began first. */
static void follow_work(weaver *self, uint32_t place) {
    tmill__analysis *analysis = self->analysis;
    const tmill__device_work *work = &self->activity->work.at[place];
    const tmill__gpu_call *launch = tmill__launch_of(self->activity, work);
    const tmill__span span = tmill__work_span(work);
    location_links *own = &self->locations[work->location];
    if (!own->work.count)
        analysis->index.locations[work->location].first = own->busy_until =
            launch ? TMILL_MIN(analysis->run.from, span.from) : span.from;
    tmill__analysis_check(analysis, TMILL_PUSH(own->work, place));
    if (is_programs(self, launch)) link_handover(self, own, launch);
    if (span.from > own->busy_until) {
        link_start(self, work, launch, own->busy_until);
        tmill__add_stretch(&analysis->index.store, &own->timeline, self->gap_node,
                           (uint64_t)(span.from - own->busy_until));
        own->busy_until = span.from;
    }
    if (span.until <= own->busy_until) return;
    tmill__add_stretch(&analysis->index.store, &own->timeline, node_of(self, work),
                       (uint64_t)(span.until - own->busy_until));
    own->busy_until = span.until;
}

/* At one time, a wait ends before its location is another's partner. */
static int by_time(const void *left, const void *right, void *ops) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const device_op *first = (const device_op *)ops + a, *second = (const device_op *)ops + b;
    const int64_t early = TMILL_MIN(first->time, first->leave), late = TMILL_MIN(second->time, second->leave);
    return early != late ? TMILL_ORDER(early, late) : a % 2 != b % 2 ? TMILL_ORDER(a % 2, b % 2) : TMILL_ORDER(a, b);
}

static bool is_real_wait(const device_op *wait) {
    return wait[0].is_sound && wait[1].is_sound && wait->enter < TMILL_MIN(wait->time, wait->leave);
}

static tmill__sync_op as_sync_op(const weaver *self, uint32_t place) {
    const device_op *own = &self->ops.at[place];
    const bool waits = is_real_wait(&self->ops.at[place & ~1U]);
    tmill__sync_op op = {.time = TMILL_MIN(own->time, own->leave),
                         .enter = own->enter,
                         .leave = own->leave,
                         .node = own->node,
                         .comm = TMILL_NONE32,
                         .flags = TMILL_ENDS_CALL,
                         .kind = TMILL_DEVICE_LINK,
                         .operation = own->state};
    if (place % 2) op.waiters = waits;
    if (place % 2 || !waits) return op;
    op.partner = own[1].ref;
    op.overrun = (uint64_t)(own->time - op.time);
    return op;
}

typedef struct {
    tmill__match_spool spool;
    uint64_t count;
    tmill__op_coder coder;
    int64_t leave; /* of the latest operation */
    bool writes;
} op_writer;

static void put(weaver *self, op_writer *out, const tmill__sync_op *op) {
    char *room =
        out->writes ? tmill__match_spool_room(&self->analysis->index.store, &out->spool, TMILL_PACKED_OP) : NULL;
    if (room) out->spool.tail.count += (size_t)(tmill__pack_op(&out->coder, room, op) - room);
    out->leave = op->leave;
    out->count++;
}

static void put_device_op(weaver *self, op_writer *out, uint32_t place) {
    device_op *own = &self->ops.at[place];
    const int64_t time = TMILL_MIN(own->time, own->leave);
    if (!out->writes) {
        own->ref = tmill__op_ref_of(own->location, out->count);
        own->is_sound = out->leave <= time;
        own->enter = TMILL_MIN(TMILL_MAX(own->enter, out->leave), time);
    }
    const tmill__sync_op op = as_sync_op(self, place);
    const int64_t leave = TMILL_MAX(out->leave, op.leave);
    put(self, out, &op);
    out->leave = leave;
}

typedef struct {
    uint32_t location;
    size_t next; /* among its device operations */
    op_writer out;
} op_merger;

static void put_in_order(weaver *self, op_merger *merge, const tmill__sync_op *op, bool between_calls) {
    const location_links *own = &self->locations[merge->location];
    for (; between_calls && merge->next < own->ops.count; merge->next++) {
        const device_op *added = &self->ops.at[own->ops.at[merge->next]];
        const int64_t time = TMILL_MIN(added->time, added->leave);
        if (op && time > op->enter && time >= op->time) break;
        put_device_op(self, &merge->out, own->ops.at[merge->next]);
    }
    if (op) put(self, &merge->out, op);
}

static void infer_collective(weaver *self, op_merger *merge, const tmill__device_work *work) {
    if (tmill__map_get(&self->inferred, (uintptr_t)work) == TMILL_ABSENT) return;
    tmill__location_ops *ops = &self->analysis->index.locations[merge->location];
    const tmill__sync_op op = {.time = (int64_t)work->end,
                               .enter = (int64_t)work->start,
                               .leave = (int64_t)work->end,
                               .node = node_of(self, work),
                               .comm = TMILL_NONE32,
                               .peer = TMILL_NONE32,
                               .tag = KERNELS_NAME,
                               .flags = TMILL_ENDS_CALL | TMILL_CAN_WAIT | TMILL_BY_NAME,
                               .kind = TMILL_COLLECTIVE,
                               .operation = TMILL_COLLECTIVE_BY_STATE + TMILL_WAIT_NXN};
    if (!ops->calls_by_name) ops->calls_by_name = calloc(TMILL_CALL_NAMES, sizeof *ops->calls_by_name);
    if (!tmill__analysis_check(self->analysis, ops->calls_by_name)) return;
    ops->calls_by_name[KERNELS_NAME] += merge->out.writes;
    put_in_order(self, merge, &op, true);
}

/* The collective of an NCCL kernel gets the kernel's call path. */
static void merge_ops(weaver *self, uint32_t location, bool writes) {
    tmill__comm_index *index = &self->analysis->index;
    const location_links *own = &self->locations[location];
    const tmill__device_work *work = self->activity->work.at;
    op_merger merge = {location, .out = {.leave = INT64_MIN, .writes = writes}};
    tmill__op_reader reader = {0};
    tmill__sync_op op = {0};
    size_t next = 0; /* of its work */
    for (bool between_calls = true; tmill__read_op(index, location, &reader, &op);
         between_calls = op.flags & TMILL_ENDS_CALL) {
        while (next < own->work.count && (int64_t)work[own->work.at[next]].start <= op.enter)
            infer_collective(self, &merge, &work[own->work.at[next++]]);
        if (next) op.node = node_of(self, &work[own->work.at[next - 1]]);
        put_in_order(self, &merge, &op, between_calls);
    }
    while (next < own->work.count) infer_collective(self, &merge, &work[own->work.at[next++]]);
    put_in_order(self, &merge, NULL, true);
    free(reader.chunk.loaded.at);
    if (!writes) return;
    tmill__match_spool_close(&index->store, &merge.out.spool);
    tmill__match_spool_free(&index->locations[location].ops);
    index->locations[location].ops = merge.out.spool;
    index->locations[location].op_count = merge.out.count;
}

static void finish_location(weaver *self, uint32_t location) {
    tmill__comm_index *index = &self->analysis->index;
    location_links *own = &self->locations[location];
    bool synchronises = false;
    for (size_t i = 0; i < own->ops.count; i++) synchronises |= self->ops.at[own->ops.at[i]].state == TMILL_WAIT_DEVICE;
    self->analysis->devices->waiting_threads += synchronises && self->analysis->threads[location].selected;
    if (own->work.count) {
        tmill__match_spool_close(&index->store, &own->timeline);
        tmill__match_spool_free(&index->locations[location].timeline);
        index->locations[location].timeline = own->timeline;
        index->locations[location].last = own->busy_until;
    }
    free(own->ops.at);
    free(own->work.at);
}

static void weave_process(weaver *self, uint32_t process) {
    const tmill__processes *processes = &self->analysis->index.processes;
    const tmill__location *const *members = processes->members + processes->list.at[process].first;
    const tmill__gpu_activity *activity = self->activity = &self->analysis->devices->launches.processes.at[process];
    self->ops.count = self->by_end.count = 0;
    if (!activity->work.count ||
        !tmill__analysis_check(self->analysis, TMILL_RESERVE(self->by_end, activity->work.count)))
        return;
    for (uint32_t i = 0; i < activity->work.count; i++) self->by_end.at[self->by_end.count++] = i;
    qsort_r(self->by_end.at, self->by_end.count, sizeof *self->by_end.at, by_end, activity->work.at);
    for (uint32_t i = 0; i < activity->work.count; i++) follow_work(self, i);
    for (size_t i = 0; i < activity->calls.count; i++)
        if (tmill__waits_for_gpu(activity->calls.at[i].role) && is_programs(self, &activity->calls.at[i]))
            link_sync(self, &activity->calls.at[i]);
    for (int writes = 0; writes < 2; writes++) {
        for (uint32_t i = 0;
             i < processes->list.at[process].count && tmill__store_is_sound(&self->analysis->index.store); i++) {
            const location_links *own = &self->locations[members[i]->index];
            if (!writes && own->ops.count)
                qsort_r(own->ops.at, own->ops.count, sizeof *own->ops.at, by_time, self->ops.at);
            if (own->ops.count || own->work.count) merge_ops(self, (uint32_t)members[i]->index, writes);
        }
    }
    for (uint32_t i = 0; i < processes->list.at[process].count; i++) finish_location(self, (uint32_t)members[i]->index);
}

void tmill__add_device_ops(tmill__analysis *analysis) {
    weaver self = {analysis, .locations = calloc(analysis->trace->locations.count, sizeof *self.locations)};
    tmill__analysis_check(analysis, tmill__infer_collectives(&analysis->devices->launches, &self.inferred));
    self.gap_node = tmill__path_child(&analysis->paths, &self.known_paths, 0, TMILL_GAP_REGION);
    if (tmill__analysis_check(analysis, self.locations && self.gap_node))
        for (uint32_t i = 0; i < analysis->index.processes.list.count && tmill__store_is_sound(&analysis->index.store);
             i++)
            weave_process(&self, i);
    tmill__map_free(&self.known_paths);
    tmill__map_free(&self.inferred);
    free(self.locations);
    free(self.ops.at);
    free(self.by_end.at);
}
