/* The efficiencies and the waits of two runs side by side. */
#ifndef TMILL_DIFF_WAITS_H
#define TMILL_DIFF_WAITS_H

#include "diff/run_summary.h"

/* All zeros to start with, which is also a comparison with nothing to say. */
typedef struct tmill__wait_diff {
    tmill__run_summary runs[2];
    tmill__time_table waits; /* once both runs are added, the largest change first */
} tmill__wait_diff;

/* Add run 0 and then run 1. This leaves no warnings. A trace that the analysis refuses is no failure: its summary has
 * only a caveat. */
tmill_status tmill__wait_diff_add(tmill__wait_diff *diff, unsigned side, const tmill__run *run, tmill_error *err);
void tmill__wait_diff_free(tmill__wait_diff *diff);

/* `top` is the rows of waits, or 0 for what fits a screen. */
void tmill__add_wait_diff_text(tmill__buffer *out, const tmill__wait_diff *diff, uint64_t top);
void tmill__add_wait_diff_json(tmill__json *json, const tmill__wait_diff *diff);

#endif
