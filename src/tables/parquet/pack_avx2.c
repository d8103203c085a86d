#include "tables/parquet/pack.h"

#include "base/cpu.h"

#if defined(__x86_64__)
#include <immintrin.h>

TMILL_AVX2 TMILL_INLINE __m256i load(const void *at) { return _mm256_loadu_si256((const __m256i *)at); }

/* Joins neighbours into pairs and pairs into fours, which leaves one run of bits in each half of the register. */
TMILL_AVX2 TMILL_INLINE uint8_t *pack_less(uint8_t *out, const uint32_t *values, size_t count, __m256i less,
                                           unsigned width) {
    const long long bits = width, spare = 4 * bits % 8;
    const __m256i one = _mm256_set1_epi64x(bits), low = _mm256_set1_epi64x(UINT32_MAX);
    const __m256i up = _mm256_setr_epi64x(2 * bits, 64, 2 * bits, 64);
    const __m256i down = _mm256_setr_epi64x(0, 64 - 2 * bits, 0, 64 - 2 * bits);
    const __m128i second_up = _mm_set1_epi64x(spare), first_down = _mm_set1_epi64x(spare ? 4 * bits - spare : 64);
    for (size_t i = 0; width && i < count; i += 8, out += width) {
        __m256i eight = _mm256_sub_epi32(load(values + i), less);
        __m256i pairs =
            _mm256_or_si256(_mm256_and_si256(eight, low), _mm256_sllv_epi64(_mm256_srli_epi64(eight, 32), one));
        __m256i fours =
            _mm256_or_si256(_mm256_sllv_epi64(_mm256_unpackhi_epi64(pairs, pairs), up), _mm256_srlv_epi64(pairs, down));
        __m128i first = _mm256_castsi256_si128(fours), second = _mm256_extracti128_si256(fours, 1);
        /* With an odd width the second four start in the middle of a byte. */
        second = _mm_or_si128(_mm_sllv_epi64(second, second_up), _mm_srlv_epi64(first, first_down));
        _mm_storeu_si128((__m128i *)out, first);
        _mm_storeu_si128((__m128i *)(out + width / 2), second);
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

TMILL_AVX2 static __attribute__((noinline)) uint8_t *any_block(uint8_t *out, const uint64_t *values, size_t count,
                                                               tmill__delta_range *extremes) {
    return tmill__delta_block(out, values, count, extremes, pack);
}

/* AVX2 has no 64-bit minimum, so this works on 32-bit distances from the value before the block, where they fit. */
TMILL_AVX2 static uint8_t *delta_block(uint8_t *out, const uint64_t *values, size_t count,
                                       tmill__delta_range *extremes) {
    const int64_t reach = 1 << 30, before = (int64_t)values[-1];
    if (count < TMILL_DELTA_BLOCK || before < INT64_MIN + reach || before > INT64_MAX - reach ||
        values[count - 1] - (uint64_t)(before - reach) >= (uint64_t)(2 * reach))
        return any_block(out, values, count, extremes);
    _Alignas(32) uint32_t deltas[TMILL_DELTA_BLOCK];
    int32_t largest[TMILL_MINIBLOCKS];
    const __m256i base = _mm256_set1_epi64x(before - reach), rotate = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
    __m256i any = _mm256_setzero_si256(), last = _mm256_set1_epi32((int)reach), min = last, max = last;
    __m256i least = _mm256_set1_epi32(INT32_MAX);
    for (size_t k = 0; k < TMILL_MINIBLOCKS; k++) {
        __m256i most = _mm256_set1_epi32(INT32_MIN);
        for (size_t i = k * TMILL_MINIBLOCK; i < (k + 1) * TMILL_MINIBLOCK; i += 8) {
            __m256i a = _mm256_sub_epi64(load(values + i), base), b = _mm256_sub_epi64(load(values + i + 4), base);
            any = _mm256_or_si256(any, _mm256_or_si256(a, b));
            __m256 halves = _mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0x88);
            __m256i near = _mm256_permute4x64_epi64(_mm256_castps_si256(halves), 0xd8);
            __m256i rotated = _mm256_permutevar8x32_epi32(near, rotate);
            __m256i delta = _mm256_sub_epi32(near, _mm256_blend_epi32(rotated, last, 1));
            last = rotated;
            min = _mm256_min_epi32(min, near);
            max = _mm256_max_epi32(max, near);
            least = _mm256_min_epi32(least, delta);
            most = _mm256_max_epi32(most, delta);
            _mm256_store_si256((__m256i *)(deltas + i), delta);
        }
        largest[k] = greatest(most);
    }
    if (!_mm256_testz_si256(any, _mm256_set1_epi64x(-2 * reach))) return any_block(out, values, count, extremes);
    extremes->min = TMILL_MIN(extremes->min, before - reach + smallest(min));
    extremes->max = TMILL_MAX(extremes->max, before - reach + greatest(max));
    int32_t floor = smallest(least);
    uint8_t *widths = tmill__put_varint(out, tmill__zigzag(floor));
    out = widths + TMILL_MINIBLOCKS;
    for (size_t k = 0; k < TMILL_MINIBLOCKS; k++) {
        widths[k] = (uint8_t)tmill__pack_width((uint32_t)largest[k] - (uint32_t)floor);
        out = pack_less(out, deltas + k * TMILL_MINIBLOCK, TMILL_MINIBLOCK, _mm256_set1_epi32(floor), widths[k]);
    }
    return out;
}

const tmill__packer *tmill__best_packer(void) {
    static const tmill__packer avx2 = {pack, delta_block};
    return tmill__has_avx2() ? &avx2 : &tmill__portable_packer;
}
#else
const tmill__packer *tmill__best_packer(void) { return &tmill__portable_packer; }
#endif
