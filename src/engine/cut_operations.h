/* What a copy of part of a trace must leave out, so that its messages and collectives pair as the original's do. */
#ifndef TMILL_ENGINE_CUT_OPERATIONS_H
#define TMILL_ENGINE_CUT_OPERATIONS_H

#include "engine/selection.h"

/* Fills the empty list `drops`, which is for a selection's `left_out`, and warns about it. Free it even on failure. */
tmill_status tmill__find_cut_operations(const tmill__selection *selection, tmill__edits *drops, tmill_error *err);

#endif
