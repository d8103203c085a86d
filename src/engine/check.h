/* Looking for what is wrong with a trace. */
#ifndef TMILL_ENGINE_CHECK_H
#define TMILL_ENGINE_CHECK_H

#include "engine/scan.h"

/* Pairs all calls and follows all references, leaving the findings in the trace's diagnostics. */
tmill_status tmill__check_trace(const tmill__run *run, uint64_t *events, tmill_error *err);

#endif
