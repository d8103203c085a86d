/* Each device's account. A process's work is in the order of its starts, so one pass merges the streams: for each set
 * of work, a device remembers until when it is covered. */
#include "analysis/devices.h"

#include <math.h>

static int64_t corrected_ns(const tmill__analysis *analysis, uint32_t location, uint64_t ticks) {
    const int64_t time = tmill__time_ns(&analysis->trace->clock, ticks);
    return analysis->corrections ? tmill__corrected(&analysis->corrections[location], time) : time;
}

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
    const tmill__gpu_activity *activity = &self->launches.processes.at[process];
    const tmill__process *members = &self->launches.all.list.at[process];
    const size_t first = self->list.count;
    tmill__map places = {0};
    bool ok = true;
    for (size_t i = 0; i < activity->work.count; i++) self->of[activity->work.at[i].location] = 0;
    for (uint32_t i = 0; ok && i < members->count; i++) {
        const uint32_t location = (uint32_t)self->launches.all.members[members->first + i]->index;
        if (self->of[location] != TMILL_ABSENT) ok = add_stream(self, trace, location, &places);
    }
    tmill__map_free(&places);
    for (size_t i = 0; ok && i < activity->work.count; i++) {
        const tmill__gpu_call *launch = tmill__launch_of(activity, &activity->work.at[i]);
        tmill__device *device = &self->list.at[self->of[activity->work.at[i].location]];
        if (launch && device->driver == TMILL_ABSENT) device->driver = launch->location;
        if (launch) self->cuts[launch->location] = &self->edges[process];
    }
    for (size_t i = first; ok && i < self->list.count; i++) {
        tmill__device *device = &self->list.at[i];
        if (device->driver == TMILL_ABSENT)
            device->driver = (uint32_t)tmill__main_thread(&self->launches.all, process)->index;
        self->cuts[device->driver] = &self->edges[process];
    }
    return ok;
}

/* A host's timeline is cut at these edges, so that it tells exactly what the host did while a device was idle. */
static bool find_edges(tmill__devices *self, const tmill__clock *clock, uint32_t process, size_t *last_edges) {
    const tmill__gpu_activity *activity = &self->launches.processes.at[process];
    tmill__cuts *edges = &self->edges[process];
    for (size_t i = 0; i < activity->work.count; i++) {
        const tmill__device_work *work = &activity->work.at[i];
        const int64_t start = tmill__time_ns(clock, work->start), end = tmill__time_ns(clock, work->end);
        size_t *last = &last_edges[self->of[work->location]];
        if (!*last || start > edges->at[*last]) {
            if (!TMILL_PUSH(*edges, start) || !TMILL_PUSH(*edges, end)) return false;
            *last = edges->count - 1;
        }
        edges->at[*last] = TMILL_MAX(edges->at[*last], end);
    }
    for (size_t i = 1; i < edges->count; i++)
        if (edges->at[i] < edges->at[i - 1]) qsort(edges->at, edges->count, sizeof *edges->at, tmill__by_signed);
    return true;
}

tmill_status tmill__find_devices(const tmill__run *run, tmill__analysis *analysis, tmill_error *err) {
    const tmill__trace *trace = analysis->trace;
    if (!tmill__has_streams(trace)) return TMILL_OK;
    tmill__devices *self = analysis->devices = calloc(1, sizeof *self);
    if (!self) return tmill__no_memory(err);
    const tmill_status status = tmill__find_launches(run, &analysis->paths, &self->launches, err);
    if (status != TMILL_OK) return status;
    self->of = malloc(trace->locations.count * sizeof *self->of);
    self->cuts = calloc(trace->locations.count, sizeof(const tmill__cuts *));
    self->edges = calloc(self->launches.processes.count, sizeof *self->edges);
    size_t *last_edges = calloc(trace->locations.count, sizeof *last_edges); /* by device */
    bool ok = self->of && self->cuts && self->edges && last_edges;
    if (ok) memset(self->of, 0xff, trace->locations.count * sizeof *self->of);
    for (uint32_t i = 0; ok && i < self->launches.processes.count; i++)
        ok = add_devices(self, trace, i) && find_edges(self, &trace->clock, i, last_edges);
    free(last_edges);
    if (!ok) return tmill__no_memory(err);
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
    for (size_t i = 0; self->edges && i < self->launches.processes.count; i++) free(self->edges[i].at);
    for (size_t i = 0; i < self->list.count; i++) free(self->list.at[i].idle_causes.at);
    tmill__launches_free(&self->launches);
    tmill__pool_free(&self->names);
    void *const arrays[] = {self->list.at, self->of, self->edges, (void *)self->cuts, self};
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
        const tmill__gpu_activity *activity = &analysis->devices->launches.processes.at[at];
        if (!activity->work.count) continue;
        const tmill__device_work *first = activity->work.at, *last = first;
        for (size_t i = 1; i < activity->work.count; i++)
            if (first[i].end > last->end) last = &first[i];
        const int64_t from = corrected_ns(analysis, first->location, first->start),
                      until = corrected_ns(analysis, last->location, last->end);
        span = (tmill__span){TMILL_MIN(span.from, from), TMILL_MAX(span.until, until)};
    }
    return span;
}

static void add_work(const tmill__analysis *analysis, tmill__device *device, int64_t *covered,
                     const tmill__device_work *work) {
    const tmill__span span = tmill__work_span(work), window = analysis->window;
    const unsigned sets[] = {work->kind, TMILL_ANY_WORK, TMILL_ANY_KERNEL};
    if (span.from <= window.until && span.until >= window.from) {
        device->kernels += work->kind != TMILL_COPY_WORK;
        device->active.from = TMILL_MIN(device->active.from, TMILL_MAX(span.from, window.from));
        device->active.until = TMILL_MAX(device->active.until, TMILL_MIN(span.until, window.until));
    }
    for (size_t i = 0; i < TMILL_COUNT(sets) - (work->kind == TMILL_COPY_WORK); i++) {
        const tmill__span fresh = {TMILL_MAX(span.from, covered[sets[i]]), span.until};
        device->time[sets[i]] += (uint64_t)tmill__overlap(fresh, window);
        device->measured[sets[i]] += (uint64_t)tmill__overlap(fresh, analysis->measured);
        covered[sets[i]] = TMILL_MAX(covered[sets[i]], span.until);
    }
}

void tmill__account_devices(tmill__analysis *analysis) {
    tmill__devices *self = analysis->devices;
    int64_t(*covered)[TMILL_WORK_SETS] = calloc(self->list.count, sizeof *covered);
    if (!tmill__analysis_check(analysis, covered)) return;
    for (size_t i = 0; i < self->list.count; i++) {
        self->list.at[i].active = (tmill__span){analysis->window.until, analysis->window.from};
        for (size_t set = 0; set < TMILL_WORK_SETS; set++) covered[i][set] = INT64_MIN;
    }
    for (size_t at = 0; at < self->launches.processes.count; at++) {
        tmill__gpu_activity *activity = &self->launches.processes.at[at];
        for (size_t i = 0; i < activity->calls.count; i++) {
            tmill__gpu_call *call = &activity->calls.at[i];
            call->start = (uint64_t)corrected_ns(analysis, call->location, call->start);
            call->end = (uint64_t)corrected_ns(analysis, call->location, call->end);
        }
        for (size_t i = 0; i < activity->work.count; i++) {
            tmill__device_work *work = &activity->work.at[i];
            tmill__device *device = &self->list.at[self->of[work->location]];
            work->start = (uint64_t)corrected_ns(analysis, work->location, work->start);
            work->end = (uint64_t)corrected_ns(analysis, work->location, work->end);
            device->selected |= analysis->threads[work->location].selected;
            add_work(analysis, device, covered[self->of[work->location]], work);
        }
    }
    for (size_t i = 0; i < self->list.count; i++) {
        tmill__device *device = &self->list.at[i];
        device->active.from = TMILL_MIN(device->active.from, device->active.until);
        device->idle = (uint64_t)(analysis->window.until - analysis->window.from) - device->time[TMILL_ANY_WORK];
        self->selected += device->selected;
    }
    free(covered);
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
