/* What the writers of the kinds of leaves share. */
#ifndef TMILL_FORMATS_TMILL_CODEC_LEAF_H
#define TMILL_FORMATS_TMILL_CODEC_LEAF_H

#include "formats/tmill/codec/column.h"

/* Each number is base + factor * offset. */
typedef struct tmill__leaf {
    uint64_t base, factor, largest;
    uint64_t *offsets;
    size_t count;
} tmill__leaf;

static inline void tmill__add_leaf_head(tmill__column_writer *writer, unsigned step, const tmill__leaf *self) {
    tmill__buffer_byte(&writer->steps, step);
    tmill__buffer_varint(&writer->steps, tmill__zigzag((int64_t)self->base));
    if (step != TMILL_STEP_CONSTANT) tmill__buffer_varint(&writer->steps, self->factor);
}

/* Writes a BINNED step. If that would take more than `packed_bits`, this writes nothing and is false. With `centred`,
 * the offsets are in zigzag form. The writer's `bins` have room for the leaf's numbers. */
bool tmill__write_binned(tmill__column_writer *writer, const tmill__leaf *self, bool centred, size_t packed_bits);

enum { TMILL_MOST_BITS_AT_ONCE = 56 };

/* The end of the writer's raw bits. A loop works on this copy, which can stay in registers. */
typedef struct tmill__bit_sink {
    uint8_t *out;
    uint64_t bits;
    unsigned count; /* below 8 */
} tmill__bit_sink;

TMILL_INLINE bool tmill__open_bits(tmill__column_writer *writer, size_t values, tmill__bit_sink *sink) {
    *sink = (tmill__bit_sink){(uint8_t *)tmill__buffer_room(&writer->bits, 8 * values + 16), writer->pending_bits,
                              writer->pending_count};
    return sink->out;
}

static inline uint64_t tmill__low_bits(uint64_t value, unsigned width) { return value & ((1ULL << width) - 1); }

/* Appends a value that has at most `width` bits, which are at most TMILL_MOST_BITS_AT_ONCE. */
TMILL_INLINE void tmill__put_some(tmill__bit_sink *sink, uint64_t value, unsigned width) {
    sink->bits |= value << sink->count;
    sink->count += width;
    tmill__store_le64(sink->out, sink->bits);
    sink->out += sink->count / 8;
    sink->bits >>= sink->count & 56;
    sink->count %= 8;
}

/* Appends the low `width` bits of a value, up to all 64. */
TMILL_INLINE void tmill__put_bits(tmill__bit_sink *sink, uint64_t value, unsigned width) {
    if (TMILL_UNLIKELY(width > TMILL_MOST_BITS_AT_ONCE))
        tmill__put_some(sink, tmill__low_bits(value, 32), 32), value >>= 32, width -= 32;
    tmill__put_some(sink, tmill__low_bits(value, width), width);
}

TMILL_INLINE void tmill__close_bits(tmill__column_writer *writer, const tmill__bit_sink *sink) {
    writer->bits.count = (size_t)((char *)sink->out - writer->bits.at);
    writer->pending_bits = sink->bits;
    writer->pending_count = sink->count;
}

#endif
