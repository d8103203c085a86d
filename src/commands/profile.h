/* What `profile` and `as otf-profiler` share. */
#ifndef TMILL_COMMANDS_PROFILE_H
#define TMILL_COMMANDS_PROFILE_H

#include "calltree/profiler.h"
#include "commands/result.h"
#include "profile/outputs.h"

/* Profiles the session's open trace into `view`, and writes the result. `rank` is NULL, or the location id or else the
 * MPI rank whose numbers are shown. */
tmill_status tmill__write_profile(tmill__session *session, tmill__result *result, tmill__profile_view *view,
                                  tmill__profile_options profiling, const uint64_t *rank);

#endif
