/* .tmill, our own format. docs/format.md specifies it. */
#ifndef TMILL_FORMATS_TMILL_TMILL_H
#define TMILL_FORMATS_TMILL_TMILL_H

#include "engine/trace.h"

extern const tmill__format tmill__tmill;

/* Whether `path` is a folder that a run was recorded into. */
bool tmill__is_recording(const char *path);

#endif
