/* Reading the SQLite exports of NVIDIA's Nsight Systems. */
#ifndef TMILL_FORMATS_NSYS_NSYS_H
#define TMILL_FORMATS_NSYS_NSYS_H

#include "engine/trace.h"

extern const tmill__format tmill__nsys;

#endif
