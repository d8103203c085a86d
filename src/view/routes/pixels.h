/* What a row shows in each pixel of an answer's window. */
#ifndef TMILL_VIEW_ROUTES_PIXELS_H
#define TMILL_VIEW_ROUTES_PIXELS_H

#include "view/routes/answer.h"

enum { TMILL_ALL_BUSY = 8 };

typedef struct tmill__pixel_row {
    tmill__answer *answer;
    int64_t *edges;   /* where each pixel starts, and where the last ends */
    uint32_t *shown;  /* by node: itself, or its nearest ancestor that is not hidden */
    uint32_t *pixels; /* the result: the node of each pixel */
    uint8_t *busy;    /* by pixel that has a node: the eighths of it that are in any call, from 1 to 8 */
    TMILL_ARRAY(tmill__shown_call) outliers;

    /* During a row. */
    bool expanded;
    uint32_t x;
    uint64_t busy_time; /* in pixel x */
} tmill__pixel_row;

/* Fills in `pixels` and `busy`. A collapsed row gets the path of the dominant innermost function, and an expanded one
 * the dominant stack. */
tmill_status tmill__paint_row(tmill__pixel_row *pixel_row, uint32_t row);

#endif
