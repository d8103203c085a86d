/* Reading Perfetto's protobuf. */
#ifndef TMILL_FORMATS_PERFETTO_READ_PERFETTO_H
#define TMILL_FORMATS_PERFETTO_READ_PERFETTO_H

#include "engine/trace.h"

extern const tmill__format tmill__perfetto;

#endif
