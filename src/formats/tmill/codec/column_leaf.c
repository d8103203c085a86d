/* Writing the leaves of columns. A leaf stores each number as an offset from the least, divided by the factor that all
 * offsets share. Equal numbers are a CONSTANT. Offsets that fit a byte go to zstd as BYTES, if they repeat in patterns
 * that make this smaller than their entropy. Others are BINNED, unless PACKED at one width takes less. */
#include "formats/tmill/codec/leaf.h"

#include <math.h>

enum { LEAST_BINNED = 12, LEAST_BYTES = 256, SAMPLE = 9 };
enum { BYTES_LEVEL = 3, THOROUGH_BYTES_LEVEL = 6 };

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

/* The search ends early if it comes down to `known`, which is a common factor too. */
static uint64_t find_factor(const uint64_t *values, size_t count, uint64_t base, uint64_t known) {
    enum { BY_REMAINDERS = 8 }; /* the factor mostly settles within these */
    uint64_t factor = 0;
    for (size_t i = 0; i < count && factor != known;) {
        for (uint64_t other = values[i++] - base, rest; other && (!factor || (other %= factor)); other = rest)
            rest = factor, factor = other;
        if (factor <= known || i < BY_REMAINDERS) continue;
        const exact_divisor divisor = exact_divisor_of(factor);
        for (const uint64_t most = UINT64_MAX / factor; i < count && divide_exactly(values[i] - base, divisor) <= most;)
            i++;
    }
    return factor;
}

uint64_t tmill__common_factor(const uint64_t *values, size_t count, uint64_t base) {
    return find_factor(values, count, base, 1);
}

TMILL_INLINE void write_packed(tmill__column_writer *writer, const tmill__leaf *self) {
    unsigned width = tmill__bit_width(self->largest);
    tmill__bit_sink sink;
    if (writer->settings->masking) width = (width + 7) / 8 * 8;
    tmill__add_leaf_head(writer, TMILL_STEP_PACKED, self);
    tmill__buffer_byte(&writer->steps, width);
    if (!tmill__open_bits(writer, self->count, &sink)) return;
    for (size_t i = 0; i < self->count; i++) tmill__put_bits(&sink, self->offsets[i], width);
    tmill__close_bits(writer, &sink);
}

/* Offsets from the median suit numbers that have outliers below them, as well as above. */
TMILL_INLINE bool centre(tmill__leaf *self) {
    uint64_t sample[SAMPLE];
    for (size_t i = 0; i < SAMPLE; i++) {
        size_t at = i;
        uint64_t value = self->offsets[(2 * i + 1) * self->count / ((size_t)2 * SAMPLE)];
        for (; at && sample[at - 1] > value; at--) sample[at] = sample[at - 1];
        sample[at] = value;
    }
    uint64_t median = sample[SAMPLE / 2];
    if (median / 8 <= sample[SAMPLE - 3] - sample[2]) return false;
    uint64_t *const offsets = self->offsets;
    for (size_t i = 0, count = self->count; i < count; i++) offsets[i] = tmill__zigzag((int64_t)(offsets[i] - median));
    self->base += median * self->factor;
    const uint64_t farthest = TMILL_MAX(median, self->largest - median);
    self->largest = farthest >> 63 ? UINT64_MAX : 2 * farthest; /* a distance past 2^63 wraps, which a reader undoes */
    return true;
}

/* Small numbers that repeat in patterns are better off with zstd. */
static bool write_bytes(tmill__column_writer *writer, const tmill__leaf *self) {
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
    const int level = writer->thorough ? THOROUGH_BYTES_LEVEL : TMILL_MIN(writer->settings->zstd_level, BYTES_LEVEL);
    tmill__add_packed(&writer->compressed, &writer->scratch, level, &writer->zstd);
    if (writer->compressed.failed || (double)writer->compressed.count * 8 > bits) return false;
    tmill__add_leaf_head(writer, TMILL_STEP_BYTES, self);
    tmill__buffer_add(&writer->steps, writer->compressed.at, writer->compressed.count);
    return true;
}

/* A leaf with the least value as its base, and the greatest power of two that serves as its factor. `largest` is not
 * divided by that yet. Vector code is quicker with four running minima than with one. */
TMILL_INLINE tmill__leaf find_range(const uint64_t *values, size_t count) {
    enum { PARTS = 4 };
    const size_t part = count / PARTS;
    int64_t least[PARTS], greatest[PARTS];
    for (size_t k = 0; k < PARTS; k++) least[k] = greatest[k] = (int64_t)values[count - 1 - TMILL_MIN(k, count - 1)];
    uint64_t changing = 0; /* the bits in which the values differ */
    for (size_t k = 0; k < PARTS; k++) changing |= (uint64_t)least[k] ^ values[0];
    for (size_t i = 0; i < part; i++)
        for (size_t k = 0; k < PARTS; k++) {
            least[k] = TMILL_MIN(least[k], (int64_t)values[k * part + i]);
            greatest[k] = TMILL_MAX(greatest[k], (int64_t)values[k * part + i]);
            changing |= values[k * part + i] ^ values[0];
        }
    for (size_t k = 1; k < PARTS; k++) {
        least[0] = TMILL_MIN(least[0], least[k]);
        greatest[0] = TMILL_MAX(greatest[0], greatest[k]);
    }
    return (tmill__leaf){(uint64_t)least[0], changing & -changing, (uint64_t)greatest[0] - (uint64_t)least[0], NULL,
                         count};
}

TMILL_INLINE void find_offsets(const uint64_t *values, const tmill__leaf *self) {
    uint64_t *const offsets = self->offsets;
    const uint64_t base = self->base;
    const size_t count = self->count;
    if (self->factor & (self->factor - 1)) {
        const exact_divisor divisor = exact_divisor_of(self->factor);
        for (size_t i = 0; i < count; i++) offsets[i] = divide_exactly(values[i] - base, divisor);
    } else {
        const int twos = __builtin_ctzll(self->factor);
        for (size_t i = 0; i < count; i++) offsets[i] = (values[i] - base) >> twos;
    }
}

TMILL_INLINE void choose_leaf(tmill__column_writer *writer, const uint64_t *values, size_t count, bool try_bytes) {
    tmill__leaf self = find_range(values, count);
    if (!self.largest) {
        tmill__add_leaf_head(writer, TMILL_STEP_CONSTANT, &self);
        return;
    }
    writer->steps.failed |= !TMILL_RESERVE(writer->offsets, count) || !TMILL_RESERVE(writer->bins, count);
    if (writer->steps.failed) return;
    self.factor = find_factor(values, count, self.base, self.factor);
    self.offsets = writer->offsets.at;
    if (self.factor > 1) self.largest /= self.factor;
    find_offsets(values, &self);
    if (count < LEAST_BINNED || !writer->settings->entropy_coding || writer->settings->masking) {
        write_packed(writer, &self);
        return;
    }
    if (try_bytes && count >= LEAST_BYTES && self.largest <= UINT8_MAX && writer->settings->zstd_level &&
        write_bytes(writer, &self))
        return;
    const tmill__leaf plain = self;
    const bool centred = centre(&self);
    if (tmill__write_binned(writer, &self, centred, count * tmill__bit_width(plain.largest))) return;
    if (centred) find_offsets(values, &plain);
    write_packed(writer, &plain);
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
    /* An arena keeps only its last slab. One that holds a whole block spares the next blocks their page faults. */
    if (writer->block_arena.slabs.count > 1) {
        tmill__arena_free(&writer->block_arena);
        tmill__arena_take(&writer->block_arena, 2 * writer->block_arena_bytes);
    }
    tmill__arena_reset(&writer->block_arena);
    writer->block_arena_bytes = writer->lent_count = 0;
}

void tmill__column_writer_free(tmill__column_writer *writer) {
    void *arrays[] = {writer->steps.at, writer->bits.at,       writer->scratch.at, writer->compressed.at,
                      writer->bins.at,  writer->references.at, writer->offsets.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    tmill__rans_free(&writer->rans);
    tmill__arena_free(&writer->column_arena);
    tmill__arena_free(&writer->block_arena);
    tmill__free_packer(writer->zstd);
}
