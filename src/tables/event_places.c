#include "tables/event_places.h"

#include "base/cpu.h"

#include <assert.h>

void tmill__kind_set_add(tmill__kind_set *set, unsigned kind) {
    assert(kind < 8 * sizeof set->bits);
    set->bits[kind % 16] |= (uint8_t)(1U << kind / 16);
}

#if defined(__x86_64__)
#include <immintrin.h>

enum { EVENTS_AT_ONCE = 64 };

/* A bit for each of 32 kinds, which is set if it is not in the set. */
TMILL_AVX2 TMILL_INLINE uint32_t find_others(const uint8_t *kinds, __m256i set) {
    const __m256i some = _mm256_loadu_si256((const __m256i *)kinds);
    const __m256i sixteens = _mm256_and_si256(_mm256_srli_epi16(some, 4), _mm256_set1_epi8(7));
    const __m256i bit = _mm256_shuffle_epi8(_mm256_set1_epi64x((long long)0x8040201008040201), sixteens);
    const __m256i found = _mm256_and_si256(_mm256_shuffle_epi8(set, some), bit);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(found, _mm256_setzero_si256()));
}

/* Takes the events in whole steps, and returns how many that was. */
TMILL_AVX2 static uint32_t find_with_vectors(tmill__event_places *places, const tmill__batch *batch,
                                             const tmill__kind_set *set) {
    const __m256i bits = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set->bits));
    const uint8_t *const kinds = batch->kind;
    const uint32_t end = batch->count - batch->count % EVENTS_AT_ONCE;
    uint32_t *out = places->at;
    for (uint32_t first = 0; first < end; first += EVENTS_AT_ONCE) {
        uint64_t found = ~(find_others(kinds + first, bits) | (uint64_t)find_others(kinds + first + 32, bits) << 32);
        uint32_t *const after = out + __builtin_popcountll(found);
        if (found == UINT64_MAX) {
            for (uint32_t i = 0; i < EVENTS_AT_ONCE; i++) out[i] = first + i;
        } else {
            /* Up to seven places too many are stored, so that the loop's end is easier to predict. */
            for (; found; out += 8)
                for (uint32_t i = 0; i < 8; i++, found &= found - 1) out[i] = first + (uint32_t)_tzcnt_u64(found);
        }
        out = after;
    }
    places->count = (size_t)(out - places->at);
    return end;
}
#else
static uint32_t find_with_vectors(tmill__event_places *places, const tmill__batch *batch, const tmill__kind_set *set) {
    return 0;
}
#endif

bool tmill__find_events(tmill__event_places *places, const tmill__batch *batch, const tmill__kind_set *set) {
    places->count = 0;
    if (!TMILL_RESERVE(*places, batch->count)) return false;
    const uint32_t first = tmill__has_avx2() ? find_with_vectors(places, batch, set) : 0, end = batch->count;
    const uint8_t *const kinds = batch->kind;
    uint32_t *out = places->at + places->count;
    for (uint32_t i = first; i < end; i++) {
        *out = i;
        out += (unsigned)set->bits[kinds[i] % 16] >> kinds[i] / 16 & 1;
    }
    places->count = (size_t)(out - places->at);
    return true;
}
