/* An opening is the state of pairing before a segment's first event: the open calls, and the calls that were cut short
 * and whose leaves are still to come. It lets a window start in the middle of a location. docs/format.md has the
 * layout. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_OPENING_H
#define TMILL_FORMATS_TMILL_CONTAINER_OPENING_H

#include "base/unpack.h"
#include "engine/pairing.h"

enum { TMILL_LARGEST_OPENING = 1023 }; /* in open calls and cut regions; past that, a segment has no opening */

static inline bool tmill__opening_fits(const tmill__pairer *pairer) {
    return tmill__pairer_depth(pairer) + pairer->cut.count <= TMILL_LARGEST_OPENING;
}

void tmill__add_opening(const tmill__pairer *pairer, tmill__buffer *out);

/* Gives a fresh pairer the opening's calls, which start at time 0. `mapping` may be NULL. False if the bytes are not
 * sound, or memory runs out. */
bool tmill__take_opening(tmill__pairer *pairer, tmill__unpack *in, const tmill__mapping *mapping);

#endif
