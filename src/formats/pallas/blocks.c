#include "formats/pallas/blocks.h"

#include <inttypes.h>
#include <math.h>

static bool widen(const tmill__pallas_block *block, bool masked, const uint8_t *bytes, size_t size, uint64_t *times) {
    size_t count = block->count, width = size / count;
    if (size % count || width > 8 || width < (masked ? 1 : 8)) return false;
    for (size_t i = 0; i < count; i++)
        times[i] = width == 8 ? tmill__load_le64(bytes + 8 * i) : tmill__pallas_load(bytes + width * i, width);
    return times[0] == block->first && times[count - 1] == block->last;
}

/* The least and the greatest value, then a byte for each value. Where those two are at most 255 apart Pallas leaves
 * them out and ends with 16 stray bytes, which only the directory can tell. */
static bool unbin(const tmill__pallas_block *block, const uint8_t *bytes, size_t size, uint64_t *times) {
    enum { BOUNDS = 16 };
    size_t count = block->count;
    if (size != BOUNDS + count) return false;
    uint64_t least = tmill__load_le64(bytes), most = tmill__load_le64(bytes + 8);
    bool has_bounds = least == block->first && most == block->last;
    if (!has_bounds && block->first - bytes[0] == block->last - bytes[count - 1]) {
        for (size_t i = 0; i < count; i++) times[i] = block->first - bytes[0] + bytes[i];
        return true;
    }
    if (least > TMILL_MIN(block->first, block->last) || most < TMILL_MAX(block->first, block->last)) return false;
    double span = (double)(most - least), step = fmax(span / UINT8_MAX, 1);
    for (size_t i = 0; i < count; i++) {
        double above = floor(bytes[BOUNDS + i] * step);
        times[i] = above < span ? least + (uint64_t)above : most;
    }
    return true;
}

void tmill__pallas_decode(const tmill__pallas_trace *pallas, const tmill__pallas_block *block, tmill__pallas_input *in,
                          ZSTD_DCtx **zstd, uint64_t times[PALLAS_BLOCK_VALUES]) {
    uint8_t inflated[8 * PALLAS_BLOCK_VALUES];
    const unsigned compression = pallas->compression;
    in->at = block->offset;
    size_t size = (size_t)tmill__pallas_number(in, 8);
    bool sound = size <= PALLAS_BLOCK_BYTES;
    const uint8_t *bytes = tmill__pallas_bytes(in, sound ? size : 0);
    if (!bytes) return;
    if (sound && (compression == PALLAS_ZSTD || compression == PALLAS_ZSTD_HISTOGRAM)) {
        if (!*zstd) *zstd = ZSTD_createDCtx();
        if (!tmill__pallas_got(in, *zstd)) return;
        size = ZSTD_decompressDCtx(*zstd, inflated, sizeof inflated, bytes, size);
        bytes = inflated;
        sound = !ZSTD_isError(size);
    }
    if (compression == PALLAS_PLAIN || compression == PALLAS_ZSTD)
        sound = sound && widen(block, pallas->masked, bytes, size, times);
    else if (compression == PALLAS_ZFP)
        sound = sound && tmill__zfp_decode(pallas->zfp, in, bytes, size, block->count, times);
    else if (compression == PALLAS_SZ)
        sound = sound && tmill__sz_decode(bytes, size, block->count, times);
    else
        sound = sound && unbin(block, bytes, size, times);
    if (!sound)
        tmill__pallas_damage(in, block->offset, "a block of times is corrupt; its %" PRIu64 " events are lost",
                             block->count);
    /* The exact values, where Pallas's own reader takes them. */
    times[0] = block->first;
    if (block->count == 2) times[1] = block->last;
}
