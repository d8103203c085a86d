/* Decodes the blocks of timestamps in event_durations.dat. */
#ifndef TMILL_FORMATS_PALLAS_BLOCKS_H
#define TMILL_FORMATS_PALLAS_BLOCKS_H

#include "formats/pallas/archive.h"

#include <zstd.h>

enum { PALLAS_BLOCK_VALUES = 1000 };

/* An entry of the directory. `first` and `last` are exact even where the block is lossy. */
typedef struct tmill__pallas_block {
    uint64_t count, first, last, offset;
} tmill__pallas_block;

/* Fills `times`, or leaves a failure in `in`. *zstd starts as NULL, and is the caller's to free. */
void tmill__pallas_decode(const tmill__pallas_trace *pallas, const tmill__pallas_block *block, tmill__pallas_input *in,
                          ZSTD_DCtx **zstd, uint64_t times[PALLAS_BLOCK_VALUES]);

#endif
