/* A device's idle time, charged to what the host was doing.
 *
 * Each gap between work belongs to the thread that launches the next work. Where that thread is in no call, and where
 * no launch is known, it belongs to the device's driver. The threads' timelines are cut at the gaps' edges, so reading
 * them side by side gives exact times. The result goes into the log of waits as delays, which makes it a finding like
 * any other, with root causes and delay costs. Where the thread waits for another device, the delay is not the waiting
 * call but that device's work. */
#include "analysis/devices.h"

/* Where a location's timeline, and its waits for devices, have been read to. */
typedef struct {
    bool has_started;
    tmill__match_spool_reader reader;
    int64_t until; /* the end of the present stretch */
    uint32_t node;
    tmill__timed_reader waits;
    tmill__device_wait wait;
} host_cursor;

typedef struct {
    TMILL_ARRAY(tmill__place) list;
    tmill__map places; /* by location and shown node */
    struct recent_place {
        uint32_t location, node, place; /* The first is plus 1. */
    } recent[1024];                     /* by node */
} place_sums;

/* Where the outermost calls of the device's driver have been read to. */
typedef struct {
    tmill__timed_reader reader;
    tmill__span span; /* between two of them */
    int64_t next_end; /* of the second */
    uint32_t before, after;
    bool is_counted;
    TMILL_ARRAY(tmill__untraced) pairs;
    tmill__map places;
} untraced_cursor;

typedef struct {
    tmill__analysis *analysis;
    tmill__wait_sums *sums;
    tmill__wait_log *log;
    tmill__device *device;
    host_cursor *cursors; /* by location */
    untraced_cursor untraced;
    place_sums causes;
    place_sums syncs, awaited; /* the calls that wait for other devices, and what those do meanwhile */
    uint32_t group;
} charger;

static uint32_t find_place(charger *self, place_sums *sums, uint32_t location, uint32_t node) {
    const tmill__place cause = {location, tmill__shown_node(self->analysis, node), 0};
    const uint64_t key = (uint64_t)location << 32 | cause.node;
    const uint32_t place = tmill__map_get(&sums->places, key), fresh = (uint32_t)sums->list.count;
    if (place != TMILL_ABSENT) return place;
    const bool ok = TMILL_PUSH(sums->list, cause) && tmill__map_put(&sums->places, key, fresh);
    return tmill__analysis_check(self->analysis, ok) ? fresh : TMILL_ABSENT;
}

TMILL_INLINE void add_time(charger *self, place_sums *sums, uint32_t location, uint32_t node, tmill__span span) {
    struct recent_place *recent = &sums->recent[node % TMILL_COUNT(sums->recent)];
    if (TMILL_UNLIKELY(recent->location != location + 1 || recent->node != node))
        *recent = (struct recent_place){location + 1, node, find_place(self, sums, location, node)};
    if (recent->place != TMILL_ABSENT) sums->list.at[recent->place].time += (uint64_t)(span.until - span.from);
}

/* Takes from the start of `span`, which is not empty, the part for which a location stays in one call path. That is
 * then its cursor's. Before its first event and after its last, a location is in no call. */
TMILL_INLINE tmill__span take_stretch(charger *self, uint32_t location, tmill__span *span) {
    tmill__comm_index *index = &self->analysis->index;
    const tmill__location_ops *ops = &index->locations[location];
    host_cursor *own = &self->cursors[location];
    if (!own->has_started) own->until = ops->has_events ? ops->first : INT64_MAX;
    own->has_started = true;
    while (own->until <= span->from) {
        if (own->reader.start == own->reader.end &&
            !tmill__match_spool_read(&index->store, &ops->timeline, &own->reader, false)) {
            own->until = INT64_MAX;
            own->node = 0;
            break;
        }
        const tmill__stretch stretch = tmill__stretch_at(own->reader.start);
        own->reader.start += sizeof(uint64_t);
        own->until += stretch.length;
        own->node = stretch.activity == TMILL_TRACER_PAUSE ? self->log->grafter.tracer_node : stretch.node;
    }
    const tmill__span part = {span->from, TMILL_MIN(own->until, span->until)};
    span->from = part.until;
    return part;
}

static void pass_outer_call(charger *self) {
    const tmill__analysis *analysis = self->analysis;
    const uint32_t driver = self->device->driver;
    untraced_cursor *own = &self->untraced;
    uint64_t call[TMILL_OUTER_VALUES];
    own->span = (tmill__span){own->next_end, INT64_MAX};
    own->before = own->after;
    own->after = TMILL_NONE32;
    own->is_counted = false;
    if (!tmill__read_timed(&analysis->devices->launches.locations.at[driver].outer_calls, &own->reader, call,
                           TMILL_OUTER_VALUES))
        return;
    own->span.until = tmill__on_common_clock(analysis, driver, (int64_t)call[TMILL_OUTER_START]);
    own->next_end =
        tmill__on_common_clock(analysis, driver, (int64_t)(call[TMILL_OUTER_START] + call[TMILL_OUTER_LENGTH]));
    own->after = tmill__canonical_region(&analysis->paths.aliases, (uint32_t)call[TMILL_OUTER_REGION]);
}

static void add_untraced(charger *self, uint64_t time) {
    untraced_cursor *own = &self->untraced;
    const uint64_t key = (uint64_t)own->before << 32 | own->after;
    uint32_t place = tmill__map_get(&own->places, key);
    if (place == TMILL_ABSENT) {
        place = (uint32_t)own->pairs.count;
        if (!tmill__analysis_check(self->analysis,
                                   TMILL_PUSH(own->pairs, (tmill__untraced){own->before, own->after, 0, 0}) &&
                                       tmill__map_put(&own->places, key, place)))
            return;
    }
    tmill__untraced *const sums[] = {&own->pairs.at[place], &self->device->all_untraced};
    for (size_t i = 0; i < TMILL_COUNT(sums); i++) sums[i]->time += time, sums[i]->count += !own->is_counted;
    own->is_counted = true;
    if (sums[0]->time > self->device->untraced.time) self->device->untraced = *sums[0];
}

/* A timeline has only sums between its cuts, so the calls around the time outside any come from a spool of their own.
 */
static void charge_driver(charger *self, tmill__span span) {
    const uint32_t driver = self->device->driver;
    const bool has_host = !tmill__is_gpu_stream(self->analysis->trace->locations.at[driver].def);
    for (untraced_cursor *own = &self->untraced; own->span.from < span.until; pass_outer_call(self)) {
        const int64_t time = tmill__overlap(own->span, span);
        if (time) add_untraced(self, (uint64_t)time);
        if (own->span.until > span.until || own->span.until == INT64_MAX) break;
    }
    while (span.from < span.until) {
        const tmill__span part = take_stretch(self, driver, &span);
        add_time(self, &self->causes, driver, has_host ? self->cursors[driver].node : 0, part);
    }
}

static void charge_thread(charger *self, uint32_t thread, tmill__span span) {
    if (thread == self->device->driver) {
        charge_driver(self, span);
        return;
    }
    while (span.from < span.until) {
        const tmill__span part = take_stretch(self, thread, &span);
        if (self->cursors[thread].node)
            add_time(self, &self->causes, thread, self->cursors[thread].node, part);
        else
            charge_driver(self, part);
    }
}

static void find_waits_for_others(charger *self, uint32_t thread, tmill__span span) {
    const tmill__devices *devices = self->analysis->devices;
    host_cursor *own = &self->cursors[thread];
    for (uint64_t values[TMILL_DEVICE_WAIT_VALUES];; own->wait = tmill__device_wait_from(values)) {
        const tmill__device_wait *wait = &own->wait;
        tmill__span both = {TMILL_MAX(wait->enter, span.from), TMILL_MIN(tmill__end_of_wait(wait), span.until)};
        while (both.from < both.until && &devices->list.at[devices->of[wait->late]] != self->device) {
            const tmill__span part = take_stretch(self, wait->late, &both);
            const uint32_t node = self->cursors[wait->late].node;
            if (!node || self->analysis->paths.tree.nodes.at[node].region == TMILL_GAP_REGION) continue;
            add_time(self, &self->syncs, thread, wait->node, part);
            add_time(self, &self->awaited, wait->late, node, part);
            self->device->idle_for_others += (uint64_t)(part.until - part.from);
        }
        if ((wait->state && tmill__end_of_wait(wait) > span.until) ||
            !tmill__read_timed(&devices->locations[thread].waits, &own->waits, values, TMILL_DEVICE_WAIT_VALUES))
            return;
    }
}

static void charge_gaps(charger *self) {
    tmill__analysis *analysis = self->analysis;
    const bool has_others = analysis->devices->processes[self->device->process].device_count > 1 &&
                            !tmill__runs_device_work(analysis, self->device->driver);
    tmill__timed_reader reader = {0};
    tmill__match_store *store = &analysis->index.store;
    const tmill__analysis_options *options = analysis->devices->options;
    for (uint64_t gap[TMILL_GAP_VALUES];
         tmill__store_is_sound(store) && tmill__read_timed(&self->device->gaps, &reader, gap, TMILL_GAP_VALUES);) {
        const tmill__span span = {(int64_t)gap[TMILL_GAP_START],
                                  (int64_t)(gap[TMILL_GAP_START] + gap[TMILL_GAP_LENGTH])};
        const uint32_t thread = (uint32_t)gap[TMILL_GAP_THREAD];
        tmill__found_wait wait = {span,
                                  self->device->stream,
                                  0,
                                  thread,
                                  tmill__shown_node(analysis, (uint32_t)gap[TMILL_GAP_NODE]),
                                  .state = TMILL_IDLE_DEVICE};
        tmill__add_wait(analysis, self->sums, &wait, 0, false);
        self->group = wait.group;
        charge_thread(self, thread, span);
        if (has_others) find_waits_for_others(self, thread, span);
        if (options->on_wait && tmill__store_is_sound(store))
            store->status = options->on_wait(options->context, analysis, &wait, &store->err);
    }
    tmill__timed_reader_free(&reader);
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

/* The program can do nothing about the calls that a GPU's runtime makes in turn. */
static uint32_t programs_call(const tmill__paths *paths, uint32_t node) {
    while (node && paths->facts.at[paths->tree.nodes.at[node].parent].use == TMILL_USED_BY_OFFLOAD)
        node = paths->tree.nodes.at[node].parent;
    return node;
}

static void find_function(charger *self) {
    tmill__device *device = self->device;
    const tmill__place *causes = device->idle_causes.at;
    tmill__place *sums = calloc(device->idle_causes.count, sizeof *sums); /* by the first cause of each function */
    tmill__map places = {0};
    bool ok = sums;
    for (uint32_t i = 0; ok && i < device->idle_causes.count; i++) {
        const uint32_t node = programs_call(&self->analysis->paths, causes[i].node);
        const uint64_t key = (uint64_t)causes[i].location << 32 | self->analysis->paths.facts.at[node].function;
        uint32_t first = tmill__map_get(&places, key);
        if (first == TMILL_ABSENT) ok = tmill__map_put(&places, key, first = i);
        if (first == i) sums[i] = (tmill__place){causes[i].location, node, 0};
        sums[first].time += causes[i].time;
        if (sums[first].time > device->idle_function.time) device->idle_function = sums[first];
    }
    tmill__analysis_check(self->analysis, ok);
    tmill__map_free(&places);
    free(sums);
}

/* A record whose location is its own late partner has costs, and is no step of the critical path. */
static void log_cause(charger *self, const tmill__place *cause) {
    const uint64_t delay = (uint64_t)cause->node << TMILL_FRACTION_BITS | TMILL_WHOLE_FRACTION;
    char *room = cause->time ? tmill__room_for_record(self->log, 1) : NULL;
    if (!room) return;
    memcpy(room, &delay, sizeof delay);
    tmill__write_record(
        self->log, room,
        (uint64_t[TMILL_LOG_FIELDS]){cause->location, cause->location, self->group + 1, 1, 0, cause->time,
                                     (uint64_t)(self->analysis->window.until - self->analysis->run.from), cause->time});
}

/* The time of a call that waits for another device may lie in the calls that it makes in turn. */
static void log_causes(charger *self) {
    for (size_t at = 0; at < self->causes.list.count; at++) {
        tmill__place cause = self->causes.list.at[at];
        for (size_t i = 0; i < self->syncs.list.count; i++) {
            tmill__place *sync = &self->syncs.list.at[i];
            if (sync->location != cause.location || !lies_in(self->analysis, cause.node, sync->node)) continue;
            const uint64_t passed = TMILL_MIN(cause.time, sync->time);
            cause.time -= passed;
            sync->time -= passed;
        }
        log_cause(self, &cause);
    }
    for (size_t i = 0; i < self->awaited.list.count; i++) log_cause(self, &self->awaited.list.at[i]);
}

static void end_device(charger *self) {
    const tmill__processes *processes = &self->analysis->index.processes;
    const tmill__process *process = &processes->list.at[self->device->process];
    for (uint32_t i = 0; i < process->count; i++) {
        host_cursor *own = &self->cursors[processes->members[process->first + i]->index];
        free(own->reader.loaded.at);
        tmill__timed_reader_free(&own->waits);
        *own = (host_cursor){0};
    }
    place_sums *const sums[] = {&self->causes, &self->syncs, &self->awaited};
    for (size_t i = 0; i < TMILL_COUNT(sums); i++) {
        tmill__map_free(&sums[i]->places);
        free(sums[i]->list.at);
        *sums[i] = (place_sums){0};
    }
    tmill__timed_reader_free(&self->untraced.reader);
    tmill__map_free(&self->untraced.places);
    free(self->untraced.pairs.at);
}

static void charge_device(charger *self) {
    tmill__device *device = self->device;
    self->untraced = (untraced_cursor){.next_end = INT64_MIN, .after = TMILL_NONE32};
    pass_outer_call(self);
    charge_gaps(self);
    const size_t count = self->causes.list.count;
    if (count && tmill__store_is_sound(&self->analysis->index.store) &&
        tmill__analysis_check(self->analysis, TMILL_EXTEND(device->idle_causes, count))) {
        qsort_r(self->causes.list.at, count, sizeof(tmill__place), tmill__by_falling_time, self->analysis);
        memcpy(device->idle_causes.at, self->causes.list.at, count * sizeof(tmill__place));
        find_majority(self->analysis, device);
        find_function(self);
        log_causes(self);
    }
    end_device(self);
}

void tmill__charge_idle_devices(tmill__analysis *analysis, tmill__wait_sums *sums, tmill__wait_log *log) {
    tmill__match_store *store = &analysis->index.store;
    charger self = {analysis, sums, log, .cursors = calloc(analysis->trace->locations.count, sizeof *self.cursors)};
    if (!tmill__store_check(store, self.cursors)) return;
    for (size_t i = 0; i < analysis->devices->list.count; i++) {
        self.device = &analysis->devices->list.at[i];
        /* If the host's events are lost, nothing can be said of what it was doing. */
        if (self.device->selected && analysis->index.locations[self.device->driver].has_events) charge_device(&self);
    }
    free(self.cursors);
    if (tmill__store_is_sound(store))
        store->status = tmill__store_status(&analysis->devices->launches.store, &store->err);
}
