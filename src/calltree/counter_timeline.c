#include "calltree/counter_timeline.h"

enum { MOST_BINS = 1 << 20, BINS_FOR_A_MOVE = 8 };

void tmill__bin_moves(tmill__list_store *store, const tmill__path_timeline *const *timelines, size_t count,
                      tmill__move_bins *bins) {
    size_t moves = 0;
    *bins = (tmill__move_bins){.start = UINT64_MAX};
    for (size_t i = 0; i < count; i++) {
        if (!tmill__list_length(&timelines[i]->moves)) continue;
        moves += tmill__list_length(&timelines[i]->moves);
        bins->start = TMILL_MIN(bins->start, timelines[i]->start);
        bins->end = TMILL_MAX(bins->end, timelines[i]->end);
    }
    if (!moves) return;
    const uint64_t start = bins->start, length = bins->end - start;
    unsigned shift = 0;
    while (length >> shift >= TMILL_MIN(moves * BINS_FOR_A_MOVE, (size_t)MOST_BINS)) shift++;
    uint64_t *const bits = bins->bits = calloc((length >> shift) / 64 + 1, sizeof *bits);
    bins->shift = shift;
    for (size_t i = 0; tmill__list_store_check(store, bits) && bits && i < count; i++) {
        tmill__list_reader reader = {.list = &timelines[i]->moves};
        while (tmill__list_refill(store, &reader)) {
            for (const tmill__list_entry *move = reader.next, *end = reader.end; move < end; move++) {
                const uint64_t bin = (move->time - start) >> shift;
                bits[bin / 64] |= (uint64_t)1 << bin % 64;
            }
        }
    }
}

/* The last bin has a move, which ends the search. */
uint64_t tmill__quiet_until(const tmill__move_bins *bins, uint64_t time) {
    if (!bins->bits || time > bins->end) return UINT64_MAX;
    if (time < bins->start) return bins->start;
    const uint64_t bin = (time - bins->start) >> bins->shift;
    uint64_t word = bin / 64, bits = bins->bits[word] & UINT64_MAX << bin % 64;
    while (!bits) bits = bins->bits[++word];
    return bins->start + ((word * 64 + (unsigned)__builtin_ctzll(bits)) << bins->shift);
}
