/* Call paths that do not depend on how a run was split into processes and threads. */
#ifndef TMILL_DIFF_FORKS_H
#define TMILL_DIFF_FORKS_H

#include "calltree/profile.h"
#include "engine/scan.h"

/* In a profile of the selection that is not yet finished, moves the visits of each team's worker threads under the call
 * path that forked the team. Their earlier nodes stay in the tree, and keep their measures. This leaves no warnings. */
tmill_status tmill__move_workers_under_forks(const tmill__run *run, tmill__profile *profile, tmill_error *err);

#endif
