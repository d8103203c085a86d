/* The route counters: the least and greatest value in each pixel. */
#include "view/routes/answer.h"

#include "view/index/levels.h"

#include <math.h>

enum { MOST_TRACKS = 64, MOST_TRACK_PIXELS = 32000 };

typedef struct {
    tmill__answer *answer;
    double *least, *most; /* by pixel; the wrong way round where there is no value */
    int64_t *edges, pixel;
    uint32_t x;
} track;

/* Spans come in order. */
static inline void paint(track *self, tmill__span span, double least, double most) {
    if (!tmill__is_in_window(self->answer, span.from, span.until)) return;
    while (span.from >= self->edges[self->x + 1]) self->x++;
    uint32_t x = self->x;
    do {
        self->least[x] = TMILL_MIN(self->least[x], least);
        self->most[x] = TMILL_MAX(self->most[x], most);
    } while (++x < self->answer->width && self->edges[x] < span.until);
}

static tmill_status paint_section(track *self, const tmill__row_section *section, uint32_t place) {
    tmill__answer *answer = self->answer;
    const tmill__series_bins *series = &section->series.at[place];
    if (series->span.until < answer->window.from || series->span.from >= answer->window.until) return TMILL_OK;
    if (tmill__is_too_coarse(series->span, series->shift, self->pixel)) {
        const tmill__steps *steps = NULL;
        tmill_status status = tmill__replay_values(&answer->viewer->replay, section, &steps, answer->err);
        for (size_t i = 0; status == TMILL_OK && i < steps->values.count; i++) {
            const tmill__counter_value *value = &steps->values.at[i];
            if (value->place == place) paint(self, value->span, value->value, value->value);
        }
        return status;
    }
    const tmill__zoom_level level = tmill__level_for(series->span, series->shift, self->pixel);
    const size_t last = tmill__bin_at(&level, TMILL_MIN(answer->window.until, series->span.until));
    for (size_t at = tmill__bin_at(&level, TMILL_MAX(answer->window.from, series->span.from)); at <= last; at++) {
        const tmill__counter_range bin = series->bins[level.offset + at];
        if (bin.least <= bin.most) paint(self, tmill__bin_span(&level, at), bin.least, bin.most);
    }
    return TMILL_OK;
}

static void say_values(tmill__answer *self, const char *key, const double *values) {
    tmill__say_open(self, key, '[');
    for (uint32_t x = 0; x < self->width; x++) tmill__say_real(self, NULL, values[x]);
    tmill__say_close(self, ']');
}

static tmill_status say_track(track *self, uint32_t number, uint32_t place) {
    tmill__answer *answer = self->answer;
    const tmill__row *row = &answer->index->rows.at[number];
    tmill_status status = TMILL_OK;
    double low = INFINITY, high = -INFINITY;
    for (uint32_t x = self->x = 0; x < answer->width; x++) self->least[x] = INFINITY, self->most[x] = -INFINITY;
    for (const tmill__row_section *section = row->first; status == TMILL_OK && section < row->end; section++) {
        if (place >= section->series.count || !section->series.at[place].bins) continue;
        low = TMILL_MIN(low, section->series.at[place].least);
        high = TMILL_MAX(high, section->series.at[place].most);
        status = paint_section(self, section, place);
    }
    tmill__say_open(answer, NULL, '{');
    tmill__say_row(answer, "row", number);
    tmill__say_number(answer, "counter", answer->index->counters.at[row->samples.at[place].counter].number);
    tmill__say_real(answer, "low", low <= high ? low : 0);
    tmill__say_real(answer, "high", low <= high ? high : 0);
    say_values(answer, "min", self->least);
    say_values(answer, "max", self->most);
    tmill__say_close(answer, '}');
    return status;
}

tmill_status tmill__answer_counters(tmill__answer *self) {
    uint32_t rows[MOST_TRACKS], places[MOST_TRACKS], count = 0;
    for (size_t i = 0; i < self->rows.count; i++) {
        const tmill__latests *samples = &self->index->rows.at[self->rows.at[i]].samples;
        for (uint32_t place = 0; place < samples->count; place++) {
            if (!self->has_counter[self->index->counters.at[samples->at[place].counter].number]) continue;
            if (count == MOST_TRACKS) return TMILL_REFUSE(self, "ask for at most %d tracks at a time", MOST_TRACKS);
            rows[count] = self->rows.at[i];
            places[count++] = place;
        }
    }
    self->width = TMILL_MIN(self->width, MOST_TRACK_PIXELS / TMILL_MAX(count, 1));
    track work = {self,
                  calloc(self->width, sizeof(double)),
                  calloc(self->width, sizeof(double)),
                  calloc(self->width + 1, sizeof(int64_t)),
                  tmill__pixel_length(self),
                  0};
    tmill_status status = work.least && work.most && work.edges ? TMILL_OK : tmill__no_memory(self->err);
    if (status == TMILL_OK) tmill__find_edges(self, work.edges);
    tmill__say_window(self, true);
    tmill__say_open(self, "tracks", '[');
    for (uint32_t i = 0; status == TMILL_OK && i < count; i++) status = say_track(&work, rows[i], places[i]);
    tmill__say_close(self, ']');
    tmill__say_close(self, '}');
    free(work.least);
    free(work.most);
    free(work.edges);
    return status;
}
