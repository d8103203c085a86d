/* The scan that finds the work on streams, and the host's calls of the GPU's runtime.
 *
 * Both are stored in the order of their starts, so each is held until it and all before it have ended. A frame's `user`
 * is, on a stream, the ticket of its work. On a host thread it is the node of its call path, which is looked up only
 * when a call of the runtime needs it. */
#include "match/launches.h"

#include "engine/threads.h"

enum { MEMORY_PART = 8, LARGEST_LAUNCH_CHUNK = 16 << 10 }; /* The first is the part of the usual budget. */

/* Work is numbered on its stream, and a ticket is the low bits of that number, plus 1. */
enum { TICKET_MASK = INT32_MAX };

/* A copy never completes if this much work has begun after it. */
enum { MOST_HELD = 1 << 16 };

/* What is known of a region, in one number. */
enum { ROLE_MASK = 7, KIND_SHIFT = 3, KIND_MASK = 3, IS_MARKED = 1 << 5 };

typedef struct {
    tmill__trace *trace;
    tmill__paths *paths;
    tmill__id_map regions, correlation_attributes;
    tmill__launches *launches;
    unsigned flags;
} launch_scan;

typedef struct {
    const launch_scan *shared;
    tmill__map known_paths;
} launch_reader;

typedef struct {
    tmill__gpu_call call;
    uint64_t ordinal;
    size_t outer; /* how many places before it lies the held call that it is in, or 0 */
    bool is_open;
} held_call;

typedef struct {
    tmill__device_work work;
    bool is_open;
} held_work;

typedef struct {
    launch_reader *reader;
    const tmill__id_map *regions;
    const tmill__location *location;
    tmill__gpu_location *out;
    const tmill__batch *batch;
    const tmill__frame *base;
    size_t list; /* among the batch's attribute lists */
    TMILL_ARRAY(held_call) calls;
    size_t innermost, acting; /* plus 1: the places of the last open call, and of the one that launches or waits */
    TMILL_ARRAY(held_work) work;
    size_t next_copy; /* No work before this place is a copy that awaits its completion. */
    bool failed;
} launch_location;

TMILL_INLINE unsigned facts_of(const launch_location *self, uint32_t region) {
    const uint32_t facts = tmill__id_map_get(self->regions, region);
    return facts == TMILL_ABSENT ? 0 : facts;
}

static tmill__match_store *store_of(const launch_location *self) { return &self->reader->shared->launches->store; }

static void read_attributes(launch_location *self, uint32_t i, uint64_t *correlation, uint32_t *stream) {
    const launch_scan *shared = self->reader->shared;
    const tmill__event event = tmill__batch_event(self->batch, i, &self->list);
    for (uint32_t k = 0; k < event.attribute_count; k++) {
        const tmill__attribute *attribute = &event.attributes[k];
        const tmill__location *named = attribute->type == TMILL_VALUE_TYPE_LOCATION
                                           ? tmill__trace_location(shared->trace, attribute->value)
                                           : NULL;
        if (named && tmill__is_gpu_stream(named->def)) *stream = (uint32_t)named->index;
        if (tmill__id_map_get(&shared->correlation_attributes, attribute->attribute) != TMILL_ABSENT)
            *correlation = attribute->value;
    }
}

static uint32_t path_of(launch_location *self, tmill__frame *frame) {
    tmill__frame *known = frame;
    while (known != self->base && !known->user) known--;
    for (; self->reader->shared->paths && known != frame; known++)
        known[1].user =
            tmill__path_child(self->reader->shared->paths, &self->reader->known_paths, known->user, known[1].region);
    return frame->user;
}

static void enter_gpu_call(launch_location *self, tmill__frame *frame, uint32_t i, unsigned role) {
    tmill__gpu_call call = {.start = (int64_t)frame->start,
                            .correlation = TMILL_NONE64,
                            .location = (uint32_t)self->location->index,
                            .stream = TMILL_ABSENT,
                            .role = (uint8_t)(self->acting ? TMILL_OTHER_GPU_CALL : role)};
    read_attributes(self, i, &call.correlation,
                    self->acting ? &self->calls.at[self->acting - 1].call.stream : &call.stream);
    if (call.role == TMILL_OTHER_GPU_CALL && call.correlation == TMILL_NONE64) return;
    call.node = path_of(self, frame);
    const size_t outer = self->innermost ? self->calls.count + 1 - self->innermost : 0;
    self->failed = self->failed || !TMILL_PUSH(self->calls, (held_call){call, frame->ordinal, outer, true});
    if (self->failed) return;
    self->innermost = self->calls.count;
    if (call.role != TMILL_OTHER_GPU_CALL) self->acting = self->calls.count;
}

TMILL_INLINE void enter_on_host(void *job, tmill__frame *frame, uint32_t i) {
    const unsigned role = facts_of(job, frame->region) & ROLE_MASK;
    frame->user = 0;
    if (role) enter_gpu_call(job, frame, i, role);
}

static void add_outer_call(const launch_location *self, const tmill__frame *frame, uint64_t end) {
    if (self->reader->shared->flags & TMILL_WITH_OUTER_CALLS)
        tmill__write_timed(store_of(self), &self->out->outer_calls,
                           (uint64_t[TMILL_OUTER_VALUES]){frame->start, end - frame->start, frame->region},
                           TMILL_OUTER_VALUES);
}

TMILL_INLINE void leave_on_host(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    launch_location *self = job;
    if (TMILL_UNLIKELY(depth == 1)) add_outer_call(self, frame, time);
    if (!self->innermost || self->calls.at[self->innermost - 1].ordinal != frame->ordinal) return;
    held_call *held = &self->calls.at[self->innermost - 1];
    held->call.end = (int64_t)time;
    held->is_open = false;
    read_attributes(self, i, &held->call.correlation, &held->call.stream);
    if (self->acting == self->innermost) self->acting = 0;
    self->innermost = held->outer ? self->innermost - held->outer : 0;
}

static void store_calls(launch_location *self) {
    size_t done = 0;
    for (; done < self->calls.count && !self->calls.at[done].is_open; done++) {
        const tmill__gpu_call *call = &self->calls.at[done].call;
        self->out->with_ids += call->correlation != TMILL_NONE64;
        self->out->may_launch |= call->correlation != TMILL_NONE64 || call->role <= TMILL_BLOCKING_COPY;
        tmill__write_gpu_call(store_of(self), &self->out->calls, call);
    }
    if (!done) return;
    memmove(self->calls.at, self->calls.at + done, (self->calls.count -= done) * sizeof *self->calls.at);
    if (self->innermost) self->innermost -= done;
    if (self->acting) self->acting -= done;
}

static tmill__device_work *add_work(launch_location *self, uint64_t start, uint32_t region, unsigned kind) {
    const held_work held = {{(int64_t)start, (int64_t)start, TMILL_NONE64, .region = region, .kind = (uint8_t)kind},
                            true};
    self->failed = self->failed || !TMILL_PUSH(self->work, held);
    return self->failed ? NULL : &self->work.at[self->work.count - 1].work;
}

/* NULL if the frame is no work. */
static held_work *work_of(const launch_location *self, const tmill__frame *frame) {
    if (!frame->user || frame->user == TMILL_ABSENT) return NULL;
    return &self->work.at[(frame->user - 1 - self->out->work.count) & TICKET_MASK];
}

/* What a kernel calls in turn, as on a device that runs OpenMP, is part of that kernel. Its frame gets TMILL_ABSENT. */
TMILL_INLINE void enter_on_stream(void *job, tmill__frame *frame, uint32_t i) {
    launch_location *self = job;
    const unsigned facts = facts_of(self, frame->region), kind = facts >> KIND_SHIFT & KIND_MASK;
    uint32_t stream = 0;
    frame->user = frame[-1].user ? TMILL_ABSENT : 0;
    if (kind == TMILL_NO_WORK || (frame->user && !(facts & IS_MARKED))) return;
    tmill__device_work *work = add_work(self, frame->start, frame->region, kind);
    if (!work) return;
    read_attributes(self, i, &work->correlation, &stream);
    frame->user = (uint32_t)((self->out->work.count + self->work.count - 1) & TICKET_MASK) + 1;
}

TMILL_INLINE void leave_on_stream(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    held_work *held = work_of(job, frame);
    if (!held) return;
    held->work.end = (int64_t)time;
    held->work.is_outermost = depth == 1;
    held->is_open = false;
}

/* Score-P gives all copies one matching id, so they complete in their order. */
static void record_on_stream(void *job, tmill__frame *frame, uint32_t i) {
    launch_location *self = job;
    const unsigned kind = self->batch->kind[i];
    if (kind == TMILL_EV_MPI_COLLECTIVE_END && work_of(self, frame)) work_of(self, frame)->work.holds_collective = true;
    if (kind == TMILL_EV_RMA_PUT || kind == TMILL_EV_RMA_GET)
        add_work(self, self->batch->time[i], TMILL_COPY_REGION, TMILL_COPY_WORK);
    if (kind != TMILL_EV_RMA_OP_COMPLETE_BLOCKING && kind != TMILL_EV_RMA_OP_COMPLETE_NON_BLOCKING) return;
    for (; self->next_copy < self->work.count; self->next_copy++) {
        held_work *held = &self->work.at[self->next_copy];
        if (held->work.region != TMILL_COPY_REGION || !held->is_open) continue;
        if (self->work.count - self->next_copy > MOST_HELD) continue;
        held->work.end = (int64_t)self->batch->time[i];
        held->is_open = false;
        break;
    }
}

static void store_work(launch_location *self) {
    size_t done = 0;
    for (; done < self->work.count; done++) {
        const tmill__device_work *work = &self->work.at[done].work;
        if (self->work.at[done].is_open && (work->region != TMILL_COPY_REGION || self->work.count - done <= MOST_HELD))
            break;
        self->out->counts[work->kind == TMILL_COPY_WORK][work->correlation != TMILL_NONE64]++;
        tmill__write_work(store_of(self), &self->out->work, work);
    }
    if (!done) return;
    memmove(self->work.at, self->work.at + done, (self->work.count -= done) * sizeof *self->work.at);
    self->next_copy -= TMILL_MIN(self->next_copy, done);
}

static void take_up(launch_reader *reader, tmill__location_state *location_state) {
    launch_location *self = location_state->job_state;
    self->reader = reader;
    self->regions = &reader->shared->regions;
    self->location = location_state->location;
    self->out = &reader->shared->launches->locations.at[self->location->index];
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    launch_location *self = location_state->job_state;
    tmill__pairer *pairer = &location_state->pairer;
    if (!TMILL_RESERVE(pairer->frames, batch->count)) return tmill__no_memory(task->err);
    take_up(worker, location_state);
    if (self->reader->shared->flags & TMILL_IN_NANOSECONDS) tmill__location_to_ns(location_state, batch);
    self->batch = batch;
    self->base = pairer->frames.at;
    self->list = 0;
    pairer->keeps_overlaps = true;
    const tmill_status status = tmill__is_gpu_stream(self->location->def)
                                    ? tmill__pair(pairer, batch, 0, batch->count, self, enter_on_stream,
                                                  leave_on_stream, record_on_stream, task->err)
                                    : tmill__pair(pairer, batch, 0, batch->count, self, enter_on_host, leave_on_host,
                                                  tmill__skip_event, task->err);
    if (self->failed) return tmill__no_memory(task->err);
    store_calls(self);
    store_work(self);
    return status == TMILL_OK ? tmill__store_status(store_of(self), task->err) : status;
}

/* A call that never ends lasts until its location's last event. A copy that never completes has no length. */
static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    launch_location *self = location_state->job_state;
    take_up(worker, location_state);
    const launch_scan *shared = self->reader->shared;
    const int64_t last = shared->flags & TMILL_IN_NANOSECONDS
                             ? tmill__time_ns(&shared->trace->clock, location_state->latest)
                             : (int64_t)location_state->latest;
    for (size_t i = 0; i < self->calls.count; i++) {
        held_call *held = &self->calls.at[i];
        if (held->is_open) held->call.end = last;
        held->is_open = false;
    }
    for (size_t i = 0; i < self->work.count; i++) {
        held_work *held = &self->work.at[i];
        if (held->is_open && held->work.region != TMILL_COPY_REGION) held->work.end = last;
        held->is_open = false;
    }
    if (tmill__pairer_depth(&location_state->pairer) && !tmill__is_gpu_stream(self->location->def))
        add_outer_call(self, &location_state->pairer.frames.at[1], (uint64_t)last);
    store_calls(self);
    store_work(self);
    tmill__timed_spool *const spools[] = {&self->out->work, &self->out->calls, &self->out->outer_calls};
    for (size_t i = 0; i < TMILL_COUNT(spools); i++) tmill__match_spool_close(store_of(self), &spools[i]->bytes);
    return tmill__store_status(store_of(self), task->err);
}

static bool start(void *worker, void *shared) {
    ((launch_reader *)worker)->shared = shared;
    return true;
}

static void stop(void *worker) { tmill__map_free(&((launch_reader *)worker)->known_paths); }

static void free_state(void *state) {
    launch_location *self = state;
    free(self->calls.at);
    free(self->work.at);
}

static bool read_definitions(launch_scan *shared) {
    const tmill__defs *defs = &shared->trace->defs;
    const tmill__def_region *region = NULL;
    const tmill__def_attribute *attribute = NULL;
    bool ok = true;
    for (size_t next = 0; ok && (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));)
        ok = tmill__id_map_put(&shared->regions, region->self,
                               tmill__gpu_call_role_of(defs, region->self) |
                                   tmill__work_kind_of(defs, region->self) << KIND_SHIFT |
                                   (tmill__is_gpu_region(defs, region->self) ? IS_MARKED : 0));
    for (size_t next = 0; ok && (attribute = tmill__defs_next_distinct(defs, TMILL_DEF_ATTRIBUTE, &next));) {
        const char *name = tmill__defs_string(defs, attribute->name);
        if (name && !strcmp(name, "correlation_id"))
            ok = tmill__id_map_put(&shared->correlation_attributes, attribute->self, 0);
    }
    return ok;
}

static bool choose_locations(const tmill__processes *all, tmill__locations *chosen) {
    bool ok = true;
    for (size_t at = 0; at < all->list.count; at++) {
        const tmill__location *const *members = all->members + all->list.at[at].first;
        bool has_streams = false;
        for (uint32_t i = 0; i < all->list.at[at].count; i++) has_streams |= tmill__is_gpu_stream(members[i]->def);
        for (uint32_t i = 0; ok && has_streams && i < all->list.at[at].count; i++)
            if (tmill__has_calls(members[i])) ok = TMILL_PUSH(*chosen, members[i]);
    }
    return ok;
}

bool tmill__has_streams(const tmill__trace *trace) {
    for (size_t i = 0; i < trace->locations.count; i++)
        if (tmill__is_gpu_stream(trace->locations.at[i].def)) return true;
    return false;
}

typedef struct {
    const tmill__run *run;
    const tmill__launches *launches;
    tmill__process_task *task;
    void *context;
    atomic_size_t next;
} process_tasks;

static void *do_tasks(void *context) {
    process_tasks *self = context;
    for (size_t i = 0; (i = self->next++) < self->launches->processes.count;)
        if (self->launches->processes.at[i].work && tmill__run_check(self->run, NULL) == TMILL_OK)
            self->task(self->context, (uint32_t)i);
    return NULL;
}

tmill_status tmill__for_gpu_processes(const tmill__run *run, const tmill__launches *launches, tmill__process_task *task,
                                      void *context, tmill_error *err) {
    enum { MOST_THREADS = 8 }; /* Each needs memory of its own. */
    process_tasks self = {run, launches, task, context, 0};
    const size_t wanted = TMILL_MIN(TMILL_MIN(run->threads, launches->processes.count), MOST_THREADS);
    pthread_t threads[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && tmill__start_thread(&threads[started], do_tasks, &self)) started++;
    do_tasks(&self);
    while (started) pthread_join(threads[--started], NULL);
    const tmill_status status = tmill__run_check(run, err);
    return status == TMILL_OK ? tmill__store_status(&launches->store, err) : status;
}

static void sort_launches(void *context, uint32_t process) {
    const launch_scan *shared = context;
    tmill__sort_launches(shared->launches, shared->paths, process);
}

tmill_status tmill__find_launches(const tmill__run *run, tmill__paths *paths, unsigned flags, tmill__launches *launches,
                                  tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(launch_reader),
                                   .state_size = sizeof(launch_location),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_state,
                                   .feed = feed,
                                   .finish = finish};
    tmill__trace *trace = run->selection->trace;
    tmill__store_init(&launches->store, trace->locations.count);
    launches->has_store = true;
    launches->store.budget /= MEMORY_PART;
    launches->store.chunk_size = TMILL_MIN(launches->store.chunk_size, LARGEST_LAUNCH_CHUNK);
    if (!tmill__has_streams(trace)) return TMILL_OK;
    launch_scan shared = {trace, paths, .launches = launches, .flags = flags};
    tmill__locations chosen = {0};
    const bool ok = TMILL_EXTEND(launches->locations, trace->locations.count) && read_definitions(&shared) &&
                    tmill__processes_find(&launches->all, trace) &&
                    TMILL_EXTEND(launches->processes, launches->all.list.count) &&
                    choose_locations(&launches->all, &chosen);
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    tmill_status status = ok ? tmill__scan_unfiltered(run, &chosen, &job, &shared, err) : tmill__no_memory(err);
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    if (status == TMILL_OK && paths && paths->tree.failed) status = tmill__no_memory(err);
    for (size_t i = 0; status == TMILL_OK && i < launches->locations.count; i++)
        launches->processes.at[launches->all.of[i]].work += launches->locations.at[i].work.count;
    if (status == TMILL_OK) status = tmill__for_gpu_processes(run, launches, sort_launches, &shared, err);
    tmill__id_map_free(&shared.regions);
    tmill__id_map_free(&shared.correlation_attributes);
    free(chosen.at);
    return status;
}

void tmill__launches_free(tmill__launches *launches) {
    for (size_t at = 0; at < launches->processes.count; at++) {
        tmill__gpu_activity *own = &launches->processes.at[at];
        for (size_t i = 0; i < own->queues.count; i++) tmill__match_spool_free(&own->queues.at[i].launches.bytes);
        for (size_t i = 0; i < own->by_id.count; i++) tmill__match_spool_free(&own->by_id.at[i].bytes);
        tmill__match_spool_free(&own->syncs.bytes);
        free(own->queues.at);
        free(own->by_id.at);
    }
    for (size_t i = 0; i < launches->locations.count; i++) {
        tmill__match_spool_free(&launches->locations.at[i].work.bytes);
        tmill__match_spool_free(&launches->locations.at[i].calls.bytes);
        tmill__match_spool_free(&launches->locations.at[i].outer_calls.bytes);
    }
    free(launches->processes.at);
    free(launches->locations.at);
    tmill__processes_free(&launches->all);
    if (launches->has_store) tmill__store_free(&launches->store);
    *launches = (tmill__launches){0};
}
