/* Kernels that overlap on a GPU stream, for outputs in which calls must nest. */
#ifndef TMILL_ENGINE_OVERLAPS_H
#define TMILL_ENGINE_OVERLAPS_H

#include "engine/pairing.h"

/* Takes the batch that a pairer will run next. Where a kernel ends while later ones still run, those are
 * left before it and entered again after it, and *batch becomes `nested`. False when memory runs out. */
bool tmill__nest_overlaps(const tmill__pairer *pairer, tmill__batch **batch, tmill__batch *nested);

#endif
