/* The attributes of the calls that are open on a location, for entering those calls again at the start of a window. */
#ifndef TMILL_ENGINE_OPEN_ATTRIBUTES_H
#define TMILL_ENGINE_OPEN_ATTRIBUTES_H

#include "engine/pairing.h"

typedef struct tmill__attributed_call {
    uint64_t ordinal;
    size_t depth, first;
    uint32_t count;
} tmill__attributed_call;

/* All zeros is empty. */
typedef struct tmill__open_attributes {
    TMILL_ARRAY(tmill__attributed_call) calls; /* outermost first */
    TMILL_ARRAY(tmill__attribute) items;
} tmill__open_attributes;

/* Catches up with a pairer that has just run a batch's events before `end` through tmill__pair(), and whose `entered`
 * was `ordinal` before that. False when memory runs out. */
bool tmill__open_attributes_update(tmill__open_attributes *open, const tmill__pairer *pairer, const tmill__batch *batch,
                                   uint32_t end, uint64_t ordinal);
void tmill__open_attributes_free(tmill__open_attributes *open);

#endif
