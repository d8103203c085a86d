/* Runs of one program on different numbers of threads, each measured against the one with the fewest. Times are
 * nanoseconds. */
#ifndef TMILL_SCALING_SCALING_H
#define TMILL_SCALING_SCALING_H

#include "diff/run_summary.h"

/* The kinds of the rows of functions. */
enum { TMILL_HOST_FUNCTION, TMILL_GPU_FUNCTION, TMILL_OUTSIDE_CALLS };

typedef struct tmill__scaling_run {
    const tmill__trace *trace;
    size_t column; /* of the tables' times: its place among the runs as they were given */
    tmill__run_summary summary;
    double ideal_speedup, speedup, efficiency;
    double computation, global; /* POP's computation scaling and global efficiency */
} tmill__scaling_run;

/* All zeros to start with, but for the first two. */
typedef struct tmill__scaling {
    bool is_weak; /* The problem grows with the threads. */
    size_t count;
    tmill__scaling_run *runs;           /* when finished, by rising number of threads */
    tmill__time_table functions, waits; /* when finished, a row's weight is its excess in the last run */
} tmill__scaling;

/* Add each run once, and then finish. The traces must stay open until it is written. Free it even after a failure. */
tmill_status tmill__scaling_add(tmill__scaling *scaling, size_t place, const tmill__run *run, tmill__clocks clocks,
                                tmill_error *err);
void tmill__scaling_finish(tmill__scaling *scaling);
void tmill__scaling_free(tmill__scaling *scaling);

/* A row's time per thread in a run, and how much more that is than if the first run's had scaled perfectly. */
double tmill__time_per_thread(const tmill__scaling_run *run, const tmill__time_row *row);
double tmill__excess_time(const tmill__scaling *scaling, const tmill__scaling_run *run, const tmill__time_row *row);

/* Whether every run's trace shows its waits. */
bool tmill__scaling_knows_waits(const tmill__scaling *scaling);

/* `top` is the rows of each list, or 0 for what fits a screen. */
void tmill__write_scaling_text(const tmill__scaling *scaling, uint64_t top, tmill__sink *sink);
void tmill__write_scaling_json(const tmill__scaling *scaling, tmill__sink *sink);

#endif
