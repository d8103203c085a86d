/* An excluded call is drawn as its caller, but its time keeps the colour of its own kind. */
#ifndef TMILL_VIEW_ROUTES_EXCLUDED_H
#define TMILL_VIEW_ROUTES_EXCLUDED_H

#include "view/routes/pixels.h"

/* For a row that has just been painted, in a viewer with exclusions. Writes the member `excluded`: for each kind, the
 * first pixel, the length and the lane of each run that takes that kind's colour in place of its function's. */
tmill_status tmill__write_excluded(const tmill__pixel_row *painted, uint32_t row);

#endif
