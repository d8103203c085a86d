/* The reader of Pallas traces, of ABI versions 19 to 21. */
#ifndef TMILL_FORMATS_PALLAS_PALLAS_H
#define TMILL_FORMATS_PALLAS_PALLAS_H

#include "engine/trace.h"

extern const tmill__format tmill__pallas;

#endif
