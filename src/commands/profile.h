/* What `profile` and `as otf-profiler` share. */
#ifndef TMILL_COMMANDS_PROFILE_H
#define TMILL_COMMANDS_PROFILE_H

#include "calltree/profiler.h"
#include "commands/result.h"
#include "profile/outputs.h"

/* Profiles the session's open trace into `view`, and writes the result. */
tmill_status tmill__write_profile(tmill__session *session, tmill__result *result, tmill__profile_view *view,
                                  tmill__profile_options profiling);

/* Points *out, which is NULL, at the main thread of an MPI rank. */
tmill_status tmill__find_rank(const tmill__trace *trace, uint64_t rank, const tmill__location **out, tmill_error *err);

#endif
