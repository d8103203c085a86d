/* What is added to a location's times so that its clock agrees with the others. analysis/clocks.c finds it. */
#ifndef TMILL_MATCH_CORRECTION_H
#define TMILL_MATCH_CORRECTION_H

#include "base/buffer.h"

/* The controlled logical clock moves the events at `time` by `delay`. The delay builds up by 1% of the time before
 * that, and fades by 10 microseconds a second after it. */
typedef struct tmill__clock_jump {
    int64_t time, delay;
} tmill__clock_jump;

static inline int64_t tmill__delay_before(tmill__clock_jump jump, int64_t time) {
    return TMILL_MAX(jump.delay - (jump.time - time) / 100, 0);
}

static inline int64_t tmill__delay_after(tmill__clock_jump jump, int64_t time) {
    return TMILL_MAX(jump.delay - (time - jump.time) / 100000, 0);
}

typedef TMILL_ARRAY(tmill__clock_jump) tmill__clock_jumps; /* by rising time */

enum { TMILL_CLOCK_ROUNDS = 6 };

/* All zeros changes nothing. The shift comes first, and each round of jumps works on the result of the one before. */
typedef struct tmill__correction {
    int64_t shift;
    tmill__clock_jumps rounds[TMILL_CLOCK_ROUNDS];
} tmill__correction;

/* Corrects times that never decrease, in place. They still never decrease afterwards. */
void tmill__correct_times(const tmill__correction *correction, int64_t *times, size_t count);

static inline int64_t tmill__corrected(const tmill__correction *correction, int64_t time) {
    tmill__correct_times(correction, &time, 1);
    return time;
}

/* The earliest recorded time that is corrected to `time` or later. */
int64_t tmill__as_recorded(const tmill__correction *correction, int64_t time);

#endif
