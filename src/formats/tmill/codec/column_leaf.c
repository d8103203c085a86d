/* Writing the leaves of columns. */
#include "formats/tmill/codec/column.h"

#include <math.h>

enum { LEAST_BINNED = 12, LEAST_BYTES = 256, SAMPLE = 9 };

unsigned tmill__frequencies(const uint8_t *weights, size_t bins, size_t count, uint16_t *frequencies) {
    unsigned precision = TMILL_MAX(tmill__bit_width(count / 2), tmill__bit_width(bins) + 2);
    if (precision > TMILL_MOST_PRECISION) precision = TMILL_MOST_PRECISION;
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

double tmill__real_divisor(unsigned step, uint64_t exponent) {
    double divisor = 1;
    for (; exponent; exponent--) divisor *= step == TMILL_STEP_DECIMAL ? 10 : 2;
    return divisor;
}

uint64_t tmill__common_factor(const uint64_t *values, size_t count, uint64_t base) {
    uint64_t factor = 0;
    for (size_t i = 0; i < count && factor != 1; i++)
        for (uint64_t other = values[i] - base, rest; other && (!factor || (other %= factor)); other = rest)
            rest = factor, factor = other;
    return factor;
}

/* The loops keep their own copy, which can stay in registers. */
typedef struct {
    uint8_t *out;
    uint64_t bits;
    unsigned count; /* below 8 */
} bit_sink;

static bool open_bits(tmill__column_writer *writer, size_t values, bit_sink *sink) {
    *sink = (bit_sink){(uint8_t *)tmill__buffer_room(&writer->bits, 8 * values + 16), writer->pending_bits,
                       writer->pending_count};
    return sink->out;
}

TMILL_INLINE void put_some(bit_sink *sink, uint64_t value, unsigned width) {
    sink->bits |= (value & ((1ULL << width) - 1)) << sink->count;
    sink->count += width;
    tmill__store_le64(sink->out, sink->bits);
    sink->out += sink->count / 8;
    sink->bits >>= sink->count & 56;
    sink->count %= 8;
}

TMILL_INLINE void put_bits(bit_sink *sink, uint64_t value, unsigned width) {
    if (TMILL_UNLIKELY(width > 56)) put_some(sink, value, 32), value >>= 32, width -= 32;
    put_some(sink, value, width);
}

static void close_bits(tmill__column_writer *writer, const bit_sink *sink) {
    writer->bits.count = (size_t)((char *)sink->out - writer->bits.at);
    writer->pending_bits = sink->bits;
    writer->pending_count = sink->count;
}

/* Each number is base + factor * offset. */
typedef struct {
    uint64_t base, factor, largest;
    uint64_t *offsets;
    size_t count;
} leaf;

static void add_head(tmill__column_writer *writer, unsigned step, const leaf *self) {
    tmill__buffer_byte(&writer->steps, step);
    tmill__buffer_varint(&writer->steps, tmill__zigzag((int64_t)self->base));
    if (step != TMILL_STEP_CONSTANT) tmill__buffer_varint(&writer->steps, self->factor);
}

static void write_packed(tmill__column_writer *writer, const leaf *self) {
    unsigned width = tmill__bit_width(self->largest);
    bit_sink sink;
    if (writer->settings->masking) width = (width + 7) / 8 * 8;
    add_head(writer, TMILL_STEP_PACKED, self);
    tmill__buffer_byte(&writer->steps, width);
    if (!open_bits(writer, self->count, &sink)) return;
    for (size_t i = 0; i < self->count; i++) put_bits(&sink, self->offsets[i], width);
    close_bits(writer, &sink);
}

/* Offsets from the median suit numbers that have outliers below them, as well as above. */
TMILL_INLINE bool centre(leaf *self) {
    uint64_t sample[SAMPLE];
    for (size_t i = 0; i < SAMPLE; i++) {
        size_t at = i;
        uint64_t value = self->offsets[(2 * i + 1) * self->count / ((size_t)2 * SAMPLE)];
        for (; at && sample[at - 1] > value; at--) sample[at] = sample[at - 1];
        sample[at] = value;
    }
    uint64_t median = sample[SAMPLE / 2];
    if (median / 4 <= sample[SAMPLE - 3] - sample[2] || self->largest >> 62) return false;
    for (size_t i = 0; i < self->count; i++) self->offsets[i] = tmill__zigzag((int64_t)(self->offsets[i] - median));
    self->base += median * self->factor;
    self->largest = 2 * TMILL_MAX(median, self->largest - median);
    return true;
}

typedef struct {
    uint32_t *found; /* the bin of each number */
    unsigned mantissa, bins, used;
    uint32_t counts[TMILL_MOST_BINS];
} histogram;

TMILL_INLINE void count_bins(const leaf *self, histogram *bins) {
    const unsigned mantissa = bins->mantissa;
    bins->bins = 1 + tmill__bin_of(self->largest, tmill__bin_extra_bits(self->largest, mantissa), mantissa);
    memset(bins->counts, 0, bins->bins * sizeof *bins->counts);
    uint32_t *const found = bins->found;
    const uint64_t *const offsets = self->offsets;
    const size_t count = self->count;
    for (size_t i = 0; i < count; i++)
        bins->counts[found[i] = tmill__bin_of(offsets[i], tmill__bin_extra_bits(offsets[i], mantissa), mantissa)]++;
    while (!bins->counts[bins->bins - 1]) bins->bins--;
    bins->used = 0;
    for (unsigned bin = 0; bin < bins->bins; bin++) bins->used += bins->counts[bin] > 0;
}

TMILL_INLINE void write_binned(tmill__column_writer *writer, const leaf *self, const histogram *bins, bool centred) {
    uint8_t weights[TMILL_MOST_USED_BINS] = {0};
    uint16_t frequencies[TMILL_MOST_USED_BINS] = {0};
    uint32_t codes[TMILL_MOST_BINS];
    const unsigned mantissa = bins->mantissa;
    const float scale = self->count > 60000 ? 60000 / (float)self->count : 1; /* so that a weight fits a byte */
    bit_sink sink;
    add_head(writer, TMILL_STEP_BINNED, self);
    tmill__buffer_byte(&writer->steps, mantissa | (centred ? TMILL_CENTRED : 0U));
    tmill__buffer_varint(&writer->steps, bins->bins);
    uint8_t *table = (uint8_t *)tmill__buffer_room(&writer->steps, bins->bins);
    if (!table || writer->steps.failed || !open_bits(writer, self->count, &sink)) return;
    for (unsigned bin = 0, used = 0; bin < bins->bins; bin++)
        table[bin] = bins->counts[bin]
                         ? weights[used++] = (uint8_t)TMILL_MAX(sqrtf((float)bins->counts[bin] * scale) + 0.5F, 1)
                         : 0;
    writer->steps.count += bins->bins;
    uint32_t precision = tmill__frequencies(weights, bins->used, self->count, frequencies);
    for (uint32_t bin = 0, used = 0, start = 0; bin < bins->bins; bin++) {
        codes[bin] = precision << 26 | (table[bin] ? (uint32_t)frequencies[used] << 13 : 0) | start;
        if (table[bin]) start += frequencies[used++];
    }
    uint32_t *const symbols = bins->found;
    const uint64_t *const offsets = self->offsets;
    const size_t count = self->count;
    size_t i = 0;
    for (size_t k = 0; k < count; k++) symbols[k] = codes[symbols[k]];
    /* Small numbers have no extra bits. Otherwise up to four short runs go out together. */
    unsigned most = tmill__bin_extra_bits(self->largest, mantissa);
    for (; most && most <= 14 && i + 4 <= count; i += 4) {
        uint64_t joined = 0;
        unsigned width = 0;
        for (size_t k = i; k < i + 4; k++) {
            unsigned extra_bits = tmill__bin_extra_bits(offsets[k], mantissa);
            joined |= (offsets[k] & ((1ULL << extra_bits) - 1)) << width;
            width += extra_bits;
        }
        put_some(&sink, joined, width);
    }
    for (; most && i < count; i++) put_bits(&sink, offsets[i], tmill__bin_extra_bits(offsets[i], mantissa));
    writer->symbols.count += self->count;
    close_bits(writer, &sink);
}

/* Small numbers that repeat in patterns are better off with zstd. */
static bool write_bytes(tmill__column_writer *writer, const leaf *self) {
    uint32_t counts[UINT8_MAX + 1] = {0};
    double bits = 0;
    writer->scratch.count = writer->compressed.count = 0;
    char *bytes = tmill__buffer_room(&writer->scratch, self->count);
    for (size_t i = 0; bytes && i < self->count; i++)
        counts[(uint8_t)(bytes[writer->scratch.count++] = (char)self->offsets[i])]++;
    for (size_t i = 0; i <= UINT8_MAX; i++) bits += counts[i] ? counts[i] * log2((double)self->count / counts[i]) : 0;
    if (bits < 400) return false;
    tmill__add_packed(&writer->compressed, &writer->scratch, TMILL_MIN(writer->settings->zstd_level, 3), &writer->zstd);
    if (writer->compressed.failed || (double)writer->compressed.count * 8 > bits) return false;
    add_head(writer, TMILL_STEP_BYTES, self);
    tmill__buffer_add(&writer->steps, writer->compressed.at, writer->compressed.count);
    return true;
}

TMILL_INLINE void choose_leaf(tmill__column_writer *writer, const uint64_t *values, size_t count, bool try_bytes) {
    int64_t least = (int64_t)values[0], greatest = least;
    for (size_t i = 1; i < count; i++) {
        least = TMILL_MIN(least, (int64_t)values[i]);
        greatest = TMILL_MAX(greatest, (int64_t)values[i]);
    }
    leaf self = {(uint64_t)least, 1, (uint64_t)greatest - (uint64_t)least, NULL, count};
    if (!self.largest) {
        add_head(writer, TMILL_STEP_CONSTANT, &self);
        return;
    }
    writer->steps.failed |= !TMILL_RESERVE(writer->work, count) || !TMILL_RESERVE(writer->symbols, count);
    if (writer->steps.failed) return;
    const uint64_t base = self.base, factor = self.factor = tmill__common_factor(values, count, base);
    uint64_t *const offsets = self.offsets = writer->work.at;
    for (size_t i = 0; i < count; i++) offsets[i] = values[i] - base;
    for (size_t i = 0; factor > 1 && i < count; i++) offsets[i] /= factor;
    if (factor > 1) self.largest /= factor;
    if (count < LEAST_BINNED || !writer->settings->entropy_coding || writer->settings->masking) {
        write_packed(writer, &self);
        return;
    }
    if (try_bytes && count >= LEAST_BYTES && self.largest <= UINT8_MAX && writer->settings->zstd_level &&
        write_bytes(writer, &self))
        return;
    bool centred = centre(&self);
    histogram bins; /* more numbers pay for a finer table */
    bins.found = writer->symbols.at + writer->symbols.count;
    bins.mantissa = count < 64 ? 0 : count < 512 ? 1 : count < 4096 ? 2 : count < 16384 ? 3 : TMILL_MOST_MANTISSA;
    for (count_bins(&self, &bins); bins.used > TMILL_MOST_USED_BINS; count_bins(&self, &bins)) bins.mantissa--;
    write_binned(writer, &self, &bins, centred);
}

TMILL_TWINS(write_leaf, choose_leaf,
            (tmill__column_writer * writer, const uint64_t *values, size_t count, bool try_bytes),
            (writer, values, count, try_bytes))

void tmill__write_leaf(tmill__column_writer *writer, const uint64_t *values, size_t count, bool try_bytes) {
    write_leaf(writer->avx2, writer, values, count, try_bytes);
}

/* A code holds the precision, the frequency and the start, from the top. */
TMILL_INLINE uint32_t code_symbol(uint32_t state, uint32_t code, uint8_t **at) {
    uint32_t precision = code >> 26, frequency = code >> 13 & 0x1fff;
    size_t spilled = state >> (32 - precision) >= frequency ? 2 : 0;
    uint16_t word = htole16((uint16_t)state);
    memcpy(*at - 2, &word, sizeof word);
    *at -= spilled;
    state >>= 8 * spilled;
    return (state / frequency << precision) + state % frequency + (code & 0x1fff);
}

TMILL_INLINE void code_symbols(tmill__column_writer *writer, tmill__buffer *out) {
    uint32_t state = TMILL_RANS_FLOOR, second = state, third = state, fourth = state;
    size_t count = writer->symbols.count, room = 2 * count + sizeof(uint32_t[TMILL_RANS_STATES]);
    writer->scratch.count = 0;
    uint8_t *const start = (uint8_t *)tmill__buffer_room(&writer->scratch, room);
    out->failed |= !start;
    if (!start) return;
    uint8_t *at = start + room;
    const uint32_t *const symbols = writer->symbols.at;
    for (; count % TMILL_RANS_STATES; count--) {
        uint32_t next = code_symbol(fourth, symbols[count - 1], &at);
        fourth = third;
        third = second;
        second = state;
        state = next;
    }
    for (; count; count -= TMILL_RANS_STATES) {
        fourth = code_symbol(fourth, symbols[count - 1], &at);
        third = code_symbol(third, symbols[count - 2], &at);
        second = code_symbol(second, symbols[count - 3], &at);
        state = code_symbol(state, symbols[count - 4], &at);
    }
    const uint32_t states[] = {fourth, third, second, state};
    for (size_t i = 0; i < TMILL_RANS_STATES; i++) tmill__store_le32(at -= 4, states[i]);
    tmill__buffer_sized(out, at, (size_t)(start + room - at));
}
TMILL_TWINS(add_words, code_symbols, (tmill__column_writer * writer, tmill__buffer *out), (writer, out))

void tmill__end_columns(tmill__column_writer *writer, tmill__buffer *out) {
    if (writer->pending_count) tmill__buffer_byte(&writer->bits, (unsigned)writer->pending_bits);
    tmill__buffer_sized(out, writer->bits.at, writer->bits.count);
    add_words(writer->avx2, writer, out);
    out->failed |= writer->steps.failed || writer->bits.failed;
    writer->steps.count = writer->bits.count = writer->symbols.count = writer->references.count = 0;
    writer->pending_bits = writer->step_count = writer->pending_count = 0;
    tmill__arena_reset(&writer->arena);
}

void tmill__column_writer_free(tmill__column_writer *writer) {
    void *arrays[] = {writer->steps.at,   writer->bits.at,       writer->scratch.at, writer->compressed.at,
                      writer->symbols.at, writer->references.at, writer->work.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    tmill__arena_free(&writer->arena);
    tmill__free_packer(writer->zstd);
}
