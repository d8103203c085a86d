/* The call-tree profile as the `prof` section holds it. docs/format.md has the layout. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_STORED_PROFILE_H
#define TMILL_FORMATS_TMILL_CONTAINER_STORED_PROFILE_H

#include "base/unpack.h"
#include "calltree/profile.h"

/* The profile has been put in order, and its wall times have been found. */
void tmill__add_stored_profile(const tmill__profile *profile, tmill__buffer *out);

/* Fills an empty profile, and leaves it unfinished. False if the bytes are not sound, or memory runs out. */
bool tmill__take_stored_profile(tmill__unpack in, tmill__profile *profile);

#endif
