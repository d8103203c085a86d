/* The route counters: the least and greatest value in each pixel, and the recorded samples around a time. */
#include "view/routes/answer.h"

#include "view/index/levels.h"

#include <math.h>

enum { MOST_TRACKS = 64, MOST_TRACK_PIXELS = 32000 };

typedef struct {
    tmill__answer *answer;
    double *least, *most; /* by pixel; least > most where there is no value */
    int64_t *edges, pixel;
    uint32_t x;
    uint64_t events_left; /* that this track may read again if it is switched */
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
        const tmill__transitions *transitions = NULL;
        tmill_status status = tmill__replay_values(&answer->viewer->replay, section, &transitions, answer->err);
        for (size_t i = 0; status == TMILL_OK && i < transitions->values.count; i++) {
            const tmill__counter_value *value = &transitions->values.at[i];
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

/* Paints the time from one sample to the next in the counter's other form: a gauge's rate, or any other's value. */
static void paint_switched_step(track *self, tmill__counter_sample *before, const tmill__counter_sample *now) {
    const tmill__shown_counter *counter = &self->answer->index->counters.at[now->counter];
    const double first = tmill__sample_value(before) * counter->unit.scale,
                 second = tmill__sample_value(now) * counter->unit.scale;
    const tmill__span span = {before->time, now->time};
    if (counter->kind != TMILL_GAUGE) {
        const double value = tmill__timing_of(counter->member) == TMILL_SINCE_LAST ? second : first;
        if (span.from < span.until) paint(self, span, value, value);
        paint(self, (tmill__span){span.until, span.until}, second, second);
    } else if (span.from < span.until) {
        const double rate = (second - first) * TMILL_NS_PER_SECOND / (double)(span.until - span.from);
        paint(self, span, rate, rate);
    }
    *before = *now;
}

/* The index has no bins of the other form, so it is made from the samples. Sections are read while the track has
 * events left. Of the others only the last sample is known, and the track is not `exact`. */
static tmill_status paint_switched(track *self, const tmill__row *row, uint32_t place, bool *exact) {
    tmill__answer *answer = self->answer;
    tmill__counter_sample before = {.counter = TMILL_ABSENT};
    uint64_t events_left = self->events_left;
    for (const tmill__row_section *section = row->first; section < row->end; section++) {
        const tmill__counter_samples *at_end = section + 1 < row->end ? &section[1].samples : &row->samples;
        if (place >= at_end->count) continue;
        const tmill__counter_sample *last = &at_end->at[place];
        if (before.counter != TMILL_ABSENT && before.time >= answer->window.until) break;
        if (before.counter != TMILL_ABSENT && before.time == last->time) continue;
        const bool is_wanted = last->time >= answer->window.from;
        *exact &= !is_wanted || events_left;
        if (!is_wanted || !events_left) {
            if (before.counter == TMILL_ABSENT) before = *last;
            paint_switched_step(self, &before, last);
            continue;
        }
        events_left -= TMILL_MIN(events_left, section->events + TMILL_OPENING_COST);
        const tmill__transitions *transitions = NULL;
        const tmill_status status = tmill__replay_values(&answer->viewer->replay, section, &transitions, answer->err);
        if (status != TMILL_OK) return status;
        for (size_t i = 0; i < transitions->samples.count; i++) {
            const tmill__counter_sample *sample = &transitions->samples.at[i];
            if (sample->counter != last->counter) continue;
            if (before.counter == TMILL_ABSENT) before = *sample;
            paint_switched_step(self, &before, sample);
        }
    }
    return TMILL_OK;
}

static void write_values(tmill__answer *self, const char *key, const double *values) {
    tmill__json_open(&self->json, key, '[');
    for (uint32_t x = 0; x < self->width; x++) tmill__json_short_real(&self->json, NULL, values[x]);
    tmill__json_close(&self->json, ']');
}

static void write_sample(tmill__answer *self, const tmill__counter_sample *sample) {
    tmill__write_time(self, NULL, sample->time);
    tmill__json_real(&self->json, NULL,
                     tmill__sample_value(sample) * self->index->counters.at[sample->counter].unit.scale);
}

/* The last sample up to the time that was asked for, and the first after it. */
static tmill_status write_samples(tmill__answer *self, const tmill__row *row, uint32_t place) {
    const tmill__counter_sample *last = &row->samples.at[place];
    const tmill__row_section *section = row->first;
    /* A section knows the sample before it, so reading starts in the last one that knows none after the time. */
    while (section + 1 < row->end &&
           (place >= section[1].samples.count || section[1].samples.at[place].time <= self->time))
        section++;
    tmill__counter_sample before = {0}, after = {0};
    bool has_before = place < section->samples.count, has_after = false;
    if (has_before) before = section->samples.at[place];
    const tmill__transitions *transitions = NULL;
    const tmill_status status = tmill__replay_values(&self->viewer->replay, section, &transitions, self->err);
    for (size_t i = 0; status == TMILL_OK && !has_after && i < transitions->samples.count; i++) {
        const tmill__counter_sample *sample = &transitions->samples.at[i];
        if (sample->counter != last->counter) continue;
        has_after = sample->time > self->time;
        has_before |= !has_after;
        *(has_after ? &after : &before) = *sample;
    }
    tmill__json_open(&self->json, "samples", '[');
    if (has_before) write_sample(self, &before);
    if (has_after) write_sample(self, &after);
    tmill__json_close(&self->json, ']');
    return status;
}

static tmill_status write_track(track *self, uint32_t number, uint32_t place) {
    tmill__answer *answer = self->answer;
    const tmill__row *row = &answer->index->rows.at[number];
    tmill_status status = TMILL_OK;
    double low = INFINITY, high = -INFINITY;
    for (uint32_t x = self->x = 0; x < answer->width; x++) self->least[x] = INFINITY, self->most[x] = -INFINITY;
    const bool is_switched = answer->request->numbers[TMILL_ASK_SWITCHED];
    bool exact = true;
    if (is_switched) status = paint_switched(self, row, place, &exact);
    for (uint32_t x = 0; is_switched && x < answer->width; x++) {
        low = TMILL_MIN(low, self->least[x]);
        high = TMILL_MAX(high, self->most[x]);
    }
    for (const tmill__row_section *section = row->first; !is_switched && status == TMILL_OK && section < row->end;
         section++) {
        if (place >= section->series.count || !section->series.at[place].bins) continue;
        low = TMILL_MIN(low, section->series.at[place].least);
        high = TMILL_MAX(high, section->series.at[place].most);
        status = paint_section(self, section, place);
    }
    tmill__json_open(&answer->json, NULL, '{');
    tmill__write_row(answer, "row", number);
    tmill__json_signed(&answer->json, "counter", answer->index->counters.at[row->samples.at[place].counter].number);
    tmill__json_short_real(&answer->json, "low", low <= high ? low : 0);
    tmill__json_short_real(&answer->json, "high", low <= high ? high : 0);
    if (!exact) tmill__json_flag(&answer->json, "exact", false);
    write_values(answer, "min", self->least);
    write_values(answer, "max", self->most);
    if (status == TMILL_OK && answer->request->given[TMILL_ASK_TIME]) status = write_samples(answer, row, place);
    tmill__json_close(&answer->json, '}');
    return status;
}

tmill_status tmill__answer_counters(tmill__answer *self) {
    uint32_t rows[MOST_TRACKS], places[MOST_TRACKS], count = 0;
    for (size_t i = 0; i < self->rows.count; i++) {
        const tmill__counter_samples *samples = &self->index->rows.at[self->rows.at[i]].samples;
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
                  0,
                  TMILL_MAX_EVENTS_READ / TMILL_MAX(count, 1)};
    tmill_status status = work.least && work.most && work.edges ? TMILL_OK : tmill__no_memory(self->err);
    if (status == TMILL_OK) tmill__find_edges(self, work.edges);
    tmill__write_window(self, true);
    tmill__json_open(&self->json, "tracks", '[');
    for (uint32_t i = 0; status == TMILL_OK && i < count; i++) status = write_track(&work, rows[i], places[i]);
    tmill__json_close(&self->json, ']');
    tmill__json_close(&self->json, '}');
    free(work.least);
    free(work.most);
    free(work.edges);
    return status;
}
