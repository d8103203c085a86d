/* OTF 1. */
#ifndef TMILL_FORMATS_OTF1_H
#define TMILL_FORMATS_OTF1_H

#include "engine/trace.h"

extern const tmill__format tmill__otf1;

#endif
