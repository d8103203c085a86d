/* What the report says of devices. */
#include "analysis/devices.h"

#include "analysis/wording.h"
#include "base/durations.h"
#include "model/names.h"

#include <math.h>

enum { DEVICES_SHOWN = 8, THIN = 6 /* a cause with at most this part of the idle time does not stand out */ };

static double share_of_window(const tmill__analysis *analysis, uint64_t time) {
    return time ? (double)time / (double)(analysis->window.until - analysis->window.from) : 0;
}

/* What the finding names as the cause of a device's idle time. */
typedef struct {
    const tmill__place *place;
    enum { ONE_PATH, WITHIN_PATH, ONE_FUNCTION, LAUNCHES } kind;
} idle_cause;

/* Where no function stands out, the host is slow between all launches. */
static idle_cause find_idle_cause(const tmill__analysis *analysis, const tmill__device *device) {
    if (device->idle_causes.at[0].time > device->idle / 2) return (idle_cause){device->idle_causes.at, ONE_PATH};
    if (analysis->paths.tree.nodes.at[device->idle_majority.node].depth > 1 &&
        device->idle_largest.time > device->idle / THIN)
        return (idle_cause){&device->idle_largest, WITHIN_PATH};
    const bool is_thin = device->idle_function.time <= device->idle / THIN && device->kernels;
    return (idle_cause){&device->idle_function, is_thin ? LAUNCHES : ONE_FUNCTION};
}

static void add_place(tmill__buffer *out, const tmill__analysis *analysis, const tmill__place *place,
                      bool with_caller) {
    tmill__add_who(out, analysis, place->location);
    tmill__buffer_text(out, place->node ? " is in " : " runs untraced code");
    if (place->node) (with_caller ? tmill__add_where : tmill__add_function)(out, analysis, place->node);
}

static void add_region(tmill__buffer *out, const tmill__analysis *analysis, uint32_t region) {
    tmill__spare spare;
    tmill__add_short_name(out, tmill__screen_name(&analysis->names, analysis->trace, region, spare));
}

static void add_stretches(tmill__buffer *out, const tmill__untraced *untraced) {
    tmill__add_duration(out, (double)untraced->time, false);
    tmill__buffer_text(out, " in ");
    tmill__add_count(out, untraced->count, "stretch", "stretches");
}

/* ": 8.91 s in 1 stretch between cuInit and cudaMalloc" */
static void add_untraced(tmill__buffer *out, const tmill__analysis *analysis, const tmill__device *device) {
    const tmill__untraced *most = &device->untraced;
    if (most->before == TMILL_NONE32 && most->after == TMILL_NONE32) return;
    tmill__buffer_text(out, ": ");
    if (most->time <= device->all_untraced.time / 2) {
        add_stretches(out, &device->all_untraced);
        tmill__buffer_text(out, ", with ");
    }
    add_stretches(out, most);
    tmill__buffer_text(out, most->before == TMILL_NONE32  ? " before its first call, "
                            : most->after == TMILL_NONE32 ? " after its last call, "
                                                          : " between ");
    if (most->before != TMILL_NONE32) add_region(out, analysis, most->before);
    if (most->before != TMILL_NONE32 && most->after != TMILL_NONE32)
        tmill__buffer_text(out, most->before == most->after ? " and the next " : " and ");
    if (most->after != TMILL_NONE32) add_region(out, analysis, most->after);
}

static void add_idle_cause(tmill__buffer *out, const tmill__analysis *analysis, const tmill__device *device) {
    const idle_cause cause = find_idle_cause(analysis, device);
    if (cause.kind == LAUNCHES) {
        tmill__buffer_text(out, "waiting for launches: its kernels last ");
        tmill__add_duration(out, (double)device->time[TMILL_ANY_KERNEL] / (double)device->kernels, false);
        tmill__buffer_text(out, " on average, and it idles ");
        tmill__add_duration(out, (double)device->idle / (double)device->kernels, false);
        tmill__buffer_text(out, " for each, ");
    }
    const tmill__place *named = cause.kind == WITHIN_PATH ? &device->idle_majority : cause.place;
    tmill__buffer_text(out, named->time > device->idle / 2 ? "mostly while " : "most of all while ");
    add_place(out, analysis, named, cause.kind == ONE_PATH || cause.kind == WITHIN_PATH);
    if (cause.kind == WITHIN_PATH) {
        tmill__buffer_text(out, ", there most of all in ");
        tmill__add_function(out, analysis, cause.place->node);
    }
    tmill__buffer_text(out, " (");
    tmill__add_share(out, (double)cause.place->time / (double)device->idle);
    tmill__buffer_text(out, " of the idle time)");
    if (!cause.place->node && cause.kind != LAUNCHES) add_untraced(out, analysis, device);
}

/* A device that does any work is not rounded to 100% idle. */
static void add_idle_share(tmill__buffer *out, double share) {
    if (share >= 0.995 && share < 1)
        tmill__buffer_format(out, "%.1f%%", TMILL_MIN(100 * share, 99.9));
    else
        tmill__add_share(out, share);
}

/* The finding speaks of the device that idles most. */
static const tmill__device *idlest_device(const tmill__devices *devices) {
    const tmill__device *worst = devices->list.at;
    for (size_t i = 0; i < devices->list.count; i++)
        if (devices->list.at[i].idle_causes.count &&
            (!worst->idle_causes.count || devices->list.at[i].idle > worst->idle))
            worst = &devices->list.at[i];
    return worst;
}

void tmill__add_idle_finding(tmill__buffer *out, const tmill__analysis *analysis) {
    const tmill__devices *devices = analysis->devices;
    const tmill__filter *filter = analysis->paths.selection->filter;
    const tmill__device *worst = idlest_device(devices);
    tmill__add_short_name(out, tmill__pool_text(&devices->names, worst->name));
    tmill__buffer_text(out, " is idle ");
    add_idle_share(out, share_of_window(analysis, worst->idle));
    tmill__buffer_format(out, " of the %s, ", filter->has_from || filter->has_until ? "window" : "run");
    add_idle_cause(out, analysis, worst);
    if (devices->selected < 2) return;
    tmill__buffer_format(out, "; the mean of the %zu devices is ", devices->selected);
    add_idle_share(out, tmill__share_of_run(analysis, TMILL_IDLE_DEVICE, analysis->state_time[TMILL_IDLE_DEVICE]));
}

static void add_sentence(tmill__buffer *out, const tmill__analysis *analysis, const char *before, uint32_t node,
                         const char *after) {
    tmill__buffer_text(out, before);
    tmill__add_function(out, analysis, node);
    tmill__buffer_text(out, after);
}

/* The bound is rounded away from the gap. */
static void add_window_without(tmill__buffer *out, const tmill__analysis *analysis, tmill__span gap) {
    const bool rest_is_later = analysis->window.until - gap.until >= gap.from - analysis->window.from;
    if (gap.from < 0) return;
    tmill__buffer_format(out, " Most of the idle time is one stretch, and --%s %.6fs shows the run %s it.",
                         rest_is_later ? "from" : "until",
                         rest_is_later ? ceil((double)gap.until / 1e3) / 1e6 : floor((double)gap.from / 1e3) / 1e6,
                         rest_is_later ? "after" : "before");
}

/* Whether a call is one of a GPU's runtime, or a directive that offloads. */
static bool drives_device(const tmill__analysis *analysis, uint32_t node) {
    tmill__spare spare;
    const char *name = tmill__node_name(analysis, node, spare);
    return analysis->paths.facts.at[node].use == TMILL_USED_BY_OFFLOAD ||
           tmill__is_gpu_region(&analysis->trace->defs, analysis->paths.tree.nodes.at[node].region) ||
           strstr(name, "!$omp target") || strstr(name, "!$omp offloading");
}

static void add_idle_advice(tmill__buffer *out, const tmill__analysis *analysis) {
    const tmill__device *device = idlest_device(analysis->devices);
    const idle_cause cause = find_idle_cause(analysis, device);
    const uint32_t node = cause.place->node, use = analysis->paths.facts.at[node].use;
    const bool is_one_stretch = (uint64_t)(device->longest_gap.until - device->longest_gap.from) > device->idle / 2;
    if (device->idle_for_others > device->idle / 2) {
        tmill__buffer_text(out, "The host waits for another GPU then. Give each GPU its work before waiting for any.");
        return;
    }
    if (cause.kind == LAUNCHES)
        tmill__buffer_text(out, "Launch fewer and larger kernels: larger batches, fused kernels or graphs.");
    else if (!node)
        tmill__buffer_text(out,
                           "Mark the host's code there with ranges (NVTX, ROCTx, record_function) and record again.");
    else if (analysis->paths.tree.nodes.at[node].region == TMILL_TRACER_REGION)
        tmill__buffer_text(out, "Record fewer events, or give the tracer a larger buffer.");
    else if (drives_device(analysis, node) && is_one_stretch)
        tmill__buffer_text(out,
                           "This looks like the GPU's runtime warming up: warm up before recording, or run longer.");
    else if (drives_device(analysis, node))
        add_sentence(out, analysis, "Call ", node, " less often, or while the GPU has other work.");
    else if (use == TMILL_USED_BY_MPI && !tmill__starts_or_ends_mpi(analysis, node))
        add_sentence(out, analysis, "Launch kernels before ", node,
                     ", so that the GPU works while the host communicates.");
    else if (use == TMILL_USED_BY_MPI)
        tmill__buffer_text(out, "MPI starts and ends only once, so judge the GPU on a longer run.");
    else
        add_sentence(out, analysis, "Shorten ", node, ", run it beside kernels, or move it to the GPU.");
    if (is_one_stretch && node) add_window_without(out, analysis, device->longest_gap);
}

bool tmill__add_device_advice(tmill__buffer *out, const tmill__analysis *analysis, const tmill__finding *finding) {
    if (finding->state == TMILL_IDLE_DEVICE) {
        add_idle_advice(out, analysis);
        return true;
    }
    const tmill__place *cause = &analysis->causes[finding->key].first.largest;
    const uint32_t region = analysis->paths.tree.nodes.at[cause->node].region;
    if (finding->state != TMILL_WAIT_DEVICE || !tmill__runs_device_work(analysis, cause->location) || !cause->node ||
        region == TMILL_GAP_REGION)
        return false;
    const tmill__work_kind kind =
        region == TMILL_COPY_REGION ? TMILL_COPY_WORK : tmill__work_kind_of(&analysis->trace->defs, region);
    if (kind == TMILL_COPY_WORK)
        tmill__buffer_text(out, "Keep data on the GPU and copy less, or copy on another stream while kernels run.");
    else if (kind == TMILL_COMMUNICATION_WORK)
        tmill__buffer_text(out, "Communicate less, or on another stream while kernels run.");
    else
        add_sentence(out, analysis, "Make ", cause->node, " faster. The command profile ranks all kernels.");
    return true;
}

static void add_row(tmill__buffer *out, const tmill__analysis *analysis, const tmill__device *device) {
    const uint64_t *time = device->time;
    const uint64_t hidden = tmill__hidden_communication(device);
    const uint64_t cells[] = {time[TMILL_KERNEL_WORK], time[TMILL_COMMUNICATION_WORK], hidden, time[TMILL_COPY_WORK],
                              device->idle};
    for (size_t i = 0; i < TMILL_COUNT(cells); i++)
        tmill__buffer_format(out, " %7.1f%%", 100 * share_of_window(analysis, cells[i]));
    tmill__buffer_text(out, "  ");
    tmill__add_who(out, analysis, device->stream);
    tmill__buffer_text(out, ", ");
    tmill__add_count(out, device->kernels, "kernel\n", "kernels\n");
}

void tmill__add_devices_text(tmill__buffer *out, const tmill__analysis *analysis) {
    const tmill__devices *devices = analysis->devices;
    if (!devices->selected) return;
    tmill__buffer_text(out, "\nDevices, with their streams merged. Hidden is communication that runs beside a kernel.\n"
                            "  Kernels    Comm.   Hidden   Copies     Idle\n");
    for (size_t i = 0, shown = 0; i < devices->list.count && shown < DEVICES_SHOWN; i++)
        if (devices->list.at[i].selected) add_row(out, analysis, &devices->list.at[i]), shown++;
    if (devices->selected > DEVICES_SHOWN)
        tmill__buffer_format(out, "   ... and %zu more, which --json lists\n", devices->selected - DEVICES_SHOWN);
}
