/* The timeline draws a suspended task's call in pieces, and the index counts each of them. */
#ifndef TMILL_VIEW_ROUTES_RESUMED_H
#define TMILL_VIEW_ROUTES_RESUMED_H

#include "view/routes/answer.h"

/* Counts the pieces in a window that go on with a call from an earlier one there. `has_row` is by row, or NULL for all.
 * Adds to *total and, unless that is NULL, to each function's entry in `by_function`. */
tmill_status tmill__count_resumed(const tmill__answer *self, tmill__span window, const bool *has_row, uint64_t *total,
                                  uint64_t *by_function);

#endif
