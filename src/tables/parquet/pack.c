#include "tables/parquet/pack.h"

#include "base/buffer.h"

typedef struct {
    uint8_t *out;
    uint64_t bits;
    unsigned held;
} bit_writer;

/* `width` is from 1 to 64. */
static inline void put_bits(bit_writer *self, uint64_t value, unsigned width) {
    self->bits |= value << self->held;
    self->held += width;
    if (self->held < 64) return;
    tmill__store_le64(self->out, self->bits);
    self->out += 8;
    self->held -= 64;
    self->bits = value >> 1 >> (width - self->held - 1);
}

static uint8_t *pack(uint8_t *out, const uint32_t *values, size_t count, unsigned width) {
    bit_writer writer = {out, 0, 0};
    for (size_t i = 0; width && i < count; i += 2)
        put_bits(&writer, values[i] | (uint64_t)values[i + 1] << width, 2 * width);
    tmill__store_le64(writer.out, writer.bits);
    return writer.out + writer.held / 8;
}

/* A block of 1 to TMILL_DELTA_BLOCK values. Differences wrap round, as the format says. */
static uint8_t *delta_some(uint8_t *out, const uint64_t *values, size_t count, tmill__extremes *extremes) {
    uint64_t deltas[TMILL_DELTA_BLOCK];
    int64_t least = INT64_MAX, min = extremes->min, max = extremes->max;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = values[i] - (values - 1)[i];
        least = TMILL_MIN(least, (int64_t)deltas[i]);
        min = TMILL_MIN(min, (int64_t)values[i]);
        max = TMILL_MAX(max, (int64_t)values[i]);
    }
    *extremes = (tmill__extremes){min, max};
    for (size_t i = count; i < TMILL_DELTA_BLOCK; i++) deltas[i] = (uint64_t)least;
    uint8_t *widths = tmill__put_varint(out, tmill__zigzag(least));
    bit_writer writer = {widths + TMILL_MINIBLOCKS, 0, 0}; /* a miniblock fills whole words */
    for (size_t k = 0; k < TMILL_MINIBLOCKS; k++) {
        uint64_t *mini = deltas + k * TMILL_MINIBLOCK, any = 0;
        for (size_t i = 0; i < TMILL_MINIBLOCK; i++) any |= mini[i] -= (uint64_t)least;
        unsigned width = widths[k] = (uint8_t)tmill__pack_width(any);
        for (size_t i = 0; width && i < TMILL_MINIBLOCK; i++) put_bits(&writer, mini[i], width);
    }
    return writer.out;
}

static uint8_t *delta_block(uint8_t *out, const uint64_t *values, tmill__extremes *extremes) {
    return delta_some(out, values, TMILL_DELTA_BLOCK, extremes);
}

const tmill__packer tmill__portable_packer = {pack, delta_block};

uint8_t *tmill__delta_encode(const tmill__packer *packer, uint8_t *out, const uint64_t *values, size_t count,
                             tmill__extremes *extremes) {
    *extremes = (tmill__extremes){(int64_t)values[0], (int64_t)values[0]};
    out = tmill__put_varint(out, TMILL_DELTA_BLOCK);
    out = tmill__put_varint(out, TMILL_MINIBLOCKS);
    out = tmill__put_varint(out, count);
    out = tmill__put_varint(out, tmill__zigzag((int64_t)values[0]));
    size_t at = 1;
    for (; at + TMILL_DELTA_BLOCK <= count; at += TMILL_DELTA_BLOCK)
        out = packer->delta_block(out, values + at, extremes);
    return at < count ? delta_some(out, values + at, count - at, extremes) : out;
}
