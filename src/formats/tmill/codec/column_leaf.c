/* Writing the leaves of columns. */
#include "formats/tmill/codec/column.h"

#include <assert.h>
#include <limits.h>
#include <math.h>

enum { LEAST_BINNED = 12, LEAST_BYTES = 256, SAMPLE = 9, MOST_AT_ONCE = 56 };

double tmill__real_divisor(unsigned step, uint64_t exponent) {
    double divisor = 1;
    for (; exponent; exponent--) divisor *= step == TMILL_STEP_DECIMAL ? 10 : 2;
    return divisor;
}

/* Division of a multiple of `factor` takes one multiplication, by the inverse of its odd part modulo 2^64. */
typedef struct {
    uint64_t inverse;
    unsigned twos;
} exact_divisor;

static exact_divisor exact_divisor_of(uint64_t factor) {
    const unsigned twos = (unsigned)__builtin_ctzll(factor);
    const uint64_t odd = factor >> twos;
    uint64_t inverse = odd; /* right in 3 bits, and each round of Newton's method doubles that */
    for (unsigned round = 0; round < 5; round++) inverse *= 2 - odd * inverse;
    return (exact_divisor){inverse, twos};
}

/* For a number that is no multiple, this gives more than any multiple does. */
static inline uint64_t divide_exactly(uint64_t number, exact_divisor divisor) {
    const uint64_t product = number * divisor.inverse;
    return product >> divisor.twos | product << (-divisor.twos & 63);
}

uint64_t tmill__common_factor(const uint64_t *values, size_t count, uint64_t base) {
    enum { BY_REMAINDERS = 8 }; /* the factor mostly settles within these */
    uint64_t factor = 0;
    for (size_t i = 0; i < count && factor != 1;) {
        for (uint64_t other = values[i++] - base, rest; other && (!factor || (other %= factor)); other = rest)
            rest = factor, factor = other;
        if (factor <= 1 || i < BY_REMAINDERS) continue;
        const exact_divisor divisor = exact_divisor_of(factor);
        for (const uint64_t most = UINT64_MAX / factor; i < count && divide_exactly(values[i] - base, divisor) <= most;)
            i++;
    }
    return factor;
}

/* The loops keep their own copy, which can stay in registers. */
typedef struct {
    uint8_t *out;
    uint64_t bits;
    unsigned count; /* below 8 */
} bit_sink;

TMILL_INLINE bool open_bits(tmill__column_writer *writer, size_t values, bit_sink *sink) {
    *sink = (bit_sink){(uint8_t *)tmill__buffer_room(&writer->bits, 8 * values + 16), writer->pending_bits,
                       writer->pending_count};
    return sink->out;
}

static inline uint64_t low_bits(uint64_t value, unsigned width) { return value & ((1ULL << width) - 1); }

/* Appends a value that has at most `width` bits, which are at most MOST_AT_ONCE. */
TMILL_INLINE void put_some(bit_sink *sink, uint64_t value, unsigned width) {
    sink->bits |= value << sink->count;
    sink->count += width;
    tmill__store_le64(sink->out, sink->bits);
    sink->out += sink->count / 8;
    sink->bits >>= sink->count & 56;
    sink->count %= 8;
}

/* Appends the low `width` bits of a value, up to all 64. */
TMILL_INLINE void put_bits(bit_sink *sink, uint64_t value, unsigned width) {
    if (TMILL_UNLIKELY(width > MOST_AT_ONCE)) put_some(sink, low_bits(value, 32), 32), value >>= 32, width -= 32;
    put_some(sink, low_bits(value, width), width);
}

TMILL_INLINE void close_bits(tmill__column_writer *writer, const bit_sink *sink) {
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

TMILL_INLINE void write_packed(tmill__column_writer *writer, const leaf *self) {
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
    uint64_t *const offsets = self->offsets;
    for (size_t i = 0, count = self->count; i < count; i++) offsets[i] = tmill__zigzag((int64_t)(offsets[i] - median));
    self->base += median * self->factor;
    self->largest = 2 * TMILL_MAX(median, self->largest - median);
    return true;
}

typedef struct {
    unsigned mantissa, bins;
    uint32_t counts[TMILL_MOST_BINS];
} histogram;

/* Notes each number's bin in `found`. Counting four at a time keeps the processor from waiting for each write. */
TMILL_INLINE void count_bins(const leaf *self, histogram *bins, uint16_t *found) {
    const unsigned mantissa = bins->mantissa;
    const uint64_t *const offsets = self->offsets;
    const size_t count = self->count;
    bins->bins = 1 + tmill__bin_of(self->largest, tmill__bin_extra_bits(self->largest, mantissa), mantissa);
    memset(bins->counts, 0, bins->bins * sizeof *bins->counts);
    if (self->largest >> 52) {
        for (size_t i = 0; i < count; i++)
            found[i] = (uint16_t)tmill__bin_of(offsets[i], tmill__bin_extra_bits(offsets[i], mantissa), mantissa);
    } else {
        /* A bin is the exponent and the leading bits of the number as a double, which vector code can work out. */
        const int64_t first_rounded = 1 << mantissa,
                      bias = (int64_t)1022 * first_rounded + (int64_t)mantissa * first_rounded;
        for (size_t i = 0; i < count; i++) {
            const double real = tmill__real(offsets[i] | tmill__real_bits(0x1p52)) - 0x1p52;
            const int64_t bin = (int64_t)(tmill__real_bits(fabs(real)) >> (52 - mantissa)) - bias;
            found[i] = (uint16_t)((int64_t)offsets[i] < first_rounded ? (int64_t)offsets[i] : bin);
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

static inline unsigned raw_bits_of(unsigned bin, unsigned mantissa) { return TMILL_MAX(bin >> mantissa, 1) - 1; }

/* The bin that holds the numbers of `bin` when the mantissa has `fewer` bits less. */
static inline unsigned coarser_bin(unsigned bin, unsigned mantissa, unsigned fewer) {
    const unsigned raw_bits = raw_bits_of(bin, mantissa);
    const uint64_t least = (uint64_t)(bin - (raw_bits << mantissa)) << raw_bits;
    return tmill__bin_of(least, tmill__bin_extra_bits(least, mantissa - fewer), mantissa - fewer);
}

/* The bins of a histogram that are not empty, in rising order. */
typedef struct {
    unsigned mantissa, count;
    uint16_t bins[TMILL_MOST_BINS];
    uint32_t counts[TMILL_MOST_BINS];
} used_bins;

TMILL_INLINE void list_used_bins(const histogram *all, used_bins *used) {
    unsigned count = 0;
    for (unsigned bin = 0; bin < all->bins; bin++) {
        used->bins[count] = (uint16_t)bin;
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
        const unsigned bin = coarser_bin(fine->bins[i], fine->mantissa, 1), is_new = bin != last;
        count += is_new;
        sum = (sum & (is_new - 1)) + fine->counts[i];
        coarse->bins[count - 1] = (uint16_t)(last = bin);
        coarse->counts[count - 1] = sum;
    }
    coarse->mantissa = fine->mantissa - 1;
    coarse->count = count;
}

/* The bits that the numbers and their table would take with these bins, less a part that is the same for any bins. */
TMILL_INLINE float estimated_bits(const used_bins *used) {
    const float for_each_used = 4.0F, for_each_empty = 1.0F; /* about what a weight takes after zstd */
    float bits =
        for_each_used * (float)used->count + for_each_empty * (float)(used->bins[used->count - 1] + 1U - used->count);
    for (unsigned i = 0; i < used->count; i++)
        bits += (float)used->counts[i] *
                ((float)raw_bits_of(used->bins[i], used->mantissa) - log2f((float)used->counts[i]));
    return bits;
}

/* Finer bins save raw bits, and need a longer table. This merges the bins while that pays, or while they are too many.
 * It returns one of the two in `room`. */
TMILL_INLINE const used_bins *choose_bins(const histogram *all, used_bins room[2]) {
    used_bins *best = &room[0], *coarser = &room[1];
    list_used_bins(all, best);
    for (float least = estimated_bits(best); best->mantissa;) {
        merge_bins(best, coarser);
        const float bits = estimated_bits(coarser);
        if (bits > least && best->count <= TMILL_MOST_USED_BINS) break;
        used_bins *const spare = best;
        best = coarser;
        coarser = spare;
        least = bits;
    }
    assert(best->count <= TMILL_MOST_USED_BINS);
    return best;
}

/* Writes the step with its weights, and tells the rANS coder the frequencies that they stand for. */
TMILL_INLINE void add_weights(tmill__column_writer *writer, const leaf *self, const used_bins *used, bool centred) {
    uint8_t weights[TMILL_MOST_USED_BINS];
    const size_t bins = used->bins[used->count - 1] + 1U;
    const float scale = self->count > 60000 ? 60000 / (float)self->count : 1; /* so that a weight fits a byte */
    add_head(writer, TMILL_STEP_BINNED, self);
    tmill__buffer_byte(&writer->steps, used->mantissa | (centred ? TMILL_CENTRED : 0U));
    tmill__buffer_varint(&writer->steps, bins);
    uint8_t *table = (uint8_t *)tmill__buffer_room(&writer->steps, bins);
    if (!table) return;
    memset(table, 0, bins);
    for (unsigned i = 0; i < used->count; i++)
        table[used->bins[i]] = weights[i] = (uint8_t)TMILL_MAX(sqrtf((float)used->counts[i] * scale) + 0.5F, 1);
    writer->steps.count += bins;
    writer->steps.failed |= !tmill__rans_add_table(&writer->rans, weights, used->count, self->count);
}

/* Turns each number into its symbol, which is the place of its bin among the used ones, and its raw bits. */
TMILL_INLINE void write_binned(tmill__column_writer *writer, const leaf *self, const histogram *all,
                               const uint16_t *found, bool centred) {
    uint8_t symbol_of[TMILL_MOST_BINS], width_of[TMILL_MOST_BINS]; /* by the bins of `all` */
    used_bins room[2];
    bit_sink sink;
    const used_bins *used = choose_bins(all, room);
    add_weights(writer, self, used, centred);
    if (writer->steps.failed || !open_bits(writer, self->count, &sink)) return;
    for (unsigned bin = 0, symbol = 0; bin < all->bins; bin++) {
        if (!all->counts[bin]) continue;
        symbol += used->bins[symbol] != coarser_bin(bin, all->mantissa, all->mantissa - used->mantissa);
        symbol_of[bin] = (uint8_t)symbol;
        width_of[bin] = (uint8_t)raw_bits_of(used->bins[symbol], used->mantissa);
    }
    uint8_t *const symbols = writer->rans.symbols.at + writer->rans.symbols.count - self->count;
    const uint64_t *const offsets = self->offsets;
    const size_t count = self->count;
    size_t i = 0;
    if (!width_of[all->bins - 1])
        for (; i < count; i++) symbols[i] = symbol_of[found[i]];
    /* The raw bits of four numbers mostly fit one write, or else two. */
    for (; i + 4 <= count; i += 4) {
        unsigned widths[4];
        uint64_t raw[4];
        for (size_t k = 0; k < 4; k++) {
            const size_t bin = found[i + k];
            widths[k] = width_of[bin];
            raw[k] = low_bits(offsets[i + k], widths[k]);
            symbols[i + k] = symbol_of[bin];
        }
        const uint64_t first = raw[0] | raw[1] << widths[0], second = raw[2] | raw[3] << widths[2];
        const unsigned first_width = widths[0] + widths[1], second_width = widths[2] + widths[3];
        if (TMILL_LIKELY(first_width + second_width <= MOST_AT_ONCE)) {
            put_some(&sink, first | second << first_width, first_width + second_width);
        } else if (first_width <= MOST_AT_ONCE && second_width <= MOST_AT_ONCE) {
            put_some(&sink, first, first_width);
            put_some(&sink, second, second_width);
        } else {
            for (size_t k = i; k < i + 4; k++) put_bits(&sink, offsets[k], width_of[found[k]]);
        }
    }
    for (; i < count; i++) {
        symbols[i] = symbol_of[found[i]];
        put_bits(&sink, offsets[i], width_of[found[i]]);
    }
    close_bits(writer, &sink);
}

/* Small numbers that repeat in patterns are better off with zstd. */
static bool write_bytes(tmill__column_writer *writer, const leaf *self) {
    enum { WAYS = 4 }; /* so that a run of one byte does not wait for one counter */
    uint32_t counts[WAYS][UINT8_MAX + 1] = {0};
    double bits = 0;
    writer->scratch.count = writer->compressed.count = 0;
    const uint64_t *const offsets = self->offsets;
    const size_t count = self->count;
    uint8_t *const bytes = (uint8_t *)tmill__buffer_room(&writer->scratch, count);
    if (!bytes) return false;
    for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)offsets[i];
    writer->scratch.count = count;
    for (size_t i = 0; i < count; i++) counts[i % WAYS][bytes[i]]++;
    for (size_t way = 1; way < WAYS; way++)
        for (size_t i = 0; i <= UINT8_MAX; i++) counts[0][i] += counts[way][i];
    for (size_t i = 0; i <= UINT8_MAX; i++)
        bits += counts[0][i] ? counts[0][i] * log2((double)count / counts[0][i]) : 0;
    if (bits < 400) return false;
    tmill__add_packed(&writer->compressed, &writer->scratch, TMILL_MIN(writer->settings->zstd_level, 3), &writer->zstd);
    if (writer->compressed.failed || (double)writer->compressed.count * 8 > bits) return false;
    add_head(writer, TMILL_STEP_BYTES, self);
    tmill__buffer_add(&writer->steps, writer->compressed.at, writer->compressed.count);
    return true;
}

/* A leaf with the least value as its base. Many running minima, side by side, let vector code overlap its steps. */
TMILL_INLINE leaf find_range(const uint64_t *values, size_t count) {
    enum { WIDTH = 16 };
    int64_t least = (int64_t)values[0], greatest = least;
    size_t i = 0;
    if (count >= (size_t)4 * WIDTH) {
        int64_t lows[WIDTH], highs[WIDTH];
        for (size_t k = 0; k < WIDTH; k++) lows[k] = highs[k] = least;
        for (; i + WIDTH <= count; i += WIDTH)
#pragma GCC unroll 1
            for (size_t k = 0; k < WIDTH; k++) {
                lows[k] = TMILL_MIN(lows[k], (int64_t)values[i + k]);
                highs[k] = TMILL_MAX(highs[k], (int64_t)values[i + k]);
            }
        for (size_t k = 0; k < WIDTH; k++) {
            least = TMILL_MIN(least, lows[k]);
            greatest = TMILL_MAX(greatest, highs[k]);
        }
    }
    for (; i < count; i++) {
        least = TMILL_MIN(least, (int64_t)values[i]);
        greatest = TMILL_MAX(greatest, (int64_t)values[i]);
    }
    return (leaf){(uint64_t)least, 1, (uint64_t)greatest - (uint64_t)least, NULL, count};
}

TMILL_INLINE void choose_leaf(tmill__column_writer *writer, const uint64_t *values, size_t count, bool try_bytes) {
    leaf self = find_range(values, count);
    if (!self.largest) {
        add_head(writer, TMILL_STEP_CONSTANT, &self);
        return;
    }
    writer->steps.failed |= !TMILL_RESERVE(writer->work, count) || !TMILL_RESERVE(writer->bins, count);
    if (writer->steps.failed) return;
    const uint64_t base = self.base, factor = self.factor = tmill__common_factor(values, count, base);
    uint64_t *const offsets = self.offsets = writer->work.at;
    if (factor > 1) {
        const exact_divisor divisor = exact_divisor_of(factor);
        for (size_t i = 0; i < count; i++) offsets[i] = divide_exactly(values[i] - base, divisor);
        self.largest /= factor;
    } else {
        for (size_t i = 0; i < count; i++) offsets[i] = values[i] - base;
    }
    if (count < LEAST_BINNED || !writer->settings->entropy_coding || writer->settings->masking) {
        write_packed(writer, &self);
        return;
    }
    if (try_bytes && count >= LEAST_BYTES && self.largest <= UINT8_MAX && writer->settings->zstd_level &&
        write_bytes(writer, &self))
        return;
    bool centred = centre(&self);
    histogram bins;
    bins.mantissa = count < 64 ? 2 : count < 256 ? 3 : TMILL_MOST_MANTISSA; /* finer bins hardly ever pay */
    count_bins(&self, &bins, writer->bins.at);
    write_binned(writer, &self, &bins, writer->bins.at, centred);
}

TMILL_TWINS(write_leaf, choose_leaf,
            (tmill__column_writer * writer, const uint64_t *values, size_t count, bool try_bytes),
            (writer, values, count, try_bytes))

void tmill__write_leaf(tmill__column_writer *writer, const uint64_t *values, size_t count, bool try_bytes) {
    write_leaf(writer->avx2, writer, values, count, try_bytes);
}

void tmill__end_columns(tmill__column_writer *writer, tmill__buffer *out) {
    if (writer->pending_count) tmill__buffer_byte(&writer->bits, (unsigned)writer->pending_bits);
    tmill__buffer_sized(out, writer->bits.at, writer->bits.count);
    tmill__rans_finish(&writer->rans, writer->avx2, &writer->scratch, out);
    out->failed |= writer->steps.failed || writer->bits.failed;
    writer->steps.count = writer->bits.count = writer->references.count = 0;
    writer->pending_bits = writer->step_count = writer->pending_count = 0;
    tmill__arena_reset(&writer->arena);
}

void tmill__column_writer_free(tmill__column_writer *writer) {
    void *arrays[] = {writer->steps.at, writer->bits.at,       writer->scratch.at, writer->compressed.at,
                      writer->bins.at,  writer->references.at, writer->work.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    tmill__rans_free(&writer->rans);
    tmill__arena_free(&writer->arena);
    tmill__free_packer(writer->zstd);
}
