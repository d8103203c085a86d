/* Bit packing and delta coding: the inner loops of the Parquet encoder. The vector code writes the same bytes as its
 * portable twin. Both may scribble on TMILL_PACK_SLACK bytes after what they write. */
#ifndef TMILL_TABLES_PARQUET_PACK_H
#define TMILL_TABLES_PARQUET_PACK_H

#include "base/buffer.h"
#include "base/bytes.h"

enum { TMILL_DELTA_BLOCK = 256, TMILL_MINIBLOCKS = 4, TMILL_MINIBLOCK = 64, TMILL_PACK_SLACK = 32 };

typedef struct tmill__delta_range {
    int64_t min, max;
} tmill__delta_range;

/* Packs a multiple of 8 values, lowest bit first. `width` is from tmill__pack_width(), and at most 32. */
typedef uint8_t *tmill__pack(uint8_t *out, const uint32_t *values, size_t count, unsigned width);

typedef struct tmill__packer {
    tmill__pack *pack;

    /* One block of DELTA_BINARY_PACKED with at least one value, following values[-1]. Widens *extremes to hold them. */
    uint8_t *(*delta_block)(uint8_t *out, const uint64_t *values, size_t count, tmill__delta_range *extremes);
} tmill__packer;

extern const tmill__packer tmill__portable_packer;

/* The fastest that this processor runs. */
const tmill__packer *tmill__best_packer(void);

/* Widths above 16 are even, so that four values fill whole bytes. */
static inline unsigned tmill__pack_width(uint64_t largest) {
    unsigned width = tmill__bit_width(largest);
    return width > 16 ? width + (width & 1) : width;
}

/* A miniblock of more than 32 bits for each value. */
uint8_t *tmill__pack_wide(uint8_t *out, const uint64_t *values, unsigned width);

/* Any block, for each packer to compile for its processor. Differences wrap round, as the format says. */
TMILL_INLINE uint8_t *tmill__delta_block(uint8_t *out, const uint64_t *values, size_t count,
                                         tmill__delta_range *extremes, tmill__pack *pack) {
    uint64_t deltas[TMILL_DELTA_BLOCK];
    uint32_t narrow[TMILL_MINIBLOCK];
    int64_t least = INT64_MAX, min = extremes->min, max = extremes->max;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = values[i] - (values - 1)[i];
        least = TMILL_MIN(least, (int64_t)deltas[i]);
        min = TMILL_MIN(min, (int64_t)values[i]);
        max = TMILL_MAX(max, (int64_t)values[i]);
    }
    *extremes = (tmill__delta_range){min, max};
    for (size_t i = count; i < TMILL_DELTA_BLOCK; i++) deltas[i] = (uint64_t)least;
    uint8_t *widths = tmill__put_varint(out, tmill__zigzag(least));
    out = widths + TMILL_MINIBLOCKS;
    for (size_t k = 0; k < TMILL_MINIBLOCKS; k++) {
        uint64_t *mini = deltas + k * TMILL_MINIBLOCK, any = 0;
        for (size_t i = 0; i < TMILL_MINIBLOCK; i++) {
            any |= mini[i] -= (uint64_t)least;
            narrow[i] = (uint32_t)mini[i];
        }
        unsigned width = widths[k] = (uint8_t)tmill__pack_width(any);
        out = width > 32 ? tmill__pack_wide(out, mini, width) : pack(out, narrow, TMILL_MINIBLOCK, width);
    }
    return out;
}

static inline size_t tmill__delta_bound(size_t count) { return (count / TMILL_DELTA_BLOCK + 1) * 2080 + 64; }

/* A whole DELTA_BINARY_PACKED page of at least one value. Sets *extremes. */
uint8_t *tmill__delta_encode(const tmill__packer *packer, uint8_t *out, const uint64_t *values, size_t count,
                             tmill__delta_range *extremes);

#endif
