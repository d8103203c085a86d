/* Reading the SQLite exports of NVIDIA's Nsight Systems. */
#ifndef TMILL_FORMATS_NSYS_NSYS_H
#define TMILL_FORMATS_NSYS_NSYS_H

#include "engine/trace.h"

extern const tmill__format tmill__nsys;

/* Also true for a report that has no export beside it, so that its rank is asked for and not passed over. */
bool tmill__is_nsys_file(const char *path);

#endif
