/* Lengths of time, and counts, for a person to read. */
#ifndef TMILL_BASE_DURATIONS_H
#define TMILL_BASE_DURATIONS_H

#include "base/buffer.h"

/* Appends the likes of "4.21 ms" or "-30 ns". Padded, it is ten columns wide, with the units lined up. */
void tmill__add_duration(tmill__buffer *out, double ns, bool padded);

/* Appends the likes of "1 call" or "2 processes". */
void tmill__add_count(tmill__buffer *out, uint64_t count, const char *one, const char *several);

#endif
