/* Reading columns. Each step is read by a function that may read further steps, down to the leaves. A BINNED leaf gets
 * a table from rANS slots to bins, so that a number takes one lookup. Its loop checks no bounds where the streams are
 * known to be long enough. The depth of steps and the total of their numbers are bounded, so a damaged block fails
 * quickly. */
#include "formats/tmill/codec/column.h"

enum { RUN = 16, SLOTS = (1 << TMILL_MOST_PRECISION) + RUN }; /* slots are filled a run at a time */

void tmill__column_reader_start(tmill__column_reader *reader, tmill__unpack *steps, tmill__unpack *in, size_t total) {
    tmill__unpack bits = tmill__take_sized(in), words = tmill__take_sized(in);
    *reader = (tmill__column_reader){.steps = steps,
                                     .bits = bits.at,
                                     .words = words.at,
                                     .bit_end = 8 * tmill__unpack_left(&bits),
                                     .word = sizeof reader->states,
                                     .avx2 = tmill__has_avx2(),
                                     .word_end = tmill__unpack_left(&words),
                                     .budget = (uint64_t)16 * total};
    steps->bad |= in->bad || in->at != in->end || reader->word_end < reader->word;
    for (size_t i = 0; i < TMILL_RANS_STATES && !steps->bad; i++)
        reader->states[i] = tmill__load_le32(words.at + 4 * i);
}

bool tmill__column_reader_end(tmill__column_reader *reader) {
    for (size_t i = 0; i < TMILL_RANS_STATES; i++) reader->steps->bad |= reader->states[i] != TMILL_RANS_FLOOR;
    free(reader->references.at);
    free(reader->scratch.at);
    tmill__arena_free(&reader->arena);
    return !reader->steps->bad && reader->steps->at == reader->steps->end &&
           (reader->bit + 7) / 8 == reader->bit_end / 8 && reader->word == reader->word_end;
}

/* Past the end it reads the same bytes again, which is found out afterwards. */
TMILL_INLINE uint64_t take_some(const uint8_t *bits, uint64_t *bit, uint64_t end, unsigned width) {
    uint64_t at = TMILL_MIN(*bit, end);
    *bit += width;
    return tmill__load_le64(bits + at / 8) >> at % 8 & ((1ULL << width) - 1);
}

TMILL_INLINE uint64_t take_bits(const uint8_t *bits, uint64_t *bit, uint64_t end, unsigned width) {
    if (TMILL_LIKELY(width <= 56)) return take_some(bits, bit, end, width);
    uint64_t low = take_some(bits, bit, end, 32);
    return low | take_some(bits, bit, end, width - 32) << 32;
}

typedef struct {
    uint16_t frequencies[SLOTS], places[SLOTS]; /* of each slot's bin, and of the slot within it */
    uint8_t bins[SLOTS];                        /* among those used */
    uint64_t bases[TMILL_MOST_USED_BINS];
    uint8_t extra_bits[TMILL_MOST_USED_BINS];
    unsigned precision, most_bits;
} bin_table;

TMILL_INLINE bool take_table(tmill__unpack *steps, unsigned mantissa, uint64_t base, size_t count, bin_table *table) {
    typedef uint16_t run __attribute__((vector_size(2 * RUN)));
    uint8_t weights[TMILL_MOST_BINS];
    uint16_t numbers[TMILL_MOST_BINS], frequencies[TMILL_MOST_USED_BINS];
    tmill__unpack all = tmill__take_sized(steps);
    size_t bins = tmill__unpack_left(&all), used = 0;
    if (steps->bad || mantissa > TMILL_MOST_MANTISSA || bins > (65U - mantissa) << mantissa) return false;
    for (size_t bin = 0; bin < bins; bin++) {
        numbers[used] = (uint16_t)bin;
        weights[used] = all.at[bin];
        used += all.at[bin] != 0;
    }
    if (!used || used > TMILL_MOST_USED_BINS) return false;
    table->precision = tmill__frequencies(weights, used, count, frequencies);
    for (size_t bin = 0, start = 0; bin < used; start += frequencies[bin++]) {
        const unsigned extra_bits = TMILL_MAX((unsigned)numbers[bin] >> mantissa, 1) - 1;
        const run same = (run){0} + frequencies[bin];
        run places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        table->extra_bits[bin] = (uint8_t)(table->most_bits = extra_bits);
        table->bases[bin] = base + ((uint64_t)(numbers[bin] - (extra_bits << mantissa)) << extra_bits);
        for (size_t slot = start; slot < start + frequencies[bin]; slot += RUN, places += RUN) {
            memcpy(table->frequencies + slot, &same, sizeof same);
            memcpy(table->places + slot, &places, sizeof places);
            memset(table->bins + slot, (int)bin, RUN);
        }
    }
    return true;
}

typedef struct {
    const bin_table *table;
    const uint8_t *bits, *word, *word_end;
    uint64_t bit, bit_end;
    unsigned precision;
} symbol_source;

/* Without `checked`, the streams are known to hold the most that the numbers can take. */
TMILL_INLINE uint64_t take_number(symbol_source *from, uint32_t *state, bool checked) {
    size_t slot = *state & ((1U << from->precision) - 1), bin = from->table->bins[slot];
    uint32_t next = from->table->frequencies[slot] * (*state >> from->precision) + from->table->places[slot];
    uint32_t refilled = next << 16 | (uint16_t)tmill__load_le32(from->word), refills = next < TMILL_RANS_FLOOR;
    __asm__("" : "+r"(refilled), "+r"(refills)); /* which keeps the compiler from making an unpredictable branch */
    *state = refills ? refilled : next;
    from->word += (size_t)2 * refills;
    if (checked && from->word > from->word_end) from->word = from->word_end + 2;
    unsigned width = from->table->extra_bits[bin];
    return from->table->bases[bin] + (checked ? take_bits(from->bits, &from->bit, from->bit_end, width)
                                              : take_some(from->bits, &from->bit, UINT64_MAX, width));
}

TMILL_INLINE void take_symbols(tmill__column_reader *reader, const bin_table *table, uint64_t *values, size_t count,
                               bool checked) {
    symbol_source from = {
        table,           reader->bits,    reader->words + reader->word, reader->words + reader->word_end, reader->bit,
        reader->bit_end, table->precision};
    uint32_t states[TMILL_RANS_STATES];
    memcpy(states, reader->states, sizeof states);
    for (const uint64_t *const end = values + (count - count % TMILL_RANS_STATES); values < end;
         values += TMILL_RANS_STATES) {
#pragma GCC unroll 4
        for (size_t i = 0; i < TMILL_RANS_STATES; i++) values[i] = take_number(&from, &states[i], checked);
    }
    memcpy(reader->states, states, sizeof states);
    for (size_t i = 0; i < count % TMILL_RANS_STATES; i++) {
        uint32_t state = reader->states[0];
        values[i] = take_number(&from, &state, checked);
        memmove(reader->states, reader->states + 1, sizeof states - sizeof state);
        reader->states[TMILL_RANS_STATES - 1] = state;
    }
    reader->word = (size_t)(from.word - reader->words);
    reader->bit = from.bit;
}

TMILL_INLINE void scale(uint64_t *values, size_t count, uint64_t base, uint64_t factor) {
    for (size_t i = 0; factor != 1 && i < count; i++) values[i] *= factor;
    for (size_t i = 0; i < count; i++) values[i] += base;
}

TMILL_INLINE void take_binned(tmill__column_reader *reader, uint64_t *values, size_t count, uint64_t base,
                              uint64_t factor) {
    bin_table table;
    unsigned mode = (unsigned)tmill__take_at_most(reader->steps, 2 * TMILL_CENTRED - 1);
    const bool direct = factor == 1 && mode < TMILL_CENTRED; /* then the table adds the base */
    reader->steps->bad |= !take_table(reader->steps, mode % TMILL_CENTRED, direct ? base : 0, count, &table);
    if (reader->steps->bad) return;
    if (table.most_bits <= 56 && reader->bit + count * table.most_bits <= reader->bit_end &&
        reader->word + 2 * count <= reader->word_end)
        take_symbols(reader, &table, values, count, false);
    else
        take_symbols(reader, &table, values, count, true);
    for (size_t i = 0; mode & TMILL_CENTRED && i < count; i++) values[i] = (uint64_t)tmill__unzigzag(values[i]);
    if (!direct) scale(values, count, base, factor);
}
TMILL_TWINS(read_binned, take_binned,
            (tmill__column_reader * reader, uint64_t *values, size_t count, uint64_t base, uint64_t factor),
            (reader, values, count, base, factor))

static void read_leaf(tmill__column_reader *reader, unsigned step, uint64_t *values, size_t count) {
    tmill__unpack *steps = reader->steps;
    const uint64_t base = (uint64_t)tmill__unzigzag(tmill__take_varint(steps)),
                   factor = step == TMILL_STEP_CONSTANT ? 1 : tmill__take_varint(steps);
    if (step == TMILL_STEP_CONSTANT) {
        for (size_t i = 0; i < count; i++) values[i] = base;
    } else if (step == TMILL_STEP_PACKED) {
        unsigned width = (unsigned)tmill__take_at_most(steps, 64);
        for (size_t i = 0; i < count; i++) values[i] = take_bits(reader->bits, &reader->bit, reader->bit_end, width);
        scale(values, count, base, factor);
    } else if (step == TMILL_STEP_BINNED) {
        read_binned(reader->avx2, reader, values, count, base, factor);
    } else {
        tmill__unpack ahead = *steps;
        steps->bad |= tmill__take_varint(&ahead) != count;
        tmill__unpack bytes = steps->bad ? ahead : tmill__take_packed(steps, &reader->scratch);
        for (size_t i = 0; !steps->bad && i < count; i++) values[i] = base + factor * bytes.at[i];
    }
}

static void read_steps(tmill__column_reader *reader, uint64_t *values, size_t count, unsigned depth);

static uint64_t *take_array(tmill__column_reader *reader, size_t count) {
    uint64_t *array = tmill__arena_take(&reader->arena, count * sizeof *array);
    reader->steps->bad |= !array;
    return array;
}

static int by_ordinal(const void *a, const void *b) {
    return TMILL_ORDER(((const tmill__reference *)a)->ordinal, ((const tmill__reference *)b)->ordinal);
}

static void read_minus(tmill__column_reader *reader, uint64_t *values, size_t count, unsigned depth) {
    tmill__reference key = {.ordinal = reader->step_count - tmill__take_varint(reader->steps)};
    const tmill__reference *found = reader->references.count ? bsearch(&key, reader->references.at,
                                                                       reader->references.count, sizeof key, by_ordinal)
                                                             : NULL;
    const uint64_t *other = found && found->count == count ? found->values : NULL;
    reader->steps->bad |= !other;
    read_steps(reader, values, count, depth);
    for (size_t i = 0; other && !reader->steps->bad && i < count; i++) values[i] += other[i];
}

static void read_dictionary(tmill__column_reader *reader, uint64_t *values, size_t count, unsigned depth) {
    size_t size = tmill__take_at_most(reader->steps, count);
    uint64_t *entries = take_array(reader, size);
    read_steps(reader, entries, size, depth);
    read_steps(reader, values, count, depth);
    for (size_t i = 0; entries && !reader->steps->bad && i < count; i++)
        if (values[i] < size)
            values[i] = entries[values[i]];
        else
            reader->steps->bad = true;
}

static void read_real(tmill__column_reader *reader, unsigned step, uint64_t *values, size_t count, unsigned depth) {
    double divisor = tmill__real_divisor(
        step, tmill__take_at_most(reader->steps, step == TMILL_STEP_DECIMAL ? TMILL_MOST_DECIMALS : 64));
    uint64_t *corrections = take_array(reader, count);
    read_steps(reader, values, count, depth);
    read_steps(reader, corrections, count, depth);
    for (size_t i = 0; corrections && !reader->steps->bad && i < count; i++)
        values[i] = tmill__scaled_real(values[i], divisor) + corrections[i];
}

static void read_steps(tmill__column_reader *reader, uint64_t *values, size_t count, unsigned depth) {
    tmill__unpack *steps = reader->steps;
    steps->bad |=
        !values || !count || count > reader->budget || depth++ == TMILL_DEEPEST_STEP || steps->at == steps->end;
    if (steps->bad || !values) return;
    unsigned code = *steps->at++, step = code & ~(unsigned)TMILL_STEP_KEPT;
    size_t kept = reader->references.count;
    reader->budget -= count;
    reader->step_count++;
    if (code & TMILL_STEP_KEPT)
        steps->bad |=
            !TMILL_PUSH(reader->references, (tmill__reference){.count = count, .ordinal = reader->step_count});
    switch (step) {
    case TMILL_STEP_DELTA:
        values[0] = (uint64_t)tmill__unzigzag(tmill__take_varint(steps));
        read_steps(reader, values + 1, count - 1, depth);
        for (size_t i = 1, end = steps->bad ? 0 : count; i < end; i++) values[i] += values[i - 1];
        break;
    case TMILL_STEP_MINUS: read_minus(reader, values, count, depth); break;
    case TMILL_STEP_DICTIONARY: read_dictionary(reader, values, count, depth); break;
    case TMILL_STEP_DECIMAL:
    case TMILL_STEP_BINARY: read_real(reader, step, values, count, depth); break;
    default:
        steps->bad |= step > TMILL_STEP_BYTES;
        if (!steps->bad) read_leaf(reader, step, values, count);
    }
    uint64_t *copy = code & TMILL_STEP_KEPT && !steps->bad ? take_array(reader, count) : NULL;
    if (copy) reader->references.at[kept].values = memcpy(copy, values, count * sizeof *values);
}

void tmill__read_column(tmill__column_reader *reader, uint64_t *values, size_t count) {
    if (count) read_steps(reader, values, count, 0);
}
