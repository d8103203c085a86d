/* Lengths of time for a person to read. */
#ifndef TMILL_PROFILE_TIMES_H
#define TMILL_PROFILE_TIMES_H

#include "base/buffer.h"

/* Appends the likes of "4.21 ms" or "-30 ns". Padded, it is ten columns wide, with the units lined up. */
void tmill__add_duration(tmill__buffer *out, double ns, bool padded);

#endif
