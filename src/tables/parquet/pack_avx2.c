#include "tables/parquet/pack.h"

#include "base/cpu.h"

#if defined(__x86_64__)
#include <immintrin.h>

TMILL_AVX2 TMILL_INLINE __m256i load(const void *at) { return _mm256_loadu_si256((const __m256i *)at); }

/* Joins neighbours of `bits` each in 32-bit lanes into pairs, and pairs into fours. That leaves one run of bits in each
 * half of the register. */
TMILL_AVX2 TMILL_INLINE __m256i join_fours(__m256i eight, long long bits) {
    const __m256i up = _mm256_setr_epi64x(2 * bits, 64, 2 * bits, 64);
    const __m256i down = _mm256_setr_epi64x(0, 64 - 2 * bits, 0, 64 - 2 * bits);
    const __m256i pairs = _mm256_or_si256(_mm256_and_si256(eight, _mm256_set1_epi64x(UINT32_MAX)),
                                          _mm256_sllv_epi64(_mm256_srli_epi64(eight, 32), _mm256_set1_epi64x(bits)));
    return _mm256_or_si256(_mm256_sllv_epi64(_mm256_unpackhi_epi64(pairs, pairs), up), _mm256_srlv_epi64(pairs, down));
}

/* Writes the halves of a register `size` bytes apart, and returns the place after them. */
TMILL_AVX2 TMILL_INLINE uint8_t *store_halves(uint8_t *out, __m256i halves, size_t size) {
    _mm_storeu_si128((__m128i *)out, _mm256_castsi256_si128(halves));
    _mm_storeu_si128((__m128i *)(out + size), _mm256_extracti128_si256(halves, 1));
    return out + 2 * size;
}

/* Narrow values are first joined as 16-bit numbers, so that sixteen are packed at once. */
TMILL_AVX2 TMILL_INLINE uint8_t *pack_less(uint8_t *out, const uint32_t *values, size_t count, __m256i less,
                                           unsigned width) {
    if (!width) return out;
    if (width >= 16) {
#pragma GCC unroll 2
        for (size_t i = 0; i < count; i += 8)
            out = store_halves(out, join_fours(_mm256_sub_epi32(load(values + i), less), width), width / 2);
        return out;
    }
    /* The multiplication is signed, and the factors are negated so that 2^15 fits. */
    const __m256i factors = _mm256_set1_epi32((int)(UINT16_MAX | (0U - (1U << width)) << 16));
    for (size_t i = 0; i < count; i += 16) {
        const bool both = i + 8 < count;
        const __m256i first = _mm256_sub_epi32(load(values + i), less);
        const __m256i second = both ? _mm256_sub_epi32(load(values + i + 8), less) : first;
        const __m256i sixteen = _mm256_permute4x64_epi64(_mm256_packus_epi32(first, second), 0xd8);
        const __m256i pairs = _mm256_abs_epi32(_mm256_madd_epi16(sixteen, factors));
        out = store_halves(out, join_fours(pairs, 2LL * width), width) - (both ? 0 : width);
    }
    return out;
}

TMILL_AVX2 static uint8_t *pack(uint8_t *out, const uint32_t *values, size_t count, unsigned width) {
    return pack_less(out, values, count, _mm256_setzero_si256(), width);
}

TMILL_AVX2 TMILL_INLINE int32_t greatest(__m256i all) {
    __m128i four = _mm_max_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
    __m128i two = _mm_max_epi32(four, _mm_shuffle_epi32(four, 0x4e));
    return _mm_cvtsi128_si32(_mm_max_epi32(two, _mm_shuffle_epi32(two, 0xb1)));
}

TMILL_AVX2 TMILL_INLINE int32_t smallest(__m256i all) {
    return ~greatest(_mm256_xor_si256(all, _mm256_set1_epi32(-1)));
}

/* The low halves of eight 64-bit values, with the second and third pair swapped. Moving them back is slow. */
TMILL_AVX2 TMILL_INLINE __m256i low_halves(__m256i first, __m256i second) {
    return _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castsi256_ps(first), _mm256_castsi256_ps(second), 0x88));
}

TMILL_AVX2 TMILL_INLINE void store_in_order(uint32_t *out, __m256i halves) {
    _mm256_store_si256((__m256i *)out, _mm256_permute4x64_epi64(halves, 0xd8));
}

/* Widens *range to hold the values, and copies them unless `out` is NULL. */
TMILL_AVX2 TMILL_INLINE void scan_ints(uint8_t *out, const uint64_t *values, size_t count, tmill__int_range *range) {
    enum { CHAINS = 4, STEP = 4 * CHAINS }; /* independent chains hide the latency of the comparisons */
    __m256i min[CHAINS], max[CHAINS];
    for (size_t k = 0; k < CHAINS; k++) {
        min[k] = _mm256_set1_epi64x(range->min);
        max[k] = _mm256_set1_epi64x(range->max);
    }
    size_t i = 0;
    for (; i + STEP <= count; i += STEP) {
        for (size_t k = 0; k < CHAINS; k++) {
            __m256i four = load(values + i + 4 * k);
            if (out) _mm256_storeu_si256((__m256i *)(out + 8 * (i + 4 * k)), four);
            min[k] = _mm256_blendv_epi8(min[k], four, _mm256_cmpgt_epi64(min[k], four));
            max[k] = _mm256_blendv_epi8(max[k], four, _mm256_cmpgt_epi64(four, max[k]));
        }
    }
    int64_t mins[STEP], maxes[STEP];
    memcpy(mins, min, sizeof mins);
    memcpy(maxes, max, sizeof maxes);
    tmill__int_range found = *range;
    for (size_t k = 0; k < STEP; k++)
        found = (tmill__int_range){TMILL_MIN(found.min, mins[k]), TMILL_MAX(found.max, maxes[k])};
    *range = found;
    if (out) tmill__portable_packer.plain_ints(out + 8 * i, values + i, count - i, range);
}

TMILL_AVX2 static void plain_ints(uint8_t *out, const uint64_t *values, size_t count, tmill__int_range *range) {
    scan_ints(out, values, count, range);
}

TMILL_AVX2 static void plain_reals(uint8_t *out, const uint64_t *values, size_t count, tmill__real_range *range) {
    __m256d min = _mm256_set1_pd(range->min), max = _mm256_set1_pd(range->max), nans = _mm256_setzero_pd();
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        __m256d four = _mm256_castsi256_pd(load(values + i));
        _mm256_storeu_si256((__m256i *)(out + 8 * i), _mm256_castpd_si256(four));
        min = _mm256_min_pd(four, min);
        max = _mm256_max_pd(four, max);
        nans = _mm256_or_pd(nans, _mm256_cmp_pd(four, four, _CMP_UNORD_Q));
    }
    for (int k = 0; k < 4; k++) {
        range->min = TMILL_MIN(min[k], range->min);
        range->max = TMILL_MAX(max[k], range->max);
    }
    range->has_nan |= _mm256_movemask_pd(nans) != 0;
    tmill__portable_packer.plain_reals(out + 8 * i, values + i, count - i, range);
}

/* A full block's differences, each less `base`, with the least of all and the greatest of each miniblock. */
typedef struct {
    _Alignas(32) uint32_t deltas[TMILL_DELTA_BLOCK];
    int64_t base;
    int32_t least, largest[TMILL_MINIBLOCKS];
} narrow_block;

/* AVX2 has no 64-bit minimum, so blocks are worked on in 32 bits, as distances of less than this from some origin. */
static const int64_t reach = 1 << 30;

/* For values that lie near the one before the block, as most do. False if they do not. */
TMILL_AVX2 TMILL_INLINE bool narrow_values(narrow_block *block, const uint64_t *values, tmill__int_range *range) {
    const int64_t before = (int64_t)values[-1];
    if (before < INT64_MIN + reach || before > INT64_MAX - reach ||
        values[TMILL_DELTA_BLOCK - 1] - (uint64_t)(before - reach) >= (uint64_t)(2 * reach))
        return false;
    const __m256i origin = _mm256_set1_epi64x(before - reach), low_origin = low_halves(origin, origin);
    __m256i any = _mm256_setzero_si256(), min = _mm256_set1_epi32((int)reach), max = min;
    __m256i least = _mm256_set1_epi32(INT32_MAX);
    for (size_t k = 0; k < TMILL_MINIBLOCKS; k++) {
        __m256i most = _mm256_set1_epi32(INT32_MIN);
        for (size_t i = k * TMILL_MINIBLOCK; i < (k + 1) * TMILL_MINIBLOCK; i += 8) {
            __m256i a = _mm256_sub_epi64(load(values + i), origin), b = _mm256_sub_epi64(load(values + i + 4), origin);
            any = _mm256_or_si256(any, _mm256_or_si256(a, b));
            __m256i near = low_halves(a, b), previous = low_halves(load(values + i - 1), load(values + i + 3));
            __m256i delta = _mm256_sub_epi32(near, _mm256_sub_epi32(previous, low_origin));
            min = _mm256_min_epi32(min, near);
            max = _mm256_max_epi32(max, near);
            least = _mm256_min_epi32(least, delta);
            most = _mm256_max_epi32(most, delta);
            store_in_order(block->deltas + i, delta);
        }
        block->largest[k] = greatest(most);
    }
    if (!_mm256_testz_si256(any, _mm256_set1_epi64x(-2 * reach))) return false;
    range->min = TMILL_MIN(range->min, before - reach + smallest(min));
    range->max = TMILL_MAX(range->max, before - reach + greatest(max));
    block->base = 0;
    block->least = smallest(least);
    return true;
}

/* For differences that lie near the first one, as between the times of samples. False if they do not. */
TMILL_AVX2 TMILL_INLINE bool narrow_deltas(narrow_block *block, const uint64_t *values) {
    const __m256i origin = _mm256_set1_epi64x(block->base);
    __m256i any = _mm256_setzero_si256(), least = _mm256_set1_epi32(INT32_MAX);
    for (size_t k = 0; k < TMILL_MINIBLOCKS; k++) {
        __m256i most = _mm256_set1_epi32(INT32_MIN);
        for (size_t i = k * TMILL_MINIBLOCK; i < (k + 1) * TMILL_MINIBLOCK; i += 8) {
            __m256i a = _mm256_sub_epi64(_mm256_sub_epi64(load(values + i), load(values + i - 1)), origin);
            __m256i b = _mm256_sub_epi64(_mm256_sub_epi64(load(values + i + 4), load(values + i + 3)), origin);
            any = _mm256_or_si256(any, _mm256_or_si256(a, b));
            __m256i delta = low_halves(a, b);
            least = _mm256_min_epi32(least, delta);
            most = _mm256_max_epi32(most, delta);
            store_in_order(block->deltas + i, delta);
        }
        if (!_mm256_testz_si256(any, _mm256_set1_epi64x(-2 * reach))) return false;
        block->largest[k] = greatest(most);
    }
    block->least = smallest(least);
    return true;
}

TMILL_AVX2 static __attribute__((noinline)) uint8_t *any_block(uint8_t *out, const uint64_t *values, size_t count,
                                                               tmill__int_range *range) {
    return tmill__delta_block(out, values, count, range, pack);
}

TMILL_AVX2 static uint8_t *delta_block(uint8_t *out, const uint64_t *values, size_t count, tmill__int_range *range) {
    if (count < TMILL_DELTA_BLOCK) return any_block(out, values, count, range);
    narrow_block block;
    tmill__int_range widened = *range;
    const bool near = narrow_values(&block, values, &widened);
    if (!near) {
        const int64_t first = (int64_t)(values[0] - values[-1]), safe = INT64_MAX / TMILL_DELTA_BLOCK / 2;
        if (first < -safe || first > safe) return any_block(out, values, count, range);
        block.base = first - reach;
        if (!narrow_deltas(&block, values)) return NULL;
    }
    uint8_t *widths = tmill__put_varint(out, tmill__zigzag(block.base + block.least));
    out = widths + TMILL_MINIBLOCKS;
    for (size_t k = 0; k < TMILL_MINIBLOCKS; k++) {
        uint32_t excess = (uint32_t)block.largest[k] - (uint32_t)block.least;
        if (excess >> TMILL_WIDEST_DELTA) return NULL;
        widths[k] = (uint8_t)tmill__pack_width(excess);
        out = pack_less(out, block.deltas + k * TMILL_MINIBLOCK, TMILL_MINIBLOCK, _mm256_set1_epi32(block.least),
                        widths[k]);
    }
    const int64_t first = (int64_t)values[0], last = (int64_t)values[count - 1];
    if (!near && block.base + block.least >= 0 && first <= last) /* the values rise, and did not wrap round */
        widened = (tmill__int_range){TMILL_MIN(widened.min, first), TMILL_MAX(widened.max, last)};
    else if (!near)
        scan_ints(NULL, values, count, &widened);
    *range = widened;
    return out;
}

TMILL_AVX2 static size_t count_steady(const uint64_t *values, size_t count) {
    return tmill__count_steady(values, count);
}

/* Moves four values at a time, by a permutation that their marks choose. */
TMILL_AVX2 static void drop_nulls(uint64_t *out, const uint64_t *values, const uint8_t *marks, size_t count) {
#define KEEP(a, b, c, d)                                                                                               \
    { 2 * (a), 2 * (a) + 1, 2 * (b), 2 * (b) + 1, 2 * (c), 2 * (c) + 1, 2 * (d), 2 * (d) + 1 }
    _Alignas(32) static const int32_t permutations[16][8] = {
        KEEP(0, 0, 0, 0), KEEP(0, 0, 0, 0), KEEP(1, 0, 0, 0), KEEP(0, 1, 0, 0), KEEP(2, 0, 0, 0), KEEP(0, 2, 0, 0),
        KEEP(1, 2, 0, 0), KEEP(0, 1, 2, 0), KEEP(3, 0, 0, 0), KEEP(0, 3, 0, 0), KEEP(1, 3, 0, 0), KEEP(0, 1, 3, 0),
        KEEP(2, 3, 0, 0), KEEP(0, 2, 3, 0), KEEP(1, 2, 3, 0), KEEP(0, 1, 2, 3)};
#undef KEEP
    size_t i = 0;
    for (; i + 32 <= count; i += 32) {
        unsigned present = (unsigned)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(marks + i), _mm256_setzero_si256()));
        for (size_t k = 0; k < 32; k += 4, present >>= 4) {
            __m256i kept = _mm256_permutevar8x32_epi32(load(values + i + k), load(permutations[present & 15]));
            _mm256_storeu_si256((__m256i *)out, kept);
            out += __builtin_popcount(present & 15);
        }
    }
    tmill__portable_packer.drop_nulls(out, values + i, marks + i, count - i);
}

const tmill__packer *tmill__best_packer(void) {
    static const tmill__packer avx2 = {pack, delta_block, count_steady, plain_ints, plain_reals, drop_nulls};
    return tmill__has_avx2() ? &avx2 : &tmill__portable_packer;
}
#else
const tmill__packer *tmill__best_packer(void) { return &tmill__portable_packer; }
#endif
