/* Columns of 64-bit numbers. Each is a small tree of steps, whose leaves hold the numbers. All columns of a block share
 * three streams: the steps, raw bits, and the words of one rANS coder. */
#ifndef TMILL_FORMATS_TMILL_CODEC_COLUMN_H
#define TMILL_FORMATS_TMILL_CODEC_COLUMN_H

#include "base/arena.h"
#include "base/cpu.h"
#include "formats/tmill/codec/rans.h"
#include "formats/tmill/container/section.h"
#include "settings/settings.h"

enum {
    TMILL_STEP_CONSTANT,
    TMILL_STEP_PACKED,
    TMILL_STEP_BINNED,
    TMILL_STEP_BYTES,
    TMILL_STEP_DELTA,
    TMILL_STEP_MINUS,
    TMILL_STEP_DICTIONARY,
    TMILL_STEP_DECIMAL,
    TMILL_STEP_BINARY,
    TMILL_STEP_KEPT = 0x80 /* a later MINUS refers to its numbers */
};
enum { TMILL_DEEPEST_STEP = 8, TMILL_MOST_MANTISSA = 4, TMILL_MOST_BINS = 61 << TMILL_MOST_MANTISSA };
enum { TMILL_CENTRED = 8, TMILL_MOST_DECIMALS = 18 };

/* A bin holds the numbers that have the same width and the same `mantissa` bits after their leading one. */
static inline unsigned tmill__bin_extra_bits(uint64_t value, unsigned mantissa) {
    return 63 - (unsigned)__builtin_clzll(value | 1ULL << mantissa) - mantissa;
}

static inline unsigned tmill__bin_of(uint64_t value, unsigned extra_bits, unsigned mantissa) {
    return (extra_bits << mantissa) + (unsigned)(value >> extra_bits);
}

/* The double that a DECIMAL or BINARY step makes of an integer, before its correction. */
static inline uint64_t tmill__scaled_real(uint64_t integer, double divisor) {
    return tmill__real_bits((double)(int64_t)integer / divisor);
}
double tmill__real_divisor(unsigned step, uint64_t exponent);

/* The numbers of a step, which a later MINUS step may subtract. */
typedef struct tmill__reference {
    const uint64_t *values;
    size_t count, step_at;
    uint64_t ordinal; /* among the block's steps */
} tmill__reference;

/* All zeros, with `settings` filled in. */
typedef struct tmill__column_writer {
    const tmill__settings *settings;
    bool thorough; /* the trace is so small that a longer search by zstd goes unnoticed */
    tmill__buffer steps, bits, scratch, compressed;
    uint64_t pending_bits;
    unsigned pending_count;
    bool avx2;
    tmill__rans_writer rans;
    TMILL_ARRAY(uint16_t) bins; /* of the numbers of one leaf */
    TMILL_ARRAY(tmill__reference) references;
    uint64_t step_count;
    tmill__words offsets;                   /* of the numbers of one leaf */
    tmill__arena column_arena, block_arena; /* for the numbers of inner steps */
    size_t block_arena_bytes;
    uint64_t *lent; /* room that the caller may lend until the block ends, which is used before `block_arena` */
    size_t lent_count;
    struct ZSTD_CCtx_s *zstd;
} tmill__column_writer;

typedef enum {
    TMILL_PLAIN_COLUMN, /* noise, such as the gaps between calls, which goes straight to a leaf */
    TMILL_RICH_COLUMN,  /* worth a search for steps */
    TMILL_REAL_COLUMN   /* doubles, which are searched too */
} tmill__column_hint;

/* `values` stays valid until the block ends. A failure shows in the `failed` flag of `steps`. */
void tmill__write_column(tmill__column_writer *writer, const uint64_t *values, size_t count, tmill__column_hint hint);

/* Appends the bits and the words, each after its size, and readies the writer for another block. */
void tmill__end_columns(tmill__column_writer *writer, tmill__buffer *out);
void tmill__column_writer_free(tmill__column_writer *writer);

/* Writes the numbers as one step that has no inner steps. */
void tmill__write_leaf(tmill__column_writer *writer, const uint64_t *values, size_t count, bool try_bytes);

/* The greatest common divisor of the numbers less `base`; 0 if they all equal it. */
uint64_t tmill__common_factor(const uint64_t *values, size_t count, uint64_t base);

typedef struct tmill__column_reader {
    tmill__unpack *steps; /* whose `bad` flag tells of any failure */
    const uint8_t *bits, *words;
    uint64_t bit, bit_end;
    size_t word, word_end;
    uint32_t states[TMILL_RANS_STATES];
    bool avx2;
    TMILL_ARRAY(tmill__reference) references;
    uint64_t step_count, budget; /* of numbers still to be decoded */
    tmill__buffer scratch;
    tmill__arena arena;
} tmill__column_reader;

/* `in` holds the bits and words, with TMILL_PAYLOAD_SLACK bytes after it. The columns will have `total` numbers. */
void tmill__column_reader_start(tmill__column_reader *reader, tmill__unpack *steps, tmill__unpack *in, size_t total);
void tmill__read_column(tmill__column_reader *reader, uint64_t *values, size_t count);

/* Releases it, and says whether all was sound and used up. */
bool tmill__column_reader_end(tmill__column_reader *reader);

#endif
