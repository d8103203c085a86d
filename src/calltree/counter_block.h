/* Consecutive samples of some counters that were read at the same times, as columns, and their figures between any two
 * moments.
 *
 * A span is the time from one sample to the next. In it a total grows evenly, and a gauge follows a line or holds one
 * sample's value, as its timing says. A span of no length is a jump. These functions are inline, so that their caller
 * compiles them for each instruction set. */
#ifndef TMILL_CALLTREE_COUNTER_BLOCK_H
#define TMILL_CALLTREE_COUNTER_BLOCK_H

#include "base/bytes.h"
#include "calltree/counter_figures.h"
#include "model/counter_rule.h"

enum { TMILL_BLOCK_SPANS = 512 };

/* In span k the gauge goes from left[k] to right[k], and the total from total[k] to total[k + 1]. */
typedef struct tmill__block_column {
    const double *left, *right, *total;
    bool is_ascending; /* No level is below the one before, and there is no jump. */
} tmill__block_column;

typedef struct tmill__span_block {
    size_t spans, width;
    const uint64_t *time;
    tmill__block_column *columns;

    /* Set by tmill__measure_spans(). */
    bool has_jumps;
    double *ticks; /* The caller gives room for the spans. */
} tmill__span_block;

/* A moment in a block, after its jumps. `span` is the last sample at or before it. */
typedef struct tmill__span_place {
    size_t span;
    uint64_t time;
} tmill__span_place;

TMILL_INLINE void tmill__measure_spans(tmill__span_block *block) {
    const uint64_t *restrict time = block->time, two_to_the_52 = tmill__real_bits(0x1p52);
    double *restrict ticks = block->ticks;
    const size_t spans = block->spans;
    uint64_t jumps = 0;
    /* Vector code has no conversion from integers, but those below 2^52 fit a double's fraction. */
    for (size_t k = 0; k < spans; k++) {
        const uint64_t length = time[k + 1] - time[k];
        ticks[k] = tmill__real(length | two_to_the_52) - 0x1p52;
        jumps += length == 0;
    }
    for (size_t k = 0; (time[spans] - time[0]) >> 52 && k < spans; k++) ticks[k] = (double)(time[k + 1] - time[k]);
    block->has_jumps = jumps;
}

/* Searches from sample `first` on. A time outside the block yields its nearest end. */
TMILL_INLINE tmill__span_place tmill__place_in_block(const tmill__span_block *block, size_t first, uint64_t time) {
    const uint64_t *times = block->time;
    if (time < times[0]) return (tmill__span_place){0, times[0]};
    if (time >= times[block->spans]) return (tmill__span_place){block->spans, times[block->spans]};
    if (time < times[first + 1]) return (tmill__span_place){first, time};
    if (time < times[first + 2]) return (tmill__span_place){first + 1, time};
    for (size_t count = block->spans - first; count > 1; count -= count / 2)
        first += times[first + count / 2] <= time ? count / 2 : 0;
    return (tmill__span_place){first, time};
}

TMILL_INLINE void tmill__widen(tmill__figures *figures, double least, double most) {
    figures->least = figures->least < least ? figures->least : least;
    figures->most = figures->most > most ? figures->most : most;
}

TMILL_INLINE tmill__quad tmill__quad_at(const double *values) {
    tmill__quad quad;
    memcpy(&quad, values, sizeof quad);
    return quad;
}

/* Without jumps, each left level but the first is also a right one. */
TMILL_INLINE void tmill__widen_by_spans(tmill__figures *figures, const tmill__span_block *block,
                                        const tmill__block_column *column, size_t first, size_t end) {
    const double *left = column->left, *right = column->right;
    size_t k = first;
    if (end - first >= 4 * (size_t)TMILL_QUAD && !block->has_jumps) {
        tmill__quad least = tmill__quad_of(left[k]), most = least;
        for (; k + 2 * (size_t)TMILL_QUAD <= end; k += 2 * (size_t)TMILL_QUAD) {
            const tmill__quad a = tmill__quad_at(right + k), b = tmill__quad_at(right + k + TMILL_QUAD);
            const tmill__quad_mask order = a < b;
            least = tmill__quad_min(least, tmill__quad_choose(order, a, b));
            most = tmill__quad_max(most, tmill__quad_choose(order, b, a));
        }
        for (unsigned i = 0; i < TMILL_QUAD; i++) tmill__widen(figures, least[i], most[i]);
    }
    for (; k < end; k++)
        if (block->ticks[k] > 0)
            tmill__widen(figures, left[k] < right[k] ? left[k] : right[k], left[k] > right[k] ? left[k] : right[k]);
}

/* Twice the integrals of four spans. */
TMILL_INLINE tmill__quad tmill__double_areas(const tmill__span_block *block, const tmill__block_column *column,
                                             size_t k) {
    return (tmill__quad_at(column->left + k) + tmill__quad_at(column->right + k)) * tmill__quad_at(block->ticks + k);
}

/* Adds one column's spans from `first` to before `end`, of which there is at least one. */
TMILL_INLINE void tmill__add_spans(tmill__figures *restrict figures, const tmill__span_block *block,
                                   const tmill__block_column *column, size_t first, size_t end) {
    const double *left = column->left, *right = column->right;
    tmill__quad areas = {0}, more = {0}; /* Two sums need not wait for each other. */
    size_t k = first;
    for (; k + 2 * (size_t)TMILL_QUAD <= end; k += 2 * (size_t)TMILL_QUAD) {
        areas += tmill__double_areas(block, column, k);
        more += tmill__double_areas(block, column, k + TMILL_QUAD);
    }
    if (k + TMILL_QUAD <= end) {
        areas += tmill__double_areas(block, column, k);
        k += TMILL_QUAD;
    }
    areas += more;
    double area = (areas[0] + areas[2]) + (areas[1] + areas[3]);
    for (; k < end; k++) area += (left[k] + right[k]) * block->ticks[k];
    figures->increase += column->total[end] - column->total[first];
    figures->integral += area / 2;
    figures->time += (double)(block->time[end] - block->time[first]);
    if (column->is_ascending)
        tmill__widen(figures, left[first], right[end - 1]);
    else
        tmill__widen_by_spans(figures, block, column, first, end);
}

/* Adds a part of span k to each column's figures. */
TMILL_INLINE void tmill__add_span_part(tmill__figures *figures, const tmill__span_block *block, size_t k, uint64_t from,
                                       uint64_t until) {
    const double length = block->ticks[k], ticks = (double)(until - from);
    const double before = (double)(from - block->time[k]) / length,
                 after = (double)(block->time[k + 1] - until) / length;
    for (size_t i = 0, width = block->width; i < width; i++) {
        const tmill__block_column *column = &block->columns[i];
        const double change = column->right[k] - column->left[k];
        const double first = column->left[k] + change * before, last = column->right[k] - change * after;
        figures[i].increase += (column->total[k + 1] - column->total[k]) * ticks / length;
        figures[i].integral += (first + last) * (ticks / 2);
        figures[i].time += ticks;
        tmill__widen(&figures[i], first < last ? first : last, first > last ? first : last);
    }
}

TMILL_INLINE void tmill__add_between(tmill__figures *figures, const tmill__span_block *block, tmill__span_place from,
                                     tmill__span_place until) {
    if (from.span == until.span) {
        if (from.time < until.time) tmill__add_span_part(figures, block, from.span, from.time, until.time);
        return;
    }
    const bool is_inside = from.time > block->time[from.span];
    if (is_inside) tmill__add_span_part(figures, block, from.span, from.time, block->time[from.span + 1]);
    for (size_t i = 0; from.span + is_inside < until.span && i < block->width; i++)
        tmill__add_spans(&figures[i], block, &block->columns[i], from.span + is_inside, until.span);
    if (until.time > block->time[until.span])
        tmill__add_span_part(figures, block, until.span, block->time[until.span], until.time);
}

#endif
