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

bool tmill__times_to_ns(const tmill__clock *clock, uint64_t *times, size_t count) {
    const tmill__clock local = *clock; /* which the stores below cannot alias */
    if (!count) return true;
    bool in_range =
        tmill__time_ns(&local, times[0]) > -TMILL_MAX_NS && tmill__time_ns(&local, times[count - 1]) < TMILL_MAX_NS;
    if (in_range && local.resolution == TMILL_NS_PER_SECOND)
        shift(tmill__has_avx2(), times, count, local.offset);
    else if (in_range && times[0] >= local.offset && !(local.resolution >> 62))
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
