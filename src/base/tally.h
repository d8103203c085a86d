/* Counting into a table.
 *
 * Where speculative store bypass is off, as in many virtual machines, a load waits until every earlier store knows its
 * address. Loops whose stores go to places read from memory therefore read several places first. */
#ifndef TMILL_BASE_TALLY_H
#define TMILL_BASE_TALLY_H

#include "base/buffer.h"

enum { TMILL_AHEAD = 8 };

/* Adds 1 to counts[place] for each place. `ranks`, if not NULL, gets the count that each one found there. */
TMILL_INLINE void tmill__count_places(const uint32_t *places, size_t size, uint32_t *counts, uint32_t *ranks) {
    size_t at = 0;
    for (; at + TMILL_AHEAD <= size; at += TMILL_AHEAD) {
        size_t ahead[TMILL_AHEAD];
#pragma GCC unroll 8
        for (size_t i = 0; i < TMILL_AHEAD; i++) ahead[i] = places[at + i];
#pragma GCC unroll 8
        for (size_t i = 0; i < TMILL_AHEAD; i++) {
            uint32_t rank = counts[ahead[i]]++;
            if (ranks) ranks[at + i] = rank;
        }
    }
    for (; at < size; at++) {
        uint32_t rank = counts[places[at]]++;
        if (ranks) ranks[at] = rank;
    }
}

#endif
