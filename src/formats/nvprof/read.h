/* Reading the profiles of NVIDIA's nvprof and Visual Profiler. */
#ifndef TMILL_FORMATS_NVPROF_READ_H
#define TMILL_FORMATS_NVPROF_READ_H

#include "engine/trace.h"

extern const tmill__format tmill__nvprof;

#endif
