#include "tables/parquet/pack.h"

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

uint8_t *tmill__pack_wide(uint8_t *out, const uint64_t *values, unsigned width) {
    bit_writer writer = {out, 0, 0}; /* a miniblock fills whole words */
    for (size_t i = 0; i < TMILL_MINIBLOCK; i++) put_bits(&writer, values[i], width);
    return writer.out;
}

static uint8_t *delta_block(uint8_t *out, const uint64_t *values, size_t count, tmill__delta_range *extremes) {
    return tmill__delta_block(out, values, count, extremes, pack);
}

const tmill__packer tmill__portable_packer = {pack, delta_block};

uint8_t *tmill__delta_encode(const tmill__packer *packer, uint8_t *out, const uint64_t *values, size_t count,
                             tmill__delta_range *extremes) {
    *extremes = (tmill__delta_range){(int64_t)values[0], (int64_t)values[0]};
    out = tmill__put_varint(out, TMILL_DELTA_BLOCK);
    out = tmill__put_varint(out, TMILL_MINIBLOCKS);
    out = tmill__put_varint(out, count);
    out = tmill__put_varint(out, tmill__zigzag((int64_t)values[0]));
    for (size_t at = 1; at < count; at += TMILL_DELTA_BLOCK)
        out = packer->delta_block(out, values + at, TMILL_MIN(count - at, TMILL_DELTA_BLOCK), extremes);
    return out;
}
