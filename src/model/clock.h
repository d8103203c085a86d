/* Ticks to nanoseconds, exactly and without a division. */
#ifndef TMILL_MODEL_CLOCK_H
#define TMILL_MODEL_CLOCK_H

#include "base/bytes.h"

#include <stdbool.h>
#include <stddef.h>

#define TMILL_NS_PER_SECOND 1000000000

/* Times are held within 146 years of the clock's offset, so that the difference of any two fits an int64. */
#define TMILL_MAX_NS (((int64_t)1 << 62) - 1)

typedef struct tmill__clock {
    uint64_t resolution, offset; /* ticks per second; the tick that is time 0 */
    uint64_t whole, fraction;    /* nanoseconds per tick; the fraction is in 2^-64 */
    uint64_t max_ticks;          /* the longest span that TMILL_MAX_NS holds */
} tmill__clock;

/* `resolution` is not 0. */
tmill__clock tmill__clock_make(uint64_t resolution, uint64_t offset);

/* The usual case of tmill__span_ns(). Multiplying by the fixed-point rate gives the floor of the exact result, or one
 * less. The remainder then says how much to add, for that error and for rounding. */
static inline uint64_t tmill__usual_span_ns(const tmill__clock *clock, uint64_t ticks) {
    uint64_t ns = ticks * clock->whole + (uint64_t)((tmill__u128)ticks * clock->fraction >> 64);
    uint64_t twice_rest = 2 * (ticks * TMILL_NS_PER_SECOND - ns * clock->resolution);
    return ns + (twice_rest >= clock->resolution) + (twice_rest >= 3 * clock->resolution);
}

/* A span of ticks, rounded to the nearest nanosecond, ties upwards. */
static inline int64_t tmill__span_ns(const tmill__clock *clock, uint64_t ticks) {
    if (ticks > clock->max_ticks) return TMILL_MAX_NS;
    if (clock->resolution >> 62) /* the usual way would overflow */
        return (int64_t)(((tmill__u128)ticks * TMILL_NS_PER_SECOND + clock->resolution / 2) / clock->resolution);
    return (int64_t)tmill__usual_span_ns(clock, ticks);
}

static inline int64_t tmill__time_ns(const tmill__clock *clock, uint64_t time) {
    return time >= clock->offset ? tmill__span_ns(clock, time - clock->offset)
                                 : -tmill__span_ns(clock, clock->offset - time);
}

/* True only if the times never decrease. It is quick, and also false for some that reach 2^63. */
bool tmill__surely_in_order(const uint64_t *times, size_t count);

/* Converts times that never decrease, in place. False if any was out of range. */
bool tmill__times_to_ns(const tmill__clock *clock, uint64_t *times, size_t count);

/* The first tick whose time is at least `ns`, or UINT64_MAX. */
uint64_t tmill__first_tick_at(const tmill__clock *clock, int64_t ns);

/* A sum that stops at the greatest value. */
static inline uint64_t tmill__add_ticks(uint64_t a, uint64_t b) { return a + b < a ? UINT64_MAX : a + b; }

#endif
