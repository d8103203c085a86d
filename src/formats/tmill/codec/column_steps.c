/* Choosing the steps of a column. Each choice is made on a small sample, so the search costs little. */
#include "formats/tmill/codec/column.h"

#include "base/map.h"

#include <math.h>

enum {
    SAMPLE = 96,
    LEAST_SEARCHED = 8,
    LEAST_REFERENCE = 64,
    MOST_CANDIDATES = 24,
    MOST_LOOKED_BACK = 4096,
    MOST_ENTRIES = 1 << 14
};
enum { DELTAS = 3, MINUS = 4, DICTIONARY = 8, REAL = 16 }; /* what may still be tried: a count of deltas, and flags */

static void write_steps(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed);

static uint64_t *take_array(tmill__column_writer *writer, size_t count) {
    uint64_t *array = tmill__arena_take(&writer->arena, count * sizeof *array);
    writer->steps.failed |= !array;
    return array;
}

/* About the bits that each of these numbers would take in a leaf. */
static double sample_cost(const uint64_t *sample, size_t count) {
    int64_t five[5];
    for (size_t i = 0; i < 5; i++) {
        size_t at = i;
        for (; at && five[at - 1] > (int64_t)sample[i * count / 5]; at--) five[at] = five[at - 1];
        five[at] = (int64_t)sample[i * count / 5];
    }
    uint64_t distances[SAMPLE];
    unsigned widths[65] = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t distance = (int64_t)(sample[i] - (uint64_t)five[2]);
        widths[tmill__bit_width(distances[i] = distance < 0 ? -(uint64_t)distance : (uint64_t)distance)]++;
    }
    uint64_t factor = tmill__common_factor(distances, count, 0);
    double bits = 0, shared = factor > 1 ? log2((double)factor) : 0;
    for (unsigned width = 0; width < TMILL_COUNT(widths); width++)
        if (widths[width])
            bits += widths[width] *
                    (log2f((float)count / (float)widths[width]) + (width ? TMILL_MAX(width - shared, 1) : 0));
    return bits / (double)count;
}

/* The cost of values - other, where `other` may be NULL, after 0, 1 or 2 deltas; whichever is least of those allowed.
 */
static double cost(const uint64_t *values, const uint64_t *other, size_t count, unsigned deltas, unsigned *best) {
    uint64_t samples[3][SAMPLE];
    size_t size = TMILL_MIN(count - 2, SAMPLE);
    double least = INFINITY;
    for (size_t i = 0; i < size; i++) {
        size_t at = size < SAMPLE
                        ? i
                        : (i * (count - 2) + tmill__hash(i + 1) % (count - 2)) / size; /* not in step with any period */
        uint64_t three[3];
        for (size_t k = 0; k < 3; k++) three[k] = values[at + k] - (other ? other[at + k] : 0);
        samples[0][i] = three[2];
        samples[1][i] = three[2] - three[1];
        samples[2][i] = three[2] - 2 * three[1] + three[0];
    }
    for (unsigned order = 0; order <= deltas && least > 0; order++) {
        double bits = sample_cost(samples[order], size) + 0.02 * order;
        if (bits < least) least = bits, *best = order;
    }
    return least;
}

static bool write_minus(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed,
                        double own, size_t known) {
    const tmill__reference *best = NULL;
    double least = own - 0.5;
    unsigned order = 0;
    for (size_t back = 1, tried = 0; back <= known && back <= MOST_LOOKED_BACK && tried < MOST_CANDIDATES && least >= 0;
         back++) {
        const tmill__reference *reference = &writer->references.at[known - back];
        if (reference->count != count) continue;
        tried++;
        double bits = !memcmp(values, reference->values, count * sizeof *values)
                          ? -1
                          : cost(values, reference->values, count, TMILL_MIN(allowed & DELTAS, 1), &order);
        if (bits < least) least = bits, best = reference;
    }
    uint64_t *rest = best ? take_array(writer, count) : NULL;
    if (!rest) return false;
    for (size_t i = 0; i < count; i++) rest[i] = values[i] - best->values[i];
    writer->steps.at[best->step_at] = (char)(writer->steps.at[best->step_at] | TMILL_STEP_KEPT);
    tmill__buffer_byte(&writer->steps, TMILL_STEP_MINUS);
    tmill__buffer_varint(&writer->steps, writer->step_count - best->ordinal);
    write_steps(writer, rest, count, allowed & ~(unsigned)MINUS);
    return true;
}

/* Whether a sample has the repeats that it would have if there were at most `most` distinct numbers. */
static bool repeats(const uint64_t *values, size_t count, size_t most) {
    enum { SLOTS = 2048 };
    uint16_t tags[SLOTS] = {0};
    size_t size = TMILL_MIN(count, most < 2048 ? 256 : 768), found = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t hash = tmill__hash(values[i * count / size]);
        uint16_t tag = (uint16_t)(hash >> 48 | 1);
        found += tags[hash % SLOTS] == tag;
        tags[hash % SLOTS] = tag;
    }
    return found * 8 * most >= size * size;
}

/* For a few distinct numbers that lie far apart. Their places keep their order, so a delta still helps. */
static bool write_dictionary(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed) {
    size_t most = TMILL_MIN(count / 6, MOST_ENTRIES), distinct = 0, seen = 0;
    if (!repeats(values, count, most)) return false;
    writer->steps.failed |= !TMILL_RESERVE(writer->bins, count);
    uint64_t *entries = take_array(writer, most + 1), *places = NULL;
    if (writer->steps.failed) return false;
    uint16_t *const found = writer->bins.at; /* for each number, which of the distinct ones it is */
    tmill__map known = {0};
    for (; seen < count; seen++) {
        uint32_t entry = tmill__map_get(&known, values[seen]);
        if (TMILL_UNLIKELY(entry == TMILL_ABSENT)) {
            /* The search is given up as soon as most numbers so far are new. */
            if (distinct == most || distinct > 256 + seen * 3 / 4) break;
            entries[entry = (uint32_t)distinct++] = values[seen];
            if ((writer->steps.failed |= !tmill__map_put(&known, values[seen], entry))) break;
        }
        found[seen] = (uint16_t)entry;
    }
    if (seen == count && distinct > 2) {
        qsort(entries, distinct, sizeof *entries, tmill__by_signed);
        uint64_t factor = tmill__common_factor(entries, distinct, entries[0]);
        if (factor && (entries[distinct - 1] - entries[0]) / factor > 3 * distinct)
            places = take_array(writer, count + distinct);
    }
    if (places) {
        uint64_t *const place_of = places + count;
        for (size_t i = 0; i < distinct; i++) place_of[tmill__map_get(&known, entries[i])] = i;
        for (size_t i = 0; i < count; i++) places[i] = place_of[found[i]];
    }
    tmill__map_free(&known);
    if (!places) return false;
    tmill__buffer_byte(&writer->steps, TMILL_STEP_DICTIONARY);
    tmill__buffer_varint(&writer->steps, distinct);
    write_steps(writer, entries, distinct, 1);
    write_steps(writer, places, count, TMILL_MIN(allowed & DELTAS, 1));
    return true;
}

static uint64_t to_integer(uint64_t bits, double divisor) {
    double scaled = tmill__real(bits) * divisor;
    return fabs(scaled) < 0x1p62 ? (uint64_t)llrint(scaled) : 0;
}

/* The least exponent at which nearly all of a sample are integers, to within rounding; -1 if there is none. */
static int find_exponent(const uint64_t *values, size_t count, unsigned step) {
    size_t size = TMILL_MIN(count, SAMPLE);
    for (unsigned exponent = 0; exponent <= (step == TMILL_STEP_DECIMAL ? 12 : 48); exponent++) {
        double divisor = tmill__real_divisor(step, exponent);
        size_t misses = 0;
        for (size_t i = 0; i < size && misses <= size / 48; i++) {
            uint64_t bits = values[i * count / size], integer = to_integer(bits, divisor);
            misses += bits - tmill__scaled_real(integer, divisor) + 2 > 4 ||
                      (exponent && tmill__zigzag((int64_t)integer) >> 47);
        }
        if (misses <= size / 48) return (int)exponent;
    }
    return -1;
}

/* Fills `integers` with the doubles times `divisor`, rounded, and then with their corrections. Adding 1.5 * 2^52 to a
 * double rounds it and leaves the integer in the low bits, which vector code can do while all are below 2^51. */
TMILL_INLINE void split_reals(const uint64_t *values, size_t count, double divisor, uint64_t *integers) {
    const double shift = 0x1.8p52;
    uint64_t *const corrections = integers + count, too_large = 0;
    for (size_t i = 0; i < count; i++) {
        const double shifted = tmill__real(values[i]) * divisor + shift;
        integers[i] = tmill__real_bits(shifted) - tmill__real_bits(shift);
        corrections[i] = values[i] - tmill__real_bits((shifted - shift) / divisor);
        too_large |= (tmill__real_bits(shifted) ^ tmill__real_bits(shift)) >> 52;
    }
    for (size_t i = 0; too_large && i < count; i++)
        corrections[i] = values[i] - tmill__scaled_real(integers[i] = to_integer(values[i], divisor), divisor);
}
TMILL_TWINS(split_all_reals, split_reals, (const uint64_t *values, size_t count, double divisor, uint64_t *integers),
            (values, count, divisor, integers))

/* Doubles that are really integers over a power of ten or two, with a correction that makes any double exact. */
static bool write_real(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed) {
    int decimal = find_exponent(values, count, TMILL_STEP_DECIMAL),
        binary = decimal ? find_exponent(values, count, TMILL_STEP_BINARY) : -1;
    unsigned step = binary >= 0 && (decimal < 0 || binary < 3 * decimal) ? TMILL_STEP_BINARY : TMILL_STEP_DECIMAL;
    int exponent = step == TMILL_STEP_BINARY ? binary : decimal;
    uint64_t *integers = exponent < 0 ? NULL : take_array(writer, 2 * count);
    if (!integers) return false;
    split_all_reals(writer->avx2, values, count, tmill__real_divisor(step, (uint64_t)exponent), integers);
    tmill__buffer_byte(&writer->steps, step);
    tmill__buffer_varint(&writer->steps, (uint64_t)exponent);
    write_steps(writer, integers, count, allowed);
    write_steps(writer, integers + count, count, 0);
    return true;
}

static bool write_delta(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed) {
    uint64_t *deltas = take_array(writer, count - 1);
    if (!deltas) return false;
    for (size_t i = 1; i < count; i++) deltas[i - 1] = values[i] - values[i - 1];
    tmill__buffer_byte(&writer->steps, TMILL_STEP_DELTA);
    tmill__buffer_varint(&writer->steps, tmill__zigzag((int64_t)values[0]));
    write_steps(writer, deltas, count - 1, allowed - 1);
    return true;
}

static bool search(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed, size_t known) {
    unsigned deltas = 0, others = allowed & ~(unsigned)REAL;
    if (allowed & REAL && write_real(writer, values, count, others)) return true;
    double own = cost(values, NULL, count, allowed & DELTAS, &deltas);
    if (allowed & MINUS && count >= LEAST_REFERENCE && write_minus(writer, values, count, others, own, known))
        return true;
    if (allowed & DICTIONARY && own > 1.5 && write_dictionary(writer, values, count, others)) return true;
    return deltas && write_delta(writer, values, count, others);
}

static void write_steps(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed) {
    tmill__reference self = {values, count, writer->steps.count, ++writer->step_count};
    if (writer->steps.failed) return;
    bool varies = memcmp(values, values + 1, (count - 1) * sizeof *values) != 0;
    if (!varies || !allowed || count < LEAST_SEARCHED ||
        !search(writer, values, count, allowed, writer->references.count))
        tmill__write_leaf(writer, values, count, true);
    if (varies && allowed & MINUS && count >= LEAST_REFERENCE)
        writer->steps.failed |= !TMILL_PUSH(writer->references, self);
}

void tmill__write_column(tmill__column_writer *writer, const uint64_t *values, size_t count, tmill__column_hint hint) {
    if (!count) return;
    if (hint == TMILL_PLAIN_COLUMN || !writer->settings->entropy_coding || writer->settings->masking) {
        writer->step_count++;
        tmill__write_leaf(writer, values, count, false);
    } else {
        write_steps(writer, values, count, 2 | MINUS | DICTIONARY | (hint == TMILL_REAL_COLUMN ? REAL : 0U));
    }
}
