#include "tables/parquet/pack.h"

#include <assert.h>
#include <math.h>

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

static uint8_t *delta_block(uint8_t *out, const uint64_t *values, size_t count, tmill__int_range *range) {
    return tmill__delta_block(out, values, count, range, pack);
}

static size_t count_steady(const uint64_t *values, size_t count) { return tmill__count_steady(values, count); }

static void plain_ints(uint8_t *out, const uint64_t *values, size_t count, tmill__int_range *range) {
    tmill__int_range found = *range;
    for (size_t i = 0; i < count; i++) {
        tmill__store_le64(out + 8 * i, values[i]);
        found.min = TMILL_MIN(found.min, (int64_t)values[i]);
        found.max = TMILL_MAX(found.max, (int64_t)values[i]);
    }
    *range = found;
}

static void plain_reals(uint8_t *out, const uint64_t *values, size_t count, tmill__real_range *range) {
    tmill__real_range found = *range;
    for (size_t i = 0; i < count; i++) {
        double value = tmill__real(values[i]);
        tmill__store_le64(out + 8 * i, values[i]);
        found.min = TMILL_MIN(value, found.min);
        found.max = TMILL_MAX(value, found.max);
        found.has_nan |= isnan(value);
    }
    *range = found;
}

static void drop_nulls(uint64_t *out, const uint64_t *values, const uint8_t *marks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        *out = values[i];
        out += !marks[i];
    }
}

const tmill__packer tmill__portable_packer = {pack, delta_block, count_steady, plain_ints, plain_reals, drop_nulls};

/* The block of the differences after values[held] is too wide. Writes its steady start, and returns the new `held`. */
static size_t add_last_block(const tmill__packer *packer, uint8_t **out, const uint64_t *values, size_t held,
                             size_t deltas, tmill__int_range *range) {
    const size_t steady = packer->count_steady(values + held, deltas);
    if (steady == 1 || held + steady < TMILL_DELTA_BLOCK) return held;
    *out = packer->delta_block(*out, values + held + 1, steady - 1, range);
    assert(*out);
    return held + steady;
}

size_t tmill__delta_blocks(const tmill__packer *packer, uint8_t **out, const uint64_t *values, size_t count,
                           tmill__int_range *range) {
    range->min = TMILL_MIN(range->min, (int64_t)values[0]);
    range->max = TMILL_MAX(range->max, (int64_t)values[0]);
    size_t held = 0;
    while (held + 1 < count) {
        const size_t deltas = TMILL_MIN(count - held - 1, TMILL_DELTA_BLOCK);
        uint8_t *end = packer->delta_block(*out, values + held + 1, deltas, range);
        if (!end) return add_last_block(packer, out, values, held, deltas, range);
        *out = end;
        held = TMILL_MIN(held + TMILL_DELTA_BLOCK, count);
    }
    return held;
}
