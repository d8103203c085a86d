/* Prints a group of four numbers at a time, one in each 64-bit lane. Each stage is a loop of its own over the block:
 * all stages in one loop would be a chain of dependent instructions too long for the processor to overlap.
 *
 * A lane holds eight decimal digits, one to a byte with the first in the lowest. Every number gets a slot of four such
 * words: two for its whole part, padded with zeros on the left, and two for its point and decimals. Nothing is shifted
 * to drop the padding; the cell just starts after it.
 *
 * Only values from 0 to below 2^52 are printed here. Such an integer is also the mantissa of the double that is 2^52
 * greater, which gives conversions in both directions, and a fused multiply-add onto 2^52 rounds an exact product to an
 * integer with ties to even, as printf does. Lanes with other values hold nonsense, and are not reported as done. */
#include "tables/csv_numbers.h"

#include "base/cpu.h"

#if defined(__x86_64__)
#include <assert.h>
#include <immintrin.h>

#define VECTOR_CODE __attribute__((target("avx2,fma")))
#define VECTOR_INLINE VECTOR_CODE TMILL_INLINE

enum { LANES = 4, GROUPS = TMILL_CSV_BLOCK / LANES, EIGHT_DIGITS = 100000000, MANTISSA_BITS = 52, WHOLE_DIGITS = 16 };

bool tmill__csv_has_vectors(void) { return tmill__has_avx2() && __builtin_cpu_supports("fma"); }

VECTOR_INLINE __m256i each(int64_t value) { return _mm256_set1_epi64x(value); }
VECTOR_INLINE __m256d each_real(double value) { return _mm256_set1_pd(value); }
VECTOR_INLINE unsigned lanes_of(__m256i mask) { return (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(mask)); }
VECTOR_INLINE __m256i load(const uint64_t *values, size_t group) {
    return _mm256_loadu_si256((const void *)(values + group * LANES));
}
VECTOR_INLINE void store(uint64_t *values, size_t group, __m256i four) {
    _mm256_storeu_si256((void *)(values + group * LANES), four);
}
VECTOR_INLINE uint64_t rows_of(__m256i mask, size_t group) { return (uint64_t)lanes_of(mask) << group * LANES; }
VECTOR_INLINE __m256i as_text(__m256i digits) { return _mm256_or_si256(digits, each(TMILL_ZEROS)); }

/* Multiplies 16-bit fields. GCC would turn a factor that it can see into five shifts and adds, which are slower. */
VECTOR_INLINE __m256i times(__m256i fields, short factor) {
    __m256i factors = _mm256_set1_epi16(factor);
    __asm__("" : "+x"(factors));
    return _mm256_mullo_epi16(fields, factors);
}

VECTOR_INLINE __m256d to_real(__m256i integers) {
    return _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(integers), each_real(0x1p52)), each_real(0x1p52));
}

/* The integers nearest to the exact products. */
VECTOR_INLINE __m256i rounded_product(__m256d values, double factor) {
    __m256d sums = _mm256_fmadd_pd(values, each_real(factor), each_real(0x1p52));
    return _mm256_castpd_si256(_mm256_xor_pd(sums, each_real(0x1p52)));
}

/* The digits of the low 32 bits of each lane, which are below 10^8. It divides by 10^4, 100 and 10, each time in
 * fields of half the width, by multiplying with the reciprocal. */
VECTOR_INLINE __m256i eight_digits(__m256i values) {
    __m256i high = _mm256_srli_epi64(_mm256_mul_epu32(values, each(109951163)), 40);
    __m256i low = _mm256_sub_epi32(values, _mm256_mul_epu32(high, each(10000)));
    __m256i fours = _mm256_or_si256(high, _mm256_slli_epi64(low, 32));
    high = _mm256_srli_epi16(_mm256_mulhi_epu16(fours, _mm256_set1_epi16(5243)), 3);
    low = _mm256_sub_epi16(fours, times(high, 100));
    __m256i pairs = _mm256_or_si256(high, _mm256_slli_epi32(low, 16));
    high = _mm256_mulhi_epu16(pairs, _mm256_set1_epi16(6554));
    return _mm256_sub_epi16(_mm256_slli_epi16(pairs, 8), times(high, 10 * 256 - 1));
}

typedef struct {
    __m256i high, low;
} sixteen_digits;

/* Turns the first `groups` of `values` into digits. Returns false, and leaves `high` unset, if all have at most eight.
 *
 * To divide by 10^8, taking off just under half the divisor turns rounding into rounding down. That leaves a margin of
 * 5e-9, and the error of 1e-8 as a double moves no quotient by more than 1e-9. Adding 1.5 * 2^52 leaves the quotient in
 * the low bits. */
VECTOR_CODE static bool find_digits(const uint64_t *values, size_t groups, bool always_sixteen,
                                    sixteen_digits *digits) {
    __m256i is_long = each(always_sixteen ? -1 : 0);
    for (size_t i = 0; !always_sixteen && i < groups; i++)
        is_long = _mm256_or_si256(is_long, _mm256_cmpgt_epi64(load(values, i), each(EIGHT_DIGITS - 1)));
    if (!lanes_of(is_long)) {
        for (size_t i = 0; i < groups; i++) digits[i].low = eight_digits(load(values, i));
        return false;
    }
    for (size_t i = 0; i < groups; i++) {
        __m256d centred = _mm256_sub_pd(to_real(load(values, i)), each_real((EIGHT_DIGITS - 1) / 2.0));
        __m256i high = _mm256_castpd_si256(_mm256_fmadd_pd(centred, each_real(1e-8), each_real(0x1.8p52)));
        digits[i] =
            (sixteen_digits){high, _mm256_sub_epi32(load(values, i), _mm256_mul_epu32(high, each(EIGHT_DIGITS)))};
    }
    for (size_t i = 0; i < groups; i++)
        digits[i] = (sixteen_digits){eight_digits(digits[i].high), eight_digits(digits[i].low)};
    return true;
}

/* How many digits are 0 before the first that is not. */
VECTOR_INLINE __m256i leading_zeros(__m256i digits) {
    __m256i below_first = _mm256_andnot_si256(digits, _mm256_add_epi64(digits, each(-1)));
    __m256i flags = _mm256_and_si256(_mm256_srli_epi64(below_first, 7), _mm256_set1_epi8(1));
    return _mm256_sad_epu8(flags, _mm256_setzero_si256());
}

/* The same, but of eight zeros the last one stays. */
VECTOR_INLINE __m256i needless_zeros(__m256i digits) {
    return leading_zeros(_mm256_or_si256(digits, each((int64_t)1 << 56)));
}

/* Half a slot: its two words of text, and how many of their bytes belong to the cell. */
typedef struct {
    __m256i first, second, size;
} half_slot;

VECTOR_INLINE half_slot short_whole_part(__m256i digits) {
    return (half_slot){_mm256_setzero_si256(), as_text(digits), _mm256_sub_epi64(each(8), needless_zeros(digits))};
}

VECTOR_INLINE half_slot whole_part(const sixteen_digits *found, bool is_long) {
    if (!is_long) return short_whole_part(found->low);
    sixteen_digits digits = *found;
    __m256i is_short = _mm256_cmpeq_epi64(digits.high, _mm256_setzero_si256());
    __m256i zeros =
        _mm256_add_epi64(leading_zeros(digits.high), _mm256_and_si256(is_short, needless_zeros(digits.low)));
    return (half_slot){as_text(digits.high), as_text(digits.low), _mm256_sub_epi64(each(WHOLE_DIGITS), zeros)};
}

/* `first` starts with a 0, which becomes the point. */
VECTOR_INLINE half_slot decimals(__m256i first, __m256i second, __m256i size) {
    return (half_slot){_mm256_or_si256(first, each(TMILL_ZEROS - '0' + '.')), as_text(second), size};
}

VECTOR_INLINE void store_half(char (*slots)[TMILL_CSV_SLOT], size_t offset, half_slot half) {
    __m256i even = _mm256_unpacklo_epi64(half.first, half.second), odd = _mm256_unpackhi_epi64(half.first, half.second);
    _mm256_storeu2_m128i((void *)(slots[2] + offset), (void *)(slots[0] + offset), even);
    _mm256_storeu2_m128i((void *)(slots[3] + offset), (void *)(slots[1] + offset), odd);
}

/* Makes the cells of one group. `fraction` is NULL for integers. */
VECTOR_INLINE void store_cells(tmill__csv_cells *cells, size_t group, half_slot whole, const half_slot *fraction) {
    const size_t row = group * LANES;
    const int64_t slot = TMILL_CSV_SLOT;
    store_half(&cells->slots[row], 0, whole);
    if (fraction) store_half(&cells->slots[row], WHOLE_DIGITS, *fraction);
    __m256i points = _mm256_add_epi64(each((intptr_t)(cells->slots[row] + WHOLE_DIGITS)),
                                      _mm256_setr_epi64x(0, slot, 2 * slot, 3 * slot));
    _mm256_storeu_si256((void *)&cells->starts[row], _mm256_sub_epi64(points, whole.size));
    _mm256_storeu_si256((void *)&cells->sizes[row],
                        fraction ? _mm256_add_epi64(whole.size, fraction->size) : whole.size);
}

VECTOR_INLINE __m256i integers_in_range(__m256i values) {
    return _mm256_cmpeq_epi64(_mm256_srli_epi64(values, MANTISSA_BITS), _mm256_setzero_si256());
}

/* A sign counts as a high bit of the exponent, so negative values are out of range, as are infinity and NaN. */
VECTOR_INLINE __m256i reals_in_range(__m256i bits) {
    return _mm256_cmpgt_epi64(each(1023 + MANTISSA_BITS), _mm256_srli_epi64(bits, MANTISSA_BITS));
}

/* Each of the next four makes the cells of the first `groups`, and returns the set of the rows that are right. */
VECTOR_CODE static uint64_t print_integers(tmill__csv_cells *cells, const uint64_t *values, size_t groups) {
    sixteen_digits digits[GROUPS];
    const bool is_long = find_digits(values, groups, false, digits);
    uint64_t done = 0;
    for (size_t i = 0; i < groups; i++) {
        done |= rows_of(integers_in_range(load(values, i)), i);
        store_cells(cells, i, whole_part(&digits[i], is_long), NULL);
    }
    return done;
}

/* Of the sixteen digits of the nanoseconds, seven come before the point. */
VECTOR_CODE static uint64_t print_seconds(tmill__csv_cells *cells, const uint64_t *values, size_t groups) {
    sixteen_digits digits[GROUPS];
    find_digits(values, groups, true, digits);
    uint64_t done = 0;
    for (size_t i = 0; i < groups; i++) {
        __m256i high = digits[i].high, low = digits[i].low, tenths = _mm256_slli_epi64(_mm256_srli_epi64(high, 56), 8);
        half_slot fraction =
            decimals(_mm256_or_si256(tenths, _mm256_slli_epi64(low, 16)), _mm256_srli_epi64(low, 48), each(1 + 9));
        done |= rows_of(integers_in_range(load(values, i)), i);
        store_cells(cells, i, short_whole_part(_mm256_slli_epi64(high, 8)), &fraction);
    }
    return done;
}

/* Leaves out the values whose fifteen decimals round up into the whole part. */
VECTOR_CODE static uint64_t print_fixed(tmill__csv_cells *cells, const uint64_t *bits, size_t groups) {
    assert(groups > 0);
    uint64_t wholes[TMILL_CSV_BLOCK], fractions[TMILL_CSV_BLOCK], done = 0;
    for (size_t i = 0; i < groups; i++) {
        __m256d values = _mm256_castsi256_pd(load(bits, i)), whole = _mm256_floor_pd(values);
        __m256i units = rounded_product(_mm256_sub_pd(values, whole), 1e15);
        __m256i no_carry = _mm256_cmpgt_epi64(each(1000000000000000), units);
        done |= rows_of(_mm256_and_si256(reals_in_range(load(bits, i)), no_carry), i);
        store(wholes, i, rounded_product(whole, 1));
        store(fractions, i, units);
    }
    sixteen_digits before[GROUPS], after[GROUPS];
    const bool is_long = find_digits(wholes, groups, false, before);
    find_digits(fractions, groups, true, after);
    for (size_t i = 0; i < groups; i++) {
        half_slot fraction = decimals(after[i].high, after[i].low, each(1 + 15));
        store_cells(cells, i, whole_part(&before[i], is_long), &fraction);
    }
    return done;
}

/* Does what tmill__put_real() prints briefly: integers, and values below 10^7 that eight decimals give exactly. */
VECTOR_CODE static uint64_t print_reals(tmill__csv_cells *cells, const uint64_t *bits, size_t groups) {
    assert(groups > 0);
    uint64_t wholes[TMILL_CSV_BLOCK], fractions[TMILL_CSV_BLOCK], done = 0;
    for (size_t i = 0; i < groups; i++) {
        __m256d values = _mm256_castsi256_pd(load(bits, i)), whole = _mm256_floor_pd(values);
        __m256i units = rounded_product(_mm256_sub_pd(values, whole), EIGHT_DIGITS);
        __m256d scale = each_real(EIGHT_DIGITS);
        __m256d read_back = _mm256_div_pd(_mm256_fmadd_pd(whole, scale, to_real(units)), scale);
        __m256d exact = _mm256_and_pd(_mm256_cmp_pd(read_back, values, _CMP_EQ_OQ),
                                      _mm256_cmp_pd(values, each_real(1e7), _CMP_LT_OQ));
        __m256d brief = _mm256_or_pd(exact, _mm256_cmp_pd(whole, values, _CMP_EQ_OQ));
        done |= rows_of(_mm256_and_si256(reals_in_range(load(bits, i)), _mm256_castpd_si256(brief)), i);
        store(wholes, i, rounded_product(whole, 1));
        store(fractions, i, units);
    }
    if (!done) return 0;
    sixteen_digits before[GROUPS], after[GROUPS];
    const bool is_long = find_digits(wholes, groups, false, before);
    find_digits(fractions, groups, false, after);
    const __m256i reverse =
        _mm256_setr_epi64x(0x0001020304050607, 0x08090a0b0c0d0e0f, 0x0001020304050607, 0x08090a0b0c0d0e0f);
    for (size_t i = 0; i < groups; i++) {
        __m256i digits = after[i].low;
        __m256i size = _mm256_sub_epi64(each(1 + 8), needless_zeros(_mm256_shuffle_epi8(digits, reverse)));
        half_slot fraction = decimals(_mm256_slli_epi64(digits, 8), _mm256_srli_epi64(digits, 56), size);
        store_cells(cells, i, whole_part(&before[i], is_long), &fraction);
    }
    return done;
}

uint64_t tmill__csv_print_avx2(tmill__csv_cells *cells, tmill__column_type type, const uint64_t *values, size_t count) {
    const size_t groups = count / LANES;
    assert(groups <= GROUPS);
    if (!groups) return 0;
    if (type == TMILL_COLUMN_TIME) return print_seconds(cells, values, groups);
    if (type == TMILL_COLUMN_FIXED) return print_fixed(cells, values, groups);
    if (type == TMILL_COLUMN_REAL) return print_reals(cells, values, groups);
    return print_integers(cells, values, groups);
}

#else

bool tmill__csv_has_vectors(void) { return false; }

uint64_t tmill__csv_print_avx2(tmill__csv_cells *cells, tmill__column_type type, const uint64_t *values, size_t count) {
    (void)cells, (void)type, (void)values, (void)count;
    return 0;
}

#endif
