/* A profile with kernels and copies under the call paths that launched them. */
#ifndef TMILL_PROFILE_BY_LAUNCH_H
#define TMILL_PROFILE_BY_LAUNCH_H

#include "match/launches.h"

/* Makes an unfinished copy of a finished profile. Free the copy even if this fails. */
tmill_status tmill__profile_by_launch(const tmill__run *run, const tmill__profile *profile, tmill__profile *copy,
                                      tmill_error *err);

#endif
