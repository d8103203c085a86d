/* Picks a call path for each pixel of a row.
 *
 * Spans of time arrive in order: a section's coarsest bins that fit in a pixel, or its transitions if even the finest
 * bins are too wide. A span that covers whole pixels sets them directly. Shorter spans go to the accumulator, and the
 * pixel takes the path that dominates it. Last, outliers take the pixel at their middle, so that one slow call among
 * millions stays visible. */
#include "view/routes/pixels.h"

#include "view/index/levels.h"

#include <assert.h>

enum { PIXELS_PER_OUTLIER = 32, FULL_SHARE = 255 };

static inline void set_pixel(tmill__pixel_row *self, uint32_t node, double busy) {
    const unsigned sixteenths = (unsigned)(busy * 2 * TMILL_ALL_BUSY);
    self->busy[self->x] = (uint8_t)TMILL_MAX((sixteenths + 1) / 2, 1);
    self->pixels[self->x++] = node;
}

static void close_pixel(tmill__pixel_row *self) {
    const tmill__dominant found = tmill__accumulator_close(&self->answer->viewer->accumulator, NULL);
    set_pixel(self, self->expanded ? found.stack : found.innermost,
              (double)self->busy_time / (double)(self->edges[self->x + 1] - self->edges[self->x]));
    self->busy_time = 0;
}

static inline uint64_t part_of(int64_t time, unsigned share) {
    return (uint64_t)(((tmill__u128)(uint64_t)time * (share + 1) + FULL_SHARE) >> 8);
}

/* Spans come in order. As in a bin, `share` is the part of the span in `node`, and `busy_share` that in any call. */
TMILL_INLINE void paint(tmill__pixel_row *self, tmill__span span, uint32_t node, unsigned share, unsigned busy_share) {
    const int64_t until = TMILL_MIN(span.until, self->answer->window.until);
    if (!self->expanded) node = self->shown[node];
    for (int64_t now = TMILL_MAX(span.from, self->edges[0]), end = 0; now < until; now = end) {
        while (now >= self->edges[self->x + 1]) close_pixel(self);
        for (; now == self->edges[self->x] && self->x < self->answer->width && until >= self->edges[self->x + 1];
             now = self->edges[self->x])
            set_pixel(self, node, (busy_share + 1) / 256.0); /* it has the pixel to itself */
        if (now == until) return;
        end = TMILL_MIN(until, self->edges[self->x + 1]);
        tmill__accumulator_add(&self->answer->viewer->accumulator, node, part_of(end - now, share));
        self->busy_time += node ? part_of(end - now, busy_share) : 0;
    }
}

static void paint_bins(tmill__pixel_row *self, const tmill__row_section *section) {
    const tmill__span window = self->answer->window;
    const tmill__zoom_level level = tmill__level_for(section->span, section->shift, tmill__pixel_length(self->answer));
    const size_t last = tmill__bin_at(&level, TMILL_MIN(window.until, section->span.until));
    for (size_t at = tmill__bin_at(&level, TMILL_MAX(window.from, section->span.from)); at <= last; at++) {
        const tmill__bin bin = section->bins[level.offset + at];
        paint(self, tmill__bin_span(&level, at), self->expanded ? bin.stack : bin.innermost,
              self->expanded ? bin.busy_share : bin.innermost_share, bin.busy_share);
    }
}

static tmill_status paint_transitions(tmill__pixel_row *self, const tmill__row_section *section) {
    tmill__answer *answer = self->answer;
    const tmill__transitions *transitions = NULL;
    tmill_status status = tmill__replay_transitions(&answer->viewer->replay, section, &transitions, answer->err);
    if (status != TMILL_OK) return status;
    size_t i = tmill__transitions_until(transitions, answer->window.from);
    int64_t now = tmill__time_before(section, transitions, i);
    for (uint32_t node = tmill__node_before(section, transitions, i);
         i < transitions->times.count && now < answer->window.until;
         now = transitions->times.at[i], node = transitions->nodes.at[i++])
        paint(self, (tmill__span){now, transitions->times.at[i]}, node, FULL_SHARE, FULL_SHARE);
    return TMILL_OK;
}

/* A call that is two pixels long or more fills a pixel anyway, so it is left out. */
static bool collect_outliers(tmill__pixel_row *self, const tmill__row_section *section) {
    for (size_t i = 0; i < section->outliers.count; i++) {
        const tmill__shown_call *call = &section->outliers.at[i];
        if ((call->end - call->start) / 2 <= tmill__pixel_length(self->answer) &&
            self->shown[call->node] == call->node && tmill__is_in_window(self->answer, call->start, call->end) &&
            !TMILL_PUSH(self->outliers, *call))
            return false;
    }
    return true;
}

static int by_length(const void *left, const void *right) {
    const tmill__shown_call *a = left, *b = right;
    const int order = TMILL_ORDER(a->end - a->start, b->end - b->start);
    return order ? order : a->start != b->start ? TMILL_ORDER(a->start, b->start) : TMILL_ORDER(a->node, b->node);
}

/* The longest take the pixel at their middle; too many would hide what is usual. */
static void paint_outliers(tmill__pixel_row *self) {
    const tmill__answer *answer = self->answer;
    const tmill__call_tree *tree = &answer->index->paths.tree;
    const size_t count = self->outliers.count, most = 1 + answer->width / PIXELS_PER_OUTLIER;
    if (count) qsort(self->outliers.at, count, sizeof *self->outliers.at, by_length);
    for (size_t i = count > most ? count - most : 0; i < count; i++) {
        const tmill__shown_call *call = &self->outliers.at[i];
        const int64_t start = TMILL_MAX(call->start, answer->window.from),
                      end = TMILL_MIN(call->end, answer->window.until);
        uint32_t *pixel = &self->pixels[tmill__pixel_at(answer, start + (end - start) / 2)];
        if (!self->expanded || tmill__ancestor(tree, *pixel, tree->nodes.at[call->node].depth) != call->node)
            *pixel = call->node;
    }
}

tmill_status tmill__paint_row(tmill__pixel_row *self, uint32_t number) {
    tmill__answer *answer = self->answer;
    const tmill__row *row = &answer->index->rows.at[number];
    tmill_status status = TMILL_OK;
    self->expanded = answer->expanded[number];
    self->x = 0;
    self->outliers.count = 0;
    for (const tmill__row_section *section = tmill__section_at(row, answer->window.from);
         status == TMILL_OK && section < row->end && section->span.from < answer->window.until; section++) {
        if (!section->transitions) continue;
        if (tmill__is_too_coarse(section->span, section->shift, tmill__pixel_length(answer)))
            status = paint_transitions(self, section);
        else
            paint_bins(self, section);
        if (status == TMILL_OK && !collect_outliers(self, section)) status = tmill__no_memory(answer->err);
    }
    while (self->x < answer->width) close_pixel(self);
    assert(self->x == answer->width);
    paint_outliers(self);
    return status;
}
