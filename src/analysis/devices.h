/* The analysis of a run's GPUs. devices.c keeps each device's account, device_ops.c gives the replay the waits between
 * hosts and streams, device_idle.c charges idle time to the host, and device_report.c puts it in words. */
#ifndef TMILL_ANALYSIS_DEVICES_H
#define TMILL_ANALYSIS_DEVICES_H

#include "analysis/steps.h"
#include "calltree/launches.h"

/* The sets of work whose time is measured with all streams merged. The first are the kinds of work themselves. */
enum { TMILL_ANY_KERNEL = TMILL_WORK_KINDS, TMILL_ANY_WORK, TMILL_WORK_SETS };

typedef struct tmill__device {
    uint32_t name; /* in `names` */
    uint32_t process;
    uint32_t stream; /* its first that has work, which stands for it in lists of locations */
    uint32_t driver; /* the thread that launches its first work, or else the process's main thread */
    bool selected;
    uint64_t kernels;                                          /* in the window */
    tmill__span active;                                        /* from its first work in the window to its last */
    uint64_t time[TMILL_WORK_SETS], measured[TMILL_WORK_SETS]; /* in the window, and in that of the efficiencies */
    uint64_t idle;                                             /* in the window */
    TMILL_ARRAY(tmill__place) idle_causes;                     /* the largest first */
    tmill__place idle_majority; /* the deepest call path that, with all it calls, has half of that; or node 0 */
    tmill__place idle_largest;  /* the largest cause within that path */
    tmill__place idle_function; /* the function with most over all its paths, by the largest of them */
} tmill__device;

typedef struct tmill__devices {
    tmill__launches launches; /* After tmill__account_devices() its times are corrected nanoseconds. */
    tmill__pool names;
    TMILL_ARRAY(tmill__device) list; /* those that have work, by process */
    uint32_t *of;                    /* by location: its device, or TMILL_ABSENT */
    tmill__cuts *edges;              /* by process: where one of its devices becomes busy or idle */
    const tmill__cuts **cuts;        /* by location: those, for a thread that drives a device */
    size_t selected, waiting_threads;
} tmill__devices;

static inline bool tmill__runs_device_work(const tmill__analysis *analysis, size_t location) {
    return analysis->devices && analysis->devices->of[location] != TMILL_ABSENT;
}

static inline uint64_t tmill__hidden_communication(const tmill__device *device) {
    return device->time[TMILL_KERNEL_WORK] + device->time[TMILL_COMMUNICATION_WORK] - device->time[TMILL_ANY_KERNEL];
}

static inline tmill__span tmill__work_span(const tmill__device_work *work) {
    return (tmill__span){(int64_t)work->start, (int64_t)work->end};
}

/* Comes before the index is read. It leaves the analysis's `devices` NULL if no device has work. */
tmill_status tmill__find_devices(const tmill__run *run, tmill__analysis *analysis, tmill_error *err);
void tmill__devices_free(tmill__devices *devices); /* accepts NULL */

/* The following need `devices`. Those that return nothing report a failure to the index's store. */

/* Whether a thread does nothing but call the operating system, as the GPU driver's own do. */
bool tmill__is_helper_thread(tmill__analysis *analysis, uint32_t location);

/* From the first work to the last. It comes before tmill__account_devices(). */
tmill__span tmill__span_of_devices(const tmill__analysis *analysis);

/* These come in this order, once the windows are known. The last comes at the end of the replay. */
void tmill__account_devices(tmill__analysis *analysis);
void tmill__add_device_ops(tmill__analysis *analysis);
void tmill__charge_idle_devices(tmill__analysis *analysis, tmill__wait_sums *sums, tmill__wait_log *log);

/* Adds the address of each kernel that is taken to be part of a collective of all ranks, although it holds no record
 * of one. False when memory runs out. */
bool tmill__infer_collectives(const tmill__launches *launches, tmill__map *inferred);

/* "GPU 0 is idle 89% of the run, mostly while rank 0 is in solve" */
void tmill__add_idle_finding(tmill__buffer *out, const tmill__analysis *analysis);
void tmill__add_devices_text(tmill__buffer *out, const tmill__analysis *analysis);

/* POP's, in the window of the efficiencies: parallel = load balance x communication x orchestration. */
typedef struct tmill__device_efficiency {
    tmill__efficiency factors;
    double orchestration;
} tmill__device_efficiency;
tmill__device_efficiency tmill__find_device_efficiency(const tmill__analysis *analysis);

#endif
