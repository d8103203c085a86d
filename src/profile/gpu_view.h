/* What a view of a profile needs where the trace has GPUs. */
#ifndef TMILL_PROFILE_GPU_VIEW_H
#define TMILL_PROFILE_GPU_VIEW_H

#include "profile/outputs.h"

/* Fills in the `names` of a view whose profile is finished. With `links_launches`, a trace with streams also gets
 * `by_launch`. Clear the view even if this fails. */
tmill_status tmill__add_gpus_to_view(const tmill__run *run, tmill__profile_view *view, tmill_error *err);
void tmill__clear_gpus_of_view(tmill__profile_view *view);

/* The view for an output that shows call paths. */
static inline tmill__profile_view tmill__view_of_paths(const tmill__profile_view *view) {
    tmill__profile_view paths = *view;
    if (view->by_launch) paths.profile = view->by_launch;
    return paths;
}

#endif
