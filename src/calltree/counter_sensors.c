#include "calltree/counter_sensors.h"

#include "base/cpu.h"

/* The spans that four sensors are in. Where no line is known, `known` is clear and the levels and slopes are 0. */
typedef struct tmill__sensor_quad {
    tmill__quad level; /* at the present moment */
    tmill__quad level_slope, total_slope;
    tmill__quad_mask known;
    tmill__quad rest;                         /* ticks from the present moment to the span's end */
    tmill__quad left, right, increase, ticks; /* of the whole span */
    tmill__quad passed; /* the ticks of a new span that lie before the present, until they are added */
    uint64_t end[TMILL_QUAD];
} sensor_quad;

typedef struct tmill__sensor_reader {
    tmill__sample_timing timing;
    double last_level; /* of the sample that ends the span */
    bool has_summary;
    tmill__figures summary;
    tmill__list_reader outline;
} sensor_reader;

/* One sensor's next span. */
typedef struct {
    uint64_t end;
    double left, right, increase, ticks;
    int64_t known; /* all bits, or none */
} sensor_span;

/* Past the end of an outline, a span lasts for ever. */
TMILL_INLINE tmill__list_entry next_entry(tmill__list_store *store, sensor_reader *reader) {
    const tmill__list_entry *entry = tmill__list_peek(store, &reader->outline);
    return entry ? *reader->outline.next++ : (tmill__list_entry){.time = UINT64_MAX};
}

TMILL_INLINE sensor_span next_span(tmill__list_store *store, sensor_reader *reader, uint64_t start) {
    tmill__list_entry entry = next_entry(store, reader);
    const double before = reader->last_level;
    double increase = entry.level - before;
    reader->has_summary = false;
    if (TMILL_UNLIKELY(isinf(entry.level))) {
        increase = entry.figure;
        reader->has_summary = entry.level > 0;
        if (reader->has_summary) {
            const tmill__list_entry sums = next_entry(store, reader), extremes = next_entry(store, reader);
            reader->summary = (tmill__figures){increase, sums.figure, sums.level, extremes.figure, extremes.level};
        }
        entry = next_entry(store, reader);
    }
    reader->last_level = entry.level;
    if (TMILL_UNLIKELY(reader->has_summary || entry.time == UINT64_MAX))
        return (sensor_span){.end = entry.time, .ticks = 1};
    return (sensor_span){entry.time,
                         reader->timing == TMILL_SINCE_LAST ? entry.level : before,
                         reader->timing == TMILL_UNTIL_NEXT ? before : entry.level,
                         increase,
                         (double)(entry.time - start),
                         -1};
}

bool tmill__sensors_start(tmill__sensors *self, tmill__list_store *store, tmill__series *const *series, size_t count) {
    static const tmill__entry_list nothing;
    const size_t quads = (count + TMILL_QUAD - 1) / TMILL_QUAD;
    *self = (tmill__sensors){.store = store,
                             .count = count,
                             .quads = quads,
                             .avx2 = tmill__has_avx2(),
                             .next_sample = UINT64_MAX,
                             .lines = aligned_alloc(sizeof(tmill__quad), quads * sizeof *self->lines),
                             .readers = calloc(quads * TMILL_QUAD, sizeof *self->readers)};
    if (!self->lines || !self->readers) return false;
    memset(self->lines, 0, quads * sizeof *self->lines);
    for (size_t i = 0; i < quads * TMILL_QUAD; i++) {
        sensor_reader *reader = &self->readers[i];
        reader->timing = i < count ? tmill__timing_of(series[i]->member) : TMILL_AT_POINT;
        reader->outline.list = i < count ? &series[i]->outline : &nothing;
        const uint64_t end = self->lines[i / TMILL_QUAD].end[i % TMILL_QUAD] = next_span(store, reader, 0).end;
        self->lines[i / TMILL_QUAD].ticks[i % TMILL_QUAD] = 1;
        self->next_sample = TMILL_MIN(self->next_sample, end);
    }
    return true;
}

tmill__quad_figures *tmill__new_rows(const tmill__sensors *self, size_t count) {
    return aligned_alloc(sizeof(tmill__quad), count * self->quads * sizeof(tmill__quad_figures));
}

void tmill__sensors_free(tmill__sensors *self) {
    free(self->lines);
    free(self->readers);
}

TMILL_INLINE void clear_quads(size_t quads, tmill__quad_figures *row) {
    const tmill__quad zero = {0}, infinity = tmill__quad_of(INFINITY);
    for (size_t q = 0; q < quads; q++) {
        row[q].increase = row[q].integral = row[q].time = zero;
        row[q].least = infinity;
        row[q].most = -infinity;
    }
}
TMILL_TWINS(clear_row, clear_quads, (size_t quads, tmill__quad_figures *row), (quads, row))

void tmill__clear_row(const tmill__sensors *self, tmill__quad_figures *row) { clear_row(self->avx2, self->quads, row); }

TMILL_INLINE void add_quads(size_t quads, tmill__quad_figures *restrict row, const tmill__quad_figures *first,
                            const tmill__quad_figures *second) {
    for (size_t q = 0; q < quads; q++) {
        const tmill__quad_figures *a = &first[q], *b = second ? &second[q] : NULL;
        row[q].increase += b ? a->increase + b->increase : a->increase;
        row[q].integral += b ? a->integral + b->integral : a->integral;
        row[q].time += b ? a->time + b->time : a->time;
        row[q].least = tmill__quad_min(row[q].least, b ? tmill__quad_min(a->least, b->least) : a->least);
        row[q].most = tmill__quad_max(row[q].most, b ? tmill__quad_max(a->most, b->most) : a->most);
    }
}
TMILL_TWINS(add_rows, add_quads,
            (size_t quads, tmill__quad_figures *row, const tmill__quad_figures *first,
             const tmill__quad_figures *second),
            (quads, row, first, second))

void tmill__add_rows(const tmill__sensors *self, tmill__quad_figures *row, const tmill__quad_figures *first,
                     const tmill__quad_figures *second) {
    add_rows(self->avx2, self->quads, row, first, second);
}

/* A number with all bits set is not a number, and so changes no extreme. */
TMILL_INLINE void widen_quad(tmill__quad_figures *figures, tmill__quad_mask known, tmill__quad first,
                             tmill__quad last) {
    first = (tmill__quad)((tmill__quad_mask)first | ~known);
    last = (tmill__quad)((tmill__quad_mask)last | ~known);
    figures->least = tmill__quad_min(tmill__quad_min(figures->least, first), last);
    figures->most = tmill__quad_max(tmill__quad_max(figures->most, first), last);
}

TMILL_INLINE void add_lines(const tmill__sensors *self, tmill__quad_figures *restrict row,
                            const tmill__weighted_time *added) {
    const tmill__weighted_time time = *added;
    const sensor_quad *restrict lines = self->lines;
    const tmill__quad ticks = tmill__quad_of(time.ticks);
    for (size_t q = 0, quads = self->quads; q < quads; q++) {
        const sensor_quad *line = &lines[q];
        row[q].increase += line->total_slope * ticks;
        row[q].integral += line->level * ticks + line->level_slope * time.moment;
        row[q].time += (tmill__quad)(line->known & (tmill__quad_mask)ticks);
        widen_quad(&row[q], line->known, line->level + line->level_slope * time.first,
                   line->level + line->level_slope * time.last);
    }
}
TMILL_TWINS(add_time, add_lines,
            (const tmill__sensors *self, tmill__quad_figures *row, const tmill__weighted_time *time), (self, row, time))

void tmill__add_time_to_row(const tmill__sensors *self, tmill__quad_figures *row, const tmill__weighted_time *time) {
    add_time(self->avx2, self, row, time);
}

/* Adds the next ticks of each line, in which its level goes to `last`. */
TMILL_INLINE void follow_lines(sensor_quad *line, tmill__quad_figures *figures, tmill__quad ticks, tmill__quad last,
                               double weight) {
    const tmill__quad weighted = (tmill__quad)(line->known & (tmill__quad_mask)(ticks * weight));
    figures->increase += line->total_slope * weighted;
    figures->integral += (line->level + last) * 0.5 * weighted;
    figures->time += weighted;
    widen_quad(figures, line->known & (ticks > 0), line->level, last);
    line->level = last;
}

TMILL_INLINE void add_to_sensor(tmill__quad_figures *figures, size_t i, const tmill__figures *added, double weight) {
    figures->increase[i] += added->increase * weight;
    figures->integral[i] += added->integral * weight;
    figures->time[i] += added->time * weight;
    figures->least[i] = TMILL_MIN(figures->least[i], added->least);
    figures->most[i] = TMILL_MAX(figures->most[i], added->most);
}

/* Takes sensor i of a quad from the end of its span into the one that holds `until`, and adds what lies between. */
TMILL_INLINE void pass_spans(tmill__list_store *store, sensor_reader *reader, sensor_quad *line, size_t i,
                             tmill__quad_figures *figures, uint64_t until, double weight) {
    uint64_t start = line->end[i];
    sensor_span span;
    for (;; start = span.end) {
        if (TMILL_UNLIKELY(reader->has_summary)) add_to_sensor(figures, i, &reader->summary, weight);
        span = next_span(store, reader, start);
        if (TMILL_LIKELY(span.end > until)) break;
        const tmill__figures whole = {span.increase, (span.left + span.right) / 2 * span.ticks, span.ticks,
                                      TMILL_MIN(span.left, span.right), TMILL_MAX(span.left, span.right)};
        if (span.known) add_to_sensor(figures, i, &whole, weight);
    }
    line->end[i] = span.end;
    line->known[i] = span.known;
    line->level[i] = line->left[i] = span.left;
    line->right[i] = span.right;
    line->increase[i] = span.increase;
    line->rest[i] = line->ticks[i] = span.ticks;
    line->passed[i] = (double)(until - start);
}

/* The three steps each take all sensors, so that vector code never waits for numbers that were just stored one by one.
 */
TMILL_INLINE void advance_quads(tmill__sensors *self, tmill__quad_figures *restrict row, uint64_t from, uint64_t until,
                                double weight) {
    sensor_quad *restrict lines = self->lines;
    const size_t quads = self->quads;
    const tmill__quad skipped = tmill__quad_of((double)(from - self->now)),
                      to_go = tmill__quad_of((double)(until - from));
    for (size_t q = 0; q < quads; q++) {
        sensor_quad *line = &lines[q];
        const tmill__quad rest = line->rest - skipped;
        const tmill__quad_mask ends = rest <= to_go;
        line->level += line->level_slope * skipped;
        follow_lines(line, &row[q], tmill__quad_choose(ends, rest, to_go),
                     tmill__quad_choose(ends, line->right, line->level + line->level_slope * to_go), weight);
        line->rest = rest - to_go;
    }
    uint64_t next_sample = UINT64_MAX;
    for (size_t q = 0; q < quads; q++) {
        sensor_quad *line = &lines[q];
#pragma GCC unroll 4
        for (size_t i = 0; i < TMILL_QUAD; i++) {
            if (line->end[i] <= until)
                pass_spans(self->store, &self->readers[q * TMILL_QUAD + i], line, i, &row[q], until, weight);
            next_sample = TMILL_MIN(next_sample, line->end[i]);
        }
    }
    for (size_t q = 0; q < quads; q++) {
        sensor_quad *line = &lines[q];
        line->level_slope = (line->right - line->left) / line->ticks;
        line->total_slope = line->increase / line->ticks;
        follow_lines(line, &row[q], line->passed, line->level + line->level_slope * line->passed, weight);
        line->rest -= line->passed;
        line->passed = (tmill__quad){0};
    }
    self->now = until;
    self->next_sample = next_sample;
}
TMILL_TWINS(advance, advance_quads,
            (tmill__sensors * self, tmill__quad_figures *row, uint64_t from, uint64_t until, double weight),
            (self, row, from, until, weight))

void tmill__advance_sensors(tmill__sensors *self, tmill__quad_figures *row, uint64_t from, uint64_t until,
                            double weight) {
    advance(self->avx2, self, row, from, until, weight);
}
