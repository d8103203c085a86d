/* The analysis of a run's GPUs. devices.c keeps each device's account, device_waits.c finds the waits between hosts and
 * streams, device_ops.c gives those to the replay, device_idle.c charges idle time to the host, and device_report.c
 * puts it in words. All that grows with the trace is in spools. */
#ifndef TMILL_ANALYSIS_DEVICES_H
#define TMILL_ANALYSIS_DEVICES_H

#include "analysis/steps.h"
#include "match/launches.h"

/* The sets of work whose time is measured with all streams merged. The first are the kinds of work themselves. */
enum { TMILL_ANY_KERNEL = TMILL_WORK_KINDS, TMILL_ANY_WORK, TMILL_WORK_SETS };

/* Idle time for which a device's driver is in no call, between the same two calls. */
typedef struct tmill__untraced {
    uint32_t before, after; /* regions; TMILL_NONE32 where the thread's calls begin or end */
    uint64_t count, time;
} tmill__untraced;

/* A time without work, with the thread and the call path that launch the next. */
enum { TMILL_GAP_START, TMILL_GAP_LENGTH, TMILL_GAP_THREAD, TMILL_GAP_NODE, TMILL_GAP_VALUES };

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
    tmill__untraced untraced;   /* the pair of calls with most time between them */
    tmill__untraced all_untraced;
    uint64_t idle_for_others; /* while the host waits for the work of another device */
    tmill__span longest_gap;

    int64_t covered[TMILL_WORK_SETS]; /* until when the work so far lasts */
    tmill__timed_spool gaps;
} tmill__device;

/* Either end of a process's work, as it was recorded. */
typedef struct tmill__work_edge {
    int64_t time;
    uint32_t location;
} tmill__work_edge;

typedef struct tmill__device_process {
    uint32_t first_device, device_count;
    tmill__work_edge first, last;
    tmill__cuts edges;              /* where one of its devices becomes busy or idle */
    uint64_t nccl_kernels;          /* that hold no record of a collective */
    tmill__timed_spool collectives; /* the places among its work of those that are taken to be part of one */
} tmill__device_process;
enum { TMILL_PLACE_VALUES = 2 };

/* A wait of a thread or a stream for another. */
typedef struct tmill__device_wait {
    int64_t enter, time, leave; /* `time` is when the partner came */
    uint32_t location, node, late, late_node;
    uint8_t state;
} tmill__device_wait;
enum { TMILL_DEVICE_WAIT_VALUES = 8 };

/* A spool of waits is in the order of their ends. */
static inline int64_t tmill__end_of_wait(const tmill__device_wait *wait) { return TMILL_MIN(wait->time, wait->leave); }

static inline tmill__device_wait tmill__device_wait_from(const uint64_t *values) {
    const int64_t end = (int64_t)values[0];
    return (tmill__device_wait){end - (int64_t)values[1],   end + (int64_t)values[2], end + (int64_t)values[3],
                                (uint32_t)values[4],        (uint32_t)values[5],      (uint32_t)values[6],
                                (uint32_t)(values[7] >> 8), (uint8_t)values[7]};
}

typedef struct tmill__device_location {
    tmill__timed_spool waits;     /* a thread's for its devices, or a stream's for its next work */
    tmill__timed_spool handovers; /* of a stream: the waits of the threads that take over its launches */
    bool drives;                  /* It launches work, or is a device's driver. */
    bool synchronises;
} tmill__device_location;

typedef struct tmill__devices {
    tmill__launches launches; /* in nanoseconds as recorded; its store has all the spools here */
    tmill__pool names;
    TMILL_ARRAY(tmill__device) list; /* those that have work, by process */
    uint32_t *of;                    /* by location: its device, or TMILL_ABSENT */
    tmill__device_process *processes;
    tmill__device_location *locations;
    /* By location: its process's edges, for a thread that drives a device. Until tmill__account_devices() has seen all
     * launches, any thread has them that may turn out to. */
    const tmill__cuts **cuts;
    const tmill__analysis_options *options; /* while the analysis is under way */
    size_t selected, waiting_threads;
} tmill__devices;

static inline bool tmill__runs_device_work(const tmill__analysis *analysis, size_t location) {
    return analysis->devices && analysis->devices->of[location] != TMILL_ABSENT;
}

static inline uint64_t tmill__hidden_communication(const tmill__device *device) {
    return device->time[TMILL_KERNEL_WORK] + device->time[TMILL_COMMUNICATION_WORK] - device->time[TMILL_ANY_KERNEL];
}

static inline int64_t tmill__on_common_clock(const tmill__analysis *analysis, uint32_t location, int64_t time) {
    return analysis->corrections ? tmill__corrected(&analysis->corrections[location], time) : time;
}

static inline tmill__span tmill__work_span(const tmill__analysis *analysis, const tmill__device_work *work) {
    return (tmill__span){tmill__on_common_clock(analysis, work->location, work->start),
                         tmill__on_common_clock(analysis, work->location, work->end)};
}

/* Comes before the index is read. It leaves the analysis's `devices` NULL if no device has work. */
tmill_status tmill__find_devices(const tmill__run *run, tmill__analysis *analysis, tmill_error *err);
void tmill__devices_free(tmill__devices *devices); /* accepts NULL */

/* The following need `devices`. Those that return nothing report a failure to the index's store or the launches'. */

/* Whether a thread does nothing but call the operating system, as the GPU driver's own do. */
bool tmill__is_helper_thread(tmill__analysis *analysis, uint32_t location);

/* From the first work to the last. */
tmill__span tmill__span_of_devices(const tmill__analysis *analysis);

/* Once the windows are known: adds up each device's time, and adds the waits for and of its streams to the index. */
tmill_status tmill__account_devices(const tmill__run *run, const tmill__analysis_options *options,
                                    tmill__analysis *analysis, tmill_error *err);

/* At the end of the replay. */
void tmill__charge_idle_devices(tmill__analysis *analysis, tmill__wait_sums *sums, tmill__wait_log *log);

/* The steps of tmill__account_devices(). The first fills each process's `collectives`. The second reads a process's
 * work and gives each to the third, with the common clock's times. The last merges the waits into the index. */
void tmill__infer_collectives(tmill__analysis *analysis);
void tmill__find_device_waits(tmill__analysis *analysis, uint32_t process);
void tmill__account_work(tmill__analysis *analysis, const tmill__device_work *work, const tmill__gpu_call *launch);
void tmill__add_device_ops(tmill__analysis *analysis, uint32_t process);

/* Copies a location's operations, so that others can be put between them. */
typedef struct tmill__op_rewriter {
    tmill__comm_index *index;
    uint32_t location;
    tmill__op_reader reader;
    tmill__sync_op next; /* of the old ones, if `has_next` */
    bool has_next, is_in_call;
    tmill__match_spool out;
    tmill__op_coder coder;
    uint64_t count;
    int64_t leave;                    /* of the latest operation */
    TMILL_ARRAY(tmill__sync_op) held; /* from the first wait whose partner has no place yet */
    size_t open_waits;
} tmill__op_rewriter;

/* NULL when memory runs out. */
tmill__op_rewriter *tmill__start_rewriting(tmill__comm_index *index, uint32_t location);
void tmill__put_op(tmill__op_rewriter *rewriter, const tmill__sync_op *op);
void tmill__copy_next_op(tmill__op_rewriter *rewriter);
/* Copies the rest, gives the result to the index and frees the rewriter, which may be NULL. */
void tmill__finish_rewriting(tmill__op_rewriter *rewriter);

/* "GPU 0 is idle 89% of the run, mostly while rank 0 is in solve" */
void tmill__add_idle_finding(tmill__buffer *out, const tmill__analysis *analysis);

/* What to do about a finding, in whole sentences. False, with nothing added, unless it is about a device. */
bool tmill__add_device_advice(tmill__buffer *out, const tmill__analysis *analysis, const tmill__finding *finding);
void tmill__add_devices_text(tmill__buffer *out, const tmill__analysis *analysis);

/* POP's, in the window of the efficiencies: parallel = load balance x communication x orchestration. */
typedef struct tmill__device_efficiency {
    tmill__efficiency factors;
    double orchestration;
} tmill__device_efficiency;
tmill__device_efficiency tmill__find_device_efficiency(const tmill__analysis *analysis);

#endif
