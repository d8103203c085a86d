/* Our number formatting and clock against the C library and plain wide arithmetic. */
#include "support/check.h"

#include "base/digits.h"
#include "model/clock.h"

#include <inttypes.h>
#include <math.h>

static char ours[TMILL_REAL_ROOM], theirs[TMILL_REAL_ROOM];

static void check_integer(uint64_t value) {
    *tmill__put_unsigned(ours, value) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRIu64, value);
    CHECK(!strcmp(ours, theirs));
    *tmill__put_signed(ours, (int64_t)value) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRId64, (int64_t)value);
    CHECK(!strcmp(ours, theirs));
    uint64_t size = (int64_t)value < 0 ? -value : value;
    *tmill__put_seconds(ours, (int64_t)value) = '\0';
    snprintf(theirs, sizeof theirs, "%s%" PRIu64 ".%09" PRIu64, (int64_t)value < 0 ? "-" : "", size / 1000000000,
             size % 1000000000);
    CHECK(!strcmp(ours, theirs));
}

static void check_real(double value) {
    *tmill__put_fixed(ours, value) = '\0';
    snprintf(theirs, sizeof theirs, "%.15f", value);
    CHECK(!strcmp(ours, theirs));
    *tmill__put_real(ours, value) = '\0';
    CHECK(isnan(value) ? !strcmp(ours, "nan") : tmill__real_bits(strtod(ours, NULL)) == tmill__real_bits(value));
    CHECK(!isfinite(value) || strpbrk(ours, ".e"));
    /* What eight decimals cannot give has seventeen digits. */
    snprintf(theirs, sizeof theirs, "%.8f", value);
    if (!(fabs(value) < 0x1p53) || strtod(theirs, NULL) == value) return;
    snprintf(theirs, sizeof theirs, "%.17g", value);
    CHECK(!strcmp(ours, theirs));
}

static void check_clock(uint64_t resolution, uint64_t ticks) {
    tmill__clock clock = tmill__clock_make(resolution, 0);
    tmill__u128 exact = ((tmill__u128)ticks * 2 * TMILL_NS_PER_SECOND + resolution) / (2 * (tmill__u128)resolution);
    CHECK(tmill__span_ns(&clock, ticks) == (exact > TMILL_MAX_NS ? TMILL_MAX_NS : (int64_t)exact));
}

/* A batch of times converts as each does alone, whatever the gaps between them. */
static void check_batch(uint64_t resolution, unsigned gap_bits) {
    const tmill__clock clock = tmill__clock_make(resolution, draw_sized(50));
    uint64_t ticks[100], times[TMILL_COUNT(ticks)], time = clock.offset + draw_sized(50);
    for (size_t i = 0; i < TMILL_COUNT(ticks); i++) ticks[i] = times[i] = time += draw() >> (64 - gap_bits);
    tmill__times_to_ns(&clock, times, TMILL_COUNT(times));
    for (size_t i = 0; i < TMILL_COUNT(ticks); i++) CHECK((int64_t)times[i] == tmill__time_ns(&clock, ticks[i]));
}

int main(void) {
    static const double edges[] = {0,     -0.0, 0.9999999999999999, 0x1p-16, 0x3p-16, 0x1p-1074, 0x1p53,
                                   1e308, 1e16, INFINITY,           NAN};
    for (size_t i = 0; i < TMILL_COUNT(edges); i++) check_real(edges[i]), check_real(-edges[i]);
    for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10) check_integer(power), check_integer(power - 1);
    for (int power = -45; power < 60; power++) {
        const double steps[] = {pow(2, power), pow(10, power)};
        for (size_t i = 0; i < TMILL_COUNT(steps); i++)
            check_real(nextafter(steps[i], 0)), check_real(steps[i]), check_real(nextafter(steps[i], INFINITY));
    }
    for (unsigned round = 0; round < 100000; round++) {
        check_integer(draw_sized(64));
        check_real((double)draw_sized(64) / (double)(1 + draw_sized(60)));
        check_real((double)draw_sized(40) / pow(10, round % 10));
        if (round % 16 == 0) check_real(tmill__real(draw()));
        check_clock(draw_sized(64) | 1 << round % 2, draw_sized(64));
        const uint64_t resolutions[] = {1000000,           512000000,     1ULL << 40,
                                        2000000000,        1000000000000, 2000000000 + draw() % 2000000000,
                                        1 + draw_sized(62)};
        check_batch(resolutions[round % TMILL_COUNT(resolutions)], 1 + (unsigned)(draw() % 46));
    }
    return 0;
}
