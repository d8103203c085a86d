/* Finding the events of some kinds in a batch. */
#ifndef TMILL_TABLES_EVENT_PLACES_H
#define TMILL_TABLES_EVENT_PLACES_H

#include "model/batch.h"

/* Bit k / 16 of byte k % 16 stands for kind k, so that vector code can look kinds up. All zeros is empty. */
typedef struct tmill__kind_set {
    uint8_t bits[16];
} tmill__kind_set;

/* The kind is below 128. */
void tmill__kind_set_add(tmill__kind_set *set, unsigned kind);

typedef TMILL_ARRAY(uint32_t) tmill__event_places;

/* Replaces `places` with those of the batch's events whose kinds are in the set. False when memory runs out. */
bool tmill__find_events(tmill__event_places *places, const tmill__batch *batch, const tmill__kind_set *set);

#endif
