/* A device's idle time, charged to what the host was doing.
 *
 * Each gap between work belongs to the thread that launches the next work. Where that thread is in no call, and where
 * no launch is known, it belongs to the device's driver. The threads' timelines are cut at the gaps' edges, so reading
 * them side by side gives exact times. The result goes into the log of waits as delays, which makes it a finding like
 * any other, with root causes and delay costs. */
#include "analysis/devices.h"

typedef struct {
    tmill__span span;
    uint32_t thread;
} idle_gap;

typedef struct {
    tmill__analysis *analysis;
    tmill__wait_sums *sums;
    tmill__wait_log *log;
    tmill__device *device;
    TMILL_ARRAY(idle_gap) gaps, left; /* of other threads; of the driver */
    tmill__map places;                /* of the causes, by location and node */
    uint32_t group;
} charger;

static void add_gap(charger *self, tmill__span span, const tmill__gpu_call *launch) {
    tmill__analysis *analysis = self->analysis;
    const idle_gap gap = {{TMILL_MAX(span.from, analysis->window.from), TMILL_MIN(span.until, analysis->window.until)},
                          launch ? launch->location : self->device->driver};
    if (gap.span.from >= gap.span.until) return;
    tmill__found_wait wait = {gap.span,
                              self->device->stream,
                              0,
                              gap.thread,
                              launch ? tmill__shown_node(analysis, launch->node) : 0,
                              .state = TMILL_IDLE_DEVICE};
    tmill__add_wait(analysis, self->sums, &wait, 0, false);
    self->group = wait.group;
    tmill__analysis_check(analysis, gap.thread == self->device->driver ? TMILL_PUSH(self->left, gap)
                                                                       : TMILL_PUSH(self->gaps, gap));
}

static void find_gaps(charger *self) {
    const tmill__devices *devices = self->analysis->devices;
    const tmill__gpu_activity *activity = &devices->launches.processes.at[self->device->process];
    int64_t busy_until = self->analysis->window.from;
    for (size_t i = 0; i < activity->work.count; i++) {
        const tmill__device_work *work = &activity->work.at[i];
        if (&devices->list.at[devices->of[work->location]] != self->device) continue;
        add_gap(self, (tmill__span){busy_until, (int64_t)work->start}, tmill__launch_of(activity, work));
        busy_until = TMILL_MAX(busy_until, (int64_t)work->end);
    }
    add_gap(self, (tmill__span){busy_until, self->analysis->window.until}, NULL);
}

static void charge(charger *self, uint32_t thread, uint32_t node, tmill__span span) {
    tmill__device *device = self->device;
    if (span.from >= span.until) return;
    if (!node && thread != device->driver) {
        tmill__analysis_check(self->analysis, TMILL_PUSH(self->left, (idle_gap){span, device->driver}));
        return;
    }
    const tmill__place cause = {thread, tmill__shown_node(self->analysis, node), (uint64_t)(span.until - span.from)};
    const uint64_t key = (uint64_t)thread << 32 | cause.node;
    const uint32_t place = tmill__map_get(&self->places, key);
    if (place != TMILL_ABSENT)
        device->idle_causes.at[place].time += cause.time;
    else
        tmill__analysis_check(self->analysis,
                              TMILL_PUSH(device->idle_causes, cause) &&
                                  tmill__map_put(&self->places, key, (uint32_t)device->idle_causes.count - 1));
}

/* The gaps are one thread's, in order. Before its first event and after its last, a thread is in no call. */
static void follow_thread(charger *self, const idle_gap *gaps, size_t count) {
    tmill__comm_index *index = &self->analysis->index;
    const uint32_t thread = gaps->thread;
    const tmill__location_ops *ops = &index->locations[thread];
    const bool is_stream = tmill__is_gpu_stream(self->analysis->trace->locations.at[thread].def);
    tmill__match_spool_reader reader = {0};
    int64_t until = is_stream || !ops->has_events ? INT64_MAX : ops->first; /* the end of the present stretch */
    uint32_t node = 0;
    for (size_t i = 0; i < count; i++) {
        tmill__span span = gaps[i].span;
        while (until < span.until) {
            charge(self, thread, node, (tmill__span){span.from, until});
            span.from = TMILL_MAX(span.from, until);
            if (reader.start == reader.end && !tmill__match_spool_read(&index->store, &ops->timeline, &reader, false)) {
                until = INT64_MAX;
                node = 0;
                break;
            }
            const tmill__stretch stretch = tmill__stretch_at(reader.start);
            reader.start += sizeof(uint64_t);
            until += stretch.length;
            node = stretch.activity == TMILL_TRACER_PAUSE ? self->log->grafter.tracer_node : stretch.node;
        }
        charge(self, thread, node, span);
    }
    free(reader.loaded.at);
}

static int by_thread(const void *left, const void *right) {
    const idle_gap *a = left, *b = right;
    return a->thread != b->thread ? TMILL_ORDER(a->thread, b->thread) : TMILL_ORDER(a->span.from, b->span.from);
}

static bool lies_in(const tmill__analysis *analysis, uint32_t node, uint32_t outer) {
    return tmill__ancestor(&analysis->paths.tree, node, analysis->paths.tree.nodes.at[outer].depth) == outer;
}

/* At most one path of each depth has more than half, and the causes that are left all lie in it. So a majority vote
 * finds the next one down. */
static void find_majority(const tmill__analysis *analysis, tmill__device *device) {
    enum { DEEPEST = 64 };
    const tmill__call_tree *tree = &analysis->paths.tree;
    const tmill__place *causes = device->idle_causes.at;
    device->idle_largest = causes[0];
    for (uint32_t depth = 1; depth <= DEEPEST; depth++) {
        tmill__place leader = {0}, largest = {0};
        for (size_t i = 0; i < device->idle_causes.count; i++) {
            const uint32_t node = tmill__ancestor(tree, causes[i].node, depth);
            if (node == leader.node && causes[i].location == leader.location)
                leader.time += causes[i].time;
            else if (causes[i].time <= leader.time)
                leader.time -= causes[i].time;
            else
                leader = (tmill__place){causes[i].location, node, causes[i].time - leader.time};
        }
        leader.time = 0;
        for (size_t i = device->idle_causes.count; i--;)
            if (causes[i].location == leader.location && lies_in(analysis, causes[i].node, leader.node))
                leader.time += causes[i].time, largest = causes[i];
        if (tree->nodes.at[leader.node].depth < depth || leader.time <= device->idle / 2) return;
        device->idle_majority = leader;
        device->idle_largest = largest;
    }
}

static void find_function(charger *self) {
    tmill__device *device = self->device;
    const tmill__place *causes = device->idle_causes.at;
    tmill__place *sums = calloc(device->idle_causes.count, sizeof *sums); /* by the first cause of each function */
    bool ok = sums;
    for (uint32_t i = 0; ok && i < device->idle_causes.count; i++) {
        const uint64_t key =
            (uint64_t)causes[i].location << 32 | self->analysis->paths.facts.at[causes[i].node].function;
        uint32_t first = tmill__map_get(&self->places, key);
        if (first == TMILL_ABSENT) ok = tmill__map_put(&self->places, key, first = i);
        sums[first] = (tmill__place){causes[first].location, causes[first].node, sums[first].time + causes[i].time};
        if (sums[first].time > device->idle_function.time) device->idle_function = sums[first];
    }
    tmill__analysis_check(self->analysis, ok);
    tmill__map_free(&self->places);
    free(sums);
}

/* A record whose location is its own late partner has costs, and is no step of the critical path. */
static void log_cause(charger *self, const tmill__place *cause) {
    const uint64_t delay = (uint64_t)cause->node << TMILL_FRACTION_BITS | TMILL_WHOLE_FRACTION;
    char *room = tmill__room_for_record(self->log, 1);
    if (!room) return;
    memcpy(room, &delay, sizeof delay);
    tmill__write_record(
        self->log, room,
        (uint64_t[TMILL_LOG_FIELDS]){cause->location, cause->location, self->group + 1, 1, 0, cause->time,
                                     (uint64_t)(self->analysis->window.until - self->analysis->run.from), cause->time});
}

static void charge_device(charger *self) {
    tmill__device *device = self->device;
    self->gaps.count = self->left.count = 0;
    find_gaps(self);
    if (self->gaps.count) qsort(self->gaps.at, self->gaps.count, sizeof *self->gaps.at, by_thread);
    for (size_t first = 0, end = 0; first < self->gaps.count; first = end) {
        while (end < self->gaps.count && self->gaps.at[end].thread == self->gaps.at[first].thread) end++;
        follow_thread(self, self->gaps.at + first, end - first);
    }
    if (self->gaps.count && self->left.count) qsort(self->left.at, self->left.count, sizeof *self->left.at, by_thread);
    if (self->left.count) follow_thread(self, self->left.at, self->left.count);
    tmill__map_free(&self->places);
    if (!device->idle_causes.count || !tmill__store_is_sound(&self->analysis->index.store)) return;
    qsort_r(device->idle_causes.at, device->idle_causes.count, sizeof(tmill__place), tmill__by_falling_time,
            self->analysis);
    find_majority(self->analysis, device);
    find_function(self);
    for (size_t i = 0; i < device->idle_causes.count; i++) log_cause(self, &device->idle_causes.at[i]);
}

void tmill__charge_idle_devices(tmill__analysis *analysis, tmill__wait_sums *sums, tmill__wait_log *log) {
    charger self = {analysis, sums, .log = log};
    for (size_t i = 0; i < analysis->devices->list.count; i++) {
        self.device = &analysis->devices->list.at[i];
        /* If the host's events are lost, nothing can be said of what it was doing. */
        if (self.device->selected && analysis->index.locations[self.device->driver].has_events) charge_device(&self);
    }
    free(self.gaps.at);
    free(self.left.at);
}
