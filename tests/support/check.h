/* What the unit tests share: a check that names its line, and seeded random numbers. */
#ifndef TMILL_TESTS_CHECK_H
#define TMILL_TESTS_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                                               \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), exit(1)))

static inline uint64_t draw(void) {
    static uint64_t state = 88172645463325252;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

/* A number of any size: each width up to `most_bits` is as likely as another. */
static inline uint64_t draw_sized(unsigned most_bits) { return draw() >> (63 - draw() % most_bits); }

#endif
