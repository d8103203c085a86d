/* Bins over a span of time at several resolutions. A bin is 2^shift long and starts at a multiple of that. Each level's
 * bins are eight times as long as those before, down to at most two, and all levels lie in one array. */
#ifndef TMILL_VIEW_INDEX_LEVELS_H
#define TMILL_VIEW_INDEX_LEVELS_H

#include "analysis/analysis.h"

enum { TMILL_MAX_SHIFT = 62 };

typedef struct tmill__zoom_level {
    tmill__span span;
    unsigned shift;
    size_t count, offset;
} tmill__zoom_level;

/* The least shift that gives a span about `bins` bins or fewer. */
static inline unsigned tmill__shift_for(tmill__span span, uint64_t bins) {
    return TMILL_MIN(tmill__bit_width((uint64_t)(span.until - span.from) / TMILL_MAX(bins, 1)), TMILL_MAX_SHIFT);
}

static inline size_t tmill__bin_at(const tmill__zoom_level *level, int64_t time) {
    return (size_t)((time >> level->shift) - (level->span.from >> level->shift));
}

static inline tmill__zoom_level tmill__finest_level(tmill__span span, unsigned shift) {
    tmill__zoom_level level = {span, shift, 0, 0};
    level.count = tmill__bin_at(&level, span.until) + 1;
    return level;
}

/* False if there is no coarser level. */
static inline bool tmill__next_level(tmill__zoom_level *level) {
    const size_t offset = level->offset + level->count;
    if (level->count <= 2) return false;
    *level = tmill__finest_level(level->span, TMILL_MIN(level->shift + 3, TMILL_MAX_SHIFT));
    level->offset = offset;
    return true;
}

static inline size_t tmill__bins_in_all(tmill__zoom_level level) {
    while (tmill__next_level(&level)) {
    }
    return level.offset + level.count;
}

/* Whether even the finest bins are longer than a pixel. */
static inline bool tmill__is_too_coarse(tmill__span span, unsigned shift, int64_t pixel) {
    return (int64_t)1 << shift > pixel && span.until - span.from > pixel;
}

/* The coarsest level whose bins are no longer than a pixel, or else the finest. */
static inline tmill__zoom_level tmill__level_for(tmill__span span, unsigned shift, int64_t pixel) {
    tmill__zoom_level level = tmill__finest_level(span, shift);
    for (tmill__zoom_level next = level; tmill__next_level(&next) && (int64_t)1 << next.shift <= pixel;) level = next;
    return level;
}

/* The part of a bin that lies in the level's span. */
static inline tmill__span tmill__bin_span(const tmill__zoom_level *level, size_t bin) {
    const int64_t length = (int64_t)1 << level->shift,
                  start = ((level->span.from >> level->shift) + (int64_t)bin) * length;
    return (tmill__span){TMILL_MAX(start, level->span.from), TMILL_MIN(start + length, level->span.until)};
}

#endif
