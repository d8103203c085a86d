/* Choosing the steps of a column. Each step turns the numbers into smaller ones, for which the choice is then made
 * again. The steps are tried in this order: doubles as scaled integers; the difference from an earlier column of the
 * same length; a dictionary, for a few distinct numbers that lie far apart; and differences between neighbours, up to
 * twice. What is left is a leaf. Costs are estimated on a small sample, so the search takes little time. */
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

/* Room for the numbers of an inner step. Those that a later MINUS may refer to have to last until the block ends. */
static uint64_t *take_array(tmill__column_writer *writer, size_t count, unsigned allowed) {
    const bool lasts = allowed & MINUS;
    if (lasts && count <= writer->lent_count) {
        writer->lent += count;
        writer->lent_count -= count;
        return writer->lent - count;
    }
    uint64_t *array = tmill__arena_take(lasts ? &writer->block_arena : &writer->column_arena, count * sizeof *array);
    writer->block_arena_bytes += lasts ? count * sizeof *array : 0;
    writer->steps.failed |= !array;
    return array;
}

/* About the bits that each of these numbers would take in a leaf. */
TMILL_INLINE double sample_cost(const uint64_t *sample, size_t count) {
    int64_t five[5];
    for (size_t i = 0; i < 5; i++) {
        size_t at = i;
        for (; at && five[at - 1] > (int64_t)sample[i * count / 5]; at--) five[at] = five[at - 1];
        five[at] = (int64_t)sample[i * count / 5];
    }
    uint64_t distances[SAMPLE], all = 0;
    unsigned widths[65] = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t distance = (int64_t)(sample[i] - (uint64_t)five[2]);
        widths[tmill__bit_width(distances[i] = distance < 0 ? -(uint64_t)distance : (uint64_t)distance)]++;
        all |= distances[i];
    }
    uint64_t factor = tmill__common_factor(distances, count, 0);
    double bits = 0, shared = factor > 1 ? log2((double)factor) : 0;
    for (unsigned width = 0; width <= tmill__bit_width(all); width++)
        if (widths[width])
            bits += widths[width] *
                    (log2f((float)count / (float)widths[width]) + (width ? TMILL_MAX(width - shared, 1) : 0));
    return bits / (double)count;
}

/* The places of a sample of three neighbours each. They are not in step with any period. */
typedef struct {
    size_t count;
    uint32_t at[SAMPLE];
} sample_places;

static void choose_places(size_t numbers, sample_places *places) {
    const uint64_t starts = numbers - 2;
    places->count = TMILL_MIN(starts, SAMPLE);
    for (size_t i = 0; i < places->count; i++)
        places->at[i] =
            (uint32_t)(starts <= SAMPLE ? i : (i * starts + ((tmill__hash(i + 1) >> 32) * starts >> 32)) / SAMPLE);
}

typedef struct {
    double bits; /* for each number */
    unsigned deltas;
} column_cost;

/* The least cost of values - other after up to `deltas` DELTA steps. `other` may be NULL. */
TMILL_INLINE void find_cost(const uint64_t *values, const uint64_t *other, const sample_places *places, unsigned deltas,
                            column_cost *least) {
    /* A smaller gain is mostly the sample's chance, and a delta hides repeats from the steps after it. */
    const double least_gain = 0.4;
    uint64_t samples[3][SAMPLE];
    for (size_t i = 0; i < places->count; i++) {
        const size_t at = places->at[i];
        uint64_t three[3];
        for (size_t k = 0; k < 3; k++) three[k] = values[at + k] - (other ? other[at + k] : 0);
        samples[0][i] = three[2];
        samples[1][i] = three[2] - three[1];
        samples[2][i] = three[2] - 2 * three[1] + three[0];
    }
    *least = (column_cost){INFINITY, 0};
    for (unsigned order = 0; order <= deltas && least->bits > least_gain; order++) {
        const double bits = sample_cost(samples[order], places->count);
        if (bits + least_gain * (order - least->deltas) < least->bits) *least = (column_cost){bits, order};
    }
}
TMILL_TWINS(estimate_cost, find_cost,
            (const uint64_t *values, const uint64_t *other, const sample_places *places, unsigned deltas,
             column_cost *least),
            (values, other, places, deltas, least))

TMILL_INLINE void find_differences(const uint64_t *values, const uint64_t *other, size_t count,
                                   uint64_t *restrict out) {
    for (size_t i = 0; i < count; i++) out[i] = values[i] - other[i];
}
TMILL_TWINS(subtract, find_differences, (const uint64_t *values, const uint64_t *other, size_t count, uint64_t *out),
            (values, other, count, out))

static bool write_minus(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed,
                        const sample_places *places, double own, size_t known) {
    const tmill__reference *best = NULL;
    double least = own - 0.5;
    for (size_t back = 1, tried = 0; back <= known && back <= MOST_LOOKED_BACK && tried < MOST_CANDIDATES && least >= 0;
         back++) {
        const tmill__reference *reference = &writer->references.at[known - back];
        if (reference->count != count) continue;
        tried++;
        column_cost cost = {-1, 0};
        if (memcmp(values, reference->values, count * sizeof *values) != 0)
            estimate_cost(writer->avx2, values, reference->values, places, TMILL_MIN(allowed & DELTAS, 1), &cost);
        if (cost.bits < least) least = cost.bits, best = reference;
    }
    const size_t differing = least < 0 ? 1 : count; /* a constant is written the same for any count */
    uint64_t *rest = best ? take_array(writer, differing, 0) : NULL;
    if (!rest) return false;
    subtract(writer->avx2, values, best->values, differing, rest);
    writer->steps.at[best->step_at] = (char)(writer->steps.at[best->step_at] | TMILL_STEP_KEPT);
    tmill__buffer_byte(&writer->steps, TMILL_STEP_MINUS);
    tmill__buffer_varint(&writer->steps, writer->step_count - best->ordinal);
    write_steps(writer, rest, differing, allowed & ~(unsigned)MINUS);
    return true;
}

/* Whether a sample has enough equal pairs for the column to have at most `most` distinct numbers. */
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

/* The distinct numbers of a column, in a hash table that is at most a quarter full, and a sixteenth while it is small.
 */
typedef struct {
    uint64_t *entries; /* from 1, in order of appearance */
    uint16_t *slots;   /* an entry's number, or 0 */
    unsigned slot_bits;
} number_set;

static inline uint16_t *slot_of(const number_set *set, uint64_t number) {
    size_t at = (number ^ number >> 29) * 0x9e3779b97f4a7c15 >> (64 - set->slot_bits);
    while (TMILL_UNLIKELY(set->slots[at] && set->entries[set->slots[at]] != number))
        at = (at + 1) & (((size_t)1 << set->slot_bits) - 1);
    return &set->slots[at];
}

/* Notes each number's entry in `found`, and returns the number of entries. It gives up and returns 0 as soon as there
 * are more than `most`, or most numbers so far were new. */
static size_t find_distinct(const number_set *set, const uint64_t *values, size_t count, size_t most, uint16_t *found) {
    size_t distinct = 0;
    memset(set->slots, 0, sizeof *set->slots << set->slot_bits);
    for (size_t i = 0; i < count; i++) {
        uint16_t *const slot = slot_of(set, values[i]);
        if (TMILL_UNLIKELY(!*slot)) {
            if (distinct == most || distinct > 256 + i * 3 / 4) return 0;
            set->entries[++distinct] = values[i];
            *slot = (uint16_t)distinct;
        }
        found[i] = *slot;
    }
    return distinct;
}

/* A radix sort of numbers that are at most `range` above `least`. `spare` is as long as they are. */
static void sort_numbers(uint64_t *numbers, uint64_t *spare, size_t count, uint64_t least, uint64_t range) {
    for (unsigned shift = 0; shift < tmill__bit_width(range); shift += 8) {
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++) starts[(uint8_t)((numbers[i] - least) >> shift) + 1]++;
        for (size_t digit = 1; digit <= UINT8_MAX; digit++) starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++) spare[starts[(uint8_t)((numbers[i] - least) >> shift)]++] = numbers[i];
        memcpy(numbers, spare, count * sizeof *numbers);
    }
}

/* For a few distinct numbers that lie far apart. Their places keep their order, so a delta still helps. */
static bool write_dictionary(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed) {
    const size_t most = TMILL_MIN(count / 4, MOST_ENTRIES);
    if (!repeats(values, count, most)) return false;
    number_set set = {.entries = take_array(writer, most + 1, 0),
                      .slot_bits = tmill__bit_width(4 * TMILL_MIN(4 * most, MOST_ENTRIES) - 1)};
    set.slots = (uint16_t *)take_array(writer, (size_t)1 << set.slot_bits >> 2, 0);
    writer->steps.failed |= !TMILL_RESERVE(writer->bins, count);
    if (writer->steps.failed || !set.entries || !set.slots) return false;
    uint16_t *const found = writer->bins.at;
    const size_t distinct = find_distinct(&set, values, count, most, found);
    if (distinct <= 2) return false;
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 1; i <= distinct; i++) {
        least = TMILL_MIN(least, (int64_t)set.entries[i]);
        greatest = TMILL_MAX(greatest, (int64_t)set.entries[i]);
    }
    const uint64_t factor = tmill__common_factor(set.entries + 1, distinct, (uint64_t)least);
    if (!factor || ((uint64_t)greatest - (uint64_t)least) / factor <= 3 * distinct) return false;
    uint64_t *const entries = take_array(writer, 2 * distinct + 1 + count, 0);
    if (!entries) return false;
    uint64_t *const place_of = entries + distinct, *const places = place_of + distinct + 1;
    memcpy(entries, set.entries + 1, distinct * sizeof *entries);
    sort_numbers(entries, place_of, distinct, (uint64_t)least, (uint64_t)greatest - (uint64_t)least);
    for (size_t i = 0; i < distinct; i++) place_of[*slot_of(&set, entries[i])] = i;
    for (size_t i = 0; i < count; i++) places[i] = place_of[found[i]];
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

/* Fills `integers` with the doubles times `divisor`, rounded, and `corrections` with what that leaves out. Adding 1.5 *
 * 2^52 to a double rounds it and leaves the integer in the low bits, which vector code can do while all are below 2^51.
 */
TMILL_INLINE void split_reals(const uint64_t *values, size_t count, double divisor, uint64_t *integers,
                              uint64_t *corrections) {
    const double shift = 0x1.8p52;
    uint64_t too_large = 0;
    for (size_t i = 0; i < count; i++) {
        const double shifted = tmill__real(values[i]) * divisor + shift;
        integers[i] = tmill__real_bits(shifted) - tmill__real_bits(shift);
        corrections[i] = values[i] - tmill__real_bits((shifted - shift) / divisor);
        too_large |= (tmill__real_bits(shifted) ^ tmill__real_bits(shift)) >> 52;
    }
    for (size_t i = 0; too_large && i < count; i++)
        corrections[i] = values[i] - tmill__scaled_real(integers[i] = to_integer(values[i], divisor), divisor);
}
TMILL_TWINS(split_all_reals, split_reals,
            (const uint64_t *values, size_t count, double divisor, uint64_t *integers, uint64_t *corrections),
            (values, count, divisor, integers, corrections))

/* Doubles that are really integers over a power of ten or two, with a correction that makes any double exact. */
static bool write_real(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed) {
    int decimal = find_exponent(values, count, TMILL_STEP_DECIMAL),
        binary = decimal ? find_exponent(values, count, TMILL_STEP_BINARY) : -1;
    unsigned step = binary >= 0 && (decimal < 0 || binary < 3 * decimal) ? TMILL_STEP_BINARY : TMILL_STEP_DECIMAL;
    int exponent = step == TMILL_STEP_BINARY ? binary : decimal;
    if (exponent < 0) return false;
    uint64_t *integers = take_array(writer, count, allowed), *corrections = take_array(writer, count, 0);
    if (!integers || !corrections) return false;
    split_all_reals(writer->avx2, values, count, tmill__real_divisor(step, (uint64_t)exponent), integers, corrections);
    tmill__buffer_byte(&writer->steps, step);
    tmill__buffer_varint(&writer->steps, (uint64_t)exponent);
    write_steps(writer, integers, count, allowed);
    write_steps(writer, corrections, count, 0);
    return true;
}

static bool write_delta(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed) {
    uint64_t *deltas = take_array(writer, count - 1, allowed);
    if (!deltas) return false;
    subtract(writer->avx2, values + 1, values, count - 1, deltas);
    tmill__buffer_byte(&writer->steps, TMILL_STEP_DELTA);
    tmill__buffer_varint(&writer->steps, tmill__zigzag((int64_t)values[0]));
    write_steps(writer, deltas, count - 1, allowed - 1);
    return true;
}

static bool search(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed, size_t known) {
    const unsigned others = allowed & ~(unsigned)REAL;
    if (allowed & REAL && write_real(writer, values, count, others)) return true;
    sample_places places;
    column_cost own;
    choose_places(count, &places);
    estimate_cost(writer->avx2, values, NULL, &places, allowed & DELTAS, &own);
    if (allowed & MINUS && count >= LEAST_REFERENCE &&
        write_minus(writer, values, count, others, &places, own.bits, known))
        return true;
    if (allowed & DICTIONARY && own.bits > 1.5 && write_dictionary(writer, values, count, others)) return true;
    return own.deltas && write_delta(writer, values, count, others);
}

static void write_steps(tmill__column_writer *writer, const uint64_t *values, size_t count, unsigned allowed) {
    tmill__reference self = {values, count, writer->steps.count, ++writer->step_count};
    if (writer->steps.failed) return;
    bool varies = memcmp(values, values + 1, (count - 1) * sizeof *values) != 0;
    if (!varies || !allowed || count < LEAST_SEARCHED ||
        !search(writer, values, count, allowed, writer->references.count))
        tmill__write_leaf(writer, values, varies ? count : 1, true);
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
        tmill__arena_reset(&writer->column_arena);
    }
}
