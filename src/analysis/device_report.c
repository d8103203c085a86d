/* What the report says of devices. */
#include "analysis/devices.h"

#include "analysis/wording.h"
#include "base/durations.h"

enum { DEVICES_SHOWN = 8, THIN = 6 /* a cause with at most this part of the idle time does not stand out */ };

static double share_of_window(const tmill__analysis *analysis, uint64_t time) {
    return time ? (double)time / (double)(analysis->window.until - analysis->window.from) : 0;
}

static void add_place(tmill__buffer *out, const tmill__analysis *analysis, const tmill__place *place) {
    tmill__add_who(out, analysis, place->location);
    tmill__buffer_text(out, place->node ? " is in " : " is outside any recorded call");
    if (place->node) tmill__add_where(out, analysis, place->node);
}

/* Where no function stands out, the host is slow between all launches, and fewer and larger kernels would help. */
static void add_idle_cause(tmill__buffer *out, const tmill__analysis *analysis, const tmill__device *device) {
    const tmill__place *largest = &device->idle_causes.at[0];
    if (largest->time > device->idle / 2) {
        tmill__buffer_text(out, "mostly while ");
        add_place(out, analysis, largest);
    } else if (analysis->paths.tree.nodes.at[device->idle_majority.node].depth > 1 &&
               device->idle_largest.time > device->idle / THIN) {
        largest = &device->idle_largest;
        tmill__buffer_text(out, "mostly while ");
        add_place(out, analysis, &device->idle_majority);
        tmill__buffer_text(out, ", there most of all in ");
        tmill__add_function(out, analysis, largest->node);
    } else {
        largest = &device->idle_function;
        if (largest->time <= device->idle / THIN && device->kernels) {
            tmill__buffer_text(out, "waiting for launches: its kernels last ");
            tmill__add_duration(out, (double)device->time[TMILL_ANY_KERNEL] / (double)device->kernels, false);
            tmill__buffer_text(out, " on average, and it idles ");
            tmill__add_duration(out, (double)device->idle / (double)device->kernels, false);
            tmill__buffer_text(out, " for each, ");
        }
        tmill__buffer_text(out, largest->time > device->idle / 2 ? "mostly while " : "most of all while ");
        tmill__add_who(out, analysis, largest->location);
        tmill__buffer_text(out, largest->node ? " is in " : " is outside any recorded call");
        if (largest->node) tmill__add_function(out, analysis, largest->node);
    }
    tmill__buffer_text(out, " (");
    tmill__add_share(out, (double)largest->time / (double)device->idle);
    tmill__buffer_text(out, " of the idle time)");
}

/* A device that does any work is not rounded to 100% idle. */
static void add_idle_share(tmill__buffer *out, double share) {
    if (share >= 0.995 && share < 1)
        tmill__buffer_format(out, "%.1f%%", TMILL_MIN(100 * share, 99.9));
    else
        tmill__add_share(out, share);
}

/* It speaks of the device that idles most. */
void tmill__add_idle_finding(tmill__buffer *out, const tmill__analysis *analysis) {
    const tmill__devices *devices = analysis->devices;
    const tmill__filter *filter = analysis->paths.selection->filter;
    const tmill__device *worst = devices->list.at;
    for (size_t i = 0; i < devices->list.count; i++)
        if (devices->list.at[i].idle_causes.count &&
            (!worst->idle_causes.count || devices->list.at[i].idle > worst->idle))
            worst = &devices->list.at[i];
    tmill__add_short_name(out, tmill__pool_text(&devices->names, worst->name));
    tmill__buffer_text(out, " is idle ");
    add_idle_share(out, share_of_window(analysis, worst->idle));
    tmill__buffer_format(out, " of the %s, ", filter->has_from || filter->has_until ? "window" : "run");
    add_idle_cause(out, analysis, worst);
    if (devices->selected < 2) return;
    tmill__buffer_format(out, "; the mean of the %zu devices is ", devices->selected);
    add_idle_share(out, tmill__share_of_run(analysis, TMILL_IDLE_DEVICE, analysis->state_time[TMILL_IDLE_DEVICE]));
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
