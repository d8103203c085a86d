/* The limits that all readers share. docs/limits.md lists them, with each format's own. */
#ifndef TMILL_MODEL_LIMITS_H
#define TMILL_MODEL_LIMITS_H

#include <stdint.h>

enum { TMILL_MAX_LOCATIONS = 1 << 22, TMILL_LONGEST_TEXT = 16 << 20, TMILL_LONGEST_LIST = 1 << 24 };

/* A small compressed file can expand to any size, so what a reader keeps in memory is bounded by the stored size. */
enum { TMILL_MOST_EXPANSION = 1 << 10, TMILL_ALWAYS_HELD = 256 << 20 };

static inline uint64_t tmill__most_held(uint64_t stored) { return TMILL_ALWAYS_HELD + TMILL_MOST_EXPANSION * stored; }

#define TMILL_TOO_MANY_LOCATIONS "the trace has more than 4194304 locations, which is the limit"
#define TMILL_TEXT_TOO_LONG "a string is longer than 16 MiB, which is the limit"
#define TMILL_LIST_TOO_LONG "a definition lists more than 16777216 items, which is the limit"
#define TMILL_TOO_MUCH_HELD "the definitions expand past 256 MiB plus 1024 times their files' size, which is the limit"

#endif
