/* Two runs side by side: their functions and call paths, matched by name. Times are nanoseconds. */
#ifndef TMILL_DIFF_DIFF_H
#define TMILL_DIFF_DIFF_H

#include "base/json_writer.h"
#include "calltree/counters.h"
#include "diff/waits.h"
#include "model/devices.h"

enum { TMILL_A, TMILL_B, TMILL_SIDES };

/* A process counts with its slowest thread. The mean is over all of the run's processes. */
typedef struct tmill__diff_time {
    int64_t mean, max;
} tmill__diff_time;

/* All zeros if it is not in that run. */
typedef struct tmill__diff_numbers {
    uint64_t calls, processes;
    tmill__diff_time exclusive, inclusive;
} tmill__diff_numbers;

/* A function or a call path. */
typedef struct tmill__diff_item {
    uint32_t name;   /* in `names` */
    uint32_t parent; /* in `paths`; TMILL_ABSENT for a root or a function */
    uint32_t label;  /* in `labels`: its name on screens */
    bool on_gpu;
    tmill__diff_numbers in[TMILL_SIDES];
} tmill__diff_item;

typedef TMILL_ARRAY(tmill__diff_item) tmill__diff_items;

typedef struct tmill__diff_region {
    uint32_t region, name;
} tmill__diff_region;

typedef struct tmill__diff_run {
    const tmill__trace *trace;
    int64_t duration;              /* from the first event to the last */
    uint64_t processes, locations; /* with calls */
    uint64_t calls;
    bool has_gpus;
    int64_t gpu_times[TMILL_WORK_KINDS + 1]; /* per process: each kind of work, and then the waiting for it */
    tmill__counters counters;
    TMILL_ARRAY(tmill__diff_region) regions; /* that were called */
} tmill__diff_run;

/* When growth is a regression. All zeros is never. */
typedef struct tmill__diff_rule {
    bool checks, has_noise;
    double percent;
    int64_t noise; /* growth up to this does not count; by default it follows from A's run time */
} tmill__diff_rule;

/* All zeros to start with, but for the rule. */
typedef struct tmill__diff {
    tmill__diff_rule rule;
    tmill__diff_run runs[TMILL_SIDES];
    bool has_counters;                  /* The user chose some. */
    tmill__pool names, labels;          /* The name of a function on a GPU ends with a second NUL. */
    tmill__diff_items functions, paths; /* when finished, the largest change first */
    tmill__call_tree tree;              /* by name; until the diff is finished, node n is paths.at[n - 1] */
    tmill__wait_diff waits;
} tmill__diff;

/* Add each side once, and then finish. The traces must stay open until it is written. Free it even after a failure. */
tmill_status tmill__diff_add(tmill__diff *diff, unsigned side, const tmill__run *run, tmill_error *err);
tmill_status tmill__diff_finish(tmill__diff *diff, tmill_error *err);
void tmill__diff_free(tmill__diff *diff);

static inline int64_t tmill__diff_change(const tmill__diff_item *item) {
    return item->in[TMILL_B].exclusive.mean - item->in[TMILL_A].exclusive.mean;
}

/* The rule's verdicts, and the noise that it allows a function. */
bool tmill__run_time_regressed(const tmill__diff *diff);
bool tmill__function_regressed(const tmill__diff *diff, const tmill__diff_item *function);
size_t tmill__count_regressions(const tmill__diff *diff);
int64_t tmill__diff_noise(const tmill__diff *diff);

/* `top` is the rows of each table, or 0 for what fits a screen. */
void tmill__write_diff_text(const tmill__diff *diff, uint64_t top, tmill__sink *sink);
void tmill__write_diff_json(const tmill__diff *diff, tmill__sink *sink);

void tmill__add_diff_counters_text(tmill__buffer *out, const tmill__diff *diff, uint64_t top);
void tmill__add_diff_counters_json(tmill__json *json, const tmill__diff *diff);

/* Appends the likes of "1.00 s -> 1.50 s (+500.00 ms, +50.0%)". */
void tmill__add_change(tmill__buffer *out, int64_t before, int64_t after);

#endif
