/* What the files of this layer share. */
#ifndef TMILL_ITERATIONS_LOOP_H
#define TMILL_ITERATIONS_LOOP_H

#include "iterations/iterations.h"

typedef struct tmill__loop {
    TMILL_ARRAY(uint32_t) host_path; /* the regions of the calls around the loop, outermost first */
    uint32_t marker;                 /* the region whose calls start steps */
    uint64_t stride;                 /* calls of it in one step; 0 if there is no loop */
    bool skips_samples;              /* the caller's choice, for all scans */
} tmill__loop;

/* Looks for a main loop on one location. `*run_time` is the longest time that a location was seen to work, which this
 * updates and the loop must fill a good part of. The caller frees `host_path`. */
tmill_status tmill__detect_loop(const tmill__run *run, const tmill__location *location, int64_t *run_time,
                                tmill__loop *loop, tmill_error *err);

/* Scans whole locations with no progress and no warnings. A worker starts as a pointer to the context. */
tmill_status tmill__scan_quietly(const tmill__run *run, const tmill__location **locations, size_t count, tmill__job job,
                                 void *context, tmill_error *err);

/* Appends a step, in recorded time. After the last one comes tmill__close_steps(). */
tmill_status tmill__add_step(tmill__iterations *iterations, tmill__step step, tmill_error *err);
tmill_status tmill__close_steps(tmill__iterations *iterations, tmill_error *err);

#endif
