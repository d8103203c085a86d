/* .tmill, our own format. docs/format.md specifies it. */
#ifndef TMILL_FORMATS_TMILL_H
#define TMILL_FORMATS_TMILL_H

#include "engine/trace.h"

extern const tmill__format tmill__tmill;

#endif
