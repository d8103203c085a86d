/* The steps of the main loop, as the time axis shows them. */
#ifndef TMILL_VIEW_INDEX_STEPS_H
#define TMILL_VIEW_INDEX_STEPS_H

#include "analysis/iterations.h"

typedef struct tmill__shown_steps {
    tmill__iterations list;                    /* on the recorded clock, as the timeline is */
    tmill__buffer causes[TMILL_MAX_EXPLAINED]; /* of the first outliers, each with a NUL */
} tmill__shown_steps;

/* *steps starts as all zeros; free it even if this fails. */
tmill_status tmill__find_shown_steps(const tmill__run *run, const tmill__analysis *analysis, tmill__shown_steps *steps,
                                     tmill_error *err);
void tmill__shown_steps_free(tmill__shown_steps *steps);

#endif
