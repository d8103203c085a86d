/* The scan that finds the work on streams, and the host's calls of the GPU's runtime.
 *
 * A frame's `user` is, on a stream, the place of its work plus 1. On a host thread it is the node of its call path,
 * which is looked up only when a call of the runtime needs it. */
#include "calltree/launches.h"

/* What is known of a region, in one number. */
enum { ROLE_MASK = 7, KIND_SHIFT = 3, KIND_MASK = 3, IS_MARKED = 1 << 5 };

typedef struct {
    tmill__trace *trace;
    tmill__paths *paths;
    tmill__id_map regions, correlation_attributes;
    tmill__gpu_activity *locations;
} launch_scan;

typedef struct {
    const launch_scan *shared;
    tmill__map known_paths;
} launch_reader;

typedef struct {
    uint32_t place;
    uint64_t ordinal;
} open_host_call;

typedef struct {
    launch_reader *reader;
    const tmill__location *location;
    tmill__gpu_activity *out;
    const tmill__batch *batch;
    const tmill__frame *base;
    size_t list;                      /* among the batch's attribute lists */
    TMILL_ARRAY(open_host_call) open; /* the listed calls that have not ended */
    uint32_t acting;                  /* plus 1: the place of the open call that launches or waits */
    size_t next_copy;                 /* No work before this place is a copy that awaits its completion. */
    bool failed;
} launch_location;

static unsigned facts_of(const launch_location *self, uint32_t region) {
    const uint32_t facts = tmill__id_map_get(&self->reader->shared->regions, region);
    return facts == TMILL_ABSENT ? 0 : facts;
}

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
    tmill__gpu_activity *out = self->out;
    tmill__gpu_call call = {frame->start,
                            frame->start,
                            TMILL_NONE64,
                            (uint32_t)self->location->index,
                            0,
                            TMILL_ABSENT,
                            (uint8_t)(self->acting ? TMILL_OTHER_GPU_CALL : role)};
    read_attributes(self, i, &call.correlation, self->acting ? &out->calls.at[self->acting - 1].stream : &call.stream);
    if (call.role == TMILL_OTHER_GPU_CALL && call.correlation == TMILL_NONE64) return;
    call.node = path_of(self, frame);
    self->failed = self->failed || !TMILL_PUSH(out->calls, call) ||
                   !TMILL_PUSH(self->open, (open_host_call){(uint32_t)out->calls.count - 1, frame->ordinal});
    if (!self->failed && call.role != TMILL_OTHER_GPU_CALL) self->acting = (uint32_t)out->calls.count;
}

TMILL_INLINE void enter_on_host(void *job, tmill__frame *frame, uint32_t i) {
    const unsigned role = facts_of(job, frame->region) & ROLE_MASK;
    frame->user = 0;
    if (role) enter_gpu_call(job, frame, i, role);
}

TMILL_INLINE void leave_on_host(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    launch_location *self = job;
    if (!self->open.count || self->open.at[self->open.count - 1].ordinal != frame->ordinal) return;
    const uint32_t place = self->open.at[--self->open.count].place;
    tmill__gpu_call *call = &self->out->calls.at[place];
    call->end = time;
    read_attributes(self, i, &call->correlation, &call->stream);
    if (self->acting == place + 1) self->acting = 0;
}

static tmill__device_work *add_work(launch_location *self, uint64_t start, uint32_t region, unsigned kind) {
    const tmill__device_work work = {start,  TMILL_NONE64, TMILL_NONE64,         (uint32_t)self->location->index,
                                     region, TMILL_ABSENT, .kind = (uint8_t)kind};
    self->failed = self->failed || !TMILL_PUSH(self->out->work, work);
    return self->failed ? NULL : &self->out->work.at[self->out->work.count - 1];
}

/* What a kernel calls in turn, as on a device that runs OpenMP, is part of that kernel. Its frame gets TMILL_ABSENT. */
static void enter_on_stream(void *job, tmill__frame *frame, uint32_t i) {
    launch_location *self = job;
    const unsigned facts = facts_of(self, frame->region), kind = facts >> KIND_SHIFT & KIND_MASK;
    uint32_t stream = 0;
    frame->user = frame[-1].user ? TMILL_ABSENT : 0;
    if (kind == TMILL_NO_WORK || (frame->user && !(facts & IS_MARKED))) return;
    tmill__device_work *work = add_work(self, frame->start, frame->region, kind);
    if (!work) return;
    read_attributes(self, i, &work->correlation, &stream);
    frame->user = (uint32_t)self->out->work.count;
}

static void leave_on_stream(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    const launch_location *self = job;
    if (!frame->user || frame->user == TMILL_ABSENT) return;
    self->out->work.at[frame->user - 1].end = time;
    self->out->work.at[frame->user - 1].is_outermost = depth == 1;
}

/* Score-P gives all copies one matching id, so they complete in their order. */
static void record_on_stream(void *job, tmill__frame *frame, uint32_t i) {
    launch_location *self = job;
    const unsigned kind = self->batch->kind[i];
    if (kind == TMILL_EV_MPI_COLLECTIVE_END && frame->user && frame->user != TMILL_ABSENT)
        self->out->work.at[frame->user - 1].holds_collective = true;
    if (kind == TMILL_EV_RMA_PUT || kind == TMILL_EV_RMA_GET)
        add_work(self, self->batch->time[i], TMILL_COPY_REGION, TMILL_COPY_WORK);
    if (kind != TMILL_EV_RMA_OP_COMPLETE_BLOCKING && kind != TMILL_EV_RMA_OP_COMPLETE_NON_BLOCKING) return;
    while (self->next_copy < self->out->work.count) {
        tmill__device_work *work = &self->out->work.at[self->next_copy++];
        if (work->region != TMILL_COPY_REGION) continue;
        work->end = self->batch->time[i];
        break;
    }
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    launch_location *self = location_state->job_state;
    tmill__pairer *pairer = &location_state->pairer;
    if (!TMILL_RESERVE(pairer->frames, batch->count)) return tmill__no_memory(task->err);
    self->reader = worker;
    self->location = location_state->location;
    self->out = &self->reader->shared->locations[self->location->index];
    self->batch = batch;
    self->base = pairer->frames.at;
    self->list = 0;
    pairer->keeps_overlaps = true;
    const tmill_status status = tmill__is_gpu_stream(self->location->def)
                                    ? tmill__pair(pairer, batch, 0, batch->count, self, enter_on_stream,
                                                  leave_on_stream, record_on_stream, task->err)
                                    : tmill__pair(pairer, batch, 0, batch->count, self, enter_on_host, leave_on_host,
                                                  tmill__skip_event, task->err);
    return self->failed ? tmill__no_memory(task->err) : status;
}

/* A call that never ends lasts until its location's last event. A copy that never completes has no length. */
static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    const launch_location *self = location_state->job_state;
    for (size_t i = 0; i < self->open.count; i++)
        self->out->calls.at[self->open.at[i].place].end = location_state->latest;
    for (size_t i = 0; self->out && i < self->out->work.count; i++) {
        tmill__device_work *work = &self->out->work.at[i];
        if (work->end == TMILL_NONE64)
            work->end = work->region == TMILL_COPY_REGION ? work->start : location_state->latest;
    }
    return TMILL_OK;
}

static bool start(void *worker, void *shared) {
    ((launch_reader *)worker)->shared = shared;
    return true;
}

static void stop(void *worker) { tmill__map_free(&((launch_reader *)worker)->known_paths); }

static void free_state(void *state) { free(((launch_location *)state)->open.at); }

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

/* Appends a location's list, whose items start with their start time, to a process's, and keeps that in order. The
 * first list is taken over. */
#define MERGE(into, from, ok)                                                                                          \
    do {                                                                                                               \
        if (!(into).at) {                                                                                              \
            (into) = (from);                                                                                           \
            (from).at = NULL;                                                                                          \
        } else if ((from).count && ((ok) = (ok) && TMILL_RESERVE(into, (from).count))) {                               \
            size_t kept = (into).count, added = (from).count;                                                          \
            for (size_t place = (into).count += added; added;)                                                         \
                (into).at[--place] = kept && (into).at[kept - 1].start > (from).at[added - 1].start                    \
                                         ? (into).at[--kept]                                                           \
                                         : (from).at[--added];                                                         \
        }                                                                                                              \
        free((from).at);                                                                                               \
    } while (0)

bool tmill__has_streams(const tmill__trace *trace) {
    for (size_t i = 0; i < trace->locations.count; i++)
        if (tmill__is_gpu_stream(trace->locations.at[i].def)) return true;
    return false;
}

tmill_status tmill__find_launches(const tmill__run *run, tmill__paths *paths, tmill__launches *launches,
                                  tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(launch_reader),
                                   .state_size = sizeof(launch_location),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_state,
                                   .feed = feed,
                                   .finish = finish};
    tmill__trace *trace = run->selection->trace;
    if (!tmill__has_streams(trace)) return TMILL_OK;
    launch_scan shared = {trace, paths, .locations = calloc(trace->locations.count, sizeof *shared.locations)};
    tmill__locations chosen = {0};
    bool ok = shared.locations && read_definitions(&shared) && tmill__processes_find(&launches->all, trace) &&
              TMILL_EXTEND(launches->processes, launches->all.list.count) && choose_locations(&launches->all, &chosen);
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    const tmill_status status = ok ? tmill__scan_unfiltered(run, &chosen, &job, &shared, err) : TMILL_OK;
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    for (size_t i = 0; shared.locations && i < chosen.count; i++) {
        tmill__gpu_activity *own = &shared.locations[chosen.at[i]->index];
        tmill__gpu_activity *process = &launches->processes.at[launches->all.of[chosen.at[i]->index]];
        MERGE(process->work, own->work, ok);
        MERGE(process->calls, own->calls, ok);
    }
    for (size_t i = 0; ok && status == TMILL_OK && i < launches->processes.count; i++)
        ok = tmill__link_launches(&launches->processes.at[i]);
    tmill__id_map_free(&shared.regions);
    tmill__id_map_free(&shared.correlation_attributes);
    free(shared.locations);
    free(chosen.at);
    return status == TMILL_OK && (!ok || (paths && paths->tree.failed)) ? tmill__no_memory(err) : status;
}

void tmill__launches_free(tmill__launches *launches) {
    for (size_t i = 0; i < launches->processes.count; i++) {
        free(launches->processes.at[i].work.at);
        free(launches->processes.at[i].calls.at);
    }
    free(launches->processes.at);
    tmill__processes_free(&launches->all);
    *launches = (tmill__launches){0};
}
