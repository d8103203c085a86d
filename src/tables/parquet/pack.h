/* Bit packing and delta coding: the inner loops of the Parquet encoder. The vector code writes the same bytes as its
 * portable twin. Both may scribble on TMILL_PACK_SLACK bytes after what they write.
 *
 * DELTA_BINARY_PACKED stores the differences between neighbours in blocks. A block has its least difference, and then
 * each miniblock has what its differences exceed that by, in as many bits as the greatest needs. */
#ifndef TMILL_TABLES_PARQUET_PACK_H
#define TMILL_TABLES_PARQUET_PACK_H

#include "base/buffer.h"
#include "base/bytes.h"

enum { TMILL_DELTA_BLOCK = 256, TMILL_MINIBLOCKS = 4, TMILL_MINIBLOCK = 64, TMILL_PACK_SLACK = 32 };

/* The format allows more, but fastparquet silently loses the top bits of wider values. It unpacks differences through
 * a 64-bit word that must hold two of them and a byte, and dictionary indices through a 32-bit word that must hold one
 * and a byte. */
enum { TMILL_WIDEST_DELTA = 28, TMILL_WIDEST_INDEX = 24 };

enum { TMILL_DELTA_BLOCK_BYTES = TMILL_VARINT_MAX + TMILL_MINIBLOCKS + TMILL_DELTA_BLOCK * TMILL_WIDEST_DELTA / 8 };

typedef struct tmill__int_range {
    int64_t min, max;
} tmill__int_range;

typedef struct tmill__real_range {
    double min, max;
    bool has_nan;
} tmill__real_range;

/* Packs a multiple of 8 values, lowest bit first. `width` is from tmill__pack_width(), and at most 32. */
typedef uint8_t *tmill__pack(uint8_t *out, const uint32_t *values, size_t count, unsigned width);

typedef struct tmill__packer {
    tmill__pack *pack;

    /* Writes one block of at least one difference, the first from values[-1], and widens *range to hold the values.
     * Returns NULL if the block would be wider than TMILL_WIDEST_DELTA. */
    uint8_t *(*delta_block)(uint8_t *out, const uint64_t *values, size_t count, tmill__int_range *range);

    /* How many of the values, at least one, come before a jump. Any block of their differences is narrow enough. */
    size_t (*count_steady)(const uint64_t *values, size_t count);

    /* Each writes PLAIN values, and widens *range to hold them. */
    void (*plain_ints)(uint8_t *out, const uint64_t *values, size_t count, tmill__int_range *range);
    void (*plain_reals)(uint8_t *out, const uint64_t *values, size_t count, tmill__real_range *range);

    /* Copies the values whose mark is 0. `out` has room for `count`. */
    void (*drop_nulls)(uint64_t *out, const uint64_t *values, const uint8_t *marks, size_t count);
} tmill__packer;

extern const tmill__packer tmill__portable_packer;

/* The fastest that this processor runs. */
const tmill__packer *tmill__best_packer(void);

/* Widths above 16 are even, so that four values fill whole bytes. */
static inline unsigned tmill__pack_width(uint64_t largest) {
    unsigned width = tmill__bit_width(largest);
    return width > 16 ? width + (width & 1) : width;
}

/* Any block, for each packer to compile for its processor. Differences wrap round, as the format says. */
TMILL_INLINE uint8_t *tmill__delta_block(uint8_t *out, const uint64_t *values, size_t count, tmill__int_range *range,
                                         tmill__pack *pack) {
    uint64_t deltas[TMILL_DELTA_BLOCK];
    uint32_t narrow[TMILL_MINIBLOCK];
    int64_t least = INT64_MAX, min = range->min, max = range->max;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = values[i] - (values - 1)[i];
        least = TMILL_MIN(least, (int64_t)deltas[i]);
        min = TMILL_MIN(min, (int64_t)values[i]);
        max = TMILL_MAX(max, (int64_t)values[i]);
    }
    const size_t miniblocks = (count + TMILL_MINIBLOCK - 1) / TMILL_MINIBLOCK;
    for (size_t i = count; i < miniblocks * TMILL_MINIBLOCK; i++) deltas[i] = (uint64_t)least;
    uint8_t *widths = tmill__put_varint(out, tmill__zigzag(least));
    memset(widths, 0, TMILL_MINIBLOCKS);
    out = widths + TMILL_MINIBLOCKS;
    for (size_t k = 0; k < miniblocks; k++) {
        uint64_t any = 0;
        for (size_t i = 0; i < TMILL_MINIBLOCK; i++) {
            uint64_t excess = deltas[k * TMILL_MINIBLOCK + i] - (uint64_t)least;
            any |= excess;
            narrow[i] = (uint32_t)excess;
        }
        if (any >> TMILL_WIDEST_DELTA) return NULL;
        widths[k] = (uint8_t)tmill__pack_width(any);
        out = pack(out, narrow, TMILL_MINIBLOCK, widths[k]);
    }
    *range = (tmill__int_range){min, max};
    return out;
}

/* A jump is a difference that lies far from the median of the first three. For each packer to compile, too. */
TMILL_INLINE size_t tmill__count_steady(const uint64_t *values, size_t count) {
    enum { STEADY_STEP = 16 };
    if (count < 4) return 1;
    const int64_t a = (int64_t)(values[1] - values[0]), b = (int64_t)(values[2] - values[1]);
    const int64_t c = (int64_t)(values[3] - values[2]);
    const int64_t median = TMILL_MAX(TMILL_MIN(a, b), TMILL_MIN(TMILL_MAX(a, b), c));
    if (median < INT64_MIN / 2 || median > INT64_MAX / 2) return 1; /* differences near it could wrap round */
    const uint64_t least = (uint64_t)median - (1U << (TMILL_WIDEST_DELTA - 1));
    size_t steady = 1;
    for (; steady + STEADY_STEP <= count; steady += STEADY_STEP) {
        uint64_t any = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < STEADY_STEP; i++) any |= values[steady + i] - values[steady + i - 1] - least;
        if (any >> TMILL_WIDEST_DELTA) break;
    }
    while (steady < count && !((values[steady] - values[steady - 1] - least) >> TMILL_WIDEST_DELTA)) steady++;
    return steady;
}

static inline size_t tmill__delta_bound(size_t count) {
    return (count / TMILL_DELTA_BLOCK + 1) * TMILL_DELTA_BLOCK_BYTES + TMILL_PACK_SLACK;
}

/* Writes the blocks of a page that starts with values[0], and moves *out past them. If a block is too wide, the page
 * ends at a jump in it. Returns how many values the page holds: `count`, or at least a block's worth, or 0.
 *
 * The first value is in the page's header, so the last difference of a full block is padding. A page never holds it,
 * because fastparquet would then look for another block past the page's end. */
size_t tmill__delta_blocks(const tmill__packer *packer, uint8_t **out, const uint64_t *values, size_t count,
                           tmill__int_range *range);

#endif
