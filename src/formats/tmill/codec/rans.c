/* Writing the rANS stream. A reader takes symbols in the opposite order to that in which they were coded, so the writer
 * keeps all symbols of a block and then codes them from the last to the first, filling its output from the end.
 *
 * A symbol of frequency f, whose slots start at s, turns a state x into (x / f << precision) + x % f + s. Before that,
 * the low 16 bits of x go to the output if the result would not fit 32 bits. The division is a multiplication by a
 * reciprocal that is worked out once for each table. */
#include "formats/tmill/codec/rans.h"

#include "base/cpu.h"
#include "base/unpack.h"

#include <assert.h>

unsigned tmill__frequencies(const uint8_t *weights, size_t bins, size_t count, uint16_t *frequencies) {
    const unsigned precision = tmill__precision(bins, count);
    uint32_t total = 0, left = 1U << precision, spread = left - (uint32_t)bins;
    size_t heaviest = 0;
    for (size_t i = 0; i < bins; i++) total += (uint32_t)weights[i] * weights[i];
    if (!total) return precision; /* no bins */
    for (size_t i = 0; i < bins; i++) {
        left -= frequencies[i] = (uint16_t)(1 + (uint32_t)weights[i] * weights[i] * spread / total);
        if (weights[i] > weights[heaviest]) heaviest = i;
    }
    frequencies[heaviest] = (uint16_t)(frequencies[heaviest] + left);
    return precision;
}

bool tmill__rans_add_table(tmill__rans_writer *writer, const uint8_t *weights, size_t bins, size_t count) {
    assert(bins && bins <= TMILL_MOST_USED_BINS);
    if (!TMILL_RESERVE(writer->tables, 1) || !TMILL_RESERVE(writer->frequencies, bins) ||
        !TMILL_RESERVE(writer->symbols, count))
        return false;
    const unsigned precision =
        tmill__frequencies(weights, bins, count, writer->frequencies.at + writer->frequencies.count);
    writer->tables.at[writer->tables.count++] = (tmill__rans_table){count, bins, precision};
    writer->frequencies.count += bins;
    writer->symbols.count += count;
    return true;
}

/* A state x up to `most` becomes x + bias + others * (x * reciprocal >> 64). */
typedef struct {
    uint64_t reciprocal[TMILL_MOST_USED_BINS], most[TMILL_MOST_USED_BINS];
    uint64_t bias[TMILL_MOST_USED_BINS], others[TMILL_MOST_USED_BINS];
} symbol_codes;

TMILL_INLINE void make_codes(const tmill__rans_table *table, const uint16_t *frequencies, symbol_codes *codes) {
    const uint64_t slots = 1U << table->precision;
    uint64_t start = 0;
    for (size_t i = 0; i < table->bins; start += frequencies[i++]) {
        const uint64_t frequency = frequencies[i];
        /* 2^64 / 1 does not fit. With one less the quotient is one too small, and the bias makes up for that. */
        codes->reciprocal[i] = UINT64_MAX / frequency + (frequency > 1);
        codes->most[i] = (frequency << (32 - table->precision)) - 1;
        codes->others[i] = slots - frequency;
        codes->bias[i] = start + (frequency > 1 ? 0 : slots - 1);
    }
    assert(start == slots);
}

/* The stream starts at word number *first of `words`. */
TMILL_INLINE uint64_t code_symbol(uint64_t state, const symbol_codes *codes, size_t symbol, uint8_t *words,
                                  size_t *first) {
    const uint16_t word = htole16((uint16_t)state);
    uint64_t rest = state >> 16;
    memcpy(words + 2 * *first - 2, &word, sizeof word);
    __asm__("" : "+r"(rest)); /* which keeps the compiler from making an unpredictable branch */
    const bool spills = codes->most[symbol] < state;
    *first -= spills;
    state = spills ? rest : state;
    return state + codes->bias[symbol] +
           codes->others[symbol] * (uint64_t)((tmill__u128)state * codes->reciprocal[symbol] >> 64);
}

/* Fills `words` from word number *first downwards, and leaves there the start of the stream. */
TMILL_INLINE void code_symbols(const tmill__rans_writer *writer, uint8_t *words, size_t *first) {
    uint64_t a = TMILL_RANS_FLOOR, b = a, c = a, d = a;
    size_t at = *first, bins = writer->frequencies.count, symbols = writer->symbols.count;
    for (size_t i = writer->tables.count; i--;) {
        const tmill__rans_table *table = &writer->tables.at[i];
        const uint8_t *const end = writer->symbols.at + (symbols -= table->symbols), *symbol = end + table->symbols;
        symbol_codes codes;
        make_codes(table, writer->frequencies.at + (bins -= table->bins), &codes);
        for (size_t left = table->symbols % TMILL_RANS_STATES; left; left--) {
            const uint64_t next = code_symbol(d, &codes, *--symbol, words, &at);
            d = c, c = b, b = a, a = next;
        }
        for (; symbol > end; symbol -= TMILL_RANS_STATES) {
            d = code_symbol(d, &codes, symbol[-1], words, &at);
            c = code_symbol(c, &codes, symbol[-2], words, &at);
            b = code_symbol(b, &codes, symbol[-3], words, &at);
            a = code_symbol(a, &codes, symbol[-4], words, &at);
        }
    }
    const uint64_t states[] = {d, c, b, a};
    for (size_t i = 0; i < TMILL_RANS_STATES; i++) tmill__store_le32(words + 2 * (at -= 2), (uint32_t)states[i]);
    *first = at;
}
TMILL_TWINS(code_all, code_symbols, (const tmill__rans_writer *writer, uint8_t *words, size_t *first),
            (writer, words, first))

void tmill__rans_finish(tmill__rans_writer *writer, bool avx2, tmill__buffer *scratch, tmill__buffer *out) {
    const size_t most_words = writer->symbols.count + (size_t)2 * TMILL_RANS_STATES;
    size_t first = most_words;
    scratch->count = 0;
    uint8_t *const words = (uint8_t *)tmill__buffer_room(scratch, 2 * most_words);
    out->failed |= !words;
    if (words) {
        code_all(avx2, writer, words, &first);
        tmill__buffer_sized(out, words + 2 * first, 2 * (most_words - first));
    }
    writer->tables.count = writer->frequencies.count = writer->symbols.count = 0;
}

void tmill__rans_free(tmill__rans_writer *writer) {
    free(writer->tables.at);
    free(writer->frequencies.at);
    free(writer->symbols.at);
}
