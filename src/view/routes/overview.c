/* The time of all rows by category of function, and its route. */
#include "view/routes/answer.h"

#include "view/index/levels.h"

#include <math.h>

/* Adds `other` to an overview that covers it with cells at least as long. */
static void add_cells(tmill__overview *overview, const tmill__overview *other) {
    const tmill__zoom_level from = tmill__finest_level(other->span, other->shift),
                            to = tmill__finest_level(overview->span, overview->shift);
    for (size_t cell = 0; cell < from.count; cell++)
        for (size_t category = 0; category < TMILL_CATEGORIES; category++)
            overview->cells[tmill__bin_at(&to, tmill__bin_span(&from, cell).from)][category] +=
                other->cells[cell][category];
}

static void move_cell(tmill__overview *overview, size_t from, size_t to) {
    for (size_t category = 0; from != to && category < TMILL_CATEGORIES; category++) {
        overview->cells[to][category] += overview->cells[from][category];
        overview->cells[from][category] = 0;
    }
}

void tmill__overview_cover(tmill__overview *overview, tmill__span span) {
    if (!overview->used) overview->span = span;
    overview->used = true;
    span = (tmill__span){TMILL_MIN(span.from, overview->span.from), TMILL_MAX(span.until, overview->span.until)};
    const tmill__zoom_level old = tmill__finest_level(overview->span, overview->shift);
    while (tmill__finest_level(span, overview->shift).count > TMILL_OVERVIEW_CELLS) overview->shift++;
    const tmill__zoom_level merged = tmill__finest_level(overview->span, overview->shift),
                            wider = tmill__finest_level(span, overview->shift);
    const size_t before = tmill__bin_at(&wider, merged.span.from);
    for (size_t cell = 0; merged.shift > old.shift && cell < TMILL_MIN(old.count, TMILL_OVERVIEW_CELLS); cell++)
        move_cell(overview, cell, tmill__bin_at(&merged, tmill__bin_span(&old, cell).from));
    for (size_t cell = merged.count; before && cell--;) move_cell(overview, cell, cell + before);
    overview->span = span;
}

void tmill__overview_merge(tmill__overview *overview, const tmill__overview *other) {
    if (!other->used) return;
    tmill__overview_cover(overview, other->span);
    add_cells(overview, other);
}

/* The time of a category in a pixel, taking it to be even within each cell. */
static double time_in(const tmill__overview *overview, size_t category, tmill__span pixel) {
    const tmill__zoom_level level = tmill__finest_level(overview->span, overview->shift);
    double time = 0;
    if (!tmill__overlap(pixel, level.span)) return 0;
    const size_t last = tmill__bin_at(&level, TMILL_MIN(pixel.until, level.span.until) - 1);
    for (size_t cell = tmill__bin_at(&level, TMILL_MAX(pixel.from, level.span.from)); cell <= last; cell++) {
        const tmill__span span = tmill__bin_span(&level, cell);
        time += (double)overview->cells[cell][category] * (double)tmill__overlap(span, pixel) /
                (double)(span.until - span.from);
    }
    return time;
}

tmill_status tmill__answer_overview(tmill__answer *self) {
    const tmill__index *index = self->index;
    const double rows = index->overview.rows;
    tmill__write_window(self, true);
    tmill__json_open(&self->json, "kinds", '{');
    for (size_t category = 0; category < TMILL_CATEGORIES; category++) {
        if (time_in(&index->overview, category, index->span) == 0) continue;
        tmill__json_open(&self->json, tmill__category_keys[category], '[');
        for (uint32_t x = 0; x < self->width; x++) {
            const tmill__span pixel = {tmill__pixel_start(self, x), tmill__pixel_start(self, x + 1)};
            const double share = time_in(&index->overview, category, pixel) / rows / (double)(pixel.until - pixel.from);
            tmill__json_signed(&self->json, NULL, llround(share * 1000));
        }
        tmill__json_close(&self->json, ']');
    }
    tmill__json_close(&self->json, '}');
    tmill__json_close(&self->json, '}');
    return TMILL_OK;
}
