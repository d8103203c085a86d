/* Writing a BINNED step. Each number becomes a bin, which is entropy coded, and raw bits that place it in the bin.
 *
 * One pass finds each number's bin at the finest division that may pay, and counts the bins. Any coarser division
 * follows from those counts alone, so the cheapest is chosen without another look at the numbers. A second pass writes
 * the raw bits, and leaves the symbols for the rANS coder, which runs at the end of the block. */
#include "formats/tmill/codec/leaf.h"

#include "formats/tmill/codec/block.h"

#include <assert.h>
#include <limits.h>
#include <math.h>

enum { MOST_MERGED = 1 << TMILL_MOST_MANTISSA }; /* counted bins in one chosen bin */

typedef struct {
    unsigned mantissa, bins;
    uint32_t counts[TMILL_MOST_BINS];
} histogram;

/* Notes each number's bin in `found`. Counting four at a time keeps the processor from waiting for each write. */
TMILL_INLINE void count_bins(const tmill__leaf *self, histogram *bins, uint16_t *found) {
    const unsigned mantissa = bins->mantissa;
    const uint64_t *const offsets = self->offsets;
    const size_t count = self->count;
    bins->bins = 1 + tmill__bin_of(self->largest, tmill__bin_extra_bits(self->largest, mantissa), mantissa);
    memset(bins->counts, 0, bins->bins * sizeof *bins->counts);
    if (self->largest >> 52) {
        for (size_t i = 0; i < count; i++)
            found[i] = (uint16_t)tmill__bin_of(offsets[i], tmill__bin_extra_bits(offsets[i], mantissa), mantissa);
    } else {
        /* A bin is the exponent and the leading bits of the number as a double, which vector code can work out. Numbers
         * below `exact` are their own bins; adding `exact` to them gives them the leading one that this needs. */
        const uint64_t exact = 1U << mantissa, bias = (1022 + mantissa) * exact;
        for (size_t i = 0; i < count; i++) {
            const uint64_t raise = exact & -(uint64_t)((int64_t)offsets[i] < (int64_t)exact);
            const double real = tmill__real(offsets[i] | raise | tmill__real_bits(0x1p52)) - 0x1p52;
            found[i] = (uint16_t)((tmill__real_bits(real) >> (52 - mantissa)) - raise - bias);
        }
    }
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        uint64_t four;
        memcpy(&four, found + i, sizeof four);
        for (unsigned k = 0; k < 4; k++) bins->counts[(uint16_t)(four >> 16 * k)]++;
    }
    for (; i < count; i++) bins->counts[found[i]]++;
    while (!bins->counts[bins->bins - 1]) bins->bins--;
}

TMILL_TWINS(count_all_bins, count_bins, (const tmill__leaf *self, histogram *bins, uint16_t *found),
            (self, bins, found))

static inline unsigned raw_bits_of(unsigned bin, unsigned mantissa) { return TMILL_MAX(bin >> mantissa, 1) - 1; }

/* The bin that holds the numbers of `bin` when the mantissa is a bit shorter. Numbers below 2^mantissa keep their bins,
 * and from there on two bins become one. */
static inline unsigned coarser_bin(unsigned bin, unsigned mantissa) {
    return TMILL_MIN(bin, (bin + (1U << mantissa)) / 2);
}

/* The bins of a histogram that are not empty, in rising order. */
typedef struct {
    unsigned mantissa, count;
    uint64_t bits; /* an estimate of what the step would take */
    uint32_t bins[TMILL_MOST_BINS], counts[TMILL_MOST_BINS];
} used_bins;

TMILL_INLINE void list_used_bins(const histogram *all, used_bins *used) {
    unsigned count = 0;
    for (unsigned bin = 0; bin < all->bins; bin++) {
        used->bins[count] = bin;
        used->counts[count] = all->counts[bin];
        count += all->counts[bin] > 0;
    }
    used->mantissa = all->mantissa;
    used->count = count;
}

TMILL_INLINE void merge_bins(const used_bins *fine, used_bins *coarse) {
    unsigned count = 0, last = UINT_MAX;
    uint32_t sum = 0;
    for (unsigned i = 0; i < fine->count; i++) {
        const unsigned bin = coarser_bin(fine->bins[i], fine->mantissa), is_new = bin != last;
        count += is_new;
        sum = (sum & (is_new - 1)) + fine->counts[i];
        coarse->bins[count - 1] = last = bin;
        coarse->counts[count - 1] = sum;
    }
    coarse->mantissa = fine->mantissa - 1;
    coarse->count = count;
}

/* The logarithm to base 2, to within 0.0002. It is the same on every machine, which that of libm need not be. */
static inline float rough_log2(float number) {
    int32_t bits;
    memcpy(&bits, &number, sizeof bits);
    const float x = (float)(bits & 0x7fffff) * 0x1p-23F;
    return (float)((bits >> 23) - 127) + x * (1.43807F + x * (-0.67476F + x * (0.31700F + x * -0.08031F)));
}

/* The bits that `count` numbers and their table would take with these bins. The sum is of integers, in eighths of a
 * bit, so that vector code may add in any order. */
TMILL_INLINE uint64_t estimated_bits(const used_bins *used, size_t count, bool few_steps) {
    /* About what a weight takes. The steps of a block go through zstd, which gains nothing on just a few. */
    const unsigned for_each_used = few_steps ? 8 : 4, for_each_empty = few_steps ? 4 : 1;
    assert(used->count);
    const float all = rough_log2((float)count);
    const unsigned bins = used->count, mantissa = used->mantissa, empty = used->bins[bins - 1] + 1U - bins;
    _Static_assert((uint64_t)8 * 80 * TMILL_MAX_BLOCK_EVENTS <= INT32_MAX, "a number takes under 80 bits");
    uint32_t eighths = 0;
    for (unsigned i = 0; i < bins; i++) {
        const float in_bin = (float)(int32_t)used->counts[i],
                    raw = (float)(int32_t)raw_bits_of(used->bins[i], mantissa);
        eighths += (uint32_t)(int32_t)(8 * in_bin * (raw + all - rough_log2(in_bin)));
    }
    return eighths / 8 + for_each_used * bins + for_each_empty * empty;
}

/* Finer bins save raw bits, and need a longer table. This merges the bins while that pays, or while they are too many.
 * *chosen is one of the two in `room`. */
TMILL_INLINE void choose_bins(const histogram *all, size_t count, bool few_steps, used_bins room[2],
                              const used_bins **chosen) {
    enum { LEAST_GAIN = 16 }; /* bits; the estimate favours finer bins a little */
    used_bins *best = &room[0], *coarser = &room[1];
    list_used_bins(all, best);
    best->bits = estimated_bits(best, count, few_steps);
    while (best->mantissa) {
        merge_bins(best, coarser);
        coarser->bits = estimated_bits(coarser, count, few_steps);
        if (coarser->bits > best->bits + LEAST_GAIN && best->count <= TMILL_MOST_USED_BINS) break;
        used_bins *const spare = best;
        best = coarser;
        coarser = spare;
    }
    assert(best->count <= TMILL_MOST_USED_BINS);
    *chosen = best;
}
TMILL_TWINS(choose_best_bins, choose_bins,
            (const histogram *all, size_t count, bool few_steps, used_bins room[2], const used_bins **chosen),
            (all, count, few_steps, room, chosen))

/* Writes the step with its weights, and tells the rANS coder the frequencies that they stand for. */
TMILL_INLINE void add_weights(tmill__column_writer *writer, const tmill__leaf *self, const used_bins *used,
                              bool centred) {
    uint8_t weights[TMILL_MOST_USED_BINS];
    assert(used->count);
    const size_t bins = used->bins[used->count - 1] + 1U;
    /* A frequency goes with the square of its weight. Halving the counts drops detail that is only chance, and a
     * weight has to fit a byte. */
    const float scale = TMILL_MIN(60000 / (float)self->count, 0.5F);
    /* Each used bin gets one slot besides its share, which is half a slot more than rounding would give it. */
    const float surplus = 0.5F * (float)self->count / (float)(1U << tmill__precision(used->count, self->count));
    tmill__add_leaf_head(writer, TMILL_STEP_BINNED, self);
    tmill__buffer_byte(&writer->steps, used->mantissa | (centred ? TMILL_CENTRED : 0U));
    tmill__buffer_varint(&writer->steps, bins);
    uint8_t *table = (uint8_t *)tmill__buffer_room(&writer->steps, bins);
    if (!table) return;
    memset(table, 0, bins);
    for (unsigned i = 0; i < used->count; i++)
        table[used->bins[i]] = weights[i] =
            (uint8_t)TMILL_MAX(sqrtf(TMILL_MAX((float)used->counts[i] - surplus, 0) * scale) + 0.5F, 1);
    writer->steps.count += bins;
    writer->steps.failed |= !tmill__rans_add_table(&writer->rans, weights, used->count, self->count);
}

/* For each bin that was counted: its symbol, which is a place among the chosen bins, and the number of its raw bits. */
typedef struct {
    uint8_t symbol[TMILL_MOST_BINS + MOST_MERGED], width[TMILL_MOST_BINS + MOST_MERGED];
} bin_codes;

/* `mantissa` is that of the bins that were counted. */
TMILL_INLINE void list_codes(const used_bins *used, unsigned mantissa, bin_codes *codes) {
    const unsigned chosen = used->mantissa;
    assert(chosen <= mantissa);
    for (unsigned symbol = 0; symbol < used->count; symbol++) {
        const unsigned width = raw_bits_of(used->bins[symbol], chosen);
        const uint64_t least = (uint64_t)(used->bins[symbol] - (width << chosen)) << width;
        const unsigned first = tmill__bin_of(least, tmill__bin_extra_bits(least, mantissa), mantissa);
        /* What is filled beyond the bin is overwritten by the next, or stands for no number. */
        memset(codes->symbol + first, (int)symbol, MOST_MERGED);
        memset(codes->width + first, (int)width, MOST_MERGED);
    }
}

/* The raw bits of four numbers mostly fit one write, or else two. */
TMILL_INLINE void split_numbers(const tmill__leaf *self, const uint16_t *found, const bin_codes *codes,
                                uint8_t *symbols, tmill__bit_sink *bits) {
    const uint64_t *offset = self->offsets, *const end = offset + self->count;
    tmill__bit_sink sink = *bits;
    for (const uint64_t *const stop = end - self->count % 4; offset < stop; offset += 4, found += 4, symbols += 4) {
        uint64_t pairs[2];
        unsigned widths[2];
        for (size_t k = 0; k < 2; k++) {
            const size_t first = found[2 * k], second = found[2 * k + 1];
            const unsigned first_width = codes->width[first], second_width = codes->width[second];
            pairs[k] = tmill__low_bits(offset[2 * k], first_width) | tmill__low_bits(offset[2 * k + 1], second_width)
                                                                         << first_width;
            widths[k] = first_width + second_width;
            symbols[2 * k] = codes->symbol[first];
            symbols[2 * k + 1] = codes->symbol[second];
        }
        if (TMILL_LIKELY(widths[0] + widths[1] <= TMILL_MOST_BITS_AT_ONCE)) {
            tmill__put_some(&sink, pairs[0] | pairs[1] << widths[0], widths[0] + widths[1]);
        } else if (widths[0] <= TMILL_MOST_BITS_AT_ONCE && widths[1] <= TMILL_MOST_BITS_AT_ONCE) {
            tmill__put_some(&sink, pairs[0], widths[0]);
            tmill__put_some(&sink, pairs[1], widths[1]);
        } else {
#pragma GCC unroll 1
            for (size_t k = 0; k < 4; k++) tmill__put_bits(&sink, offset[k], codes->width[found[k]]);
        }
    }
    for (; offset < end; offset++, found++) {
        *symbols++ = codes->symbol[*found];
        tmill__put_bits(&sink, *offset, codes->width[*found]);
    }
    *bits = sink;
}
TMILL_TWINS(split_all_numbers, split_numbers,
            (const tmill__leaf *self, const uint16_t *found, const bin_codes *codes, uint8_t *symbols,
             tmill__bit_sink *bits),
            (self, found, codes, symbols, bits))

bool tmill__write_binned(tmill__column_writer *writer, const tmill__leaf *self, bool centred, size_t packed_bits) {
    enum { FEW_STEP_BYTES = 256 };
    enum { HEAD_BITS = 8 }; /* that a BINNED step takes more than a PACKED one, without its weights */
    uint16_t *const found = writer->bins.at;
    const size_t count = self->count;
    histogram all;
    used_bins room[2];
    bin_codes codes;
    tmill__bit_sink sink;
    all.mantissa = count < 48    ? 1
                   : count < 96  ? 2
                   : count < 384 ? 3
                                 : TMILL_MOST_MANTISSA; /* finer bins hardly ever pay */
    count_all_bins(writer->avx2, self, &all, found);
    const used_bins *used = NULL;
    choose_best_bins(writer->avx2, &all, count, writer->steps.count < FEW_STEP_BYTES, room, &used);
    if (used->bits + HEAD_BITS > packed_bits) return false;
    add_weights(writer, self, used, centred);
    if (writer->steps.failed || !tmill__open_bits(writer, count, &sink)) return true;
    list_codes(used, all.mantissa, &codes);
    uint8_t *const symbols = writer->rans.symbols.at + writer->rans.symbols.count - count;
    if (codes.width[all.bins - 1])
        split_all_numbers(writer->avx2, self, found, &codes, symbols, &sink);
    else
        for (size_t i = 0; i < count; i++) symbols[i] = codes.symbol[found[i]];
    tmill__close_bits(writer, &sink);
    return true;
}
