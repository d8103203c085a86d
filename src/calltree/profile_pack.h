/* A profile as bytes, to be merged into another of the same trace. */
#ifndef TMILL_CALLTREE_PROFILE_PACK_H
#define TMILL_CALLTREE_PROFILE_PACK_H

#include "calltree/profile.h"

void tmill__profile_pack(const tmill__profile *profile, tmill__buffer *out);

/* Adds to a profile that is not finished. False if the bytes are not sound, or memory runs out. */
bool tmill__profile_merge(tmill__profile *profile, const void *bytes, size_t size);

#endif
