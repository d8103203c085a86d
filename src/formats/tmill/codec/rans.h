/* The entropy coder of the BINNED steps: range asymmetric numeral systems (rANS), with one stream for a whole block. */
#ifndef TMILL_FORMATS_TMILL_CODEC_RANS_H
#define TMILL_FORMATS_TMILL_CODEC_RANS_H

#include "base/buffer.h"
#include "base/bytes.h"

enum { TMILL_MOST_USED_BINS = 256, TMILL_MOST_PRECISION = 12, TMILL_RANS_FLOOR = 1 << 16 };

/* The states take turns, which lets the processor work on as many symbols at once. */
enum { TMILL_RANS_STATES = 4 };

/* The frequencies of the used bins of `count` numbers add up to 2 to this power. */
static inline unsigned tmill__precision(size_t bins, size_t count) {
    const unsigned wanted = TMILL_MAX(tmill__bit_width(count / 2), tmill__bit_width(bins) + 2);
    return TMILL_MIN(wanted, (unsigned)TMILL_MOST_PRECISION);
}

/* Turns the weights of the used bins into their frequencies, and returns the precision. */
unsigned tmill__frequencies(const uint8_t *weights, size_t bins, size_t count, uint16_t *frequencies);

/* The symbols of one BINNED step, which share a table of frequencies. */
typedef struct tmill__rans_table {
    size_t symbols, bins;
    unsigned precision;
} tmill__rans_table;

/* All zeros to start with. The arrays hold the steps of a block, one after the other. */
typedef struct tmill__rans_writer {
    TMILL_ARRAY(tmill__rans_table) tables;
    TMILL_ARRAY(uint16_t) frequencies;
    TMILL_ARRAY(uint8_t) symbols;
} tmill__rans_writer;

/* Adds a table, and lengthens `symbols` by `count`. The caller fills those in with places among the weights. False when
 * memory runs out. */
bool tmill__rans_add_table(tmill__rans_writer *writer, const uint8_t *weights, size_t bins, size_t count);

/* Appends the stream after its size, and empties the writer. A failure shows in out->failed. */
void tmill__rans_finish(tmill__rans_writer *writer, bool avx2, tmill__buffer *scratch, tmill__buffer *out);
void tmill__rans_free(tmill__rans_writer *writer);

#endif
