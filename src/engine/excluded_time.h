/* How much time would change its kind if excluded calls were simply gone, as they are from a copy. */
#ifndef TMILL_ENGINE_EXCLUDED_TIME_H
#define TMILL_ENGINE_EXCLUDED_TIME_H

#include "engine/scan.h"

/* The share of the selection's time in calls that is in excluded ones of another kind than the caller that takes
 * their place, or in what an excluded call of MPI or of a GPU's runtime calls. This reads the events again, unless only
 * computation is excluded. */
tmill_status tmill__share_that_changes_kind(const tmill__run *run, double *share, tmill_error *err);

#endif
