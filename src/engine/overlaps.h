/* Kernels that overlap on a GPU stream, for outputs in which calls must nest. */
#ifndef TMILL_ENGINE_OVERLAPS_H
#define TMILL_ENGINE_OVERLAPS_H

#include "engine/location_state.h"

/* Takes the batch that the location's pairer will run next. Where a kernel ends while later ones still run, those are
 * left before it and entered again after it, and *batch becomes a copy. False when memory runs out. */
bool tmill__nest_overlaps(tmill__location_state *location_state, tmill__batch **batch);

#endif
