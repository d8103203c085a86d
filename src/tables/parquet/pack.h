/* Bit packing and delta coding: the inner loops of the Parquet encoder. The vector code writes the same bytes as its
 * portable twin. Both may scribble on TMILL_PACK_SLACK bytes after what they write. */
#ifndef TMILL_TABLES_PARQUET_PACK_H
#define TMILL_TABLES_PARQUET_PACK_H

#include "base/bytes.h"

#include <stddef.h>

enum { TMILL_DELTA_BLOCK = 256, TMILL_MINIBLOCKS = 4, TMILL_MINIBLOCK = 64, TMILL_PACK_SLACK = 32 };

typedef struct tmill__extremes {
    int64_t min, max;
} tmill__extremes;

typedef struct tmill__packer {
    /* Packs a multiple of 8 values, lowest bit first. `width` is from tmill__pack_width(), and at most 32. */
    uint8_t *(*pack)(uint8_t *out, const uint32_t *values, size_t count, unsigned width);

    /* One whole block of DELTA_BINARY_PACKED, following values[-1]. Widens *extremes to hold the values. */
    uint8_t *(*delta_block)(uint8_t *out, const uint64_t *values, tmill__extremes *extremes);
} tmill__packer;

extern const tmill__packer tmill__portable_packer;

/* The fastest that this processor runs. */
const tmill__packer *tmill__best_packer(void);

/* Widths above 16 are even, so that four values fill whole bytes. */
static inline unsigned tmill__pack_width(uint64_t largest) {
    unsigned width = tmill__bit_width(largest);
    return width > 16 ? width + (width & 1) : width;
}

static inline size_t tmill__delta_bound(size_t count) { return (count / TMILL_DELTA_BLOCK + 1) * 2080 + 64; }

/* A whole DELTA_BINARY_PACKED page of at least one value. Sets *extremes. */
uint8_t *tmill__delta_encode(const tmill__packer *packer, uint8_t *out, const uint64_t *values, size_t count,
                             tmill__extremes *extremes);

#endif
