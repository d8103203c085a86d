#include "model/clock.h"

#include "base/buffer.h"
#include "base/cpu.h"

#include <assert.h>

tmill__clock tmill__clock_make(uint64_t resolution, uint64_t offset) {
    assert(resolution);
    tmill__u128 max_ticks = (tmill__u128)TMILL_MAX_NS * resolution / TMILL_NS_PER_SECOND;
    return (tmill__clock){
        .resolution = resolution,
        .offset = offset,
        .whole = TMILL_NS_PER_SECOND / resolution,
        .fraction = (uint64_t)(((tmill__u128)(TMILL_NS_PER_SECOND % resolution) << 64) / resolution),
        .max_ticks = max_ticks > UINT64_MAX ? UINT64_MAX : (uint64_t)max_ticks,
    };
}

/* Below 2^63 a step back shows in the sign of the difference, which vector code can test. */
TMILL_INLINE void gather_signs(const uint64_t *times, size_t count, uint64_t *signs) {
    uint64_t all = count ? times[0] : 0;
#pragma GCC unroll 4
    for (size_t i = 1; i < count; i++) all |= times[i] | (times[i] - times[i - 1]);
    *signs = all;
}
TMILL_TWINS(find_signs, gather_signs, (const uint64_t *times, size_t count, uint64_t *signs), (times, count, signs))

bool tmill__surely_in_order(const uint64_t *times, size_t count) {
    uint64_t signs = 0;
    find_signs(tmill__has_avx2(), times, count, &signs);
    return !(signs >> 63);
}

TMILL_INLINE void subtract(uint64_t *times, size_t count, uint64_t offset) {
    for (size_t i = 0; i < count; i++) times[i] -= offset;
}
TMILL_TWINS(shift, subtract, (uint64_t * times, size_t count, uint64_t offset), (times, count, offset))

enum { ESTIMATE_BLOCK = 32, GUARD_BITS = 12, MAX_ESTIMATED_NS_BITS = 38 };

/* Converts times from the clock's offset on, which lie within 2^52 ticks and 2^38 ns of the first.
 *
 * Vector code has no wide multiplication, so each time's distance from the first is scaled as a double. Adding 2^40
 * leaves that in the low bits as a fixed-point number with GUARD_BITS after the point, which is off by less than two of
 * its last place. Its floor is therefore exact unless it lies that near to a whole number. A block that has such a time
 * is converted with integers. */
TMILL_INLINE void estimate(const tmill__clock *clock, uint64_t *times, size_t count) {
    const tmill__clock local = *clock; /* which the stores below cannot alias */
    const uint64_t first = times[0], first_ticks = first - local.offset;
    const uint64_t first_ns = tmill__usual_span_ns(&local, first_ticks);
    const uint64_t twice_rest =
        2 * (first_ticks * TMILL_NS_PER_SECOND - first_ns * local.resolution) + local.resolution;
    const double rate = TMILL_NS_PER_SECOND / (double)local.resolution;
    const double rest = (double)twice_rest / (2 * (double)local.resolution); /* with the half that rounds */
    for (; count >= ESTIMATE_BLOCK; times += ESTIMATE_BLOCK, count -= ESTIMATE_BLOCK) {
        uint64_t ns[ESTIMATE_BLOCK], doubts = 0;
        for (size_t i = 0; i < ESTIMATE_BLOCK; i++) {
            const double ticks = tmill__real((times[i] - first) | tmill__real_bits(0x1p52)) - 0x1p52;
            const uint64_t fixed = tmill__real_bits(ticks * rate + rest + 0x1p40) - tmill__real_bits(0x1p40);
            ns[i] = first_ns + (fixed >> GUARD_BITS);
            doubts |= ((fixed + 1) & ((1 << GUARD_BITS) - 1)) - 3;
        }
        if (doubts >> 63)
            for (size_t i = 0; i < ESTIMATE_BLOCK; i++) ns[i] = tmill__usual_span_ns(&local, times[i] - local.offset);
        memcpy(times, ns, sizeof ns);
    }
    for (size_t i = 0; i < count; i++) times[i] = tmill__usual_span_ns(&local, times[i] - local.offset);
}
TMILL_TWINS(scale, estimate, (const tmill__clock *clock, uint64_t *times, size_t count), (clock, times, count))

/* Whether the fixed-point rate has no error, as at 512 MHz. Such a clock has many ties, which estimate() doubts. */
static bool has_exact_fraction(const tmill__clock *clock) {
    return clock->fraction && clock->fraction * clock->resolution == 0;
}

static void scale_exactly(tmill__clock clock, uint64_t *times, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t ticks = times[i] - clock.offset;
        times[i] = ticks * clock.whole + (uint64_t)(((tmill__u128)ticks * clock.fraction + (1ULL << 63)) >> 64);
    }
}

static bool can_estimate(const tmill__clock *clock, uint64_t span) {
    return !(span >> 52) && !(tmill__span_ns(clock, span) >> MAX_ESTIMATED_NS_BITS);
}

bool tmill__times_to_ns(const tmill__clock *clock, uint64_t *times, size_t count) {
    const tmill__clock local = *clock; /* which the stores below cannot alias */
    if (!count) return true;
    bool in_range =
        tmill__time_ns(&local, times[0]) > -TMILL_MAX_NS && tmill__time_ns(&local, times[count - 1]) < TMILL_MAX_NS;
    const bool is_usual = in_range && times[0] >= local.offset && !(local.resolution >> 62);
    if (in_range && local.resolution == TMILL_NS_PER_SECOND)
        shift(tmill__has_avx2(), times, count, local.offset);
    else if (is_usual && has_exact_fraction(&local))
        scale_exactly(local, times, count);
    else if (is_usual && can_estimate(&local, times[count - 1] - times[0]))
        scale(tmill__has_avx2(), &local, times, count);
    else if (is_usual)
        for (size_t i = 0; i < count; i++) times[i] = tmill__usual_span_ns(&local, times[i] - local.offset);
    else
        for (size_t i = 0; i < count; i++) times[i] = (uint64_t)tmill__time_ns(&local, times[i]);
    return in_range;
}

uint64_t tmill__first_tick_at(const tmill__clock *clock, int64_t ns) {
    uint64_t low = 0, high = UINT64_MAX;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (tmill__time_ns(clock, middle) >= ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
