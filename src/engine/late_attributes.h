/* The attributes of the leaves that lie after a window, for the calls that the window's end cuts. */
#ifndef TMILL_ENGINE_LATE_ATTRIBUTES_H
#define TMILL_ENGINE_LATE_ATTRIBUTES_H

#include "engine/location_state.h"

/* For a location whose window has just ended with `open` calls that are not excluded. Fills an empty `out` with an
 * entry for each of them, outermost first, or leaves it empty if the job or the trace has no attributes. This reads the
 * location on until the last of them ends. Free `out` even on failure. */
tmill_status tmill__find_late_attributes(const tmill__location_state *location_state, size_t open,
                                         tmill__open_attributes *out, tmill_error *err);

#endif
