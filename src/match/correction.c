#include "match/correction.h"

static void apply_jumps(const tmill__clock_jumps *jumps, int64_t *times, size_t count) {
    size_t next = 0; /* the first jump after the time */
    for (size_t end = jumps->count; next < end;) {
        const size_t middle = next + (end - next) / 2;
        if (jumps->at[middle].time <= times[0])
            next = middle + 1;
        else
            end = middle;
    }
    for (size_t i = 0; i < count; i++) {
        while (next < jumps->count && jumps->at[next].time <= times[i]) next++;
        const bool at_jump = next && jumps->at[next - 1].time == times[i];
        const int64_t fading = next ? tmill__delay_after(jumps->at[next - 1], times[i]) : 0;
        const int64_t rising = next < jumps->count && !at_jump ? tmill__delay_before(jumps->at[next], times[i]) : 0;
        times[i] += TMILL_MAX(fading, rising);
    }
}

void tmill__correct_times(const tmill__correction *correction, int64_t *times, size_t count) {
    for (size_t i = 0; correction->shift && i < count; i++) times[i] += correction->shift;
    for (size_t round = 0; count && round < TMILL_CLOCK_ROUNDS; round++)
        if (correction->rounds[round].count) apply_jumps(&correction->rounds[round], times, count);
}

int64_t tmill__as_recorded(const tmill__correction *correction, int64_t time) {
    int64_t high = time - correction->shift, step = 1; /* Jumps only ever add to a time. */
    while (tmill__corrected(correction, high - step) >= time) step *= 2;
    for (int64_t low = high - step; high - low > 1;) {
        const int64_t middle = low + (high - low) / 2;
        *(tmill__corrected(correction, middle) >= time ? &high : &low) = middle;
    }
    return high;
}
