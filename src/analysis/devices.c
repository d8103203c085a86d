/* Each device's account. A process's work is in the order of its starts, so one pass merges the streams: for each set
 * of work, a device remembers until when it is covered. */
#include "analysis/devices.h"

#include <math.h>

/* `places` maps a location group and a name to a device. */
static bool add_stream(tmill__devices *self, const tmill__trace *trace, uint32_t location, tmill__map *places) {
    const tmill__def_location *stream = trace->locations.at[location].def;
    tmill__buffer text = {0};
    tmill__add_device_name(&text, &trace->defs, stream);
    const tmill__device device = {.name = tmill__pool_add_text(&self->names, tmill__buffer_string(&text)),
                                  .process = self->launches.all.of[location],
                                  .stream = location,
                                  .driver = TMILL_ABSENT};
    free(text.at);
    if (text.failed || device.name == TMILL_ABSENT) return false;
    const uint64_t key = stream->location_group << 32 | device.name;
    self->of[location] = tmill__map_get(places, key);
    if (self->of[location] != TMILL_ABSENT) return true;
    self->of[location] = (uint32_t)self->list.count;
    return TMILL_PUSH(self->list, device) && tmill__map_put(places, key, self->of[location]);
}

static bool add_devices(tmill__devices *self, const tmill__trace *trace, uint32_t process) {
    const tmill__process *members = &self->launches.all.list.at[process];
    tmill__device_process *own = &self->processes[process];
    tmill__map places = {0};
    bool ok = true;
    own->first_device = (uint32_t)self->list.count;
    for (uint32_t i = 0; ok && self->launches.processes.at[process].work && i < members->count; i++) {
        const uint32_t location = (uint32_t)self->launches.all.members[members->first + i]->index;
        if (self->launches.locations.at[location].work.count) ok = add_stream(self, trace, location, &places);
        if (self->launches.locations.at[location].may_launch) self->cuts[location] = &own->edges;
    }
    own->device_count = (uint32_t)self->list.count - own->first_device;
    tmill__map_free(&places);
    return ok;
}

static void add_edge(tmill__devices *self, tmill__device_process *own, int64_t time) {
    tmill__write_timed(&self->launches.store, &own->edges, (uint64_t[TMILL_CUT_VALUES]){(uint64_t)time},
                       TMILL_CUT_VALUES);
}

/* Ends, in order, the devices' busy times that are over before `time`. A device that is idle has INT64_MAX. */
static void end_busy_times(tmill__devices *self, tmill__device_process *own, int64_t *busy_until, uint32_t count,
                           int64_t time) {
    for (;;) {
        int64_t *first = busy_until;
        for (uint32_t i = 1; i < count; i++)
            if (busy_until[i] < *first) first = &busy_until[i];
        if (*first >= time) return;
        add_edge(self, own, *first);
        *first = INT64_MAX;
    }
}

/* A host's timeline is cut at the edges of the work, so that it tells exactly what the host did while a device was
 * idle. Launches are looked up only until each device has its driver. */
static void find_edges(void *context, uint32_t process) {
    tmill__devices *self = context;
    tmill__device_process *own = &self->processes[process];
    const uint32_t count = own->device_count;
    int64_t *busy_until = calloc(count + 1, sizeof *busy_until);
    if (!tmill__store_check(&self->launches.store, busy_until)) return;
    for (uint32_t i = 0; i < count; i++) busy_until[i] = INT64_MAX;
    tmill__work_reader reader;
    tmill__device_work work;
    tmill__open_work(&self->launches, process, &reader);
    own->first.time = INT64_MAX;
    own->last.time = INT64_MIN;
    for (uint32_t without_driver = count; tmill__read_work(&reader, &work);) {
        const tmill__gpu_call *launch = without_driver ? tmill__launch_of(&reader, &work) : NULL;
        tmill__device *device = &self->list.at[self->of[work.location]];
        if (launch && device->driver == TMILL_ABSENT) device->driver = launch->location, without_driver--;
        if (work.start < own->first.time) own->first = (tmill__work_edge){work.start, work.location};
        if (work.end > own->last.time) own->last = (tmill__work_edge){work.end, work.location};
        own->nccl_kernels += work.kind == TMILL_COMMUNICATION_WORK && !work.holds_collective;
        end_busy_times(self, own, busy_until, count, work.start);
        int64_t *until = &busy_until[self->of[work.location] - own->first_device];
        if (*until == INT64_MAX) add_edge(self, own, work.start);
        if (*until == INT64_MAX || work.end > *until) *until = work.end;
    }
    end_busy_times(self, own, busy_until, count, INT64_MAX);
    tmill__match_spool_close(&self->launches.store, &own->edges.bytes);
    tmill__close_work(&reader);
    free(busy_until);
}

tmill_status tmill__find_devices(const tmill__run *run, tmill__analysis *analysis, tmill_error *err) {
    const tmill__trace *trace = analysis->trace;
    if (!tmill__has_streams(trace)) return TMILL_OK;
    tmill__devices *self = analysis->devices = calloc(1, sizeof *self);
    if (!self) return tmill__no_memory(err);
    tmill_status status = tmill__find_launches(run, &analysis->paths, TMILL_IN_NANOSECONDS | TMILL_WITH_OUTER_CALLS,
                                               &self->launches, err);
    if (status != TMILL_OK) return status;
    self->of = malloc(trace->locations.count * sizeof *self->of);
    self->cuts = calloc(trace->locations.count, sizeof(const tmill__cuts *));
    self->locations = calloc(trace->locations.count, sizeof *self->locations);
    self->processes = calloc(self->launches.processes.count, sizeof *self->processes);
    bool ok = self->of && self->cuts && self->locations && self->processes;
    if (ok) memset(self->of, 0xff, trace->locations.count * sizeof *self->of);
    for (uint32_t i = 0; ok && i < self->launches.processes.count; i++) ok = add_devices(self, trace, i);
    status = ok ? tmill__for_gpu_processes(run, &self->launches, find_edges, self, err) : tmill__no_memory(err);
    if (status != TMILL_OK) return status;
    for (size_t i = 0; i < self->list.count; i++) {
        tmill__device *device = &self->list.at[i];
        if (device->driver == TMILL_ABSENT)
            device->driver = (uint32_t)tmill__main_thread(&self->launches.all, device->process)->index;
        self->cuts[device->driver] = &self->processes[device->process].edges;
        self->locations[device->driver].drives = true;
    }
    if (self->list.count) {
        analysis->index.cuts = self->cuts;
    } else {
        tmill__devices_free(self);
        analysis->devices = NULL;
    }
    return TMILL_OK;
}

void tmill__devices_free(tmill__devices *self) {
    if (!self) return;
    for (size_t i = 0; self->processes && i < self->launches.processes.count; i++) {
        tmill__match_spool_free(&self->processes[i].edges.bytes);
        tmill__match_spool_free(&self->processes[i].collectives.bytes);
    }
    for (size_t i = 0; self->locations && i < self->launches.locations.count; i++) {
        tmill__match_spool_free(&self->locations[i].waits.bytes);
        tmill__match_spool_free(&self->locations[i].handovers.bytes);
    }
    for (size_t i = 0; i < self->list.count; i++) {
        tmill__match_spool_free(&self->list.at[i].gaps.bytes);
        free(self->list.at[i].idle_causes.at);
    }
    tmill__launches_free(&self->launches);
    tmill__pool_free(&self->names);
    void *const arrays[] = {self->list.at, self->of, self->processes, self->locations, (void *)self->cuts, self};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
}

/* Nsight Systems wraps the calls of the operating system, and gives them no paradigm of a parallel runtime. */
static bool is_system_call(const tmill__defs *defs, uint32_t id) {
    const tmill__def_region *region = tmill__defs_find(defs, TMILL_DEF_REGION, id);
    const tmill__region_kind kind = tmill__classify_region(defs, id).kind;
    return kind == TMILL_IN_THREADS || kind == TMILL_IN_POSIX || kind == TMILL_IN_ISO_C ||
           (kind == TMILL_COMPUTATION && region && region->region_role == TMILL_ROLE_WRAPPER &&
            !tmill__is_gpu_region(defs, id));
}

bool tmill__is_helper_thread(tmill__analysis *analysis, uint32_t location) {
    const tmill__location_ops *ops = &analysis->index.locations[location];
    tmill__match_spool_reader reader = {0};
    tmill__id_map seen = {0};
    bool only_system = !ops->op_count && !analysis->devices->cuts[location];
    while (only_system && tmill__match_spool_read(&analysis->index.store, &ops->timeline, &reader, false)) {
        for (const char *at = reader.start; only_system && at < reader.end; at += sizeof(uint64_t)) {
            const uint32_t node = tmill__stretch_at(at).node;
            if (!node || tmill__id_map_get(&seen, node) != TMILL_ABSENT) continue;
            only_system = is_system_call(&analysis->trace->defs, analysis->paths.tree.nodes.at[node].region) &&
                          tmill__analysis_check(analysis, tmill__id_map_put(&seen, node, 0));
        }
    }
    tmill__id_map_free(&seen);
    free(reader.loaded.at);
    return only_system;
}

tmill__span tmill__span_of_devices(const tmill__analysis *analysis) {
    tmill__span span = {INT64_MAX, INT64_MIN};
    for (size_t at = 0; at < analysis->devices->launches.processes.count; at++) {
        const tmill__device_process *own = &analysis->devices->processes[at];
        if (!own->device_count) continue;
        const int64_t from = tmill__on_common_clock(analysis, own->first.location, own->first.time),
                      until = tmill__on_common_clock(analysis, own->last.location, own->last.time);
        span = (tmill__span){TMILL_MIN(span.from, from), TMILL_MAX(span.until, until)};
    }
    return span;
}

/* Keeps the gap from the device's latest work until `time`, as far as it lies in the window. */
static void add_gap(tmill__analysis *analysis, tmill__device *device, int64_t time, const tmill__gpu_call *launch) {
    const int64_t from = TMILL_MAX(device->covered[TMILL_ANY_WORK], analysis->window.from),
                  until = TMILL_MIN(time, analysis->window.until);
    if (from >= until) return;
    if (until - from > device->longest_gap.until - device->longest_gap.from)
        device->longest_gap = (tmill__span){from, until};
    uint64_t values[TMILL_GAP_VALUES] = {(uint64_t)from, (uint64_t)(until - from),
                                         launch ? launch->location : device->driver, launch ? launch->node : 0};
    tmill__write_timed(&analysis->devices->launches.store, &device->gaps, values, TMILL_GAP_VALUES);
}

void tmill__account_work(tmill__analysis *analysis, const tmill__device_work *work, const tmill__gpu_call *launch) {
    tmill__device *device = &analysis->devices->list.at[analysis->devices->of[work->location]];
    const tmill__span span = {work->start, work->end}, window = analysis->window;
    const unsigned sets[] = {work->kind, TMILL_ANY_WORK, TMILL_ANY_KERNEL};
    add_gap(analysis, device, span.from, launch);
    if (span.from <= window.until && span.until >= window.from) {
        device->kernels += work->kind != TMILL_COPY_WORK;
        device->active.from = TMILL_MIN(device->active.from, TMILL_MAX(span.from, window.from));
        device->active.until = TMILL_MAX(device->active.until, TMILL_MIN(span.until, window.until));
    }
    for (size_t i = 0; i < TMILL_COUNT(sets) - (work->kind == TMILL_COPY_WORK); i++) {
        const tmill__span fresh = {TMILL_MAX(span.from, device->covered[sets[i]]), span.until};
        device->time[sets[i]] += (uint64_t)tmill__overlap(fresh, window);
        device->measured[sets[i]] += (uint64_t)tmill__overlap(fresh, analysis->measured);
        device->covered[sets[i]] = TMILL_MAX(device->covered[sets[i]], span.until);
    }
}

static void account_process(void *context, uint32_t process) {
    tmill__analysis *analysis = context;
    const tmill__device_process *own = &analysis->devices->processes[process];
    tmill__device *const first = analysis->devices->list.at + own->first_device, *const end = first + own->device_count;
    for (tmill__device *device = first; device != end; device++) {
        device->active = (tmill__span){analysis->window.until, analysis->window.from};
        for (size_t set = 0; set < TMILL_WORK_SETS; set++) device->covered[set] = INT64_MIN;
    }
    tmill__find_device_waits(analysis, process);
    for (tmill__device *device = first; device != end; device++) {
        add_gap(analysis, device, analysis->window.until, NULL);
        tmill__match_spool_close(&analysis->devices->launches.store, &device->gaps.bytes);
        device->active.from = TMILL_MIN(device->active.from, device->active.until);
        device->idle = (uint64_t)(analysis->window.until - analysis->window.from) - device->time[TMILL_ANY_WORK];
    }
    tmill__add_device_ops(analysis, process);
}

tmill_status tmill__account_devices(const tmill__run *run, const tmill__analysis_options *options,
                                    tmill__analysis *analysis, tmill_error *err) {
    tmill__devices *self = analysis->devices;
    self->options = options;
    tmill__infer_collectives(analysis);
    const tmill_status status = tmill__for_gpu_processes(run, &self->launches, account_process, analysis, err);
    for (size_t i = 0; i < analysis->trace->locations.count; i++) {
        if (!self->locations[i].drives) self->cuts[i] = NULL;
        if (!analysis->threads[i].selected) continue;
        self->waiting_threads += self->locations[i].synchronises;
        if (self->of[i] == TMILL_ABSENT) continue;
        self->selected += !self->list.at[self->of[i]].selected;
        self->list.at[self->of[i]].selected = true;
    }
    return status;
}

tmill__device_efficiency tmill__find_device_efficiency(const tmill__analysis *analysis) {
    const tmill__devices *self = analysis->devices;
    const double length = (double)(analysis->measured.until - analysis->measured.from);
    double sum = 0, most = 0, busiest = 0;
    for (size_t i = 0; i < self->list.count; i++) {
        const tmill__device *device = &self->list.at[i];
        if (!device->selected) continue;
        sum += (double)device->measured[TMILL_KERNEL_WORK];
        most = fmax(most, (double)device->measured[TMILL_KERNEL_WORK]);
        busiest = fmax(busiest, (double)device->measured[TMILL_ANY_WORK]);
    }
    if (most <= 0)
        return (tmill__device_efficiency){{length > 0 ? 0 : (double)NAN, NAN, NAN},
                                          length > 0 ? busiest / length : (double)NAN};
    const double mean = sum / (double)self->selected;
    return (tmill__device_efficiency){{mean / length, mean / most, most / busiest}, busiest / length};
}
